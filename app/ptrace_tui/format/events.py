"""Many rows as they are stored: columns of raw numbers, and payloads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ptrace_tui.format.columns import ARGS, COLUMNS, RawEvent
from ptrace_tui.format.kernels import taken

EVENTS = "events"  # the rows, in order of completion
PROCESSES = "procs"  # fork, exec and exit rows again: kept when old or filtered rows are not
BLOCKED = "blocked"  # calls that have not returned; `end_ns` is when they began, or were found

ROWS_PER_CHUNK = 32768
_PAYLOAD_PER_CHUNK = 8 << 20


@lru_cache(16)
def events_schema(names: tuple[str, ...]) -> pa.Schema:
    """On disk each end time is the step from the one before, and payloads are a column of lengths
    with their bytes in one value: running totals and offsets would not compress."""
    columns = [(name, pa.from_numpy_dtype(np.dtype(COLUMNS[name].dtype))) for name in names]
    return pa.schema([*columns, ("payload_size", pa.uint32()), ("payloads", pa.binary())])


def binary_array(data: Any, offsets: NDArray[np.integer[Any]]) -> pa.BinaryArray:
    """A view of a buffer as the stretches between rising offsets."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int32).data), pa.py_buffer(data)]
    return cast(pa.BinaryArray, pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers))


def stretches(data: Any, starts: NDArray[Any], stops: NDArray[Any]) -> pa.BinaryArray:
    """Copies of stretches of a buffer, which must be in order and must not overlap."""
    if not len(starts):
        return pa.array([], pa.binary())
    with_gaps = binary_array(data, np.stack((starts, stops), axis=1).ravel())
    return taken(with_gaps, np.arange(0, len(with_gaps), 2))


@dataclass(frozen=True)
class Events:
    """Rows as columns. A sparse column may be missing from `columns`."""

    columns: dict[str, NDArray[Any]]
    payload: pa.BinaryArray

    def __len__(self) -> int:
        return len(self.payload)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name in self.columns:
            return self.columns[name]
        return np.full(len(self), COLUMNS[name].absent, COLUMNS[name].dtype)

    def of_kinds(self, kinds: Iterable[int]) -> NDArray[np.bool_]:
        found = np.zeros(len(self), bool)
        for kind in kinds:
            found |= self["kind"] == int(kind)
        return found

    def slice(self, start: int, stop: int) -> "Events":
        columns = {name: column[start:stop] for name, column in self.columns.items()}
        return Events(columns, self.payload[start:stop])

    def take(self, indexes: NDArray[Any]) -> "Events":
        columns = {name: column[indexes] for name, column in self.columns.items()}
        return Events(columns, taken(self.payload, indexes))

    def with_payloads(self, changes: dict[int, bytes]) -> "Events":
        if not changes:
            return self
        source = np.arange(len(self))
        source[list(changes)] = len(self) + np.arange(len(changes))
        both = pa.concat_arrays([self.payload, pa.array(changes.values(), pa.binary())])
        return Events(self.columns, taken(both, source))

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
        names = {name for part in parts for name in part.columns}
        columns = {name: np.concatenate([part[name] for part in parts]) for name in names}
        return cls(columns, pa.concat_arrays([part.payload for part in parts]))

    @classmethod
    def from_rows(cls, rows: Sequence[RawEvent]) -> "Events":
        members = zip(*rows, strict=True) if rows else [()] * len(RawEvent._fields)
        values = dict(zip(RawEvent._fields, members, strict=True))
        args = zip(*values["args"], strict=True) if rows else [()] * len(ARGS)
        values |= zip(ARGS, args, strict=True)
        columns = {
            name: np.array(values[name], column.dtype)
            for name, column in COLUMNS.items()
            if not column.sparse or values[name].count(column.absent) < len(rows)
        }
        return cls(columns, pa.array(values["payload"], pa.binary()))

    def to_rows(self) -> list[RawEvent]:
        values: dict[str, Any] = {
            name: self[name].tolist() if name in self.columns else [column.absent] * len(self)
            for name, column in COLUMNS.items()
        }
        values["args"] = zip(*(values[name] for name in ARGS), strict=True)
        values["payload"] = self.payload.to_pylist()
        rows = zip(*(values[name] for name in RawEvent._fields), strict=True)
        return list(map(RawEvent._make, rows))

    def split(self) -> Iterator["Events"]:
        """In parts that each fit a chunk."""
        _, bounds = self.payload_bytes()
        start = 0
        while start < len(self):
            fitting = int(np.searchsorted(bounds, int(bounds[start]) + _PAYLOAD_PER_CHUNK)) - 1
            stop = min(max(fitting, start + 1), start + ROWS_PER_CHUNK, len(self))
            yield self.slice(start, stop)
            start = stop
