"""Taking in chunks of rows. Only the latest stay in memory, unless somebody needs them all."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ptrace_tui.format.chunks import LATEST_NS
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.digests import Digest, Mentions, Tallies, checksum_of
from ptrace_tui.format.events import Events
from ptrace_tui.format.frames import Damaged, Frame
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.batch import batch_of
from ptrace_tui.store.budget import Budget
from ptrace_tui.store.calls import Calls
from ptrace_tui.store.columns import ROW_BYTES, Columns, ColumnStore
from ptrace_tui.store.early_calls import EarlyCalls
from ptrace_tui.store.file import Chunk, RowSection, StoredFile, runs_of
from ptrace_tui.store.files import Files
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.names import NameTable
from ptrace_tui.store.processes import Threads
from ptrace_tui.store.row import NO_ROW, Row
from ptrace_tui.store.unfinished import Unfinished

RECENT_ROWS = 1 << 20  # from so many to twice as many stay, of a session that grows
_INDEXED_AT_ONCE = 2 << 20  # expanded bytes


@dataclass
class Totals:
    """Of all that has been read, dropped rows too."""

    syscalls: int = 0
    lost_calls: int = 0
    lost_other: int = 0


class Intake:
    """One thread calls it. Any may take `resident`, and call `events`."""

    def __init__(self, file: StoredFile, budget: Budget) -> None:
        self.totals, self.last_ns = Totals(), 0
        self.calls, self.threads, self.names = Calls(), Threads(), NameTable(file)
        self.files = Files(self.names)
        self.early_calls = EarlyCalls(self.threads)
        self.unfinished = Unfinished(self.threads, self._unfinished_rows)
        self._file, self._budget = file, budget
        self._store = ColumnStore()
        self._waiting: list[tuple[Frame, Events, bool]] = []
        self._waiting_bytes = 0
        self._unchecked_stop = 0  # a chunk before this row may never have been read
        self._summed = 0  # so many chunks to come are in the totals already, by their digest
        self._summed_threads = np.empty(0, np.uint64)
        self._tallies: Frame | None = None
        self._mentions: Frame | None = None

    @property
    def resident(self) -> Columns:
        """The latest rows, or all."""
        return self._store.current

    def index(self, start: int, events: Events) -> Columns:
        known, known_sets = len(self.files), len(self.files.sets)
        columns = index_events(start, events, self.calls, self.threads, self.files)
        self._budget.spend(sum(map(len, self.files[known:] + self.files.sets[known_sets:])))
        return columns

    def _unfinished_rows(self, events: Events) -> list[Row]:
        tables, numbers = (self.calls, self.threads, self.files), np.full(len(events), NO_ROW)
        return list(batch_of(tables, events, numbers, self.index(0, events)).rows())

    def take_blocked(self, frame: Frame) -> None:
        events = self._known_rows(frame)
        self.calls.codes(events)  # which refuses a wrong ABI now, and not when they settle
        if early := self.unfinished.add(events):
            self.flush()  # so that a replay pairs the same rows as the live view did
            self.early_calls.expect(early)

    def _known_rows(self, frame: Frame) -> Events:
        events = self._file.read.events(frame)
        self._file.read.skipped.rows += frame.rows - len(events)
        return events

    def take(self, frame: Frame) -> int:
        """Gives the number of its rows. A quiet process leaves many small chunks, which are much
        quicker to index together, so they wait for `flush`."""
        is_summed, self._summed = self._summed > 0, max(self._summed - 1, 0)
        events = self._known_rows(frame)
        self._waiting.append((frame, events, is_summed))
        self._waiting_bytes += frame.expanded
        if self._waiting_bytes >= _INDEXED_AT_ONCE:
            self.flush()
        return len(events)

    def flush(self) -> None:
        if not self._waiting:
            return
        frames, parts, summed = zip(*self._waiting, strict=True)
        self._waiting, self._waiting_bytes = [], 0
        events, start = Events.joined(parts), self.resident.stop
        try:
            events = self.early_calls.take(start, events)
            columns = self.index(start, events)
        except ValueError:
            self.early_calls.forget_from(start)
            for frame in frames:
                self._file.note_damage(frame)
            return
        for frame, part in zip(frames, parts, strict=True):
            self._file.chunks.append(Chunk(start, start := start + len(part), frame))
        self._store.append(columns)
        self._count(events.slice(sum(map(len, compress(parts, summed))), len(events)))
        self.unfinished.end_by(events)

    def _count(self, events: Events) -> None:
        lost = events["kind"] == Kind.LOST.value
        self.totals.lost_calls += int(events["arg0"][lost].sum())
        self.totals.lost_other += int(events["arg1"][lost].sum())
        self.totals.syscalls += int(np.count_nonzero(events["kind"] == Kind.SYSCALL.value))
        self.last_ns = max(self.last_ns, int(events["end_ns"].max(initial=0)))

    def pass_over(self, frame: Frame, digest: Digest | None, *, near: bool = False) -> None:
        """For a chunk that is not to stay in memory. Give the digest of a section that it begins;
        the chunks of that are not even read, unless they may have an early call, or are so `near`
        the end that no later record may tell of the blocked calls that they end."""
        self.flush()
        if digest and not self._summed and self._can_sum(digest):
            self._sum(digest)
        start, rows = self.resident.stop, frame.rows
        is_summed, self._summed = self._summed > 0, max(self._summed - 1, 0)
        if is_summed and not near:
            self._unchecked_stop = start + rows
            if self.early_calls.awaits_any(self._summed_threads):
                self.early_calls.take(start, self._checked(Chunk(start, start + rows, frame)))
        else:
            events = self._known_rows(frame)
            self.calls.codes(events)
            marked = self.early_calls.take(start, events)
            if not is_summed:
                self._count(marked)
            self.unfinished.end_by(events)
            rows = len(events)
        self._file.chunks.append(Chunk(start, start + rows, frame))
        self._store = ColumnStore(start + rows)

    def _can_sum(self, digest: Digest) -> bool:
        """Not if it has a kind of row that this release lacks."""
        try:
            self._summed_threads = np.frombuffer(digest.threads, "<u8")
            for key in np.frombuffer(digest.calls, "<i8").tolist():
                self.calls.code_of_key(key)
        except ValueError:
            return False
        counts = digest.syscalls, digest.lost_calls, digest.lost_other
        return not digest.early and min(counts) >= 0 and digest.last_ns <= LATEST_NS

    def _sum(self, digest: Digest) -> None:
        self._summed = digest.chunks
        self.totals.syscalls += digest.syscalls
        self.totals.lost_calls += digest.lost_calls
        self.totals.lost_other += digest.lost_other
        self.last_ns = max(self.last_ns, digest.last_ns)

    def take_digest(self, frame: Frame, read: Callable[[Frame], Digest]) -> None:
        """Or a chunk of either kind that goes with one. One that is not of its rows is ignored."""
        if frame.kind == Tallies.KIND:
            self._tallies = frame
            return
        if frame.kind == Mentions.KIND:
            self._mentions = frame
            return
        self.flush()
        digest = read(frame)
        tallies, mentions = self._tallies, self._mentions
        if not (tallies and mentions and digest.chunks > 0):
            return
        chunks = self._file.chunks[-digest.chunks :]
        if (
            (tallies.end, mentions.end) == (mentions.offset, frame.offset)
            and len(chunks) == digest.chunks
            and checksum_of(chunk.frame for chunk in chunks) == digest.checksum
            and all(chunk.stop - chunk.start == chunk.frame.rows for chunk in chunks)
            and not self._file.sections_between(chunks[0].start, chunks[-1].stop)
            and not self.early_calls.any_between(chunks[0].start, chunks[-1].stop)
        ):
            rows = chunks[0].start, chunks[-1].stop
            times = digest.first_start_ns, digest.last_start_ns
            has_loss = bool(digest.lost_calls or digest.lost_other)
            self._file.sections.append(RowSection(*rows, *times, has_loss, tallies, mentions))

    def _checked(self, chunk: Chunk) -> Events:
        """Its rows are numbered already. If it turns out to be damaged, blanks take their place."""
        try:
            events = self._file.read.events(chunk.frame)
            if len(events) == chunk.stop - chunk.start:
                self.calls.codes(events)
                return events
        except (Damaged, ValueError):
            pass
        self._file.note_damage(chunk.frame)
        blank = Events.from_rows(
            [RawEvent(Kind.LOST, min(max(chunk.frame.first_ns, 0), LATEST_NS))]
        )
        return blank.take(np.zeros(chunk.stop - chunk.start, np.intp))

    def events(self, chunk: Chunk) -> Events:
        self.names.near = chunk.frame.offset
        if chunk.start < self._unchecked_stop:
            return self.early_calls.marked(chunk.start, self._checked(chunk))
        return self.early_calls.marked(chunk.start, self._file.read.events(chunk.frame))

    def drop_before(self, row: int) -> None:
        self._store.drop_before(row)

    def keep_recent(self) -> None:
        if len(self.resident) > 2 * RECENT_ROWS:
            self.drop_before(self.resident.stop - RECENT_ROWS)

    def read_back(self, start: int) -> None:
        """Brings all rows from this one on into memory."""
        resident, store = self.resident, ColumnStore(start)
        self.names.read_all()
        if start < resident.start:
            self._budget.spend((resident.start - start) * ROW_BYTES)
            for run in runs_of(self._file.chunks_between(start, resident.start)):
                columns = self.index(run[0].start, Events.joined(list(map(self.events, run))))
                store.append(columns.between(start, resident.start))
            store.append(resident)
            self._store = store
