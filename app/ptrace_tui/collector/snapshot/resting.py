"""Looking at a thread that is off its CPU: its state, its call and its stack."""

import os
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from ptrace_tui.collector.blocked.preexisting import BEFORE_ATTACH, abi_of
from ptrace_tui.collector.blocked.sleeping_stacks import SleepingStacks
from ptrace_tui.collector.capture.calls import CapturedCall
from ptrace_tui.collector.capture.names import Names
from ptrace_tui.collector.capture.plans import Plans
from ptrace_tui.collector.capture.threads import identify
from ptrace_tui.format.columns import EventFlag, RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.format.snapshot import TaskState
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import Abi, machine_abis
from ptrace_tui.syscalls.signals import signal_name
from ptrace_tui.system import procfs
from ptrace_tui.system.sleeping import Sleeping, parse_registers, times_slept

HIDDEN = "its call and its stack are hidden from us"

_STATES = {
    "R": TaskState.RUNNING,
    "D": TaskState.UNINTERRUPTIBLE,
    "T": TaskState.STOPPED,
    "t": TaskState.TRACED,
    "Z": TaskState.ZOMBIE,
    "X": TaskState.ZOMBIE,
}
_FREEZERS = b"do_freezer_trap", b"__refrigerator"
_KERNEL_FRAME = re.compile(rb"^\[<\w+>\] ([^+\s]+)\+", re.M)


class Unreadable(NamedTuple):
    """Where a read of memory would hang too."""

    processes: set[int]
    arguments: set[int]  # by tid


@dataclass
class Sighting:
    thread: Thread
    state: TaskState
    call: RawEvent | None = None
    tag: int = 0
    kernel: list[bytes] = field(default_factory=list)
    remark: str = ""
    pause: tuple[bytes, int] = (b"", -1)  # tells this time off the CPU from any other

    def is_still(self) -> bool:
        """Whether the thread has not run since."""
        tid = self.thread.tid
        return (procfs.read(tid, "syscall"), times_slept(tid)) == self.pause


def _ending(pid: int, tid: int) -> str:
    status = procfs.status_of(tid)
    if not procfs.has_exited(status) or pid != tid:
        return "it has exited, and the other threads of its process go on"
    words = procfs.read(tid, "stat").split()
    # The kernel gives 0 to a reader who may not know it.
    code = os.waitstatus_to_exitcode(int(words[-1])) if words else 0
    how = f"was killed by {signal_name(-code)}" if code < 0 else "has exited"
    how += f" with status {code}" if code > 0 else ""
    return f"it {how}, and its parent {status.get('PPid', '')} has not waited for it"


def _kernel_frames(tid: int) -> list[bytes]:
    """Only root may read more than one."""
    return _KERNEL_FRAME.findall(procfs.read(tid, "stack")) or _wait_channel(tid)


def _wait_channel(tid: int) -> list[bytes]:
    return [name for name in procfs.read(tid, "wchan").split() if name != b"0"]


class RestingThreads:
    def __init__(
        self, recording: Recording, unreadable: Unreadable, stacks: SleepingStacks
    ) -> None:
        self._plans = Plans(recording)
        self._unreadable = unreadable
        self.names = Names()
        self._stacks = stacks

    def look(self, pid: int, tid: int) -> Sighting | None:
        """None if it has gone. What it gives holds together only if the thread `is_still`."""
        pause = procfs.read(tid, "syscall"), times_slept(tid)
        if not (stat := procfs.thread_stat(tid)):
            return None
        state = _STATES.get(stat.state, TaskState.SLEEPING)
        seen = Sighting(identify(pid, tid, 0, stat.comm), state)
        if state is TaskState.ZOMBIE:
            seen.remark = _ending(pid, tid)
        elif state is TaskState.RUNNING or pause[0].startswith(b"running"):
            seen.state = TaskState.RUNNING
            return seen
        else:
            self._look_inside(seen, pause[0], stat.cpu)
        seen.pause = pause
        return seen

    def _look_inside(self, seen: Sighting, text: bytes, cpu: int) -> None:
        pid, tid = seen.thread.pid, seen.thread.tid
        if (channel := _wait_channel(tid)) and channel[0].startswith(_FREEZERS):
            seen.state = TaskState.FROZEN
        elif seen.state is TaskState.TRACED:
            tracer = int(procfs.status_of(tid).get("TracerPid", 0))
            seen.remark = (
                f"{os.fsdecode(procfs.comm_of(tracer))}/{tracer} holds it" if tracer else ""
            )
        registers = parse_registers(text)
        if not registers:
            seen.remark = "it has no code outside the kernel" if text else HIDDEN
        elif pid in self._unreadable.processes:
            seen.remark = "the memory of its process is locked, so nothing in it can be read"
            seen.call = self._bare_call(seen.thread, registers, cpu)
        else:
            abi = abi_of(tid, registers)
            where = registers.stack_pointer, registers.instruction_pointer
            seen.call = self._call(seen, abi, registers, cpu)
            seen.tag = self._stacks.take(pid, tid, abi, *where, in_call=registers.number >= 0)
        unexplained = seen.state is TaskState.SLEEPING and not seen.call
        if unexplained or seen.state is TaskState.UNINTERRUPTIBLE:
            seen.kernel = _kernel_frames(tid)

    def _call(self, seen: Sighting, abi: Abi, registers: Sleeping, cpu: int) -> RawEvent | None:
        thread = seen.thread
        if thread.tid in self._unreadable.arguments:
            seen.remark = "its arguments are not read, since that would hang too"
            return self._bare_call(thread, registers, cpu)
        recipe = self._plans.find(abi, registers.number)[1] if registers.number >= 0 else None
        if not recipe:
            return None
        call = CapturedCall(thread.tid, recipe, registers.args, self.names)
        return call.event(thread.id, cpu, 0, flags=BEFORE_ATTACH)

    def _bare_call(self, thread: Thread, registers: Sleeping, cpu: int) -> RawEvent | None:
        """From its registers alone."""
        native, narrow = machine_abis()
        abi = native if registers.stack_pointer >> 32 else narrow
        flags = BEFORE_ATTACH | EventFlag.NO_RESULT
        call = RawEvent(Kind.SYSCALL, 0, thread=thread.id, abi=abi, flags=flags, cpu=cpu)
        known = call._replace(number=registers.number, args=registers.args)
        return known if registers.number >= 0 else None
