"""What the scheduler did with each thread, as it is stored.

A stint is a turn on a CPU and the time off it that follows: a wait, then the queue. Each stands by
itself, so a lost one leaves a hole and spoils no other.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ptrace_tui.format.frames import Damaged, encode_chunk
from ptrace_tui.format.records import Id

STINTS = "stints"


class Pause(IntEnum):
    """What a thread did between leaving its CPU and joining the queue."""

    NONE = 0  # it was preempted, or has ended
    SLEEP = 1
    DEEP_SLEEP = 2  # which no signal ends, as on one of the kernel's locks
    DISK = 3
    BIRTH = 4  # the waker made it
    UNKNOWN = 5


class Waker(IntEnum):
    NONE = 0  # or it was not seen
    THREAD = 1
    OUTSIDE = 2  # a thread that is not traced
    TIMER = 3
    DISK = 4
    NETWORK = 5
    INTERRUPT = 6  # of some other device


WAKER_NAMES: dict[int, str] = {waker: waker.name.lower() for waker in Waker if waker}


@dataclass(frozen=True, slots=True)
class Outsider:
    """A thread that is not traced, and woke one that is."""

    KIND: ClassVar[str] = "outsider"
    id: Id
    pid: int
    tid: int
    comm: bytes


@dataclass(frozen=True, slots=True)
class SwitchedOn:
    """From this time on, the session has what an option records."""

    KIND: ClassVar[str] = "switched"
    time_ns: int
    option: str  # `sched` or `sample`
    period_ns: int = 0  # between samples


Stints = NDArray[Any]  # of STINT
STINT = np.dtype(
    [
        ("thread", np.uint64),
        ("woken_by", np.uint64),  # the id of a thread or an outsider, or 0
        ("ran_ns", np.int64),
        ("left_ns", np.int64),
        ("woken_ns", np.int64),
        ("until_ns", np.int64),
        ("throttled_ns", np.int64),  # how long, of the time in the queue
        ("cpu", np.uint16),
        ("pause", np.uint8),
        ("waker", np.uint8),
        ("open", np.uint8),  # a look at one in progress, which a later record replaces
    ],
    align=True,
)
_NAMES = STINT.names or ()
STINT_SCHEMA = pa.schema([(name, pa.from_numpy_dtype(STINT[name])) for name in _NAMES])

# On disk `until_ns` is the step from the one before, and these count back from the next.
_BEFORE = ("woken_ns", "until_ns"), ("left_ns", "woken_ns"), ("ran_ns", "left_ns")
_PER_CHUNK = 32768
_LONGEST_NS = 2**56


def encode_stints(stints: Stints) -> list[bytes]:
    chunks = []
    for start in range(0, len(stints), _PER_CHUNK):
        some = stints[start : start + _PER_CHUNK]
        columns = {name: some[name] for name in _NAMES}
        columns |= {earlier: some[later] - some[earlier] for earlier, later in _BEFORE}
        columns["until_ns"] = np.diff(some["until_ns"], prepend=0)
        batch = pa.record_batch(list(map(pa.array, columns.values())), schema=STINT_SCHEMA)
        times = int(some["ran_ns"].min()), int(some["until_ns"].max())
        chunks.append(encode_chunk(STINTS, batch, *times))
    return chunks


def decode_stints(batch: pa.RecordBatch) -> Stints:
    """A pause or a waker of a later release is unknown."""
    stints = np.empty(len(batch), STINT)
    for name in _NAMES:
        stints[name] = batch[name].to_numpy()
    stints["until_ns"] = np.cumsum(stints["until_ns"])
    for name in (name for name in _NAMES if name.endswith("_ns")):
        if stints[name].min(initial=0) < 0 or stints[name].max(initial=0) > _LONGEST_NS:
            raise Damaged("a time is out of range")
    stints["throttled_ns"] = np.minimum(stints["throttled_ns"], stints["woken_ns"])
    for earlier, later in _BEFORE:
        stints[earlier] = stints[later] - stints[earlier]
    stints["pause"][stints["pause"] > max(Pause)] = Pause.UNKNOWN
    stints["waker"][stints["waker"] > max(Waker)] = Waker.NONE
    return stints
