"""A bound on the memory that a session can claim, since a stranger's file may be a bomb."""

from ptrace_tui.errors import UsageError
from ptrace_tui.format.digests import DIGEST_KINDS
from ptrace_tui.format.events import EVENTS
from ptrace_tui.format.frames import Frame
from ptrace_tui.format.stints import STINTS
from ptrace_tui.store.columns import ROW_BYTES
from ptrace_tui.store.scheduling import STINT_COST
from ptrace_tui.units import format_size

ALLOWANCE = 512 << 20
EXPANSION = 250  # bytes of memory for each byte of the file; real sessions need about 10

_RECORD = 200  # as a Python object
_EACH = {EVENTS: ROW_BYTES, STINTS: STINT_COST}


class Budget:
    def __init__(self, label: str) -> None:
        self._label = label
        self._spent = 0
        self._file_size = 0

    def admit(self, frame: Frame) -> None:
        """Call it before the chunk is expanded. Of rows, only the columns stay in memory."""
        self._file_size = frame.end
        if frame.kind in _EACH:
            self.spend(frame.rows * _EACH[frame.kind])
        elif frame.kind not in DIGEST_KINDS:
            self.spend(frame.rows * _RECORD + frame.expanded)

    def spend(self, size: int) -> None:
        self._spent += size
        if self._spent > ALLOWANCE + EXPANSION * self._file_size:
            raise UsageError(
                f"{self._label} is refused: its first {format_size(self._file_size)} would take "
                f"{format_size(self._spent)} of memory, which no recording does; get a fresh copy"
            )
