"""Reading the snapshots of bpf/stacks.h where they lie, in a BPF ring buffer."""

import os
from collections.abc import Iterator

from ptrace_tui.collector.bpf.constants import StackRecordKind
from ptrace_tui.collector.bpf.layouts import SNAPSHOT, STACK_CHANGES
from ptrace_tui.collector.bpf.rings.ring import barrier
from ptrace_tui.collector.bpf.rings.shared import BUSY, RECORD_HEADER, SharedRing
from ptrace_tui.collector.bpf.stacks.mirrors import Mirrors
from ptrace_tui.collector.bpf.stacks.python import PythonRecords
from ptrace_tui.symbols.python.frames import FoundFrames
from ptrace_tui.symbols.unwind import STACK_AT, Snapshot
from ptrace_tui.system.machines import AARCH64, ARM, I386, X86_64

_KERNEL_AT, _REGISTERS_AT = SNAPSHOT.offsets["kernel"], SNAPSHOT.offsets["registers"]
_BATCH = 256
_SNAPSHOT, _CHANGES = StackRecordKind.SNAPSHOT.value, StackRecordKind.CHANGES.value
_PYTHON_STACK = StackRecordKind.PYTHON_STACK.value
# Which word of the registers says that a thread runs 32-bit code, under what mask, by what value.
_MODES = {"x86_64": (17, 0xFFFF, 0x23, X86_64, I386), "aarch64": (33, 0x10, 0x10, AARCH64, ARM)}

# time, pid, image, tag, the kernel's addresses, Python's frames, and the rest, which is good until
# the next one
Taken = tuple[int, int, tuple[int, int], int, bytes, FoundFrames | None, Snapshot]


class SnapshotRing(SharedRing):
    def __init__(self, descriptor: int, size: int) -> None:
        super().__init__(descriptor, size)
        self._halves, self._words = self._data.cast("I"), self._data.cast("Q")
        self._python, self._mirrors = PythonRecords(), Mirrors()

    def _batch(self, end: int) -> tuple[list[int], int]:
        """Where some whole records start, and the position after them."""
        position, starts = self._consumed[0], list[int]()
        barrier()
        while position < end and len(starts) < _BATCH:
            at = position % self._size
            if (length := self._halves[at // 4]) & BUSY:
                break
            starts.append(at + RECORD_HEADER)
            position += RECORD_HEADER + length
        barrier()
        return starts, position

    def read(self, end: int) -> Iterator[Taken]:
        """Up to a position that `end` gave, or to a record that is still being written."""
        mode_at, mask, narrow_mode, wide, narrow = _MODES[os.uname().machine]
        data, python = self._data, self._python
        while (batch := self._batch(end))[0]:
            for at in batch[0]:
                kind, end_at = self._halves[at // 4], at + self._halves[(at - RECORD_HEADER) // 4]
                if kind == _CHANGES:
                    tag, time_ns, stack, code, base, pid, size, slot = STACK_CHANGES.unpack_from(
                        data, at
                    )
                    words = self._mirrors.apply(slot, size, data[at + STACK_CHANGES.size : end_at])
                    kernel_size, exact = 0, False
                elif kind == _SNAPSHOT:
                    head = SNAPSHOT.unpack_from(data, at)
                    tag, time_ns, stack, code, base, pid, size, kernel_size, exact = head
                    first = (at + _REGISTERS_AT) // 8
                    words = self._words[first : first + STACK_AT + size // 8]
                else:
                    add = python.add_stack if kind == _PYTHON_STACK else python.add_object
                    add(data[at:end_at])
                    continue
                machine = narrow if words[mode_at] & mask == narrow_mode else wide
                kernel = bytes(data[at + _KERNEL_AT :][:kernel_size]) if kernel_size else b""
                snapshot = Snapshot(machine, words, base, exact)
                yield (
                    time_ns,
                    pid,
                    (stack, code),
                    tag,
                    kernel,
                    python.by_tag.pop(tag, None),
                    snapshot,
                )
            barrier()
            self._consumed[0] = batch[1]
