"""The descriptors that rows name beyond their own column: in results, arrays and messages."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.findings.calls import payloads
from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.decode.descriptors import descriptors_at

_SURELY_NAMED = 16  # descriptors of one call: each engine stops somewhere above this


class Descriptors(NamedTuple):
    """Numbers, each with the row that names it."""

    place: Places
    fd: NDArray[Any]

    def where(self, chosen: NDArray[Any]) -> "Descriptors":
        return Descriptors(self.place[chosen], self.fd[chosen])


def joined(parts: Iterable[Descriptors]) -> Descriptors:
    nothing = Descriptors(np.empty(0, np.intp), np.empty(0, np.int32))
    places, fds = zip(nothing, *parts, strict=True)
    found = Descriptors(np.concatenate(places), np.concatenate(fds).astype(np.int32))
    return found.where(found.fd >= 0)


def keys(tables: Places, fds: NDArray[Any]) -> NDArray[np.int64]:
    """One number for a descriptor in a table, which sorts by table first."""
    found: NDArray[np.int64] = tables.astype(np.int64) << 32 | fds.astype(np.int64)
    return found


def with_names(scope: Scope, places: Places) -> tuple[Descriptors, NDArray[Any], NDArray[Any]]:
    """What the collector named for rising rows; with the argument, and the id of the name."""
    found = [(places[:0], np.empty(0, np.int32), np.empty(0, np.uint8), np.empty(0, np.uint64))]
    for fields in payloads(scope, places):
        named, fds, ids = fields.descriptors()
        found.append((named.row, fds, named.arg, ids))
    rows, fds, args, ids = map(np.concatenate, zip(*found, strict=True))
    return Descriptors(rows, fds), args, ids


def overflowing(named: Descriptors) -> Places:
    """The rows that may hold more descriptors than the collector names for one call."""
    places, counts = np.unique(named.place, return_counts=True)
    return places[counts >= _SURELY_NAMED]


def decoded(scope: Scope, places: Places, positions: tuple[int, ...]) -> Descriptors:
    """All that some arguments of rising rows hold. This is slow: keep it for a few rows."""
    found = [
        (row.number - scope.columns.start, descriptor.number)
        for row in scope.session.rows(places + scope.columns.start)
        for descriptor in descriptors_at(scope.session, row, positions)
    ]
    return Descriptors(*np.array(found, np.intp).reshape(-1, 2).T)
