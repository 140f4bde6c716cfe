"""A session, live or saved: a live one is a file that has not ended.

One thread calls `refresh`. Any thread may read: lists only grow, and `columns` is a snapshot.
Copy a dict (`list(d.values())`) before looping over it.
"""

import bisect
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.events import BLOCKED, EVENTS, PROCESSES, Events, Kind, read_events
from ptrace_tui.format.frames import PREAMBLE, Damaged, Frame
from ptrace_tui.format.header import Header
from ptrace_tui.format.probes import Probe
from ptrace_tui.format.reader import FrameReader, check_preamble
from ptrace_tui.format.records import (
    Count,
    End,
    HeaderEntry,
    Name,
    Note,
    R,
    Resumed,
    Thread,
    read_records,
)
from ptrace_tui.store.budget import Budget
from ptrace_tui.store.calls import Call, Calls
from ptrace_tui.store.columns import Columns, ColumnStore
from ptrace_tui.store.early_calls import EarlyCalls
from ptrace_tui.store.files import Files
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.processes import Processes, Threads
from ptrace_tui.store.row import NO_ROW, Row
from ptrace_tui.store.trimming import Trimmer
from ptrace_tui.units import format_size

_CACHED_CHUNKS = 8
_DAMAGE_LISTED = 10
_INDEXED_AT_ONCE = 2 << 20  # expanded bytes


class Chunk(NamedTuple):
    """Where rows `start` to `stop` are in the file."""

    start: int
    stop: int
    frame: Frame


class Past(NamedTuple):
    """What answers have kept of the rows before `stop`, under one filter."""

    stop: int = 0
    filter: str = ""
    kept: Mapping[type, Any] = {}


