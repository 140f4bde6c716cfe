"""Calls and failures over time."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.tallies.summing import RowTally
from ptrace_tui.store.columns import Columns, Mask, Status
from ptrace_tui.store.file import RowSection
from ptrace_tui.store.sections import tallies_of
from ptrace_tui.store.session import Session


class SpanTally(RowTally):
    """When the first and the last of the rows began."""

    def __init__(self) -> None:
        self.span: tuple[int, int] | None = None

    def _widen(self, first: int, last: int) -> None:
        known = self.span or (2**63, 0)
        self.span = min(known[0], max(first, 0)), max(known[1], last)

    def add(self, session: Session, columns: Columns, mask: Mask | None = None) -> None:
        if len(times := columns.ts if mask is None else columns.ts[mask]):
            self._widen(int(times.min()), int(times.max()))

    def add_section(self, session: Session, section: RowSection) -> bool:
        self._widen(section.first_start_ns, section.last_start_ns)
        return True

    def merge(self, session: Session, other: Self) -> None:
        if other.span:
            self._widen(*other.span)


class TimeTally(RowTally):
    """In bins of one width, from a multiple of it on."""

    def __init__(self, start_ns: int = 0, width_ns: int = 1, bins: int = 0) -> None:
        self.grid = start_ns, width_ns, bins
        self.counts = np.zeros((2, bins), np.int64)  # of calls, and of failures

    def _add(
        self, session: Session, columns: Columns, starts: NDArray[Any], rows: NDArray[Any]
    ) -> None:
        start_ns, width_ns, bins = self.grid
        counted = np.flatnonzero(session.calls.counted().take(columns.call) & (rows > 0))
        places = np.clip((starts[counted] - start_ns) // width_ns, 0, bins - 1)
        failed = columns.status[counted] == Status.FAILED
        self.counts[0] += np.bincount(places, rows[counted], bins).astype(np.int64)
        self.counts[1] += np.bincount(places[failed], rows[counted[failed]], bins).astype(np.int64)

    def add(self, session: Session, columns: Columns, mask: Mask | None = None) -> None:
        self._add(session, columns, columns.ts, np.ones(len(columns)) if mask is None else mask)

    def add_section(self, session: Session, section: RowSection) -> bool:
        cells = tallies_of(session, section, "by_time")
        if not cells or self.grid[1] % cells.step_ns:
            return False
        self._add(session, cells.columns, cells.key * cells.step_ns, cells.rows)
        return True

    def fresh(self) -> Self:
        return type(self)(*self.grid)

    def merge(self, session: Session, other: Self) -> None:
        self.counts += other.counts
