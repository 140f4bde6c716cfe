"""The stack of a thread that runs, from one sample by perf. That needs no BPF, and no compile."""

import contextlib
import fcntl
import mmap
import os
import struct
from array import array
from typing import NamedTuple

from ptrace_tui.collector.blocked.sleeping_stacks import SleepingStacks
from ptrace_tui.collector.bpf.rings.ring import Ring
from ptrace_tui.collector.perf_events import CPU_CLOCK, DISABLED, EXCLUDE_KERNEL, PerfEvent
from ptrace_tui.symbols.unwind import STACK_AT, Snapshot
from ptrace_tui.system.machines import AARCH64, ARM, I386, X86_64

_AT_ONCE = 256
_PERIOD_NS = 50_000
_STACK_BYTES = 65_000  # a record holds less than 64 KiB
_RING_BYTES = max(128 << 10, mmap.PAGESIZE)
_REFRESH = 0x2402  # enables an event for so many samples
_REGISTERS_AND_STACK = 1 << 12 | 1 << 13
_SAMPLE, _CPU_MODE, _IN_KERNEL, _NARROW = 9, 7, 1, 1
_HEAD = struct.Struct("=IHHQ")  # type, misc, size, and the width of the registers
# For each of perf's register numbers, its word in pt_regs; then the wide and the narrow machine.
_X86 = (10, 5, 11, 12, 13, 14, 4, 19, 16), (9, 8, 7, 6, 3, 2, 1, 0)
_PLACES, _WIDE_MACHINE, _NARROW_MACHINE = {
    "x86_64": (dict(enumerate(_X86[0])) | dict(enumerate(_X86[1], 16)), X86_64, I386),
    "aarch64": ({number: number for number in range(33)}, AARCH64, ARM),
}[os.uname().machine]
_ONE_SAMPLE = PerfEvent(
    config=CPU_CLOCK,
    period=_PERIOD_NS,
    sample_type=_REGISTERS_AND_STACK,
    flags=DISABLED,
    user_registers=sum(1 << number for number in _PLACES),
    user_stack=_STACK_BYTES,
)


class Caught(NamedTuple):
    tag: int
    runs_python: bool
    in_kernel: bool


def _snapshot_of(record: bytes, narrow: bool, in_kernel: bool) -> Snapshot:
    machine, words = _NARROW_MACHINE if narrow else _WIDE_MACHINE, array("Q", bytes(8 * STACK_AT))
    *registers, room = struct.unpack_from(f"={len(_PLACES) + 1}Q", record, _HEAD.size)
    for place, value in zip(_PLACES.values(), registers, strict=True):
        words[place] = value
    start, sp = _HEAD.size + 8 * (len(_PLACES) + 1), words[machine.places[machine.sp]]
    size = int.from_bytes(record[start + room :][:8], "little") if room else 0
    stack = bytes(sp % 8) + record[start : start + size]
    words.frombytes(stack[: len(stack) // 8 * 8])
    return Snapshot(machine, words, sp - sp % 8, not in_kernel)


class RunningThreads:
    def __init__(self, stacks: SleepingStacks) -> None:
        self.refusals: dict[int, OSError] = {}  # by tid
        self._rings: dict[int, Ring] = {}
        self._stacks = stacks

    def _open(self, tid: int) -> Ring:
        """Most users may sample their own code, but not the kernel's."""
        with contextlib.suppress(PermissionError):
            return Ring(_RING_BYTES, tid=tid, event=_ONE_SAMPLE)
        event = _ONE_SAMPLE._replace(flags=DISABLED | EXCLUDE_KERNEL)
        return Ring(_RING_BYTES, tid=tid, event=event)

    def watch(self, tid: int) -> None:
        """Sets a timer, if there is room, which goes off once the thread has run for a moment."""
        if tid in self._rings or tid in self.refusals or len(self._rings) >= _AT_ONCE:
            return
        try:
            self._rings[tid] = self._open(tid)
        except OSError as error:
            if not self._rings:  # or else it may be for want of locked memory, which comes free
                self.refusals[tid] = error
        else:
            fcntl.ioctl(self._rings[tid].descriptor, _REFRESH, 1)

    def catch(self, pid: int, tid: int) -> Caught | None:
        """None until its timer has gone off."""
        if tid not in self._rings:
            return None
        self._rings[tid].drain_into(record := bytearray())
        if not record:
            return None
        self.forget(tid)
        kind, misc, _, width = _HEAD.unpack_from(record)
        if kind != _SAMPLE or not width:
            return None
        in_kernel = misc & _CPU_MODE == _IN_KERNEL
        copy = _snapshot_of(bytes(record), width == _NARROW, in_kernel)
        return Caught(*self._stacks.take_copied(pid, copy), in_kernel)

    def forget(self, tid: int) -> None:
        if ring := self._rings.pop(tid, None):
            ring.close()
