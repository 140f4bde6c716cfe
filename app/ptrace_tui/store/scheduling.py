"""What --sched and --sample add to a session, beside its rows."""

import threading

import numpy as np

from ptrace_tui.format.frames import Damaged, Frame
from ptrace_tui.format.stints import STINT, Outsider, Stints, SwitchedOn
from ptrace_tui.store.file import StoredFile

STINT_COST = 5 * STINT.itemsize  # of memory, with the copies that answers work on


class Scheduling:
    """Stints stay in the file until somebody asks for them."""

    def __init__(self, file: StoredFile) -> None:
        self.frames: list[Frame] = []  # of stints
        self.outsiders: dict[int, Outsider] = {}
        self.switched_on: dict[str, SwitchedOn] = {}  # by option
        self._file = file
        self._read: dict[Frame, Stints] = {}
        self._lock = threading.Lock()

    @property
    def since_ns(self) -> int | None:
        """None without --sched."""
        return on.time_ns if (on := self.switched_on.get("sched")) else None

    @property
    def sample_period_ns(self) -> int:
        """0 without --sample."""
        return min(max(on.period_ns, 1), 10**9) if (on := self.switched_on.get("sample")) else 0

    def read(self, frame: Frame) -> Stints:
        try:
            return self._file.read.stints(frame)
        except Damaged:
            self._file.note_damage(frame)
            return np.empty(0, STINT)

    def stints(self) -> Stints:
        """In the order of recording."""
        with self._lock:
            known = self._read
            self._read = {f: known[f] if f in known else self.read(f) for f in self.frames[:]}
            return np.concatenate([np.empty(0, STINT), *self._read.values()], dtype=STINT)

    def drop(self, frames: list[Frame]) -> None:
        gone = set(frames)
        with self._lock:
            self.frames = [frame for frame in self.frames if frame not in gone]
