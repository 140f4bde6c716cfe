"""What bpf/python.h needs, and the records that it sends."""

import mmap
import os

from ptrace_tui.collector.bpf.constants import PYTHON_HASHED
from ptrace_tui.collector.bpf.layouts import (
    PYTHON_FRAME,
    PYTHON_LAYOUT,
    PYTHON_OBJECT,
    PYTHON_STACK,
)
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.loader.linking import can_call_back
from ptrace_tui.symbols.python.frames import FoundFrame, FoundFrames
from ptrace_tui.symbols.python.layouts import LAYOUTS, OBJECT_MAX
from ptrace_tui.symbols.python.objects import UNREAD, Content

_SPARE_WALKS, _WALKS_MAX = 6, 128
_WAITING_MAX = 4096
_REMEMBERED_BYTES = 16 << 20
_AFTER_TAG = PYTHON_STACK.offsets["layout"]


def stack_settings(ring_bytes: int) -> dict[str, int]:
    """For a module that takes stacks."""
    walks = min((os.cpu_count() or 1) + _SPARE_WALKS, _WALKS_MAX) if can_call_back() else 0
    return {"STACK_RING_PAGES": ring_bytes // mmap.PAGESIZE, "PYTHON_WALKS": walks}


def load_layouts(module: Programs) -> None:
    for index, layout in enumerate(LAYOUTS if can_call_back() else ()):
        module.map("python_layouts")[index] = PYTHON_LAYOUT.pack_from(layout)


class PythonRecords:
    """Is given them in the order of the ring, where each comes before what refers to it."""

    def __init__(self) -> None:
        self._epoch = 0
        self._objects: dict[int, Content] = {}
        self._older_objects: dict[int, Content] = {}
        self._remembered: dict[bytes, FoundFrames] = {}
        self._remembered_bytes = 0
        self.by_tag: dict[int, FoundFrames] = {}  # until the snapshot comes

    def add_object(self, record: memoryview) -> None:
        epoch, number, size, width = PYTHON_OBJECT.unpack_from(record)
        if epoch > self._epoch:
            self._epoch, self._older_objects, self._objects = epoch, self._objects, {}
        data = bytes(record[PYTHON_OBJECT.size :][:size])
        self._objects[number] = Content(data, width, size < OBJECT_MAX)

    def _object(self, number: int) -> Content | int:
        if not number & PYTHON_HASHED:
            return number - 1
        return self._objects.get(number) or self._older_objects.get(number, UNREAD)

    def add_stack(self, record: memoryview) -> None:
        tag, layout, complete = PYTHON_STACK.unpack_from(record)
        key = bytes(record[_AFTER_TAG:])
        if not (found := self._remembered.get(key)):
            if self._remembered_bytes > _REMEMBERED_BYTES:
                self._remembered, self._remembered_bytes = {}, 0
            frames = [
                FoundFrame(self._object(name), self._object(file), self._object(lines), *numbers)
                for name, file, lines, *numbers in PYTHON_FRAME.iter_unpack(
                    record[PYTHON_STACK.size :]
                )
            ]
            found = self._remembered[key] = FoundFrames(LAYOUTS[layout], frames, bool(complete))
            self._remembered_bytes += len(key)
        self.by_tag[tag] = found
        if len(self.by_tag) > _WAITING_MAX:  # there was no room for the oldest one's snapshot
            del self.by_tag[next(iter(self.by_tag))]
