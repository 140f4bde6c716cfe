"""Going through a session once, in order, for the rows that a filter and limits choose."""

from collections.abc import Iterator

import numpy as np

from ptrace_tui.query.filter import Filter, parse_filter
from ptrace_tui.query.nodes import All, AnyOf
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.parts import RowStretch, parts_of
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.sweeping import Effort


def _with_losses(chosen: Filter, until_ns: int | None) -> Filter:
    root, text = AnyOf([chosen.root, parse_filter("type == lost").root]), chosen.text
    if until_ns is None:
        return Filter(text, root)
    limit = parse_filter(f"time <= {until_ns}ns")
    return Filter(text.strip() or limit.text, All([limit.root, root]))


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
        self.of_rows = _with_losses(chosen, until_ns)  # all but the limit on calls
        self.next = 0  # the first row not yet looked at

    @property
    def full(self) -> bool:
        return self._room == 0

    def _limit(self, start: int, mask: Mask, room: int) -> int:
        """Clears the mask beyond so many calls, and gives the room that is left."""
        for part in parts_of(self._session, RowStretch(start, start + len(mask)), mask):
            first = part.columns.start - start
            is_call = self._session.calls.counted().take(part.columns.call)
            calls = np.flatnonzero(mask[first : first + len(is_call)] & is_call)[:room]
            if not (room := room - len(calls)):
                mask[first + calls[-1] + 1 :] = False
                break
        return room

    def advance(self, stop: int, effort: Effort) -> Iterator[tuple[int, Mask]]:
        """The rows before `stop` that are new, as `Filter.scan` gives them."""
        start, self.next = self.next, max(self.next, stop)
        if self.full:
            return
        for first, mask in self.of_rows.scan(self._session, start, stop, effort):
            if self._room is not None:
                self._room = self._limit(first, mask, self._room)
            yield first, mask
            if self.full:
                return

    def blocked(self, rows: list[Row], now_ns: int | None = None) -> list[Row]:
        """Those of these blocked calls that are chosen, the oldest first."""
        end = self._session.end
        if self.full or (end and end.reason == "max-events"):
            return []
        if self._until_ns is not None:
            rows = [row for row in rows if row.ts_ns <= self._until_ns]
        rows = sorted(rows, key=lambda row: (row.ts_ns, row.thread.tid))
        return self._filter.keep_blocked(self._session, rows, now_ns)[: self._room]
