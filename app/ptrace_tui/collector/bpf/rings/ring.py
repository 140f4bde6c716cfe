"""One perf ring buffer, read in bulk."""

import mmap
import os
import threading

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.collector.perf_events import WATERMARK, PerfEvent

_WAKE_AT = 2 << 20  # a pass has a cost of its own, about that of 5,000 rows

_BPF_OUTPUT = PerfEvent(config=10, period=1, sample_type=1 << 10, flags=WATERMARK)  # raw samples
_HEAD, _TAIL = 128, 129  # words of the mapping's first page


class Ring:
    def __init__(
        self, size: int, *, cpu: int = -1, tid: int = -1, event: PerfEvent | None = None
    ) -> None:
        """`size` is a power of two, of at least a page. The default event takes BPF's output."""
        self.size = size
        event = event or _BPF_OUTPUT._replace(wake_at=min(size // 4, _WAKE_AT))
        self.descriptor = event.open(tid=tid, cpu=cpu)
        try:
            self._mapping = mmap.mmap(self.descriptor, mmap.PAGESIZE + size)
        except OSError:
            os.close(self.descriptor)
            raise
        self._control = memoryview(self._mapping)[: mmap.PAGESIZE].cast("Q")
        self._data = memoryview(self._mapping)[mmap.PAGESIZE :]

    def waiting(self) -> int:
        """The bytes of the records that are there now. Later ones wait, so that a pass ends."""
        return self._control[_HEAD] - self._control[_TAIL]

    def read_into(self, out: NDArray[np.uint8]) -> None:
        """Takes as many bytes as `waiting` gave. Other threads run meanwhile."""
        barrier()
        tail = self._control[_TAIL]
        start = tail % self.size
        first = np.frombuffer(self._data[start : start + len(out)], np.uint8)
        out[: len(first)] = first
        out[len(first) :] = np.frombuffer(self._data, np.uint8, len(out) - len(first))
        barrier()
        self._control[_TAIL] = tail + len(out)

    def drain_into(self, out: bytearray) -> None:
        if size := self.waiting():
            self.read_into(records := np.empty(size, np.uint8))
            out += records.data

    def close(self) -> None:
        self._control.release()
        self._data.release()
        self._mapping.close()
        os.close(self.descriptor)


def power_of_two(size: int) -> int:
    """The largest that does not exceed `size`."""
    return 1 << max(size, 1).bit_length() - 1


_fence = threading.Lock()


def barrier() -> None:
    """Orders our reads against the kernel's writes on Arm. Python has no fence but a lock's."""
    with _fence:
        pass
    with _fence:
        pass
