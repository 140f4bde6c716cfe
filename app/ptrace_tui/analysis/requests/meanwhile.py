"""The requests that a server made on one thread while it served another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.requests.exchanges import Exchange
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.requests.table import RequestTable

_LOOKED_AT, _LISTED = 10_000, 10


class Made(NamedTuple):
    summary: bytes
    file: bytes
    ts_ns: int
    took_ns: int | None


class Meanwhile(NamedTuple):
    made: int = 0
    slowest: tuple[Made, ...] = ()  # in the order in which they were made
    shared: bool = False  # the thread took other requests too, so some may be theirs
    partial: bool = False  # its rows have been dropped, and with them the quicker requests


class RequestsByThread:
    def __init__(self, scope: Scope, table: RequestTable) -> None:
        self._scope, self._table = scope, table
        requests = np.flatnonzero(table.is_request & table["has_roles"])
        tids = np.array([thread.tid for thread in scope.session.threads[:]], np.int64)
        tids = tids.take(table["asked_first_thread"][requests])
        keys = tids * 2 + table["asked_sent"][requests]
        order = np.lexsort((table.ts_ns[requests], keys))
        self._requests, self._keys = requests[order], keys[order]
        self._starts, self._took = table.ts_ns[self._requests], table.took_ns[self._requests]
        self._ends = self._starts + np.maximum(self._took, 0)
        self._reach: dict[int, NDArray[np.int64]] = {}

    def _of(self, tid: int, sent: bool) -> slice:
        return slice(*self._keys.searchsorted([tid * 2 + sent, tid * 2 + sent + 1]).tolist())

    def _is_shared(self, tid: int, start_ns: int, end_ns: int) -> bool:
        served = self._of(tid, sent=False)
        if tid not in self._reach:
            self._reach[tid] = np.maximum.accumulate(self._ends[served])
        first, stop = self._starts[served].searchsorted([start_ns, end_ns]).tolist()
        return bool(stop - first > 1 or (first and self._reach[tid][first - 1] > start_ns))

    def during(self, exchange: Exchange) -> Meanwhile:
        if exchange.role != "server" or exchange.took_ns is None:
            return Meanwhile()
        tid, end_ns = exchange.thread.tid, exchange.since_ns + exchange.took_ns
        own = self._of(tid, sent=True)
        first, stop = (
            self._starts[own].searchsorted([exchange.ts_ns, end_ns]) + own.start
        ).tolist()
        if first >= stop:
            return Meanwhile()
        took = self._took[first : min(stop, first + _LOOKED_AT)]
        top = np.sort(np.argsort(-took, kind="stable")[:_LISTED]) + first
        table, files = self._table.take(self._requests[top]), self._scope.session.files
        names = (max((files[code] for code in one.files), key=len) for one in table.connection)
        times = (ns if ns >= 0 else None for ns in self._took[top].tolist())
        made = map(Made, table.summaries(), names, self._starts[top].tolist(), times)
        shared = self._is_shared(tid, exchange.ts_ns, end_ns)
        partial = exchange.first_row < self._scope.columns.start
        return Meanwhile(stop - first, tuple(made), shared, partial)
