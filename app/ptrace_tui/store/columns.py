"""The columns that stay in memory, at most 50 bytes a row. Filters and panes run on these."""

import contextlib
import dataclasses
import mmap
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.shortages import address_space_limit

Mask = NDArray[np.bool_]  # a truth for each row


class Status(IntEnum):
    OK = 0
    FAILED = 1  # the errno is `-result`
    INTERRUPTED = 2  # by one of the kernel's restart codes, which is no failure
    NO_RESULT = 3  # it never returns, has not yet, or the row is no call


class Flow(IntFlag):
    """Which way a call moves the bytes of its own file."""

    IN = 1
    OUT = 2
    COPY = 4  # they go the other way for the first of its other files
    MORE = 8  # it moved more bytes than are known
    RESULT = 16  # its result counts them


@dataclass(frozen=True)
class Columns:
    """Rows `start` to `stop` of a session. The arrays never change."""

    start: int
    ts: NDArray[np.int64]  # the entry, in ns since the session began; the exit if that is unknown
    dur: NDArray[np.int64]  # -1 if unknown
    result: NDArray[np.int64]  # of a sample or a page fault, its tag
    call: NDArray[np.uint16]  # an index into Session.calls
    thread: NDArray[np.uint32]  # an index into Session.threads
    file: NDArray[np.uint32]  # an index into Session.files; 0 for none
    others: NDArray[np.uint32]  # the other files that it names: an index into Files.sets
    fd: NDArray[np.int32]  # the call's descriptor, or the one that it opened; -1 for none
    total: NDArray[np.uint32]  # the bytes that it moved, if its result does not count them
    flow: NDArray[np.uint8]
    cpu: NDArray[np.uint16]
    status: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.ts)

    @property
    def stop(self) -> int:
        return self.start + len(self)

    def moved(self, places: NDArray[Any]) -> NDArray[np.int64]:
        """The bytes that these read or wrote."""
        counted = self.flow[places] & Flow.RESULT.value != 0
        found: NDArray[np.int64] = np.where(counted, self.result[places], self.total[places])
        return found

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)[1:]}

    def between(self, start: int, stop: int) -> "Columns":
        """The part that lies between two row numbers."""
        start = min(max(start, self.start), self.stop)
        part = slice(start - self.start, max(stop, start) - self.start)
        return Columns(start, **{name: array[part] for name, array in self.arrays().items()})


_TYPES: dict[str, Any] = {
    **dict.fromkeys(("ts", "dur", "result"), np.int64),
    **dict.fromkeys(("thread", "file", "others", "total"), np.uint32),
    "fd": np.int32,
    **dict.fromkeys(("call", "cpu"), np.uint16),
    **dict.fromkeys(("flow", "status"), np.uint8),
}
_EMPTY = {name: np.empty(0, dtype) for name, dtype in _TYPES.items()}
_HUGE_FROM = 1 << 22  # rows
ROW_BYTES = sum(np.dtype(dtype).itemsize for dtype in _TYPES.values())


def _reserve(size: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Pages that are not written take no memory, and each move briefly doubles it: move rarely."""
    if address_space_limit():  # which counts them all the same
        rows = size + size // 2
    else:
        rows = 1 << 18 if size <= 1 << 18 else max(4 * size, 1 << 25)
    pages = mmap.mmap(-1, rows * dtype.itemsize, mmap.MAP_PRIVATE)
    if size >= _HUGE_FROM:  # faults would take most of the time of a move
        with contextlib.suppress(OSError):
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(pages, dtype)


def _fill(fresh: NDArray[Any], values: NDArray[Any]) -> None:
    """Some columns are mostly zero, which costs nothing while it is not written."""
    if values.any():
        fresh[:] = values


class ColumnStore:
    """One thread appends; any thread may take `current`."""

    def __init__(self, start: int = 0) -> None:
        self._arrays = dict(_EMPTY)
        self.current = Columns(start, **_EMPTY)

    def append(self, more: Columns) -> None:
        used = len(self.current)
        size = used + len(more)
        for name, values in more.arrays().items():
            array = self._arrays[name]
            if size > len(array):
                grown = _reserve(size, array.dtype)
                _fill(grown[:used], array[:used])
                array = self._arrays[name] = grown
            _fill(array[used:size], values)
        self.current = Columns(self.current.start, **{n: a[:size] for n, a in self._arrays.items()})

    def drop_before(self, row: int) -> None:
        kept = self.current.between(row, self.current.stop)
        fresh = ColumnStore(kept.start)
        fresh.append(kept)  # into mappings, whose release does not hold the interpreter's lock
        self._arrays, self.current = fresh._arrays, fresh.current
