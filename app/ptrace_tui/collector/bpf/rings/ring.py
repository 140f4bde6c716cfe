"""One perf ring buffer, read in bulk."""

import mmap
import os
import threading

from ptrace_tui.collector.perf_events import WATERMARK, PerfEvent

_WAKE_AT = 1 << 20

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

    def drain_into(self, out: bytearray) -> None:
        """Appends the records that are there now. Later ones wait, so that a pass always ends."""
        head, tail = self._control[_HEAD], self._control[_TAIL]
        if head == tail:
            return
        barrier()
        start = tail % self.size
        stop = start + head - tail
        out += self._data[start:stop]
        out += self._data[: max(stop - self.size, 0)]
        barrier()
        self._control[_TAIL] = head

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
