"""What the kernel's sock_diag interface tells of Unix sockets."""

import contextlib
import os
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.system.linux import syscall
from ptrace_tui.system.netlink import DUMP, REQUEST, attributes_of, replies

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY = 4, 20
_SHOW_NAME, _SHOW_PEER, _SHOW_ICONS, _SHOW_RQLEN = 0x1, 0x4, 0x8, 0x10
_NAME, _PEER, _ICONS, _RQLEN = 0, 2, 3, 4
_LISTEN = 10
_ANY = 0xFFFFFFFF
_QUERY = struct.Struct("=BBxx III II")
_UNIX_REPLY = struct.Struct("=4xI8x")


class UnixSocket(NamedTuple):
    inode: int
    name: bytes
    peer: int | None  # its inode, which is 0 until it is accepted; None if there is no peer
    unaccepted: tuple[int, ...]  # of a listener: the inodes of the sockets that have connected
    unread: int


def _link(tid: int | None) -> socket.socket:
    """A netlink socket sees one network namespace: the one in which it was made."""
    with contextlib.ExitStack() as stack:
        own, other = "/proc/thread-self/ns/net", f"/proc/{tid}/ns/net"
        if tid and os.readlink(own) != os.readlink(other):
            home, away = (stack.enter_context(open(path, "rb")) for path in (own, other))
            syscall("setns", home.fileno(), 0)  # fails where there would be no way back
            syscall("setns", away.fileno(), 0)
            stack.callback(syscall, "setns", home.fileno(), 0)
        return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG)


def _parse(body: bytes) -> UnixSocket:
    attributes = attributes_of(body[_UNIX_REPLY.size :])
    name = attributes.pop(_NAME, b"")
    words = {k: struct.unpack_from(f"={len(data) // 4}I", data) for k, data in attributes.items()}
    peer = words[_PEER][0] if _PEER in words else None
    inode = _UNIX_REPLY.unpack_from(body)[0]
    return UnixSocket(inode, name, peer, words.get(_ICONS, ()), words.get(_RQLEN, (-1,))[0])


def _ask(tid: int | None, flags: int, states: int, inode: int) -> Iterator[UnixSocket]:
    show = _SHOW_NAME | _SHOW_PEER | _SHOW_ICONS | _SHOW_RQLEN
    query = _QUERY.pack(socket.AF_UNIX, 0, states, inode, show, _ANY, _ANY)
    with contextlib.suppress(OSError), _link(tid) as link:
        yield from map(_parse, replies(link, _SOCK_DIAG_BY_FAMILY, flags, query))


def unix_socket(tid: int, inode: int) -> UnixSocket | None:
    """A socket of the thread's network namespace, or of ours, from which it may have got it."""
    found = list(_ask(None, REQUEST, _ANY, inode)) or list(_ask(tid, REQUEST, _ANY, inode))
    return found[0] if found else None


def unix_listeners(tid: int) -> list[UnixSocket]:
    return list(_ask(tid, REQUEST | DUMP, 1 << _LISTEN, 0))
