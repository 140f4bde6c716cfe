"""A made-up session with stacks."""

import hashlib
import struct

from ptrace_tui.format.stacks import LOST_TAG, FrameRecord, SourceRecord, StackLinks, StackRecord
from ptrace_tui.store.code.frame import StackFrame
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


PYTHON = "/usr/bin/python3.11"


def native(symbol, module="/srv/shop", place=":0", inlined=False, language="native"):
    """`place` is like `shop.c:12`."""
    file, _, line = place.rpartition(":")
    names = (text.encode() for text in (symbol, module, file))
    return StackFrame(*names, int(line), 0 if int(line) else 0x100, inlined, language)


def script(symbol, place, runtime=PYTHON, language="python"):
    return native(symbol, runtime, place, language=language)._replace(offset=0)


def libc(symbol):
    return native(symbol, "/usr/lib/x86_64-linux-gnu/libc.so.6")


def in_python(*frames, by="os_write"):
    """A write from these Python frames, among the interpreter's own."""
    inner = libc("write"), native(by, PYTHON), native("PyObject_Vectorcall", PYTHON)
    outer = native("_PyEval_EvalFrameDefault", PYTHON), native("Py_BytesMain", PYTHON)
    return [*inner, *frames, *outer, libc("__libc_start_main"), native("_start", PYTHON)]


def frame_record(number, frame):
    return FrameRecord(id=number, **frame._asdict())


def source_record(file, data):
    return SourceRecord(str(file).encode(), len(data), hashlib.sha256(data).digest())


def with_calls_from(*stacks, sources=()):
    """A write from each of these lists of frames."""
    builder = SessionBuilder(options={"stacks": True})
    for tag in range(len(stacks)):
        builder.call("write", tag=tag + 1)
    frames = {f: n for n, f in enumerate(dict.fromkeys(f for some in stacks for f in some), 1)}
    ids = {s: n for n, s in enumerate(dict.fromkeys(map(tuple, stacks)), 1)}
    builder.extra = [
        [frame_record(number, frame) for frame, number in frames.items()],
        [StackRecord(n, numbers(*map(frames.get, stack)), True) for stack, n in ids.items()],
        [StackLinks(numbers(*[1] * len(stacks)), numbers(*(ids[tuple(s)] for s in stacks)))],
        list(sources),
    ]
    return builder