class Session:
    def __init__(self, descriptor: int, label: str) -> None:
        """Takes over the descriptor. Nothing is read until `refresh`."""
        self.descriptor = descriptor
        self.label = label
        self.header = Header()
        self.end: End | None = None
        self.calls = Calls()
        self.threads = Threads()
        self.processes = Processes()
        self.names: dict[int, Name] = {}
        self.files = Files(self.names)
        self.blocked: dict[int, Row] = {}  # by tid
        self.early_calls = EarlyCalls(self.threads)
        self.counts: list[tuple[Call, Thread, Count]] = []  # calls that are not among the rows
        self.notes: list[Note] = []
        self.chunks: list[Chunk] = []
        self.side_frames: list[Frame] = []  # every chunk that is not rows, in order
        self.syscall_count = 0
        self.lost_calls = 0
        self.lost_other = 0
        self.last_ns = 0  # the latest time seen
        self.trimmer = Trimmer(descriptor)
        self.past = Past()
        self.before_dropping: Callable[[int], None] | None = None  # gets the first row that stays
        self.reading = threading.Lock()  # no row is dropped while this is held
        self._reader = FrameReader(descriptor)
        self._budget = Budget(label)
        self._checked = False
        self._waiting: list[tuple[Frame, Events]] = []
        self._waiting_bytes = 0
        self._store = ColumnStore()
        self._damaged: list[Frame] = []
        self._other_frames: dict[str, list[Frame]] = {}
        self._other_records: dict[str, tuple[int, list[Any]]] = {}
        self.events = lru_cache(_CACHED_CHUNKS)(self._read_chunk)

    def close(self) -> None:
        os.close(self.descriptor)

    @property
    def columns(self) -> Columns:
        """Every row read so far. Row numbers never change; `start` rises as old rows go."""
        return self._store.current

    @property
    def unread(self) -> int:
        """Bytes of the file that `refresh` has yet to take in."""
        return self._reader.unread

    def refresh(self, seconds: float | None = None) -> bool:
        """Reads what is new, for about so long at most. True if it read anything."""
        if not self._checked:
            start = os.pread(self.descriptor, len(PREAMBLE), 0)
            if len(start) < len(PREAMBLE) and PREAMBLE.startswith(start):
                return False
            check_preamble(start, self.label)
            self._checked = True
        self._drop_oldest()  # first, so that the caller has had its turn at every row that goes
        deadline = None if seconds is None else time.monotonic() + seconds
        progress = False
        for frame in self._reader.frames():
            progress = True
            self._budget.admit(frame)
            try:
                self._take(frame)
            except (Damaged, ValueError):
                self._damaged.append(frame)
            if self.trimmer.crowded() or (deadline is not None and time.monotonic() >= deadline):
                break
        self._index_waiting()
        return progress

    def _drop_oldest(self) -> None:
        if not self.trimmer.crowded() or not self.reading.acquire(blocking=False):
            return
        try:
            if not self.columns.start and not self.trimmer.quiet:
                limit = format_size(self.trimmer.limit or 0)
                text = f"the oldest rows are dropped to stay under {limit}; -w FILE keeps them all"
                self.notes.append(Note(self.last_ns, text))
            stop = self.columns.start + self.trimmer.trim()
            if self.before_dropping:
                self.before_dropping(stop)
            self._store.drop_before(stop)
        finally:
            self.reading.release()

    def _take(self, frame: Frame) -> None:
        if frame.kind == EVENTS:
            self._take_events(frame)
            return
        if frame.kind == End.KIND:
            self._index_waiting()
        descriptor = self.descriptor
        match frame.kind:
            case HeaderEntry.KIND:
                self.header = Header.from_records(read_records(descriptor, frame, HeaderEntry))
            case Name.KIND:
                self.names.update((n.id, n) for n in read_records(descriptor, frame, Name))
            case Thread.KIND:
                for thread in read_records(descriptor, frame, Thread):
                    if self.threads.add(thread):
                        self.processes.saw(thread)
            case Note.KIND:
                self.notes += read_records(descriptor, frame, Note)
            case Count.KIND:
                self._take_counts(read_records(descriptor, frame, Count))
            case Resumed.KIND:
                for resumed in read_records(descriptor, frame, Resumed):
                    self.blocked.pop(resumed.tid, None)
            case End.KIND:
                for self.end in read_records(descriptor, frame, End):
                    self.last_ns = max(self.last_ns, self.end.time_ns)
            case kind if kind == PROCESSES:
                for event in read_events(descriptor, frame).to_rows():
                    self.processes.apply(event, self.threads.by_id(event.thread), self.names)
            case kind if kind == BLOCKED:
                self._take_blocked(read_events(descriptor, frame))
            case kind:
                self._other_frames.setdefault(kind, []).append(frame)
                if kind == Probe.KIND:
                    self.calls.probe_names = {probe.id: probe.name for probe in self.records(Probe)}
        self.side_frames.append(frame)

    def _index(self, start: int, events: Events) -> Columns:
        known, known_sets = len(self.files), len(self.files.sets)
        columns = index_events(start, events, self.calls, self.threads, self.files)
        self._budget.spend(sum(map(len, self.files[known:] + self.files.sets[known_sets:])))
        return columns

    def _take_events(self, frame: Frame) -> None:
        """A quiet process leaves many small chunks, which are much quicker to index together."""
        if frame.rows:
            self._waiting.append((frame, read_events(self.descriptor, frame)))
            self._waiting_bytes += frame.expanded
            self.trimmer.add(frame)
        if self._waiting_bytes >= _INDEXED_AT_ONCE:
            self._index_waiting()

    def _index_waiting(self) -> None:
        if not self._waiting:
            return
        frames, parts = zip(*self._waiting, strict=True)
        self._waiting, self._waiting_bytes = [], 0
        events = Events.joined(parts)
        try:
            events = self.early_calls.take(self.columns.stop, events)
            columns = self._index(self.columns.stop, events)
        except ValueError:
            self.early_calls.forget_from(self.columns.stop)
            self._damaged += frames
            return
        start = columns.start
        for frame in frames:
            self.chunks.append(Chunk(start, start := start + frame.rows, frame))
        self._store.append(columns)
        lost = events["kind"] == Kind.LOST.value
        self.lost_calls += int(events["arg0"][lost].sum())
        self.lost_other += int(events["arg1"][lost].sum())
        self.syscall_count += int(np.count_nonzero(events["kind"] == Kind.SYSCALL.value))
        self.last_ns = max(self.last_ns, int(events["end_ns"].max()))
        if self.blocked:
            self._unblock(columns, events["end_ns"])

    def _unblock(self, columns: Columns, ends: NDArray[Any]) -> None:
        """A thread's later row ends its blocked call sooner than the collector's next look."""
        codes, last = np.unique(columns.thread[::-1], return_index=True)
        for code, row in zip(codes.tolist(), (len(columns) - 1 - last).tolist(), strict=True):
            blocked = self.blocked.get(self.threads[code].tid)
            ended = self.calls[columns.call[row]].kind in (Kind.SYSCALL, Kind.EXIT)
            if blocked and ended and ends[row] > blocked.ts_ns:
                del self.blocked[blocked.thread.tid]

    def _take_counts(self, counts: list[Count]) -> None:
        for count in counts:
            if not (count.calls > 0 and 0 <= count.min_ns <= count.max_ns <= count.total_ns):
                raise Damaged("a count is out of range")
            call = self.calls[self.calls.code(Kind.SYSCALL, count.abi, count.number)]
            self.counts.append((call, self.threads.by_id(count.thread), count))
            self.syscall_count += count.calls

    def _take_blocked(self, events: Events) -> None:
        columns = self._index(0, events)
        rows = self._rows(events, columns, np.arange(len(events)), [NO_ROW] * len(events))
        calls = {row.thread.tid: row for row in rows if row.call.kind is Kind.SYSCALL}
        self.blocked.update(calls)
        if early := [row for row in calls.values() if row.began_before_attach]:
            self._index_waiting()  # so that a replay pairs the same rows as the live view did
            self.early_calls.expect(early)

    def records(self, kind: type[R]) -> list[R]:
        """Every record so far of a kind that the store itself has no use for."""
        frames = self._other_frames.get(kind.KIND, [])[:]
        done, found = self._other_records.get(kind.KIND, (0, []))
        if len(frames) > done:
            found = found[:]  # another thread may be reading it
        for frame in frames[done:]:
            try:
                found += read_records(self.descriptor, frame, kind)
            except Damaged:
                self._damaged.append(frame)
        self._other_records[kind.KIND] = len(frames), found
        return found

    def _read_chunk(self, chunk: Chunk) -> Events:
        return self.early_calls.marked(chunk.start, read_events(self.descriptor, chunk.frame))

    def chunk_of(self, row: int) -> Chunk:
        return self.chunks[bisect.bisect_right(self.chunks, row, key=lambda chunk: chunk.start) - 1]

    def row(self, number: int) -> Row:
        return next(self.rows([number]))

    def rows(self, numbers: Sequence[int] | NDArray[Any]) -> Iterator[Row]:
        """Rows in the order given. Rising numbers are much the quickest."""
        wanted = np.asarray(numbers, np.int64)
        columns = self.columns
        at = 0
        while at < len(wanted):
            if not columns.start <= wanted[at] < columns.stop:
                raise IndexError(f"there is no row {wanted[at]}")
            chunk = self.chunk_of(int(wanted[at]))
            ahead = wanted[at : at + 4096]
            outside = (ahead < chunk.start) | (ahead >= chunk.stop)
            run = ahead[: int(outside.argmax())] if outside.any() else ahead
            events = self.events(chunk).take(run - chunk.start)
            yield from self._rows(events, columns, run - columns.start, run.tolist())
            at += len(run)

    def _rows(
        self, events: Events, columns: Columns, places: NDArray[Any], numbers: list[int]
    ) -> Iterator[Row]:
        return map(
            Row,
            numbers,
            map(self.calls.__getitem__, columns.call[places].tolist()),
            map(self.threads.__getitem__, columns.thread[places].tolist()),
            map(self.files.__getitem__, columns.file[places].tolist()),
            columns.status[places].tolist(),
            columns.ts[places].tolist(),
            events.to_rows(),
        )

    def damage(self) -> list[str]:
        """What is missing from a file that is no longer being written, once it is all read."""
        found = []
        for frame in self._damaged[:_DAMAGE_LISTED]:
            span = f" from {frame.first_ns / 1e9:.3f} s to {frame.last_ns / 1e9:.3f} s"
            what = f"rows{span}" if frame.kind == EVENTS else f"{frame.kind!r} records"
            found.append(f"a chunk is damaged: {frame.rows:,} {what} are missing")
        if len(self._damaged) > _DAMAGE_LISTED:
            found.append(f"{len(self._damaged) - _DAMAGE_LISTED:,} more chunks are damaged")
        if self._reader.skipped:
            rows = self.end and self.end.rows - self.columns.stop
            found.append(
                f"{format_size(self._reader.skipped)} of the file cannot be read"
                + (f"; {rows:,} rows are missing in all" if rows and rows > 0 else "")
            )
        if not self.end:
            found.append(
                f"the session is cut short: nothing after {self.last_ns / 1e9:.3f} s is there"
            )
        return found
