"""What --snapshot found. The threads' calls are `blocked` rows, and their waits and stacks are
stored as a trace's are."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

from ptrace_tui.format.records import Id


class TaskState(StrEnum):
    RUNNING = "running"  # on a CPU, or in the queue for one
    SLEEPING = "sleeping"
    UNINTERRUPTIBLE = "uninterruptible"
    STOPPED = "stopped"  # by a signal
    TRACED = "traced"  # stopped by a debugger
    FROZEN = "frozen"  # by its cgroup
    ZOMBIE = "zombie"


@dataclass(frozen=True, slots=True)
class ThreadState:
    KIND: ClassVar[str] = "states"
    thread: Id
    state: str
    tag: int = 0  # of its stack
    kernel: bytes = b""  # the kernel's functions that it stands in, innermost first, a line each
    remark: str = ""  # what else there is to say, such as why something is unknown
    still: bool = False  # it has not run since the look, and every thread has had its look
    cpu_ns: int = -1  # its time on a CPU during the snapshot; -1 if unknown
    span_ns: int = 0  # over which that was measured


@dataclass(frozen=True, slots=True)
class FoundProcess:
    """One that was running before the session began."""

    KIND: ClassVar[str] = "found"
    pid: int
    parent: int
    command: bytes  # its arguments, with a space between them
