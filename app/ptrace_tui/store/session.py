"""A session, live or saved: a live one is a file that has not ended.

One thread calls `refresh`. Any thread may read: lists only grow, and columns are snapshots.
Copy a dict (`list(d.values())`) before looping over it.

Rows stay in the file, and parts.py goes through them. `columns` brings them all into memory.
"""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.errors import UserError
from ptrace_tui.format.catches import Mark
from ptrace_tui.format.digests import DIGEST_KINDS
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
from ptrace_tui.store.ahead import Lookahead
from ptrace_tui.store.batch import RowBatch, batch_of
from ptrace_tui.store.budget import Budget
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import ROW_BYTES, Columns
from ptrace_tui.store.file import StoredFile
from ptrace_tui.store.files import FilesInPassing
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.intake import Intake
from ptrace_tui.store.processes import Processes
from ptrace_tui.store.row import Row
from ptrace_tui.store.scheduling import STINT_COST, Scheduling
from ptrace_tui.store.trimming import ROW_COST, Trimmer
from ptrace_tui.units import format_size

_CACHED_CHUNKS = 8
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 4096, 4 << 20


class Unanswerable(UserError):
    """Of this session, that is."""


class TooLarge(Unanswerable):
    pass


class Session:
    def __init__(self, descriptor: int, label: str) -> None:
        """Takes over the descriptor. Nothing is read until `refresh`."""
        self.file = StoredFile(descriptor, label)
        self.trimmer = Trimmer(descriptor)
        self.header = Header()
        self.end: End | None = None
        self.notes: list[Note] = []
        self.marks: list[Mark] = []
        self.marked: dict[tuple[int, int, int], Mark] = {}  # by tid, start and kind
        self.most_in_memory: int | None = None  # rows; beyond it, `columns` refuses
        self.most_frames: int | None = None  # that a stack shows; set it before any is read
        self._budget = Budget(label)
        intake = self._intake = Intake(self.file, self._budget)
        self.totals = intake.totals
        # What the columns refer to:
        self.calls, self.threads = intake.calls, intake.threads
        self.names, self.files = intake.names, intake.files
        self.in_passing = FilesInPassing(self.names)
        self.processes = Processes()
        # Calls that the rows lack, or have only the end of:
        self.blocked, self.in_flight = intake.unfinished.blocked, intake.unfinished.in_flight
        self.counts: list[tuple[Call, Thread, Count]] = []
        self.early_calls = intake.early_calls
        self.scheduling = Scheduling(self.file)
        self.read_chunk = intake.events
        self.events = lru_cache(_CACHED_CHUNKS)(intake.events)
        self.start = 0  # the first row. Numbers never change, so it rises as old rows are dropped
        self._ahead = Lookahead(self.file)
        self._keeps_all = False
        self._taking = threading.RLock()

    def close(self) -> None:
        os.close(self.file.descriptor)

    @property
    def stop(self) -> int:
        """The number that the next row will have."""
        return self._intake.resident.stop

    @property
    def last_ns(self) -> int:
        """The latest time seen."""
        return max(self._intake.last_ns, self.end.time_ns if self.end else 0)

    @property
    def resident(self) -> Columns:
        """The rows that are in memory: the latest, or all."""
        return self._intake.resident

    @property
    def in_memory(self) -> bool:
        """Whether every row is, so that `columns` has none to read."""
        return self.resident.start <= self.start

    @property
    def columns(self) -> Columns:
        """Every row read so far."""
        start, resident = self.start, self.resident
        if resident.start <= start:
            return resident
        self.keep_all()
        return self.resident

    def keep_all(self) -> None:
        """Until they are too many, all rows are in memory. Before reading, it spares a pass."""
        if self._keeps_all or self.trimmer.limit:
            return
        if self._too_many():
            count = self.stop - self.start
            raise TooLarge(
                f"This needs all {count:,} rows in memory ({format_size(count * ROW_BYTES)}). "
                "Narrow to a stretch of the time line, save those rows, and open that file."
            )
        with self._taking:
            self._intake.read_back(self.start)
            self._keeps_all = True

    def require_times(self, *, exact: bool = True) -> None:
        """For whatever is made of times, which a log may lack."""
        if not (self.header.is_timed if exact else self.header.has_times):
            raise Unanswerable(
                "This needs to know when calls began and ended, which the log does not say. "
                "Run strace with -ttt -T."
            )

    def shown_ns(self, ts_ns: int) -> int | None:
        return ts_ns if self.header.has_times else None

    def _too_many(self) -> bool:
        return self.most_in_memory is not None and self.stop - self.start > self.most_in_memory

    def refresh(self, seconds: float | None = None) -> bool:
        """Reads what is new, for about so long at most. True if it read anything."""
        with self._taking:
            self._drop_oldest()  # first, so that the caller has had its turn at every row that goes
            deadline = None if seconds is None else time.monotonic() + seconds
            self._keeps_all = self._keeps_all and not self._too_many()
            keeps_all, progress = self._keeps_all or bool(self.trimmer.limit), False
            for frame in self._ahead.frames():
                progress = True
                try:
                    self._take(frame, keeps_all)
                except (Damaged, ValueError):
                    self.file.note_damage(frame)
                late = deadline is not None and time.monotonic() >= deadline
                if late or self.trimmer.crowded():
                    break
            self._intake.flush()
            self._intake.unfinished.settle()
            if not keeps_all:
                self._intake.keep_recent()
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
            stop = self.start + trimmer.trim()
            if trimmer.before_dropping:
                trimmer.before_dropping(stop)
            self._drop_before(stop)
            self.scheduling.drop(trimmer.doomed)
        finally:
            trimmer.reading.release()

    def _drop_before(self, row: int) -> None:
        self.start = row
        self._intake.drop_before(row)

    def _take(self, frame: Frame, keeps_all: bool) -> None:
        far = self._ahead.far and not keeps_all  # then rows and names stay in the file
        if not far or frame.kind not in (EVENTS, Name.KIND):
            self._budget.admit(frame)
        if frame.kind == EVENTS:
            self._take_events(frame, far, keeps_all)
            return
        if frame.kind in DIGEST_KINDS and self.trimmer.limit:
            self.trimmer.add(frame, 0, 0)
            return
        if frame.kind == STINTS:
            self.scheduling.frames.append(frame)
            self.trimmer.add(frame, 0, frame.rows * STINT_COST)
            return
        read = self.file.read
        match frame.kind:
            case HeaderEntry.KIND:
                self.header = Header.from_records(read.records(frame, HeaderEntry))
            case Name.KIND if far:
                self.names.shelve(frame)
            case Name.KIND:
                self.names.read(frame)
            case Mark.KIND:
                for mark in read.records(frame, Mark):
                    self.marks.append(mark)
                    self.marked[mark.tid, mark.began_ns, mark.kind] = mark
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
                    self._intake.unfinished.resume(resumed.tid)
            case Landed.KIND:
                for landed in read.records(frame, Landed):
                    self._intake.unfinished.land(landed.tid, landed.began_ns)
            case End.KIND:
                self._intake.flush()
                self.end = [self.end, *read.records(frame, End)][-1]
            case kind if kind in DIGEST_KINDS:
                self._intake.take_digest(frame, self._ahead.digest_in)
            case kind if kind == PROCESSES:
                for event in read.events(frame).to_rows():
                    self.processes.apply(event, self.threads.by_id(event.thread), self.names)
            case kind if kind == BLOCKED:
                self._intake.take_blocked(frame)
            case kind:
                self.file.shelve(frame)
                if kind == Probe.KIND:
                    self.calls.probe_names = {p.id: p.name for p in self.file.records(Probe)}
        self.file.side_frames.append(frame)

    def _take_events(self, frame: Frame, far: bool, keeps_all: bool) -> None:
        digest = self._ahead.digest_from(frame)
        if frame.rows and far:
            self._intake.pass_over(frame, digest)
        elif frame.rows and self._ahead.before_the_last and self.resident.start and not keeps_all:
            self._intake.pass_over(frame, None, near=True)
        elif frame.rows:
            rows = self._intake.take(frame)
            self.trimmer.add(frame, rows, rows * ROW_COST)

    def _take_counts(self, counts: list[Count]) -> None:
        for count in counts:
            if not (count.calls > 0 and 0 <= count.min_ns <= count.max_ns <= count.total_ns):
                raise Damaged("a count is out of range")
            call = self.calls[self.calls.code(Kind.SYSCALL, count.abi, count.number)]
            self.counts.append((call, self.threads.by_id(count.thread), count))
            self.totals.syscalls += count.calls

    def unfinished(self) -> list[Row]:
        """The blocked calls, and then the operations in flight."""
        return [*list(self.blocked.values()), *list(self.in_flight.values())]

    def waker_of(self, identity: int) -> Thread | Outsider | None:
        """By the id in a `woken_by`."""
        thread = self.threads.by_id(identity)
        return thread if thread.tid else self.scheduling.outsiders.get(identity)

    def mark_of(self, row: Row) -> Mark | None:
        """If it fired a trigger."""
        return self.marked.get((row.thread.tid, row.ts_ns, row.raw.kind))

    def row(self, number: int) -> Row:
        for row in self.rows([number]):
            return row
        raise Damaged(f"row {number:,} is in a damaged chunk")

    def rows(self, numbers: Sequence[int] | NDArray[Any]) -> Iterator[Row]:
        """Rows in the order given, but for damaged ones. Rising numbers are much the quickest."""
        for run, events in self._runs(np.asarray(numbers, np.int64), _ROWS_AT_ONCE):
            yield from self._batch(run, events).rows()

    def batches(self, numbers: NDArray[Any], *, paths: bool = True) -> Iterator[RowBatch]:
        """Rising rows, as many at once as their payloads allow. `paths` is for `index_events`."""
        runs, parts, size = [], [], 0
        for run, events in self._runs(numbers, len(numbers)):
            runs.append(run)
            parts.append(events)
            if (size := size + events.payload.nbytes) >= _BYTES_AT_ONCE:
                yield self._batch(np.concatenate(runs), Events.joined(parts), paths)
                runs, parts, size = [], [], 0
        if runs:
            yield self._batch(np.concatenate(runs), Events.joined(parts), paths)

    def _runs(self, wanted: NDArray[Any], most: int) -> Iterator[tuple[NDArray[Any], Events]]:
        """Those that follow each other in one chunk."""
        at, start, stop = 0, self.start, self.stop
        while at < len(wanted):
            if not start <= wanted[at] < stop:
                raise IndexError(f"there is no row {wanted[at]}")
            chunk = self.file.chunk_of(int(wanted[at]))
            ahead = wanted[at : at + most]
            outside = (ahead < chunk.start) | (ahead >= chunk.stop)
            run = ahead[: int(outside.argmax())] if outside.any() else ahead
            at += len(run)
            events, places = self.events(chunk), run - chunk.start
            self.names.near = chunk.frame.offset
            if not self.file.is_damaged(chunk.frame):
                unbroken = (np.diff(run) == 1).all()
                yield (
                    run,
                    events.slice(places[0], places[-1] + 1) if unbroken else events.take(places),
                )

    def _batch(self, numbers: NDArray[Any], events: Events, paths: bool = True) -> RowBatch:
        if numbers.min() >= (resident := self.resident).start:
            tables = self.calls, self.threads, self.files
            return batch_of(tables, events, numbers, resident, numbers - resident.start)
        files = self.in_passing.table()
        columns = index_events(0, events, self.calls, self.threads, files, paths=paths)
        return batch_of((self.calls, self.threads, files), events, numbers, columns)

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
