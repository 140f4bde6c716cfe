"""The times at which rows that moved bytes may be missing."""

import bisect
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.events import EVENTS
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.columns import Columns
from ptrace_tui.store.session import Session

NEVER = -1
_UNTOLD_NS = 500_000_000  # before a row of loss that does not say since when
_ALWAYS = 2**62
_SAMPLING = "--failure", "--duration", "-C"  # these leave out any connection's calls at random


class Losses:
    def __init__(self) -> None:
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._scanned = self._damaged = 0
        self.by_choice = False  # of the options that it was recorded with

    def add(self, start_ns: int, end_ns: int) -> None:
        """Those that touch become one."""
        first = bisect.bisect_left(self._ends, start_ns)
        touched = slice(first, max(bisect.bisect_right(self._starts, end_ns), first))
        self._starts[touched] = [min([start_ns, *self._starts[touched]])]
        self._ends[touched] = [max([start_ns, end_ns, *self._ends[touched]])]

    def catch_up(self, session: Session, columns: Columns) -> None:
        if not self.by_choice and any(r.startswith(_SAMPLING) for r in session.header.restrictions):
            self.by_choice = True
            self._starts, self._ends = [0], [_ALWAYS]
        for frame in session.file.damaged[self._damaged :]:
            self._damaged += 1
            if frame.kind == EVENTS:
                self.add(frame.first_ns, frame.last_ns)
        fresh = columns.between(self._scanned, columns.stop)
        self._scanned = columns.stop
        if not len(fresh):
            return
        kinds = [call.kind for call in session.calls[:]]
        if Kind.LOST not in kinds:
            return
        others_count = Kind.TLS in kinds or Kind.IO_URING in kinds
        is_loss = np.array([kind is Kind.LOST for kind in kinds]).take(fresh.call)
        for row in session.rows(np.flatnonzero(is_loss) + fresh.start):
            calls, others, span_ns = row.raw.args[:3]
            if calls or (others and others_count):
                self.add(row.ts_ns - min(span_ns or _UNTOLD_NS, _ALWAYS), row.ts_ns)

    def until(self, times: NDArray[Any]) -> NDArray[np.int64]:
        """For each, the end of the latest loss that had begun by then."""
        ends = np.array([NEVER, *self._ends], np.int64)
        return ends.take(np.searchsorted(self._starts, times, "right"))

    @property
    def last_ns(self) -> int:
        return self._ends[-1] if self._ends else NEVER
