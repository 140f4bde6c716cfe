"""A session's file: where its chunks are, what is in them, and which of them are damaged."""

import bisect
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from ptrace_tui.format.chunks import ChunkReader
from ptrace_tui.format.events import EVENTS
from ptrace_tui.format.frames import PREAMBLE, Damaged, Frame
from ptrace_tui.format.left_out import LeftOut
from ptrace_tui.format.probes import Probe
from ptrace_tui.format.reader import FrameReader, check_preamble
from ptrace_tui.format.records import End, R, Record
from ptrace_tui.format.snapshot import FoundProcess, ThreadState
from ptrace_tui.format.stacks import FrameRecord, SourceRecord, StackLinks, StackRecord
from ptrace_tui.format.waits import Wait
from ptrace_tui.units import format_size

# The kinds of record that stay in the file until somebody asks for them.
_ON_DEMAND: tuple[type[Record], ...] = (
    LeftOut,
    Probe,
    FrameRecord,
    StackRecord,
    StackLinks,
    SourceRecord,
    Wait,
    ThreadState,
    FoundProcess,
)
_DAMAGE_LISTED = 10
_RUN_BYTES = 2 << 20


class Chunk(NamedTuple):
    """Where rows `start` to `stop` are in the file."""

    start: int
    stop: int
    frame: Frame


def runs_of(chunks: list[Chunk]) -> Iterator[list[Chunk]]:
    """A slow trace has small chunks, and work on them has a fixed cost, so it takes several."""
    run: list[Chunk] = []
    size = 0
    for chunk in chunks:
        if run and (size >= _RUN_BYTES or run[-1].stop != chunk.start):
            yield run
            run, size = [], 0
        run.append(chunk)
        size += chunk.frame.expanded
    if run:
        yield run


class RowSection(NamedTuple):
    """Rows of which the file has a digest."""

    start: int
    stop: int
    first_start_ns: int
    last_start_ns: int
    has_loss: bool
    tallies: Frame
    mentions: Frame


class StoredFile:
    def __init__(self, descriptor: int, label: str) -> None:
        self.descriptor = descriptor
        self.label = label
        self.read = ChunkReader(descriptor)
        self.chunks: list[Chunk] = []
        self.sections: list[RowSection] = []
        self.taken: int | None = None  # the offset reached, if frames beyond it have been found
        self.side_frames: list[Frame] = []  # every chunk that is neither rows nor stints, in order
        self.damaged: list[Frame] = []
        self._damaged_offsets: set[int] = set()
        self._frames = FrameReader(descriptor)
        self._checked = False
        self._shelved: dict[str, list[Frame]] = {}
        self._records: dict[str, tuple[int, list[Any]]] = {}

    @property
    def unread(self) -> int:
        """Bytes that have yet to be gone through."""
        frames, taken = self._frames, self.taken
        return frames.unread + (0 if taken is None else frames.offset - taken)

    def new_frames(self) -> Iterator[Frame]:
        if not self._checked:
            start = os.pread(self.descriptor, len(PREAMBLE), 0)
            if len(start) < len(PREAMBLE) and PREAMBLE.startswith(start):
                return
            check_preamble(start, self.label)
            self._checked = True
        yield from self._frames.frames()

    def chunk_of(self, row: int) -> Chunk:
        return self.chunks[bisect.bisect_right(self.chunks, row, key=lambda chunk: chunk.start) - 1]

    def chunks_between(self, start: int, stop: int) -> list[Chunk]:
        """Those that have any of these rows."""
        first = bisect.bisect_right(self.chunks, start, key=lambda chunk: chunk.stop)
        last = bisect.bisect_left(self.chunks, stop, key=lambda chunk: chunk.start)
        return [chunk for chunk in self.chunks[first:last] if chunk.start < chunk.stop > start]

    def sections_between(self, start: int, stop: int) -> list[RowSection]:
        first = bisect.bisect_right(self.sections, start, key=lambda section: section.stop)
        last = bisect.bisect_left(self.sections, stop, key=lambda section: section.start)
        return self.sections[first:last]

    def note_damage(self, frame: Frame) -> None:
        """A chunk that is read on demand may be found damaged again and again."""
        if not self.is_damaged(frame):
            self._damaged_offsets.add(frame.offset)
            self.damaged.append(frame)

    def is_damaged(self, frame: Frame) -> bool:
        return frame.offset in self._damaged_offsets

    def shelve(self, frame: Frame) -> None:
        """Keeps a chunk for `records`. The first of a kind is read, to see what its columns are."""
        kind = next((kind for kind in _ON_DEMAND if frame.kind == kind.KIND), None)
        if not kind:
            self.read.skipped.add_chunk(frame)
            return
        self._shelved.setdefault(frame.kind, []).append(frame)
        if frame.kind not in self._records:
            self.records(kind)

    def records(self, kind: type[R]) -> list[R]:
        """Every record so far of one of the kinds that are read on demand."""
        frames = self._shelved.get(kind.KIND, [])[:]
        if not frames:
            return []
        done, found = self._records.get(kind.KIND, (0, []))
        if len(frames) > done:
            found = found[:]  # another thread may be reading it
        for frame in frames[done:]:
            try:
                found += self.read.records(frame, kind)
            except Damaged:
                self.note_damage(frame)
        self._records[kind.KIND] = len(frames), found
        return found

    def damage(self, end: End | None) -> list[str]:
        found = []
        for frame in self.damaged[:_DAMAGE_LISTED]:
            span = f" from {frame.first_ns / 1e9:.3f} s to {frame.last_ns / 1e9:.3f} s"
            what = f"rows{span}" if frame.kind == EVENTS else f"{frame.kind!r} records"
            found.append(f"a chunk is damaged: {frame.rows:,} {what} are missing")
        if len(self.damaged) > _DAMAGE_LISTED:
            found.append(f"{len(self.damaged) - _DAMAGE_LISTED:,} more chunks are damaged")
        if self._frames.skipped:
            rows = end.rows - sum(chunk.frame.rows for chunk in self.chunks) if end else 0
            found.append(
                f"{format_size(self._frames.skipped)} of the file cannot be read"
                + (f"; {rows:,} rows are missing in all" if rows > 0 else "")
            )
        return found
