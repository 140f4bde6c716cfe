"""A parsed filter: a tree whose every node turns columns into a mask."""

import functools
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.requests.table import RequestTable
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session


@dataclass(frozen=True)
class Tested:
    """The rows to test. Blocked calls are in no chunk, so they come along."""

    session: Session
    columns: Columns
    blocked: Sequence[Row] = ()

    def everything(self) -> Mask:
        return np.ones(len(self.columns), bool)


@dataclass(frozen=True)
class TestedRequests:
    session: Session
    columns: Columns
    table: RequestTable
    having: Callable[[Mask], Mask]  # the requests that have any of these rows


class Node:
    reads_file = False  # such nodes run last, on the rows that are still undecided
    of_requests = False  # it tests them, or a part of it does

    def requests(self, scope: TestedRequests) -> Mask:
        """Requests may share a row, so what tests them judges each by itself."""
        rows = Tested(scope.session, scope.columns)
        return scope.having(self.mask(rows, rows.everything()))

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        """A new array, which need be right only where `wanted` is set."""
        raise NotImplementedError


class Not(Node):
    def __init__(self, inner: Node) -> None:
        self._inner = inner
        self.reads_file, self.of_requests = inner.reads_file, inner.of_requests

    def requests(self, scope: TestedRequests) -> Mask:
        if not self.of_requests:
            return super().requests(scope)
        return ~self._inner.requests(scope) & scope.table.is_request

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        return ~self._inner.mask(scope, wanted)


class _Group(Node):
    def __init__(self, parts: Sequence[Node]) -> None:
        self._parts = sorted(parts, key=lambda part: part.reads_file)
        self.reads_file = any(part.reads_file for part in parts)
        self.of_requests = any(part.of_requests for part in parts)

    def _of_each(self, scope: TestedRequests) -> list[Mask]:
        """The parts that test rows must hold of one row together."""
        masks = [part.requests(scope) for part in self._parts if part.of_requests]
        of_rows = [part for part in self._parts if not part.of_requests]
        if of_rows or not masks:
            masks.append(Node.requests(type(self)(of_rows), scope))
        return masks


class All(_Group):
    def requests(self, scope: TestedRequests) -> Mask:
        return functools.reduce(np.logical_and, self._of_each(scope))

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        found = wanted.copy()
        for part in self._parts:
            if found.any():
                found &= part.mask(scope, found)
        return found


class AnyOf(_Group):
    def requests(self, scope: TestedRequests) -> Mask:
        return functools.reduce(np.logical_or, self._of_each(scope))

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        undecided = wanted.copy()
        for part in self._parts:
            if undecided.any():
                undecided &= ~part.mask(scope, undecided)
        return ~undecided


class OnColumns(Node):
    def __init__(self, test: Callable[[Columns], Mask]) -> None:
        self._test = test

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        return self._test(scope.columns)


def _among(passing: Mask, codes: NDArray[Any]) -> Mask:
    if np.count_nonzero(passing) > 1:
        return passing.take(codes)
    return np.equal(codes, int(passing.argmax())) if passing.any() else np.zeros(len(codes), bool)


class OnEntries(Node):
    """Tests each of a session's calls, threads or files once, however many rows refer to it."""

    def __init__(self, column: str, test: Callable[[list[Any]], Any]) -> None:
        self._column = column
        self._test = test
        self._known: weakref.WeakKeyDictionary[Session, Mask] = weakref.WeakKeyDictionary()

    def passing(self, session: Session) -> Mask:
        known = self._known.get(session, np.empty(0, bool))
        if fresh := getattr(session, f"{self._column}s")[len(known) :]:
            known = self._known[session] = np.append(known, np.asarray(self._test(fresh), bool))
        return known

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        return _among(self.passing(scope.session), getattr(scope.columns, self._column))


class OnFiles(Node):
    """True of a row if any file that it names passes."""

    def __init__(self, test: Callable[[list[bytes]], Any]) -> None:
        self._files = OnEntries(
            "file", lambda names: np.logical_and(test(names), list(map(bool, names)))
        )
        self._sets: weakref.WeakKeyDictionary[Session, Mask] = weakref.WeakKeyDictionary()

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        session, columns = scope.session, scope.columns
        sets = self._sets.get(session, np.empty(0, bool))
        fresh = session.files.sets[len(sets) :]  # first, so that all their files get tested
        files = self._files.passing(session)
        if fresh:
            members = files[np.frombuffer(b"".join(fresh), np.uint32)]
            starts = np.cumsum([0, *map(len, fresh[:-1])]) // 4
            sets = self._sets[session] = np.append(sets, np.logical_or.reduceat(members, starts))
        return _among(files, columns.file) | _among(sets, columns.others)
