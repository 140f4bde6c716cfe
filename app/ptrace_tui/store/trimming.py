"""Keeping a temporary session under a size, in memory and on disk, by dropping its oldest rows."""

from collections import deque

from ptrace_tui.format.frames import Frame, punch_hole
from ptrace_tui.store.columns import ROW_BYTES

_ROW_COST = 2 * ROW_BYTES  # a row's columns, twice: they are copied when rows are dropped
_START_AT, _DOWN_TO = 0.8, 0.7  # shares of the limit


class Trimmer:
    def __init__(self, descriptor: int) -> None:
        self.limit: int | None = None
        self.quiet = False  # the rows were printed, so the user need not hear of it
        self._descriptor = descriptor
        self._kept: deque[Frame] = deque()
        self._doomed: list[Frame] = []
        self._hole = 0, 0
        self._rows = 0
        self._dropped_bytes = 0

    def add(self, frame: Frame) -> None:
        """Takes note of a chunk of rows."""
        self._kept.append(frame)
        self._rows += frame.rows

    def crowded(self, share: float = _START_AT) -> bool:
        if not self.limit or len(self._kept) < 2:
            return False
        on_disk = self._kept[-1].end - self._dropped_bytes
        return max(on_disk, self._rows * _ROW_COST) > self.limit * share

    def trim(self) -> int:
        """How many rows to drop now. They leave the file next time, when no one reads them."""
        for frame in self._doomed:
            # Only whole blocks are freed, so a hole reaches back over the chunks that it adjoins.
            self._hole = self._hole[0] if self._hole[1] == frame.offset else frame.offset, frame.end
            punch_hole(self._descriptor, *self._hole)
        self._doomed = []
        while self.crowded(_DOWN_TO):
            frame = self._kept.popleft()
            self._doomed.append(frame)
            self._rows -= frame.rows
            self._dropped_bytes += frame.end - frame.offset
        return sum(frame.rows for frame in self._doomed)
