"""Many rows as a few cells. A cell sums up the rows that came out alike and share a key."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ptrace_tui.format.columns import ARGS, EventFlag
from ptrace_tui.format.events import Events
from ptrace_tui.format.frames import Damaged
from ptrace_tui.format.kernels import encoded, numbers
from ptrace_tui.syscalls.errnos import MAX_ERRNO

Numbers = NDArray[np.int64]

# An outcome is one number: a call's key, then the errno, then these.
TIMED, _NO_RESULT, EARLY = 1, 2, 4
_ERRNO_AT, CALL_AT = 3, 15

BUCKET_BITS = 12
_STEP_BITS = 5
_DROPPED_BITS = 52 - _STEP_BITS
_ONE = (1023 << _STEP_BITS) - 2  # so that 1 ns is bucket 2, after those for unknown and for 0


def buckets_of(durations: NDArray[Any]) -> NDArray[np.int64]:
    """A float's exponent and leading digits are a logarithmic scale, with no logarithm to take."""
    buckets = np.maximum((durations.astype(np.float64).view(np.int64) >> _DROPPED_BITS) - _ONE, 1)
    buckets[durations < 0] = 0
    return buckets


def lower_edge(bucket: int) -> int:
    octave, step = divmod(bucket - 2, 1 << _STEP_BITS)
    return ((1 << _STEP_BITS) + step << octave) >> _STEP_BITS if bucket > 1 else 0


def distinct(values: NDArray[Any]) -> tuple[list[int], NDArray[Any]]:
    """The distinct values, and each value's index among them."""
    if len(values) and (values == values[0]).all():
        return [int(values[0])], np.zeros(len(values), np.intp)
    found, indexes = encoded(numbers(values))
    return found, indexes.astype(np.intp)


def call_keys(events: Events) -> Numbers:
    """The number, the ABI and the kind of each row, as one."""
    keys = events["number"].astype(np.int64) << 16
    keys |= events["abi"].astype(np.uint16) << 8 | events["kind"]
    return keys


def outcomes_of(events: Events) -> Numbers:
    """Any result in the range of errors has an errno here. Readers know which calls can fail."""
    flags, result = events["flags"], events["result"]
    marks = (events["dur_ns"] >= 0).view(np.uint8)
    marks |= (flags & np.uint8(EventFlag.NO_RESULT)) << 1
    marks |= (flags & np.uint8(EventFlag.BEFORE_ATTACH)) >> 1
    outcomes = call_keys(events)
    outcomes <<= CALL_AT
    outcomes |= marks
    failed = np.flatnonzero(result.view(np.uint64) >= 2**64 - MAX_ERRNO)
    outcomes[failed] |= -result[failed] << _ERRNO_AT
    return outcomes


class Cells(NamedTuple):
    outcome: Numbers
    key: Numbers  # a thread's id, a bucket of durations or a step of time
    rows: Numbers
    total_ns: Numbers  # these three mean nothing unless the outcome is TIMED
    least_ns: Numbers
    most_ns: Numbers

    def to_bytes(self) -> bytes:
        return np.stack(self).astype("<i8").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes, rows: int) -> "Cells":
        """Raises Damaged unless they hold so many rows."""
        if len(data) % (8 * len(cls._fields)):
            raise Damaged("cells are cut")
        cells = cls._make(np.frombuffer(data, "<i8").reshape(len(cls._fields), -1))
        if cells.rows.min(initial=1) < 1 or sum(cells.rows.tolist()) != rows:
            raise Damaged("cells do not add up")
        return cells

    def as_events(self, threads: Numbers | None = None) -> Events:
        """For each, a row that came out as its own did."""
        call, zeros = self.outcome >> CALL_AT, np.zeros(len(self.rows), np.int64)
        columns: dict[str, NDArray[Any]] = {
            "kind": call.astype(np.uint8),
            "abi": (call >> 8).astype(np.uint8),
            "number": (call >> 16).astype(np.int32),
            "result": -(self.outcome >> _ERRNO_AT & MAX_ERRNO),
            "flags": (self.outcome & _NO_RESULT != 0) * np.uint8(EventFlag.NO_RESULT),
            "thread": (zeros if threads is None else threads).view(np.uint64),
            "end_ns": zeros,
            **dict.fromkeys(ARGS, zeros.view(np.uint64)),
        }
        return Events(columns, pa.nulls(len(zeros), pa.binary()))


class Grouping:
    """Rows or cells by their outcomes, to be summed under one key or another."""

    def __init__(self, outcomes: Numbers) -> None:
        found, self._which = distinct(outcomes)
        self.outcomes = np.array(found, np.int64)

    def cells(self, keys: Numbers, rows: Numbers | None, *times: Numbers) -> Cells:
        """`times` are the totals, the least and the most; without them, those are 0."""
        lowest = int(keys.min())
        if (width := int(keys.max()) - lowest + 1) * len(self.outcomes) <= 4 * len(keys):
            known, places = np.arange(width) + lowest, keys - lowest
        else:
            found, places = distinct(keys)
            known, width = np.array(found, np.int64), len(found)
        places += self._which * width
        if width * len(self.outcomes) <= 4 * len(keys):
            pairs = np.arange(width * len(self.outcomes))
        else:
            found, places = distinct(places)
            pairs = np.array(found, np.int64)
        counts = np.bincount(places, rows, len(pairs)).astype(np.int64)
        sums = np.zeros((3, len(pairs)), np.int64)
        if times:
            sums[1], sums[2] = 2**63 - 1, -1
            ways = np.add, np.minimum, np.maximum
            for how, into, values in zip(ways, sums, times, strict=True):
                how.at(into, places, values)
        used = np.flatnonzero(counts)
        outcome, key = np.divmod(pairs[used], width)
        return Cells(self.outcomes[outcome], known[key], counts[used], *sums[:, used])


def merged(parts: Sequence[Cells]) -> Cells:
    outcome, key, rows, *times = map(np.concatenate, zip(*parts, strict=True))
    return Grouping(outcome).cells(key, rows, *times)
