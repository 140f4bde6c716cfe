"""Finding records in a ring's bytes, and the layouts that C and Python both state."""

import struct

import numpy as np
import pytest

from ptrace_tui.collector.bpf.constants import Aside
from ptrace_tui.collector.bpf.loader.instructions import with_explicit_jumps
from ptrace_tui.collector.bpf.rings.drain import find_records

MARKER = 0x41424344
KERNEL_LOSS = struct.pack("=IHHQQ", 2, 0, 24, 1, 5)


def sample(body):
    return struct.pack("=IHHII", 9, 0, 16 + len(body), 4 + len(body), MARKER) + body


@pytest.mark.parametrize(
    "parts",
    [
        [sample(bytes(8)), sample(bytes(32))],
        [KERNEL_LOSS, sample(bytes(8)), KERNEL_LOSS, sample(bytes(8)), KERNEL_LOSS],
        [sample(sample(bytes(8)) * 2), sample(bytes(8))],  # a traced buffer that looks like a ring
        [KERNEL_LOSS],
    ],
)
def test_only_real_records_are_found(parts):
    data = b"".join(parts)
    starts, stops = find_records(np.frombuffer(data, np.uint8), MARKER)
    found = [data[start:stop] for start, stop in zip(starts, stops, strict=True)]
    assert found == [part for part in parts if part != KERNEL_LOSS]


@pytest.mark.parametrize("between", [b"", KERNEL_LOSS])
def test_the_rows_of_a_batch_are_found_and_a_batch_in_traced_data_is_not(between):
    def batch(*rows):
        return sample(bytes([Aside.BATCH]) + bytes(7) + b"".join(rows))

    rows = [sample(bytes(16)), sample(bytes(8) + batch(sample(bytes(8)))), sample(bytes(24))]
    data = batch(*rows[:2]) + between + batch(rows[2])
    starts, stops = find_records(np.frombuffer(data, np.uint8), MARKER)
    found = [data[start:stop] for start, stop in zip(starts, stops, strict=True)]
    assert [record for record in found if record[16] != Aside.BATCH] == rows


def test_a_loop_entered_by_falling_through_gets_a_jump():
    def program(*instructions):
        return b"".join(struct.pack("<BBhi", op, 0, offset, 0) for op, offset in instructions)

    add, goto, branch, leave = 0x07, 0x05, 0x55, 0x95
    before = program((goto, 1), (add, 0), (add, 0), (branch, -3), (leave, 0))
    after = program((goto, 2), (add, 0), (goto, 0), (add, 0), (branch, -4), (leave, 0))
    assert with_explicit_jumps(before) == after
