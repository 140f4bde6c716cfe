"""The other end of a socket on this machine, and what it has yet to read."""

import contextlib
import os
import socket
import struct
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.collector.waits import procfs
from ptrace_tui.collector.waits.procfs import Descriptor
from ptrace_tui.system.linux import syscall

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY = 4, 20
_REQUEST, _DUMP = 0x1, 0x300
_SHOW_PEER, _SHOW_ICONS, _SHOW_RQLEN = 0x4, 0x8, 0x10
_PEER, _ICONS, _RQLEN = 2, 3, 4
_LISTEN = 10
_ANY = 0xFFFFFFFF
_QUERY = struct.Struct("=IHHII BBxx III II")
_MESSAGE = struct.Struct("=IH10x")
_UNIX_REPLY = struct.Struct("=4xI8x")
_MAPPED_IPV4 = b"0000000000000000FFFF0000"
_TCP_TABLE_LIMIT = 4 << 20


class Peer(NamedTuple):
    inode: int  # 0 if it is on another machine, or gone
    queued: int = -1
    accepted: bool = True  # if not, `inode` is the listener's


class _Tcp(NamedTuple):
    local: bytes
    remote: bytes
    listens: bool
    unsent: int
    unread: int
    inode: int


def _diagnostic_socket(pid: int) -> socket.socket:
    """A netlink socket sees one network namespace: the one in which it was made."""
    with contextlib.ExitStack() as stack:
        own, other = "/proc/self/ns/net", f"/proc/{pid}/ns/net"
        if os.readlink(own) != os.readlink(other):
            home, away = (stack.enter_context(open(path, "rb")) for path in (own, other))
            syscall("setns", away.fileno(), 0)
            stack.callback(syscall, "setns", home.fileno(), 0)
        return socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG)


def _attributes(data: bytes) -> dict[int, tuple[int, ...]]:
    found, at = {}, 0
    while at + 4 <= len(data):
        size, kind = struct.unpack_from("=HH", data, at)
        found[kind] = struct.unpack_from(f"={max(size - 4, 0) // 4}I", data, at + 4)
        at += max(size + 3 & ~3, 4)
    return found


def _ask_unix(link: socket.socket, inode: int) -> Iterator[tuple[int, dict[int, tuple[int, ...]]]]:
    """The inode and attributes of one socket, or for inode 0, of every listener."""
    flags, states = (_REQUEST, _ANY) if inode else (_REQUEST | _DUMP, 1 << _LISTEN)
    head = _QUERY.size, _SOCK_DIAG_BY_FAMILY, flags, 0, 0
    show = _SHOW_PEER | _SHOW_ICONS | _SHOW_RQLEN
    link.send(_QUERY.pack(*head, socket.AF_UNIX, 0, states, inode, show, _ANY, _ANY))
    while data := link.recv(1 << 16, socket.MSG_DONTWAIT):
        while data:
            size, kind = _MESSAGE.unpack_from(data)
            if kind != _SOCK_DIAG_BY_FAMILY:
                return
            body, data = data[_MESSAGE.size : size], data[size + 3 & ~3 :]
            yield _UNIX_REPLY.unpack_from(body)[0], _attributes(body[_UNIX_REPLY.size :])
        if inode:
            return


def _unix_peer(pid: int, inode: int) -> Peer | None:
    with _diagnostic_socket(pid) as link:
        own = dict(_ask_unix(link, inode)).get(inode, {})
        if _PEER not in own:
            return None
        if peer := own[_PEER][0]:
            return Peer(peer, dict(_ask_unix(link, peer)).get(peer, {}).get(_RQLEN, (-1,))[0])
        for listener, facts in _ask_unix(link, 0):
            if inode in facts.get(_ICONS, ()):
                return Peer(listener, accepted=False)
    return None


def _tcp_table(pid: int) -> list[_Tcp]:
    table = []
    for name in ("tcp", "tcp6"):
        for line in procfs.read(f"{pid}/net/{name}", _TCP_TABLE_LIMIT).split(b"\n")[1:-1]:
            words = line.split()
            local, remote = (word.removeprefix(_MAPPED_IPV4) for word in words[1:3])
            unsent, unread = (int(word, 16) for word in words[4].split(b":"))
            listens = int(words[3], 16) == _LISTEN
            table.append(_Tcp(local, remote, listens, unsent, unread, int(words[9])))
    return table


def _tcp_peer(table: list[_Tcp], inode: int) -> Peer | None:
    own = next((entry for entry in table if entry.inode == inode), None)
    if not own or own.listens:
        return None
    peer = next((e for e in table if (e.local, e.remote) == (own.remote, own.local)), None)
    if not peer:
        return Peer(0, own.unsent)
    if peer.inode:
        return Peer(peer.inode, own.unsent + peer.unread)
    for entry in table:
        on_port = entry.local.lstrip(b"0") == own.remote[-5:]  # bound to every address
        if entry.listens and entry.unread and (entry.local == own.remote or on_port):
            return Peer(entry.inode, own.unsent + peer.unread, accepted=False)
    return None


class Sockets:
    """Reads each network namespace's TCP table once."""

    def __init__(self) -> None:
        self._tables: dict[str, list[_Tcp]] = {}

    def peer(self, own: Descriptor) -> Peer | None:
        """None unless it is a connected UNIX or TCP socket."""
        inode = int(own.link.removeprefix(b"socket:[")[:-1])
        with contextlib.suppress(OSError):
            protocol = os.getxattr(own.path, "system.sockprotoname")
            if protocol.startswith(b"UNIX"):
                return _unix_peer(own.pid, inode)
            if protocol.startswith(b"TCP"):
                namespace = os.readlink(f"/proc/{own.pid}/ns/net")
                if namespace not in self._tables:
                    self._tables[namespace] = _tcp_table(own.pid)
                return _tcp_peer(self._tables[namespace], inode)
        return None
