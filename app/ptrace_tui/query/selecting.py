"""Going through a session once, in order, for the rows that a filter and limits choose."""

from collections.abc import Iterator

import numpy as np

from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.filter import Filter
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session

_SLICE = 1 << 18


class Selector:
    """No filter hides a loss: rows that report one are always chosen."""

    def __init__(
        self,
        session: Session,
        chosen: Filter,
        max_calls: int | None = None,
        until_ns: int | None = None,
    ) -> None:
        self._session = session
        self._filter = chosen
        self._room = max_calls
        self._until_ns = until_ns
        self.next = 0  # the first row not yet looked at

    @property
    def full(self) -> bool:
        return self._room == 0

    def _mask(self, columns: Columns) -> Mask:
        kinds = np.array([call.kind for call in self._session.calls], np.uint8).take(columns.call)
        mask: Mask = self._filter.mask(self._session, columns) | (kinds == int(Kind.LOST))
        if self._until_ns is not None:
            mask &= columns.ts <= self._until_ns
        if self._room is not None:
            is_call = self._session.calls.counted().take(columns.call)
            calls = np.flatnonzero(mask & is_call)[: self._room]
            self._room -= len(calls)
            if self.full:
                mask[calls[-1] + 1 :] = False
        return mask

    def advance(self, stop: int) -> Iterator[tuple[Columns, Mask]]:
        """Slices of the rows before `stop` that are new, each with its mask."""
        while self.next < stop and not self.full:
            columns = self._session.columns.between(self.next, min(self.next + _SLICE, stop))
            self.next = columns.stop
            yield columns, self._mask(columns)
        self.next = max(self.next, stop)

    def blocked(self, rows: list[Row], now_ns: int | None = None) -> list[Row]:
        """Those of these blocked calls that are chosen, the oldest first."""
        end = self._session.end
        if self.full or (end and end.reason == "max-events"):
            return []
        if self._until_ns is not None:
            rows = [row for row in rows if row.ts_ns <= self._until_ns]
        rows = sorted(rows, key=lambda row: (row.ts_ns, row.thread.tid))
        return self._filter.keep_blocked(self._session, rows, now_ns)[: self._room]
