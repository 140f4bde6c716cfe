"""The child or the thread that a call waits for."""

import os
import struct

from ptrace_tui.collector.waits.call import Blocked, held_by
from ptrace_tui.collector.waits.search import Search
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.system import procfs
from ptrace_tui.system.linux import P_PIDFD

_WAIT, _LOCK_PI, _WAIT_BITSET, _LOCK_PI2 = 0, 6, 9, 13
_COMMAND, _PRIVATE = 0x7F, 0x80
_TID_MASK = 0x3FFFFFFF
_CONTENDED = 2


def _in_group(call: Blocked, group: int, children: list[int]) -> list[int]:
    """Group 0 is the caller's own."""
    own = procfs.nested_ids(call.tid, "NSpgid")
    level = slice(len(own) - 1, len(own)) if group else slice(0, 1)
    wanted = [group] if group else own[level]
    return [pid for pid in children if procfs.nested_ids(pid, "NSpgid")[level] == wanted]


def _awaited(call: Blocked) -> list[int]:
    if call.name == "waitid":
        kind, wanted = call.int_arg(0), call.int_arg(1)
    else:
        pid = call.int_arg(0)
        kind, wanted = os.P_PID if pid > 0 else os.P_ALL if pid == -1 else os.P_PGID, abs(pid)
    if kind == P_PIDFD:
        pid = int(procfs.fields_of(call.tid, f"fdinfo/{wanted}").get("Pid", 0))
        return [pid] if pid > 0 else []
    children = procfs.children_of(call.pid)
    if kind == os.P_PID:
        child = procfs.known_as(call.tid, wanted, children or [wanted])
        return [child] if child else []
    return _in_group(call, wanted, children) if kind == os.P_PGID else children


def look_at_child(call: Blocked, _search: Search) -> list[Wait]:
    children = _awaited(call)
    return held_by(Wait(Reason.CHILD), dict.fromkeys(children, "")) if children else []


def has_timeout(call: Blocked) -> bool:
    return call.name == "futex" and call.args[3] != 0


def only_siblings_wake(call: Blocked) -> bool:
    return call.name == "futex" and bool(call.args[1] & _PRIVATE) and not has_timeout(call)


def _owner(call: Blocked) -> tuple[Reason, int]:
    """A thread's id as its own namespace has it, or 0."""
    command, value = call.args[1] & _COMMAND, call.int_arg(2)
    if command in (_LOCK_PI, _LOCK_PI2):
        return Reason.MUTEX, int.from_bytes(call.memory(0, 4), "little") & _TID_MASK
    if command not in (_WAIT, _WAIT_BITSET):
        return Reason.MUTEX, 0
    if not call.args[1] & _PRIVATE:  # a join waits on the thread's id, which its exit clears
        return Reason.THREAD, value
    if value == _CONTENDED and (data := call.memory(0, 20)):
        # glibc's pthread_mutex_t. Nothing marks one, so every member has to fit.
        lock, count, owner, *rest = struct.unpack("=5i", data)
        users, kind = rest if call.abi.word == 8 else rest[::-1]
        fits = lock == _CONTENDED and users > 0 and not kind & ~0x303
        if fits and (count == 0 or (kind & 3 == 1 and count > 0)):
            return Reason.MUTEX, owner
    return Reason.MUTEX, 0


def look_at_futex(call: Blocked, _search: Search) -> list[Wait]:
    reason, owner = _owner(call)
    tid = owner > 0 and procfs.known_as(call.tid, owner, procfs.threads_of(call.pid))
    if not tid or (reason is Reason.THREAD and tid == call.tid):
        return []
    detail = hex(call.args[0]) if reason is Reason.MUTEX else ""
    comm = procfs.comm_of(tid)
    return [Wait(reason, detail=detail, holder=call.pid, holder_tid=tid, holder_comm=comm)]
