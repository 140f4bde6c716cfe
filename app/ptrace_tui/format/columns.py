"""The columns of a stored row. A new one is a line at the end of RawEvent."""

from enum import IntFlag
from typing import Annotated, Any, NamedTuple, get_type_hints

import numpy as np

UNKNOWN = -1  # as a duration
UNKNOWN_CPU = 0xFFFF
ARGS = tuple(f"arg{index}" for index in range(6))


class EventFlag(IntFlag):
    NO_RESULT = 1
    SCRIPT = 2  # an execve whose new image has its interpreter's argv
    UNFINISHED = 4
    BEFORE_ATTACH = 8  # it began before tracing did; if it has returned, `dur_ns` is a lower bound
    INJECTED = 16  # `-e inject` tampered with the call, or sent the signal
    FORGED = 32  # the call was not made, and its result is the injected one
    DELAYED = 64
    LOGGED = 128  # it is from a log of strace, which names no ABI and shows few pointers


class Column(NamedTuple):
    dtype: type[np.integer[Any]]
    # The value that says "unknown" or "none", which every row has in a file without the column.
    # A chunk that lacks a column with no such value is damaged.
    absent: int | None = None
    meaning: str = ""  # with one, it is a figure: JSON, exports, filters and details have it
    sparse: bool = False  # only rows that --sched split have it; a chunk of others lacks it


def _part(meaning: str, absent: int = UNKNOWN) -> Column:
    """Of a call's duration, under --sched."""
    return Column(np.int64, absent, meaning, sparse=True)


class RawEvent(NamedTuple):
    """One row. Times count from the start of the session; `thread` and `file` are ids."""

    kind: Annotated[int, Column(np.uint8)]
    end_ns: Annotated[int, Column(np.int64)]
    dur_ns: Annotated[int, Column(np.int64, UNKNOWN)] = UNKNOWN
    thread: Annotated[int, Column(np.uint64)] = 0
    abi: Annotated[int, Column(np.uint8)] = 0
    number: Annotated[int, Column(np.int32)] = 0
    flags: Annotated[int, Column(np.uint8)] = 0
    cpu: Annotated[int, Column(np.uint16, UNKNOWN_CPU, "the CPU")] = 0
    tag: Annotated[int, Column(np.uint32, 0)] = 0  # the number of its stack snapshot
    file: Annotated[int, Column(np.uint64, 0)] = 0
    result: Annotated[int, Column(np.int64)] = 0
    args: tuple[int, ...] = (0, 0, 0, 0, 0, 0)  # stored as ARGS
    payload: bytes = b""
    run_ns: Annotated[int, _part("a call's time on a CPU")] = UNKNOWN
    queue_ns: Annotated[int, _part("its time in the queue for a CPU")] = UNKNOWN
    disk_ns: Annotated[int, _part("its wait for a disk")] = UNKNOWN
    sleep_ns: Annotated[int, _part("its time asleep")] = UNKNOWN
    unknown_ns: Annotated[int, _part("the rest of its duration", 0)] = 0
    throttled_ns: Annotated[int, _part("the part of queue_ns that a cgroup imposed", 0)] = 0
    waker: Annotated[int, Column(np.uint8, 0, sparse=True)] = 0  # what ended its longest wait
    woken_by: Annotated[int, Column(np.uint64, 0, sparse=True)] = 0  # a thread's or outsider's id


COLUMNS: dict[str, Column] = {
    name: hint.__metadata__[0]
    for name, hint in get_type_hints(RawEvent, include_extras=True).items()
    if name not in ("args", "payload")
} | dict.fromkeys(ARGS, Column(np.uint64))

FIGURES = {name: column for name, column in COLUMNS.items() if column.meaning}


def figures_of(row: RawEvent) -> dict[str, int]:
    """Those that are known."""
    return {
        name: value
        for name, column in FIGURES.items()
        if (value := getattr(row, name)) != column.absent
    }
