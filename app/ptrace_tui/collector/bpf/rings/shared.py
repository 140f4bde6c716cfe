"""A BPF ring buffer, which all CPUs share. Its records are read where they lie."""

import mmap

RECORD_HEADER = 8
BUSY = 1 << 31  # in a record's length: it is still being written


class SharedRing:
    def __init__(self, descriptor: int, size: int) -> None:
        page = mmap.PAGESIZE
        self._size = size
        self._consumed = memoryview(mmap.mmap(descriptor, page)).cast("Q")
        # The kernel maps the data twice over, so that no record wraps.
        rest = memoryview(mmap.mmap(descriptor, page + 2 * size, prot=mmap.PROT_READ, offset=page))
        self._produced, self._data = rest[:page].cast("Q"), rest[page:]

    def end(self) -> int:
        return self._produced[0]

    def has_reached(self, end: int) -> bool:
        return self._consumed[0] >= end
