"""What follows each section of a long session, so that a reader can skip it or sum it unread.

A section is a run of chunks of rows. Its digest holds raw values, as they do, and nothing that they
lack: a reader may always ignore it.
"""

import socket
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ptrace_tui.format.cells import (
    CALL_AT,
    EARLY,
    Cells,
    Grouping,
    buckets_of,
    distinct,
    merged,
    outcomes_of,
)
from ptrace_tui.format.events import Events, stretches
from ptrace_tui.format.frames import Frame, parse_frame
from ptrace_tui.format.kernels import unique
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import FieldTable, gather, rows_that_may_name, scan_fields
from ptrace_tui.format.writer import encode_records
from ptrace_tui.syscalls.plan import Part

SECTION_ROWS = 1 << 18
_SECTION_CHUNKS = 1024
_SECTION_TEXT = 8 << 20
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 1 << 14, 4 << 20  # small chunks are much quicker together
_NEEDED = "kind", "abi", "number", "flags", "result", "thread", "file", "end_ns", "dur_ns"
_FINEST_STEP_NS = 1_000_000
_MOST_STEPS = 256


@dataclass(frozen=True, slots=True)
class Tallies:
    """The section's rows three times over, as Cells."""

    KIND: ClassVar[str] = "tallies"
    by_thread: bytes
    by_duration: bytes
    by_time: bytes  # the key is when they began, in steps
    step_ns: int


@dataclass(frozen=True, slots=True)
class Mentions:
    """All that the names of the section's files are made from."""

    KIND: ClassVar[str] = "mentions"
    names: bytes  # the low 32 bits of their ids
    texts: bytes  # each distinct string and UNIX address, with nothing between them


@dataclass(frozen=True, slots=True)
class Digest:
    """It directly follows its Tallies and its Mentions."""

    KIND: ClassVar[str] = "digest"
    chunks: int  # it is of the last so many
    checksum: int  # of their checksums
    syscalls: int
    lost_calls: int
    lost_other: int
    early: bool  # a row began before the attach
    first_start_ns: int
    last_start_ns: int
    last_ns: int
    calls: bytes  # the distinct keys, 64 bits each
    threads: bytes  # and the distinct ids


DIGEST_KINDS = Tallies.KIND, Mentions.KIND, Digest.KIND


def checksum_of(frames: Iterable[Frame]) -> int:
    return zlib.crc32(np.array([frame.checksum for frame in frames], "<u4").data)


def names_in(events: Events, fields: FieldTable) -> NDArray[np.uint64]:
    """The ids of all that these rows refer to, and perhaps 0."""
    ids = np.concatenate((events["file"], fields.descriptors()[2]))
    return np.array(distinct(ids)[0], np.uint64)


def _texts_in(fields: FieldTable) -> pa.BinaryArray:
    wanted = fields.part == Part.STRING
    addresses = np.flatnonzero((fields.part == Part.ADDRESS) & (fields.stop - fields.start > 2))
    wanted[addresses] = gather(fields.data, fields.start[addresses], "<u2") == socket.AF_UNIX
    return stretches(fields.data, fields.start[wanted], fields.stop[wanted])


def _sorted_set(values: NDArray[Any], dtype: str) -> bytes:
    """numpy's own `unique` would hold up the drain with an import."""
    return np.sort(np.array(distinct(values)[0], dtype)).tobytes()


