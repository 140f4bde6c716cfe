"""A session, live or saved: a live one is a file that has not ended.

One thread calls `refresh`. Any thread may read: lists only grow, and `columns` is a snapshot.
Copy a dict (`list(d.values())`) before looping over it.
"""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.events import BLOCKED, EVENTS, PROCESSES, Events
from ptrace_tui.format.frames import Damaged, Frame
from ptrace_tui.format.header import Header
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.operations import Landed
from ptrace_tui.format.probes import Probe
from ptrace_tui.format.records import (
    Count,
    End,
    HeaderEntry,
    Name,
    Note,
    Resumed,
    Thread,
)
from ptrace_tui.format.stints import STINTS, Outsider, SwitchedOn
from ptrace_tui.format.tracepoints import Tracepoint
from ptrace_tui.store.budget import Budget
from ptrace_tui.store.calls import Call, Calls
from ptrace_tui.store.columns import Columns, ColumnStore
from ptrace_tui.store.early_calls import EarlyCalls
from ptrace_tui.store.file import Chunk, StoredFile
from ptrace_tui.store.files import Files
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.processes import Processes, Threads
from ptrace_tui.store.row import NO_ROW, Row
from ptrace_tui.store.scheduling import STINT_COST, Scheduling
from ptrace_tui.store.trimming import ROW_COST, Trimmer
from ptrace_tui.units import format_size

_CACHED_CHUNKS = 8
_INDEXED_AT_ONCE = 2 << 20  # expanded bytes


@dataclass
class Totals:
    """Of all that has been read, dropped rows too."""

    syscalls: int = 0
    lost_calls: int = 0
    lost_other: int = 0


