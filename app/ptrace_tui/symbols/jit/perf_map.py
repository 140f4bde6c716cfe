"""A perf map: lines of `START SIZE NAME`, which the target writes, so that they may be anything."""

import os
import re
import threading
import weakref
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.symbols.access import NOBODY
from ptrace_tui.symbols.runs import ProgramRun

BYTES_MAX = 32 << 20  # of its end, which is what counts: a later line overrides an earlier one
NAME_MAX = 4096
_LINES_MAX, _SHORTEST_LINE = 1 << 21, 4
_LINE = re.compile(
    rb"^(?:0x)?([0-9a-fA-F]{1,16}) +(?:0x)?([0-9a-fA-F]{1,16})(?: +|$)", re.MULTILINE
)
_ADDRESS_MAX = (1 << 63) - 1
_ENTRY = np.dtype([(field, "i8") for field in ("start", "stop", "name", "end")])
_TAIL = 64  # bytes, by which a file that was rewritten is told from one that grew
_REMEMBERED_MAX = 1 << 16
_RIVALS_MAX = 64


class MapRefusedError(Exception):
    """Says what is wrong with the file."""


class _Found(NamedTuple):
    """The entries that hold an address, of those that end by `searched` in the file."""

    searched: int
    entries: NDArray[Any]


class PerfMap:
    """One thread may `measure` while another asks for names. Places are bytes into the file."""

    def __init__(self, stream: BinaryIO) -> None:
        weakref.finalize(self, stream.close)
        self._descriptor = stream.fileno()
        self._lock = threading.Lock()
        self._size, self._tail = 0, b""
        self.rewritten = False  # so that places from before mean nothing
        self._text, self._text_at = bytearray(), 0  # whole lines
        self._read_to = 0
        self._entries = np.empty(0, _ENTRY)
        self._found: dict[int, _Found] = {}
        self._last: dict[tuple[int, int], bool] = {}

    @property
    def modified_ns(self) -> int:
        return os.fstat(self._descriptor).st_mtime_ns

    def _read(self, start: int, stop: int) -> bytes:
        try:
            return os.pread(self._descriptor, stop - start, start)
        except OSError:
            return b""

    def measure(self) -> int:
        """Its size now."""
        with self._lock:
            size = os.fstat(self._descriptor).st_size
            if self._read(self._size - len(self._tail), self._size) != self._tail:
                self.rewritten = True
            elif size > self._size:
                self._size, self._tail = size, self._read(max(size - _TAIL, 0), size)
            return self._size

    def _take_in(self, size: int) -> None:
        """A line that has no end yet is left for later."""
        if size <= self._read_to:
            return
        start = self._text_at + len(self._text)
        if skipped := size - self._text_at > 2 * BYTES_MAX or size - start > BYTES_MAX:
            start = size - BYTES_MAX
        data, self._read_to = self._read(start, size), size
        self.measure()
        if len(self._entries) + data.count(b"\n") > _LINES_MAX:
            skipped, data = True, data[-_SHORTEST_LINE * _LINES_MAX // 4 :]
            start = size - len(data)
        if skipped:
            first = data.find(b"\n") + 1 or len(data)
            data, start = data[first:], start + first
            self._text, self._text_at, self._entries = bytearray(), start, self._entries[:0]
            self._found.clear()
        data = data[: data.rfind(b"\n") + 1]
        self._text += data
        rows = (_entry(line, start) for line in _LINE.finditer(data))
        self._entries = np.concatenate([self._entries, np.fromiter(rows, _ENTRY)])

    def _between(self, start: int, stop: int) -> NDArray[Any]:
        """The entries whose lines were completed as the file grew from one size to another."""
        first, last = self._entries["end"].searchsorted([start, stop], "right")
        return self._entries[first:last]

    def _holding(self, address: int) -> NDArray[Any]:
        if len(self._found) > _REMEMBERED_MAX:
            self._found.clear()
        searched, entries = self._found.get(address) or (0, self._entries[:0])
        if searched < (reached := self._text_at + len(self._text)):
            new = self._between(searched, reached)
            new = new[(new["start"] <= address) & (address < new["stop"])]
            self._found[address] = _Found(reached, entries := np.concatenate([entries, new]))
        return entries

    def _is_intact(self, entry: Any, size: int) -> bool:
        """Code of which any part has been given to other code is gone altogether."""
        if (key := (int(entry["end"]), size)) not in self._last:
            if len(self._last) > _REMEMBERED_MAX:
                self._last.clear()
            later = self._between(*key)
            over = (later["start"] < entry["stop"]) & (entry["start"] < later["stop"])
            self._last[key] = not over.any()
        return self._last[key]

    def names_at(self, address: int, before: int, after: int) -> set[bytes]:
        """Whatever may have been at an address, at a moment when its size was within those two."""
        self._take_in(after)
        if self.rewritten or address > _ADDRESS_MAX:
            return set()
        entries = self._holding(address)
        first, last = entries["end"].searchsorted([before, after], "right").tolist()
        if first and self._is_intact(entries[first - 1], before):
            first -= 1
        elif before < self._text_at:  # some of what it may have been was not read
            return set()
        if last - first > _RIVALS_MAX:
            return set()
        spans = entries[first:last][["name", "end"]].tolist()
        return {self._name(start - self._text_at, end - self._text_at) for start, end in spans}

    def _name(self, start: int, end: int) -> bytes:
        return bytes(self._text[start:end].rstrip(b"\r\n")) if end - start <= NAME_MAX else b""


def _entry(line: re.Match[bytes], at: int) -> tuple[int, int, int, int]:
    start = min(int(line[1], 16), _ADDRESS_MAX)
    stop = min(start + int(line[2], 16), _ADDRESS_MAX)
    return start, stop, at + line.end(), at + line.string.index(b"\n", line.end()) + 1


def path_of_map(run: ProgramRun) -> str:
    return f"/tmp/perf-{run.own_pid}.map"


def open_map(run: ProgramRun, slack_ns: int = 0) -> PerfMap | None:
    """None if there is none. `slack_ns` allows for the coarse clock that files have."""
    if not (root := run.root) or run.own_pid is None:
        return None
    user = run.first_user or run.earlier_user or NOBODY
    try:
        stream, facts, _ = root.open(path_of_map(run).encode(), user, follow_last=False)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise MapRefusedError(error.strerror) from None
    problem = ""
    if facts.st_uid not in (0, user.uid) and facts.st_uid != (run.user_of(run.pid) or user).uid:
        problem = "it belongs to another user"
    elif facts.st_nlink > 1:
        problem = "it is a link to another file"
    elif facts.st_mtime_ns + slack_ns <= run.began_ns:
        problem = "it is older than the process"
    if problem:
        stream.close()
        raise MapRefusedError(problem)
    return PerfMap(stream)
