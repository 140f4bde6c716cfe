"""Rows as they are stored: raw numbers and a payload. docs/format.md gives each kind's meaning."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Any, NamedTuple, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ptrace_tui.format.frames import Damaged, Frame, encode_chunk, read_batch

EVENTS = "events"  # the rows, in order of completion
PROCESSES = "procs"  # fork, exec and exit rows again: kept when old or filtered rows are not
BLOCKED = "blocked"  # calls that have not returned; `end_ns` is when they began, or were found
UNKNOWN = -1  # as a duration

_LATEST_NS = 2**58  # nine years
_ROWS_PER_CHUNK = 32768
_PAYLOAD_PER_CHUNK = 8 << 20


class Kind(IntEnum):
    SYSCALL = 0
    PROBE = 1  # number: the probe's id
    SIGNAL = 2  # number: the signal; args: code, sender or -1, errno, 3 words of siginfo's union
    FORK = 3  # args: the child's pid, tid and process_start_ns
    EXEC = 4  # file: the directory; payload: the program (FILE, arg 0), argv (1), environment (2)
    EXIT = 5  # args: the wait status, whether it was the last thread, a pid that outlives it
    LOST = 6  # args: the syscalls and the other rows that were not recorded


class EventFlag(IntFlag):
    NO_RESULT = 1
    SCRIPT = 2  # an execve whose new image has its interpreter's argv
    UNFINISHED = 4
    BEFORE_ATTACH = 8  # it began before tracing did; if it has returned, `dur_ns` is a lower bound


class RawEvent(NamedTuple):
    """One row. Times count from the start of the session; `thread` and `file` are ids."""

    kind: int
    end_ns: int
    dur_ns: int = UNKNOWN
    thread: int = 0
    abi: int = 0
    number: int = 0
    flags: int = 0
    cpu: int = 0
    tag: int = 0  # the number of its stack snapshot, or 0
    file: int = 0
    result: int = 0
    args: tuple[int, ...] = (0, 0, 0, 0, 0, 0)
    payload: bytes = b""


ARGS = tuple(f"arg{index}" for index in range(6))
COLUMNS: dict[str, type[np.integer[Any]]] = {
    "kind": np.uint8,
    "end_ns": np.int64,
    "dur_ns": np.int64,
    "thread": np.uint64,
    "abi": np.uint8,
    "number": np.int32,
    "flags": np.uint8,
    "cpu": np.uint16,
    "tag": np.uint32,
    "file": np.uint64,
    "result": np.int64,
    **dict.fromkeys(ARGS, np.uint64),
}
# On disk each end time is the step from the one before, and payloads are a column of lengths
# with their bytes in one value: running totals and offsets would not compress.
_SCHEMA = pa.schema(
    [
        *((name, pa.from_numpy_dtype(np.dtype(dtype))) for name, dtype in COLUMNS.items()),
        ("payload_size", pa.uint32()),
        ("payloads", pa.binary()),
    ]
)
_PAYLOAD_SCHEMA = pa.schema([_SCHEMA.field("payload_size"), _SCHEMA.field("payloads")])


def binary_array(data: Any, offsets: NDArray[np.integer[Any]]) -> pa.BinaryArray:
    """A view of a buffer as the stretches between rising offsets."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int32).data), pa.py_buffer(data)]
    return cast(pa.BinaryArray, pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers))


def stretches(data: Any, starts: NDArray[Any], stops: NDArray[Any]) -> pa.BinaryArray:
    """Copies of stretches of a buffer, which must be in order and must not overlap."""
    if not len(starts):
        return pa.array([], pa.binary())
    with_gaps = binary_array(data, np.stack((starts, stops), axis=1).ravel())
    return with_gaps.take(np.arange(0, len(with_gaps), 2))


