"""The children that a call waits for."""

import os

from ptrace_tui.collector.blocked.waits.call import Blocked, held_by
from ptrace_tui.collector.blocked.waits.search import Search
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.system import procfs
from ptrace_tui.system.linux import P_PIDFD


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