def _coarsened(cells: Cells) -> tuple[Cells, int]:
    step_ns = _FINEST_STEP_NS
    while len(distinct(cells.key)[0]) > _MOST_STEPS:
        cells, step_ns = merged([cells._replace(key=cells.key // 10)]), step_ns * 10
    return cells, step_ns


class Summed(NamedTuple):
    """What some rows add to a digest."""

    by_thread: Cells
    by_duration: Cells
    by_time: Cells
    first_start_ns: int
    last_start_ns: int
    names: NDArray[Any]
    texts: pa.BinaryArray


def _summed(events: Events) -> Summed:
    grouping, durations = Grouping(outcomes_of(events)), events["dur_ns"]
    times = durations, durations, durations
    starts = events["end_ns"] - np.maximum(durations, 0)
    fields = scan_fields(events, rows_that_may_name(events))
    return Summed(
        grouping.cells(events["thread"].view(np.int64), None, *times),
        grouping.cells(buckets_of(durations), None, *times),
        grouping.cells(starts // _FINEST_STEP_NS, None),
        int(starts.min()),
        int(starts.max()),
        names_in(events, fields).astype("<u4"),
        unique(_texts_in(fields)),
    )


def summed_ahead(events: Events) -> Summed | None:
    """For `Digester.add`, from any thread. None for a chunk that is better summed with others."""
    return _summed(events) if len(events) >= _ROWS_AT_ONCE else None


class Digester:
    """Is told of each chunk of rows that has been written."""

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._frames: list[Frame] = []
        self._waiting: list[Events] = []
        self._summed: list[Summed] = []
        self._rows = self._text_size = self._lost_calls = self._lost_other = 0
        self._waiting_rows = self._waiting_bytes = 0

    def add(self, events: Events, chunk: bytes, summed: Summed | None = None) -> bytes:
        """The chunks to write next: none, until a section is full."""
        self._frames.append(parse_frame(chunk, 0))
        self._rows += len(events)
        for lost in np.flatnonzero(events["kind"] == Kind.LOST.value).tolist():
            self._lost_calls += int(events["arg0"][lost])
            self._lost_other += int(events["arg1"][lost])
        if summed:
            self._take(summed)
        else:
            self._waiting.append(Events({name: events[name] for name in _NEEDED}, events.payload))
            self._waiting_rows += len(events)
            self._waiting_bytes += self._frames[-1].expanded
        if self._waiting_rows >= _ROWS_AT_ONCE or self._waiting_bytes >= _BYTES_AT_ONCE:
            self._take_waiting()
        long = self._rows >= SECTION_ROWS or len(self._frames) >= _SECTION_CHUNKS
        return self._finish() if long or self._text_size >= _SECTION_TEXT else b""

    def _take(self, summed: Summed) -> None:
        self._summed.append(summed)
        self._text_size += summed.texts.nbytes

    def _take_waiting(self) -> None:
        if self._waiting:
            self._take(_summed(Events.joined(self._waiting)))
        self._waiting, self._waiting_rows, self._waiting_bytes = [], 0, 0

    def _finish(self) -> bytes:
        self._take_waiting()
        parts = self._summed
        cells = merged([part.by_thread for part in parts])
        by_duration = merged([part.by_duration for part in parts])
        by_time, step_ns = _coarsened(merged([part.by_time for part in parts]))
        tallies = Tallies(cells.to_bytes(), by_duration.to_bytes(), by_time.to_bytes(), step_ns)
        texts = unique(pa.concat_arrays([part.texts for part in parts]))
        data, bounds = Events({}, texts).payload_bytes()
        names = np.concatenate([part.names for part in parts])
        mentions = Mentions(_sorted_set(names, "<u4"), data[: bounds[-1]].tobytes())
        calls = cells.outcome >> CALL_AT
        digest = Digest(
            chunks=len(self._frames),
            checksum=checksum_of(self._frames),
            syscalls=int(cells.rows[calls & 0xFF == Kind.SYSCALL.value].sum()),
            lost_calls=min(self._lost_calls, 2**63 - 1),
            lost_other=min(self._lost_other, 2**63 - 1),
            early=bool((cells.outcome & EARLY).any()),
            first_start_ns=min(part.first_start_ns for part in parts),
            last_start_ns=max(part.last_start_ns for part in parts),
            last_ns=max(frame.last_ns for frame in self._frames),
            calls=_sorted_set(calls, "<i8"),
            threads=_sorted_set(cells.key, "<i8"),
        )
        self._begin()
        return b"".join(
            (*encode_records([tallies]), *encode_records([mentions]), *encode_records([digest]))
        )
