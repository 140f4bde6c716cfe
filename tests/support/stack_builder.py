"""A made-up session with stacks."""

import struct

from ptrace_tui.format.stacks import LOST_TAG, FrameRecord, StackLinks, StackRecord
from tests.support.builder import SessionBuilder


def numbers(*values):
    return struct.pack(f"<{len(values)}I", *values)


def with_stacks(source=b"/src/shop.c"):
    """Two reads and a failed write from `load`, a close from unnamed code, and a lost stack."""
    builder = SessionBuilder(options={"stacks": True})
    builder.call("read", tag=1)
    builder.call("close", tag=2, dur=9000)
    builder.call("read", tag=4)
    builder.call("write", tag=5, result=-9)
    builder.call("getpid", tag=LOST_TAG)
    builder.extra = [
        [
            FrameRecord(1, b"load[/b]\x1b", b"/bin/shop", 0x1100, source, 12, True),
            FrameRecord(2, b"main", b"/bin/shop", 0x1100, source, 40, False),
            FrameRecord(3, b"", b"/lib/libz.so", 0x2F0, b"", 0, False),
        ],
        [StackRecord(1, numbers(1, 2), True), StackRecord(2, numbers(3), False)],
        [StackLinks(numbers(2, 3), numbers(2, 1)), StackLinks(numbers(1, 3), numbers(1, 1))],
    ]
    return builder
