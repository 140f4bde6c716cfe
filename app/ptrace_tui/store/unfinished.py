"""The calls and operations that have not returned, as far as a session has been read."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.columns import EventFlag, RawEvent
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.processes import Threads
from ptrace_tui.store.row import Row


class Unfinished:
    """Most that a long session has are soon over, so rows are made only on `settle`."""

    def __init__(self, threads: Threads, rows_of: Callable[[Events], list[Row]]) -> None:
        self.blocked: dict[int, Row] = {}  # by tid
        self.in_flight: dict[tuple[int, int], Row] = {}  # io_uring's, by tid and time
        self._threads, self._rows_of = threads, rows_of
        self._new_calls: dict[int, RawEvent] = {}
        self._new_operations: dict[tuple[int, int], RawEvent] = {}

    def add(self, events: Events) -> list[Row]:
        """Gives the calls among them that began before the attach."""
        early = []
        for event in events.to_rows():
            tid = self._threads.by_id(event.thread).tid
            if event.kind == Kind.IO_URING:
                self._new_operations[tid, event.end_ns - max(event.dur_ns, 0)] = event
            elif event.kind == Kind.SYSCALL:
                self._new_calls[tid] = event
                if event.flags & EventFlag.BEFORE_ATTACH:
                    early.append(event)
        return self._rows_of(Events.from_rows(early)) if early else []

    def resume(self, tid: int) -> None:
        self._new_calls.pop(tid, None)
        self.blocked.pop(tid, None)

    def land(self, tid: int, began_ns: int) -> None:
        self._new_operations.pop((tid, began_ns), None)
        self.in_flight.pop((tid, began_ns), None)

    def settle(self) -> None:
        calls, operations = self._new_calls, self._new_operations
        if calls or operations:
            self._new_calls, self._new_operations = {}, {}
            rows = self._rows_of(Events.from_rows([*calls.values(), *operations.values()]))
            self.blocked.update(zip(calls, rows, strict=False))
            self.in_flight.update(zip(operations, rows[len(calls) :], strict=True))

    def end_by(self, events: Events) -> None:
        """A row tells of an end sooner than the collector's next look does."""
        self.settle()
        if self.blocked:
            self._unblock(events)
        if self.in_flight:
            places = np.flatnonzero(events["kind"] == Kind.IO_URING.value)
            starts = events["end_ns"][places] - np.maximum(events["dur_ns"][places], 0)
            known = np.isin(starts, [ts for _, ts in self.in_flight])
            for thread, ts in zip(events["thread"][places[known]], starts[known], strict=True):
                self.land(self._threads.by_id(int(thread)).tid, int(ts))

    def _unblock(self, events: Events) -> None:
        threads, which = distinct(events["thread"])
        lasts: NDArray[Any] = np.zeros(len(threads), np.intp)
        np.maximum.at(lasts, which, np.arange(len(events)))
        for thread, last in zip(threads, lasts.tolist(), strict=True):
            blocked = self.blocked.get(self._threads.by_id(thread).tid)
            ended = blocked and events["kind"][last] in (Kind.SYSCALL, Kind.EXIT)
            if blocked and ended and events["end_ns"][last] > blocked.ts_ns:
                del self.blocked[blocked.thread.tid]
