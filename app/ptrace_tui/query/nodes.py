"""A parsed filter: a tree whose every node turns columns into a mask."""

import functools
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.events import Events
from ptrace_tui.query.sketch import Sketch, Verdict
from ptrace_tui.requests.table import RequestTable
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.files import Files
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session


@dataclass(frozen=True)
class Tested:
    """The rows to test. Blocked calls are in no chunk, so they come along."""

    session: Session
    columns: Columns
    blocked: Sequence[Row] = ()
    files: Files | None = None  # if the columns do not refer to the session's
    events: Events | None = None  # the stored rows, if they are at hand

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
    of_stacks = False  # which come after their rows
    names_files = False  # it needs the columns that tell of files, which take long to work out
    field = ""  # that it was made for

    def walk(self) -> Iterator["Node"]:
        """Itself, and all that it is made of."""
        yield self

    def judge(self, sketch: Sketch) -> Verdict:
        return sketch.amended(self.field, self._judge(sketch))

    def _judge(self, sketch: Sketch) -> Verdict:
        return sketch.verdict(may=True)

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

    def walk(self) -> Iterator[Node]:
        yield from (self, *self._inner.walk())

    def _judge(self, sketch: Sketch) -> Verdict:
        inner = self._inner.judge(sketch)
        return Verdict(may=~inner.must, must=~inner.may)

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

    def walk(self) -> Iterator[Node]:
        yield self
        for part in self._parts:
            yield from part.walk()

    def _of_each(self, scope: TestedRequests) -> list[Mask]:
        """The parts that test rows must hold of one row together."""
        masks = [part.requests(scope) for part in self._parts if part.of_requests]
        of_rows = [part for part in self._parts if not part.of_requests]
        if of_rows or not masks:
            masks.append(Node.requests(type(self)(of_rows), scope))
        return masks


class All(_Group):
    def _judge(self, sketch: Sketch) -> Verdict:
        may, must = sketch.verdict(True, True)
        for part in self._parts:
            if may.any():
                own = part.judge(sketch)
                may, must = may & own.may, must & own.must
        return Verdict(may, must)

    def requests(self, scope: TestedRequests) -> Mask:
        return functools.reduce(np.logical_and, self._of_each(scope))

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        found = wanted.copy()
        for part in self._parts:
            if found.any():
                found &= part.mask(scope, found)
        return found


class AnyOf(_Group):
    def _judge(self, sketch: Sketch) -> Verdict:
        may, must = sketch.verdict(False)
        for own in (part.judge(sketch) for part in self._parts):
            may, must = may | own.may, must | own.must
        return Verdict(may, must)

    def requests(self, scope: TestedRequests) -> Mask:
        return functools.reduce(np.logical_or, self._of_each(scope))

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        undecided = wanted.copy()
        for part in self._parts:
            if undecided.any():
                undecided &= ~part.mask(scope, undecided)
        return ~undecided


class OnColumns(Node):
    def __init__(
        self,
        test: Callable[[Columns], Mask],
        judge: Callable[[Sketch], Verdict] = lambda sketch: sketch.verdict(may=True),
        *,
        names_files: bool = False,
    ) -> None:
        self._test, self._own_verdict, self.names_files = test, judge, names_files

    def _judge(self, sketch: Sketch) -> Verdict:
        return self._own_verdict(sketch)

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        return self._test(scope.columns)


def on_outcomes(test: Callable[[Columns], Mask]) -> Node:
    """For a test of nothing but the status and the errno, which a cell's rows all share."""
    return OnColumns(test, lambda sketch: Verdict(found := test(sketch.cells.columns), found))


def among(passing: Mask, codes: NDArray[Any]) -> Mask:
    if np.count_nonzero(passing) > 1:
        return passing.take(codes)
    return np.equal(codes, int(passing.argmax())) if passing.any() else np.zeros(len(codes), bool)


class OnEntries(Node):
    """Tests each of a session's calls or threads once, however many rows refer to it."""

    def __init__(self, column: str, test: Callable[[list[Any]], Any]) -> None:
        self._column = column
        self._test = test
        self._known: weakref.WeakKeyDictionary[Session, Mask] = weakref.WeakKeyDictionary()

    def passing(self, session: Session) -> Mask:
        known = self._known.get(session, np.empty(0, bool))
        if fresh := getattr(session, f"{self._column}s")[len(known) :]:
            known = self._known[session] = np.append(known, np.asarray(self._test(fresh), bool))
        return known

    def _judge(self, sketch: Sketch) -> Verdict:
        found = among(self.passing(sketch.session), getattr(sketch.cells.columns, self._column))
        return Verdict(found, found)

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        return among(self.passing(scope.session), getattr(scope.columns, self._column))
