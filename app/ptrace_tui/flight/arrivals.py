"""Taking the collector's stream off its pipe at once, however busy the flight recorder is."""

import os
import queue
import select
import time
from collections.abc import Callable, Iterator

from ptrace_tui.flight.reel import SentChunk
from ptrace_tui.format.frames import FRAME_SIZE, PREAMBLE, parse_frame

_PATIENCE_MS = 50
_MOST_WAITING = 128 << 20  # beyond it the collector's queue fills, and it counts what it drops


class Arrivals:
    def __init__(self) -> None:
        self._reading, self.descriptor = os.pipe()
        self._chunks: queue.SimpleQueue[SentChunk | None] = queue.SimpleQueue()
        self._received = self._taken = 0
        self.ended = False  # nobody takes them any more

    def close(self) -> None:
        os.close(self._reading)
        os.close(self.descriptor)

    @property
    def waiting(self) -> int:
        """Bytes."""
        return self._received - self._taken

    def _blocks(self, running: Callable[[], bool]) -> Iterator[bytes]:
        poller = select.poll()
        poller.register(self._reading, select.POLLIN)
        while True:
            while self.waiting > _MOST_WAITING and not self.ended:
                time.sleep(_PATIENCE_MS / 1000)
            may_come = running()
            if poller.poll(_PATIENCE_MS if may_come else 0):
                yield os.read(self._reading, 1 << 20)
            elif not may_come:
                return

    def receive(self, running: Callable[[], bool]) -> None:
        """For a thread of its own. It returns once the collector has ended."""
        data, at = bytearray(), len(PREAMBLE)
        try:
            for block in self._blocks(running):
                data += block
                while at + FRAME_SIZE <= len(data):
                    frame = parse_frame(bytes(data[at : at + FRAME_SIZE]), at)
                    if frame.end > len(data):
                        break
                    if not self.ended:
                        self._received += frame.end - at
                        self._chunks.put(SentChunk(frame.kind, bytes(data[at : frame.end])))
                    del data[: frame.end]
                    at = 0
        finally:
            self._chunks.put(None)

    def __iter__(self) -> Iterator[SentChunk]:
        while chunk := self._chunks.get():
            self._taken += len(chunk.data)
            yield chunk
