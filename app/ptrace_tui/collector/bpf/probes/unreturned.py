"""Whether a probed call that has not been seen to return is still in progress.

An exception or a longjmp leaves a function without passing any of its returns. A call counts as in
progress unless something shows that it is over.
"""

import os

from ptrace_tui.collector.bpf.probes.plans import Hit
from ptrace_tui.probes.site import Site
from ptrace_tui.system.maps import maps_of
from ptrace_tui.system.memory import read_number
from ptrace_tui.system.procfs import is_alive, proc_is_ours, read, text_of


def exists(tid: int) -> bool:
    try:
        os.getpgid(tid)
    except ProcessLookupError:
        return False
    return True


def _stack_pointer(tid: int) -> int | None:
    """None while the thread runs."""
    words = read(tid, "syscall").split()
    return int(words[-2], 16) if len(words) >= 3 else None


def _has_popped(hit: Hit, pointer: int) -> bool:
    """A pointer into another stack, as of a coroutine or a signal, says nothing."""
    return any(m.start <= hit.frame < pointer < m.stop for m in maps_of(hit.tid))


def _is_overwritten(hit: Hit, word: int) -> bool:
    """Whether the frame's return address has given way to something but the kernel's trampoline."""
    address = read_number(hit.tid, hit.frame, word)
    if address is None or address == hit.caller:
        return False
    return not any(m.path == b"[uprobes]" and m.start <= address < m.stop for m in maps_of(hit.tid))


def is_over(hit: Hit, site: Site) -> bool:
    if not exists(hit.tid):
        return True
    if not proc_is_ours() or site.goroutine:
        return False
    if not site.file:
        return f" {site.name}" not in text_of(hit.tid, "stack")
    pointer = _stack_pointer(hit.tid)
    if not is_alive(hit.tid) or (pointer and _has_popped(hit, pointer)):
        return True
    if not pointer and not site.exits:
        return False  # the kernel may be just putting its trampoline in, or passing through it
    return bool(site.machine.pushed) and _is_overwritten(hit, site.machine.pushed)
