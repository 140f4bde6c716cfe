"""Who is at the other end of a pipe or a socket."""

import contextlib
import fcntl
import os
import stat
import sys
import termios
from collections.abc import Iterator

from ptrace_tui.collector.waits.call import Blocked, held_by
from ptrace_tui.collector.waits.search import OpenFiles, Search
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.system import procfs
from ptrace_tui.system.descriptors import Descriptor, Inode, borrowed

READS = ("read", "readv", "preadv2", "recv", "recvfrom", "recvmsg", "recvmmsg")
WRITES = ("write", "writev", "pwritev2", "send", "sendto", "sendmsg", "sendmmsg", "sendfile")
_SOCKETCALLS = dict.fromkeys((10, 12, 17, 19), "read") | dict.fromkeys((9, 11, 16, 20), "write")


def _unread_in_pipe(own: Descriptor) -> int:
    """Asks through a copy of the descriptor: opening the pipe anew would add an end to it."""
    if inode := own.inode():
        with contextlib.suppress(OSError), borrowed(own.tid, own.fd, inode.number) as copy:
            return int.from_bytes(fcntl.ioctl(copy, termios.FIONREAD, bytes(4)), sys.byteorder)
    return -1


def _pipe(own: Descriptor, inode: Inode, action: str, search: Search) -> list[Wait]:
    same_end = os.O_WRONLY if action == "write" else os.O_RDONLY

    def find(files: OpenFiles) -> Iterator[tuple[Descriptor, str]]:
        for held in files.on(own.link, inode):
            for word in held.fields().get("flags", "").split():
                if int(word, 8) & os.O_ACCMODE != same_end and not int(word, 8) & os.O_PATH:
                    yield held, action

    holders, scanned = search.holders(own.pid, find)
    queued = _unread_in_pipe(own) if action == "write" else -1
    return held_by(Wait(Reason.PIPE, own.fd, own.link, action, queued, scanned=scanned), holders)


def _socket(own: Descriptor, action: str, search: Search) -> list[Wait]:
    peer = search.sockets.peer(own)
    if not peer:
        return []
    holders: dict[int, str] = {}
    scanned = True  # a peer on another machine leaves nothing to search for
    if peer.inode:
        link = b"socket:[%d]" % peer.inode
        holders, scanned = search.holders(
            own.pid, lambda files: ((d, action) for d in files.on(link))
        )
    reason = Reason.SOCKET if peer.accepted else Reason.UNACCEPTED
    return held_by(Wait(reason, own.fd, own.link, action, peer.queued, scanned=scanned), holders)


def other_end(own: Descriptor, action: str, search: Search) -> list[Wait]:
    """Nothing unless the descriptor is a pipe or a connected socket."""
    if own.link.startswith(b"socket:["):
        return _socket(own, action, search)
    inode = own.inode()
    return _pipe(own, inode, action, search) if inode and stat.S_ISFIFO(inode.mode) else []


def look_at_transfer(call: Blocked, search: Search) -> list[Wait]:
    own = call.descriptor()
    action = "read" if call.name in READS else "write"
    return other_end(own, action, search) if own else []


def look_at_socketcall(call: Blocked, search: Search) -> list[Wait]:
    """On i386, the socket call's own arguments are in memory."""
    action = _SOCKETCALLS.get(call.args[0])
    data = call.memory(1, 4)
    own = call.numbered(int.from_bytes(data, "little")) if data else None
    return other_end(own, action, search) if own and action else []


def look_at_splice(call: Blocked, search: Search) -> list[Wait]:
    """Either side may be what holds it up: the source, unless that is a pipe with data in it."""
    source, sink = call.descriptor(0), call.descriptor(2 if call.name == "splice" else 1)
    waits = other_end(source, "read", search) if source else []
    if source and waits and not (waits[0].reason == Reason.PIPE and _unread_in_pipe(source)):
        return waits
    return other_end(sink, "write", search) if sink else []


def look_at_open(call: Blocked, _search: Search) -> list[Wait]:
    in_fifo = procfs.read(call.tid, "wchan").startswith((b"wait_for_partner", b"fifo_open"))
    return [Wait(Reason.FIFO)] if in_fifo else []