@dataclass(frozen=True)
class Events:
    """Rows as columns."""

    columns: dict[str, NDArray[Any]]
    payload: pa.BinaryArray

    def __len__(self) -> int:
        return len(self.payload)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def slice(self, start: int, stop: int) -> "Events":
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        return Events(columns, self.payload[start:stop])

    def take(self, indexes: NDArray[Any]) -> "Events":
        columns = {name: column[indexes] for name, column in self.columns.items()}
        return Events(columns, self.payload.take(pa.array(indexes)))

    def with_payloads(self, changes: dict[int, bytes]) -> "Events":
        if not changes:
            return self
        source = np.arange(len(self))
        source[list(changes)] = len(self) + np.arange(len(changes))
        both = pa.concat_arrays([self.payload, pa.array(changes.values(), pa.binary())])
        return Events(self.columns, both.take(source))

    def payload_bytes(self) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
        """All payloads' bytes, and where each starts; one more offset ends the last."""
        _, offsets, data = cast(list[Any], self.payload.buffers())
        first = self.payload.offset
        bounds = np.frombuffer(offsets or bytes(4), np.int32)[first : first + len(self) + 1]
        return np.frombuffer(data or b"", np.uint8), bounds

    @classmethod
    def joined(cls, parts: Sequence["Events"]) -> "Events":
        if len(parts) == 1:
            return parts[0]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in COLUMNS}
        return cls(columns, pa.concat_arrays([part.payload for part in parts]))

    @classmethod
    def from_rows(cls, rows: Sequence[RawEvent]) -> "Events":
        *scalars, args, payloads = zip(*rows, strict=True) if rows else [()] * len(RawEvent._fields)
        values = [*scalars, *(zip(*args, strict=True) if rows else [()] * len(ARGS))]
        columns = {n: np.array(v, t) for (n, t), v in zip(COLUMNS.items(), values, strict=True)}
        return cls(columns, pa.array(payloads, pa.binary()))

    def to_rows(self) -> list[RawEvent]:
        values = [self.columns[name].tolist() for name in COLUMNS]
        args = zip(*values[-len(ARGS) :], strict=True)
        rows = zip(*values[: -len(ARGS)], args, self.payload.to_pylist(), strict=True)
        return list(map(RawEvent._make, rows))

    def split(self) -> Iterator["Events"]:
        """In parts that each fit a chunk."""
        _, bounds = self.payload_bytes()
        start = 0
        while start < len(self):
            fitting = int(np.searchsorted(bounds, int(bounds[start]) + _PAYLOAD_PER_CHUNK)) - 1
            stop = min(max(fitting, start + 1), start + _ROWS_PER_CHUNK, len(self))
            yield self.slice(start, stop)
            start = stop


def encode_events(kind: str, events: Events) -> bytes:
    """One chunk, for a part that `Events.split` gave."""
    times = events["end_ns"]
    columns = events.columns | {"end_ns": np.diff(times, prepend=0)}
    data, bounds = events.payload_bytes()
    in_first = np.full(len(bounds), bounds[-1] - bounds[0], np.int32)
    in_first[0] = 0
    arrays = [pa.array(columns[name]) for name in COLUMNS]
    arrays.append(pa.array(np.diff(bounds).view(np.uint32)))
    arrays.append(binary_array(data[bounds[0] : bounds[-1]], in_first))
    batch = pa.record_batch(arrays, schema=_SCHEMA)
    return encode_chunk(kind, batch, int(times.min()), int(times.max()))


def read_events(descriptor: int, frame: Frame) -> Events:
    batch = read_batch(descriptor, frame, _SCHEMA)
    columns = dict(zip(COLUMNS, map(pa.Array.to_numpy, batch.columns[: len(COLUMNS)]), strict=True))
    columns["end_ns"] = np.cumsum(columns["end_ns"])
    for name, least in (("end_ns", -_LATEST_NS), ("dur_ns", UNKNOWN)):
        if columns[name].min(initial=0) < least or columns[name].max(initial=0) > _LATEST_NS:
            raise Damaged("a time is out of range")
    return Events(columns, _payloads(batch))


def read_payloads(descriptor: int, frame: Frame) -> pa.BinaryArray:
    return _payloads(read_batch(descriptor, frame, _PAYLOAD_SCHEMA))


def _payloads(batch: pa.RecordBatch) -> pa.BinaryArray:
    bounds = np.zeros(len(batch) + 1, np.int64)
    np.cumsum(batch["payload_size"].to_numpy(), out=bounds[1:])
    data = batch["payloads"][0].as_buffer() if len(batch) else b""
    if bounds[-1] != len(data):
        raise Damaged("payload sizes do not add up")
    return binary_array(data, bounds)
