"""From what bpf/splits.h adds to a row to the columns that split its duration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.collector.bpf.constants import SplitFlag
from ptrace_tui.collector.bpf.layouts import SPLIT
from ptrace_tui.format.columns import UNKNOWN
from ptrace_tui.format.payload import gather

_SPLIT_DTYPE = SPLIT.dtype()
_EITHER = int(SplitFlag.STAYED | SplitFlag.ATTACHED)
_OFF_CPU = "queue_ns", "disk_ns", "sleep_ns"


def attached_bytes(flags: NDArray[np.uint8]) -> NDArray[Any]:
    """How much of each row's payload is its split."""
    return (flags >= SplitFlag.ATTACHED.value) * np.uint16(SPLIT.size)


def has_splits(flags: NDArray[np.uint8]) -> bool:
    return bool(flags.max() & _EITHER)


def split_columns(
    raw: NDArray[Any], data: NDArray[np.uint8], offsets: NDArray[Any]
) -> dict[str, NDArray[Any]]:
    """For rows of EVENT_DTYPE, whose splits lie at these offsets."""
    flags, took = raw["flags"], raw["end_ns"] - raw["start_ns"]
    splits = np.zeros(len(raw), _SPLIT_DTYPE)
    attached = np.flatnonzero(attached_bytes(flags))
    splits[attached] = gather(data, offsets[attached], _SPLIT_DTYPE)
    unseen = np.where(splits["left_ns"], raw["end_ns"] - splits["left_ns"], 0)
    columns = {name: splits[name].copy() for name in (*_OFF_CPU, "throttled_ns", "woken_by")}
    columns["unknown_ns"] = splits["unknown_ns"] + np.maximum(unseen, 0)
    columns["run_ns"] = took - sum(columns[name] for name in (*_OFF_CPU, "unknown_ns"))
    unsplit = flags & _EITHER == 0
    for name in ("run_ns", *_OFF_CPU):
        columns[name][unsplit] = UNKNOWN
    return columns | {"waker": splits["waker"].astype(np.uint8), "flags": flags & (255 - _EITHER)}
