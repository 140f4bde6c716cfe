"""How many bytes each call of a chunk moved, and which way."""

import socket

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.payload import FieldTable, gather
from ptrace_tui.store.columns import Flow
from ptrace_tui.store.facts import CallFacts
from ptrace_tui.syscalls.plan import RESULT_ARG, Part

_NO_TRAFFIC = int(socket.MSG_PEEK | socket.MSG_ERRQUEUE)
_MOST = 2**32 - 1


def _message_flags(facts: CallFacts, fields: FieldTable, count: int) -> NDArray[np.int64]:
    flags = np.zeros(count, np.int64)
    rows = facts.having("message_flags")
    flags[rows] = facts.argument("message_flags", rows)
    if len(packed := facts.having("array")):
        flags[packed] = 0
        arrays = fields.where(fields.arg == facts.of("array", fields.row))
        at = arrays.start + 4 * facts.of("message_flags", arrays.row)
        there = (arrays.part == Part.STRUCT) & (at >= arrays.start) & (at + 4 <= arrays.stop)
        flags[arrays.row[there]] = gather(arrays.data, at[there], np.uint32)
    return flags


def bytes_moved(
    facts: CallFacts, fields: FieldTable, succeeded: NDArray[np.bool_]
) -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
    """Each row's Flow, and its count of bytes where that is not its result."""
    flow = facts["flow"].view(np.uint8)
    if len(facts.having("either_end")):
        ends = fields.sized(Part.ACCESS, 1)
        flow[ends.row] = np.where(ends.data[ends.start], Flow.OUT, Flow.IN)
    moved = facts.argument("bytes_moved", slice(None))
    looked = (_message_flags(facts, fields, len(flow)) & _NO_TRAFFIC != 0) & (flow == Flow.IN.value)
    counts = succeeded & (flow != 0) & ~looked
    if (batches := facts["counts_messages"].view(bool)).any():
        totals = fields.sized(Part.TOTAL, 8)
        moved[totals.row] = gather(totals.data, totals.start, np.int64)
        batches[totals.row] = False
        flow[batches & counts] |= Flow.MORE.value
    by_result = facts["bytes_moved"] == RESULT_ARG
    flow |= (counts & by_result & (moved > 0)) * np.uint8(Flow.RESULT)
    total, rows = np.zeros(len(flow), np.uint32), np.flatnonzero(counts & ~by_result)
    total[rows] = np.clip(moved[rows], 0, _MOST)
    return flow, total