class Session:
    def __init__(self, descriptor: int, label: str) -> None:
        """Takes over the descriptor. Nothing is read until `refresh`."""
        self.file = StoredFile(descriptor, label)
        self.trimmer = Trimmer(descriptor)
        self.header = Header()
        self.end: End | None = None
        self.last_ns = 0  # the latest time seen
        self.totals = Totals()
        self.notes: list[Note] = []
        # What the columns refer to:
        self.calls = Calls()
        self.threads = Threads()
        self.processes = Processes()
        self.names: dict[int, Name] = {}
        self.files = Files(self.names)
        # Calls that the rows lack, or have only the end of:
        self.blocked: dict[int, Row] = {}  # by tid
        self.in_flight: dict[tuple[int, int], Row] = {}  # io_uring's, by tid and time
        self.counts: list[tuple[Call, Thread, Count]] = []
        self.early_calls = EarlyCalls(self.threads)
        self.scheduling = Scheduling(self.file)
        self.events = lru_cache(_CACHED_CHUNKS)(self._read_chunk)
        self._budget = Budget(label)
        self._waiting: list[tuple[Frame, Events]] = []
        self._waiting_bytes = 0
        self._store = ColumnStore()

    def close(self) -> None:
        os.close(self.file.descriptor)

    @property
    def columns(self) -> Columns:
        """Every row read so far. Row numbers never change; `start` rises as old rows go."""
        return self._store.current

    def refresh(self, seconds: float | None = None) -> bool:
        """Reads what is new, for about so long at most. True if it read anything."""
        self._drop_oldest()  # first, so that the caller has had its turn at every row that goes
        deadline = None if seconds is None else time.monotonic() + seconds
        progress = False
        for frame in self.file.new_frames():
            progress = True
            self._budget.admit(frame)
            try:
                self._take(frame)
            except (Damaged, ValueError):
                self.file.damaged.append(frame)
            if self.trimmer.crowded() or (deadline is not None and time.monotonic() >= deadline):
                break
        self._index_waiting()
        return progress

    def _drop_oldest(self) -> None:
        trimmer = self.trimmer
        if not trimmer.crowded() or not trimmer.reading.acquire(blocking=False):
            return
        try:
            if not trimmer.has_dropped and not trimmer.quiet:
                limit = format_size(trimmer.limit or 0)
                text = f"the oldest rows are dropped to stay under {limit}; -w FILE keeps them all"
                self.notes.append(Note(self.last_ns, text))
            stop = self.columns.start + trimmer.trim()
            if trimmer.before_dropping:
                trimmer.before_dropping(stop)
            self._store.drop_before(stop)
            self.scheduling.drop(trimmer.doomed)
        finally:
            trimmer.reading.release()

    def _take(self, frame: Frame) -> None:
        if frame.kind == EVENTS:
            self._take_events(frame)
            return
        if frame.kind == STINTS:
            self.scheduling.frames.append(frame)
            self.trimmer.add(frame, 0, frame.rows * STINT_COST)
            return
        read = self.file.read
        match frame.kind:
            case HeaderEntry.KIND:
                self.header = Header.from_records(read.records(frame, HeaderEntry))
            case Name.KIND:
                self.names.update((name.id, name) for name in read.records(frame, Name))
            case Thread.KIND:
                for thread in read.records(frame, Thread):
                    if self.threads.add(thread):
                        self.processes.saw(thread)
            case Outsider.KIND:
                self.scheduling.outsiders.update((o.id, o) for o in read.records(frame, Outsider))
            case SwitchedOn.KIND:
                for switched in read.records(frame, SwitchedOn):
                    self.scheduling.switched_on.setdefault(switched.option, switched)
            case Tracepoint.KIND:
                described = {one.id: one for one in read.records(frame, Tracepoint)}
                self.calls.tracepoints = self.calls.tracepoints | described
            case Note.KIND:
                self.notes += read.records(frame, Note)
            case Count.KIND:
                self._take_counts(read.records(frame, Count))
            case Resumed.KIND:
                for resumed in read.records(frame, Resumed):
                    self.blocked.pop(resumed.tid, None)
            case Landed.KIND:
                for landed in read.records(frame, Landed):
                    self.in_flight.pop((landed.tid, landed.began_ns), None)
            case End.KIND:
                self._index_waiting()
                for self.end in read.records(frame, End):
                    self.last_ns = max(self.last_ns, self.end.time_ns)
            case kind if kind == PROCESSES:
                for event in read.events(frame).to_rows():
                    self.processes.apply(event, self.threads.by_id(event.thread), self.names)
            case kind if kind == BLOCKED:
                self._take_blocked(self._known_rows(frame))
            case kind:
                self.file.shelve(frame)
                if kind == Probe.KIND:
                    self.calls.probe_names = {p.id: p.name for p in self.file.records(Probe)}
        self.file.side_frames.append(frame)

    def _known_rows(self, frame: Frame) -> Events:
        events = self.file.read.events(frame)
        self.file.read.skipped.rows += frame.rows - len(events)
        return events

    def _index(self, start: int, events: Events) -> Columns:
        known, known_sets = len(self.files), len(self.files.sets)
        columns = index_events(start, events, self.calls, self.threads, self.files)
        self._budget.spend(sum(map(len, self.files[known:] + self.files.sets[known_sets:])))
        return columns

    def _take_events(self, frame: Frame) -> None:
        """A quiet process leaves many small chunks, which are much quicker to index together."""
        if frame.rows:
            events = self._known_rows(frame)
            self._waiting.append((frame, events))
            self._waiting_bytes += frame.expanded
            self.trimmer.add(frame, len(events), len(events) * ROW_COST)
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
            self.file.damaged += frames
            return
        start = columns.start
        for frame, part in zip(frames, parts, strict=True):
            self.file.chunks.append(Chunk(start, start := start + len(part), frame))
        self._store.append(columns)
        lost = events["kind"] == Kind.LOST.value
        self.totals.lost_calls += int(events["arg0"][lost].sum())
        self.totals.lost_other += int(events["arg1"][lost].sum())
        self.totals.syscalls += int(np.count_nonzero(events["kind"] == Kind.SYSCALL.value))
        self.last_ns = max(self.last_ns, int(events["end_ns"].max(initial=0)))
        if self.blocked:
            self._unblock(columns, events["end_ns"])
        if self.in_flight:
            self._land(columns, events["kind"])

    def _land(self, columns: Columns, kinds: NDArray[Any]) -> None:
        """An operation's row, too, comes sooner than the next look."""
        places = np.flatnonzero(kinds == Kind.IO_URING.value)
        places = places[np.isin(columns.ts[places], [ts for _, ts in self.in_flight])]
        for code, ts in zip(columns.thread[places], columns.ts[places].tolist(), strict=True):
            self.in_flight.pop((self.threads[code].tid, ts), None)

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
            self.totals.syscalls += count.calls

    def _take_blocked(self, events: Events) -> None:
        columns = self._index(0, events)
        rows = list(self._rows(events, columns, np.arange(len(events)), [NO_ROW] * len(events)))
        calls = {row.thread.tid: row for row in rows if row.call.kind is Kind.SYSCALL}
        self.blocked.update(calls)
        operations = (row for row in rows if row.call.kind is Kind.IO_URING)
        self.in_flight.update(((row.thread.tid, row.ts_ns), row) for row in operations)
        if early := [row for row in calls.values() if row.began_before_attach]:
            self._index_waiting()  # so that a replay pairs the same rows as the live view did
            self.early_calls.expect(early)

    def _read_chunk(self, chunk: Chunk) -> Events:
        return self.early_calls.marked(chunk.start, self.file.read.events(chunk.frame))

    def unfinished(self) -> list[Row]:
        """The blocked calls, and then the operations in flight."""
        return [*list(self.blocked.values()), *list(self.in_flight.values())]

    def waker_of(self, identity: int) -> Thread | Outsider | None:
        """By the id in a `woken_by`."""
        thread = self.threads.by_id(identity)
        return thread if thread.tid else self.scheduling.outsiders.get(identity)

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
            chunk = self.file.chunk_of(int(wanted[at]))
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

    def stored(self, numbers: NDArray[Any]) -> Iterator[tuple[slice, Events, NDArray[np.intp]]]:
        """For each chunk that has some of these rising rows: which, the chunk, and where in it."""
        at = 0
        while at < len(numbers):
            chunk = self.file.chunk_of(int(numbers[at]))
            part = slice(at, int(np.searchsorted(numbers, chunk.stop)))
            yield part, self.events(chunk), numbers[part] - chunk.start
            at = part.stop

    def damage(self) -> list[str]:
        """What is missing from a file that is no longer being written, once it is all read."""
        found = self.file.damage(self.end)
        if not self.end:
            found.append(
                f"the session is cut short: nothing after {self.last_ns / 1e9:.3f} s is there"
            )
        return found

    def skipped(self) -> list[str]:
        """What a later release wrote there that this one does not know."""
        return self.file.read.skipped.notes()
