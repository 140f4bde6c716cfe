"""Finding the frames of a session file, which may be growing or damaged."""

import os
from collections.abc import Iterator

from ptrace_tui.errors import UsageError
from ptrace_tui.format.frames import FRAME_SIZE, PREAMBLE, SYNC, Damaged, Frame, parse_frame
from ptrace_tui.format.kinds import VERSION
from ptrace_tui.format.magic import MAGIC

_SEARCH_BLOCK = 1 << 20


def check_preamble(start: bytes, label: str) -> None:
    """Raises unless a file that starts so is a session that this release can read."""
    if not start.startswith(MAGIC) or len(start) < len(PREAMBLE):
        what = "is empty" if not start else "is not a ptrace-tui session or a log of strace"
        raise UsageError(f"{label} {what}; record one with -w FILE")
    version = int.from_bytes(start[len(MAGIC) : len(PREAMBLE)], "little")
    if version > VERSION:
        raise UsageError(
            f"{label} has format version {version}, and this release reads up to {VERSION}; "
            "upgrade ptrace-tui"
        )


class FrameReader:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.offset = len(PREAMBLE)
        self.skipped = 0  # bytes that belong to no frame

    @property
    def unread(self) -> int:
        return max(os.fstat(self._descriptor).st_size - self.offset, 0)

    def frames(self) -> Iterator[Frame]:
        """The whole frames written since the last call."""
        size = os.fstat(self._descriptor).st_size
        while self.offset + FRAME_SIZE <= size:
            try:
                frame = parse_frame(
                    os.pread(self._descriptor, FRAME_SIZE, self.offset), self.offset
                )
            except Damaged:
                self._skip_to_sync()
                continue
            if frame.end > size:
                return
            self.offset = frame.end
            yield frame

    def _skip_to_sync(self) -> None:
        block = os.pread(self._descriptor, _SEARCH_BLOCK, self.offset)
        step = block.find(SYNC, 1)
        while 0 < step <= len(block) - FRAME_SIZE:
            try:
                parse_frame(block[step : step + FRAME_SIZE], 0)
                break
            except Damaged:
                step = block.find(SYNC, step + 1)
        if step < 0:
            step = max(len(block) - len(SYNC) + 1, 1)
        self.offset += step
        self.skipped += step
