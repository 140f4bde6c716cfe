"""Finding the addresses of another process's sockets."""

import contextlib
import os
import socket
import sys
from functools import cache
from typing import NamedTuple

from ptrace_tui.format.socket_names import socket_name
from ptrace_tui.system import procfs
from ptrace_tui.system.descriptors import borrowed
from ptrace_tui.system.sock_diag import unix_socket
from ptrace_tui.system.socket_tables import inet_sockets, protocol_of

_SO_PEERNAME = 28  # unlike getpeername, it answers while a connection is being made
_ADDRESS_SIZE = {socket.AF_INET: 16, socket.AF_INET6: 28}
_UNIX_PATH_MAX = 108  # CPython reads on past a name that fills its field
_UNKNOWN_FAMILY = -1
_CONNECTIONS_KEPT = 4096
# By the kernel's name for the protocol, which is also that of its table in /proc/net.
_PROTOCOLS = {
    "TCP": (socket.SOCK_STREAM, socket.IPPROTO_TCP),
    "UDP": (socket.SOCK_DGRAM, socket.IPPROTO_UDP),
    "RAW": (socket.SOCK_RAW, 0),
}


class SocketFacts(NamedTuple):
    """As in struct socket_facts of bpf/records.h."""

    family: int
    kind: int = 0
    protocol: int = 0
    local_port: int = 0
    peer_port: bytes = bytes(2)
    local: bytes = bytes(16)
    peer: bytes = bytes(16)  # of a Unix socket, its peer's inode


def _ask_socket(sock: socket.socket) -> tuple[bytes, SocketFacts]:
    family = sock.family
    if family == socket.AF_UNIX:
        return os.fsencode(sock.getsockname())[:_UNIX_PATH_MAX], SocketFacts(family)
    if family not in _ADDRESS_SIZE:
        return b"", SocketFacts(family, sock.type, sock.proto)
    host, port = sock.getsockname()[:2]
    peer = bytes(_ADDRESS_SIZE[family])
    with contextlib.suppress(OSError):
        peer = sock.getsockopt(socket.SOL_SOCKET, _SO_PEERNAME, len(peer))
    local = socket.inet_pton(family, host.partition("%")[0])
    peer_host = peer[4:8] if family == socket.AF_INET else peer[8:24]
    return b"", SocketFacts(family, sock.type, sock.proto, port, peer[2:4], local, peer_host)


def _traffic_classes(tid: int) -> list[str]:
    lines = procfs.text_of(tid, "cgroup").splitlines()
    return [line for line in lines if "net_cls" in line or "net_prio" in line]


@cache
def _own_traffic_classes() -> list[str]:
    return _traffic_classes(procfs.own_pid())


def _ask_a_copy(tid: int, descriptor: int, inode: int) -> tuple[bytes, SocketFacts] | None:
    """Under cgroup v1, whoever receives a socket gives it their own class and priority."""
    if (ours := _own_traffic_classes()) and ours != _traffic_classes(tid):
        return None
    try:
        with borrowed(tid, descriptor, inode) as copy, socket.socket(fileno=os.dup(copy)) as sock:
            return _ask_socket(sock)
    except OSError:
        return None


def _search_tables(tid: int, descriptor: int, inode: int) -> SocketFacts:
    """The slow way, where the descriptor cannot be borrowed."""
    label = protocol_of(tid, descriptor)
    if label.removesuffix("v6") not in _PROTOCOLS:
        return SocketFacts(socket.AF_UNIX if label.startswith("UNIX") else _UNKNOWN_FAMILY)
    family = socket.AF_INET6 if label.endswith("v6") else socket.AF_INET
    kind, protocol = _PROTOCOLS[label.removesuffix("v6")]
    for entry in inet_sockets(tid, label, inode):
        (local, port), (peer, peer_port) = entry.local, entry.remote
        return SocketFacts(family, kind, protocol, port, peer_port.to_bytes(2), local, peer)
    return SocketFacts(family, kind, protocol)


class SocketFinder:
    def __init__(self) -> None:
        self._connections: dict[int, SocketFacts] = {}  # by inode; only what the tables gave

    def name(self, tid: int, descriptor: int, inode: int) -> bytes:
        asked = _ask_a_copy(tid, descriptor, inode)
        path, facts = asked or (b"", self._from_tables(tid, descriptor, inode))
        if facts.family == socket.AF_UNIX and (unix := unix_socket(tid, inode)):
            path = path or unix.name
            facts = facts._replace(peer=(unix.peer or 0).to_bytes(4, sys.byteorder))
        return socket_name(inode, path, list(facts))

    def _from_tables(self, tid: int, descriptor: int, inode: int) -> SocketFacts:
        facts = self._connections.get(inode) or _search_tables(tid, descriptor, inode)
        if facts.kind == socket.SOCK_STREAM and any(facts.peer_port):
            if len(self._connections) >= _CONNECTIONS_KEPT:
                self._connections.clear()
            self._connections[inode] = facts
        return facts
