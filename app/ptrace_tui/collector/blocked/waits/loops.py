"""The descriptors that an event loop watches."""

import re
import select
import struct
from dataclasses import replace

from ptrace_tui.collector.blocked.waits.call import MOST_RECORDED, Blocked
from ptrace_tui.collector.blocked.waits.channels import other_end
from ptrace_tui.collector.blocked.waits.search import Search
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.system import procfs
from ptrace_tui.system.sleeping import sleeping_call

_MOST_READ = 16384
_TARGET = re.compile(rb"^tfd: *(\d+) events: *([0-9a-f]+) .* ino:([0-9a-f]+)", re.M)


def _watches(call: Blocked, watched: dict[int, int], search: Search) -> list[Wait]:
    """`watched` has the poll events awaited on each descriptor."""
    search.may_scan &= len(watched) == 1  # an idle server is no reason to search the machine
    omitted = max(len(watched) - MOST_RECORDED, 0)
    waits = []
    for fd in sorted(watched)[:MOST_RECORDED]:
        own = call.numbered(fd)
        events = watched[fd]
        action = "write" if events & select.POLLOUT else "read" if events & select.POLLIN else ""
        ends = other_end(own, action, search) if own and action else []
        wait = Wait(Reason.WATCH, fd, search.sockets.name(own) if own else b"", action)
        strangers = [end for end in ends if end.holder != call.pid]
        waits.append(replace((strangers or ends or [wait])[0], reason=wait.reason, omitted=omitted))
    return waits


def look_at_epoll(call: Blocked, search: Search) -> list[Wait]:
    """An entry outlives its descriptor while a copy is open, and the number may be reused."""
    own = call.descriptor()
    targets = _TARGET.findall(own.info()) if own else []
    inodes = {int(fd): int(inode, 16) for fd, _, inode in targets}
    waits = _watches(call, {int(fd): int(events, 16) for fd, events, _ in targets}, search)
    for index, wait in enumerate(waits):
        inode = procfs.fields_of(call.tid, f"fdinfo/{wait.fd}").get("ino")
        if inode != str(inodes[wait.fd]):
            waits[index] = Wait(wait.reason, wait.fd, b"closed", wait.detail, omitted=wait.omitted)
    return waits


def look_at_poll(call: Blocked, search: Search) -> list[Wait]:
    data = call.memory(0, 8 * min(call.args[1] % 2**32, _MOST_READ))
    entries = struct.iter_unpack("=iH2x", data)
    return _watches(call, {fd: events for fd, events in entries if fd >= 0}, search)


def look_at_restart(call: Blocked, search: Search) -> list[Wait]:
    """A poll goes on as restart_syscall after a stop, with its own arguments still in place."""
    if b"poll" not in procfs.read(call.tid, "wchan") or not (now := sleeping_call(call.tid)):
        return []
    return look_at_poll(replace(call, args=now.args), search)


def look_at_select(call: Blocked, search: Search) -> list[Wait]:
    count = min(max(call.int_arg(0), 0), _MOST_READ)
    watched: dict[int, int] = {}
    for index, event in enumerate((select.POLLIN, select.POLLOUT, select.POLLPRI), 1):
        bits = int.from_bytes(call.memory(index, (count + 7) // 8), "little")
        for fd in range(min(count, bits.bit_length())):
            if bits >> fd & 1:
                watched[fd] = watched.get(fd, 0) | event
    return _watches(call, watched, search)
