"""Keeping a temporary session under a size, in memory and on disk, by dropping its oldest rows."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ptrace_tui.format.frames import Frame, punch_hole
from ptrace_tui.store.columns import ROW_BYTES

ROW_COST = 2 * ROW_BYTES  # a row's columns, twice: they are copied when rows are dropped
_START_AT, _DOWN_TO = 0.8, 0.7  # shares of the limit


class Past(NamedTuple):
    """What answers have kept of the rows before `stop`, under one filter."""

    stop: int = 0
    filter: str = ""
    kept: Mapping[type, Any] = {}


class Trimmer:
    def __init__(self, descriptor: int) -> None:
        self.limit: int | None = None
        self.quiet = False  # the rows were printed, so the user need not hear of it
        self.past = Past()
        self.before_dropping: Callable[[int], None] | None = None  # gets the first row that stays
        self.reading = threading.Lock()  # no row is dropped while this is held
        self._descriptor = descriptor
        self._kept: deque[tuple[Frame, int, int]] = deque()  # each with its rows and its memory
        self.doomed: list[Frame] = []  # dropped the last time
        self._hole = 0, 0
        self._memory = 0
        self._dropped_bytes = 0

    @property
    def has_dropped(self) -> bool:
        return bool(self._dropped_bytes)

    def add(self, frame: Frame, rows: int, memory: int) -> None:
        """Takes note of a chunk that may be dropped."""
        self._kept.append((frame, rows, memory))
        self._memory += memory

    def crowded(self, share: float = _START_AT) -> bool:
        if not self.limit or len(self._kept) < 2:
            return False
        on_disk = self._kept[-1][0].end - self._dropped_bytes
        return max(on_disk, self._memory) > self.limit * share

    def trim(self) -> int:
        """How many rows to drop now. They leave the file next time, when no one reads them."""
        for frame in self.doomed:
            # Only whole blocks are freed, so a hole reaches back over the chunks that it adjoins.
            self._hole = self._hole[0] if self._hole[1] == frame.offset else frame.offset, frame.end
            punch_hole(self._descriptor, *self._hole)
        self.doomed = []
        dropped = 0
        while self.crowded(_DOWN_TO):
            frame, rows, memory = self._kept.popleft()
            self.doomed.append(frame)
            dropped += rows
            self._memory -= memory
            self._dropped_bytes += frame.end - frame.offset
        return dropped
