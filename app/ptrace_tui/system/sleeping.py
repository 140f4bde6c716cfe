"""The call that a thread sleeps in, which /proc tells without disturbing it."""

import re
from typing import NamedTuple

from ptrace_tui.system import procfs

_SWITCHES = re.compile(rb"\nvoluntary_ctxt_switches:\t(\d+)")


class Sleeping(NamedTuple):
    """The registers of a thread that sleeps inside a call."""

    number: int
    args: tuple[int, ...]
    stack_pointer: int
    instruction_pointer: int


def parse_registers(text: bytes) -> Sleeping | None:
    """A `syscall` file. Outside a call the number is negative. None if the thread runs, or belongs
    to the kernel."""
    number, *words = text.split() or [b""]
    if len(words) < 2:
        return None
    *args, stack_pointer, instruction_pointer = (int(word, 16) for word in words)
    if not instruction_pointer:
        return None
    return Sleeping(int(number), tuple(args), stack_pointer, instruction_pointer)


def sleeping_call(tid: int) -> Sleeping | None:
    """None if it runs, is stopped, is outside any call, or belongs to the kernel."""
    call = parse_registers(procfs.read(tid, "syscall"))
    stat = procfs.thread_stat(tid) if call and call.args else None
    return call if stat and stat.state in "SD" else None


def is_running(tid: int) -> bool:
    return procfs.read(tid, "syscall").startswith(b"running")


def calls_are_hidden(tid: int) -> bool:
    """They are shown only to those who could attach with ptrace."""
    return procfs.is_alive(tid) and not procfs.read(tid, "syscall")


def time_on_cpu(tid: int) -> int | None:
    """In nanoseconds, as of the scheduler's last tick. Not every kernel tells."""
    words = procfs.read(tid, "schedstat").split()
    return int(words[0]) if words else None


def times_slept(tid: int) -> int:
    """It stays the same for as long as one sleep lasts."""
    found = _SWITCHES.search(procfs.read(tid, "status"))
    return int(found[1]) if found else -1
