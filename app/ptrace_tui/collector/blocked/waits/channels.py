"""Who is at the other end of a pipe or a socket."""

import contextlib
import fcntl
import os
import stat
import sys
import termios
from collections.abc import Iterator

from ptrace_tui.collector.blocked.waits.call import Blocked, held_by
from ptrace_tui.collector.blocked.waits.search import OpenFiles, Search
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.system import procfs
from ptrace_tui.system.descriptors import Inode, OpenFile, borrowed


def _unread_in_pipe(own: OpenFile) -> int:
    """Asks through a copy of the descriptor: opening the pipe anew would add an end to it."""
    if inode := own.inode():
        with contextlib.suppress(OSError), borrowed(own.tid, own.fd, inode.number) as copy:
            return int.from_bytes(fcntl.ioctl(copy, termios.FIONREAD, bytes(4)), sys.byteorder)
    return -1


def _pipe(own: OpenFile, inode: Inode, action: str, search: Search) -> list[Wait]:
    same_end = os.O_WRONLY if action == "write" else os.O_RDONLY

    def find(files: OpenFiles) -> Iterator[tuple[OpenFile, str]]:
        for held in files.on(own.link, inode):
            for word in held.fields().get("flags", "").split():
                if int(word, 8) & os.O_ACCMODE != same_end and not int(word, 8) & os.O_PATH:
                    yield held, action

    holders, scanned = search.holders(own.pid, find)
    queued = _unread_in_pipe(own) if action == "write" else -1
    return held_by(Wait(Reason.PIPE, own.fd, own.link, action, queued, scanned=scanned), holders)


def _socket(own: OpenFile, action: str, search: Search) -> list[Wait]:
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
    return held_by(
        Wait(reason, own.fd, search.sockets.name(own), action, peer.queued, scanned=scanned),
        holders,
    )


def other_end(own: OpenFile, action: str, search: Search) -> list[Wait]:
    """Nothing unless the descriptor is a pipe or a connected socket."""
    if own.link.startswith(b"socket:["):
        return _socket(own, action, search)
    inode = own.inode()
    return _pipe(own, inode, action, search) if inode and stat.S_ISFIFO(inode.mode) else []


def _end(call: Blocked, arg: int | None) -> OpenFile | None:
    if arg is None:
        return None
    if not call.roles.inner:
        return call.descriptor(arg)
    data = call.memory(arg, 4)  # on i386, the socket call's own arguments are in memory
    return call.numbered(int.from_bytes(data, "little")) if data else None


def look_at_transfer(call: Blocked, search: Search) -> list[Wait]:
    """Of two sides, the source is what holds it up, unless that is a pipe with data in it."""
    source, sink = _end(call, call.roles.source), _end(call, call.roles.destination)
    if either := _end(call, call.roles.either_end):
        reads = int(either.fields().get("flags", "0"), 8) & os.O_ACCMODE == os.O_RDONLY
        return other_end(either, "read" if reads else "write", search)
    waits = other_end(source, "read", search) if source else []
    has_data = (
        source and sink and waits and waits[0].reason == Reason.PIPE and _unread_in_pipe(source)
    )
    if sink and (has_data or not waits):
        return other_end(sink, "write", search)
    return waits


def look_at_open(call: Blocked, _search: Search) -> list[Wait]:
    in_fifo = procfs.read(call.tid, "wchan").startswith((b"wait_for_partner", b"fifo_open"))
    return [Wait(Reason.FIFO)] if in_fifo else []
