"""Finding the addresses of another process's sockets."""

import contextlib
import os
import socket
import struct
from typing import NamedTuple

from ptrace_tui.collector.bpf.records import socket_name
from ptrace_tui.collector.procfs import status_of
from ptrace_tui.system.linux import pidfd_open, syscall

_SO_PEERNAME = 28  # unlike getpeername, it answers while a connection is being made
_ADDRESS_SIZE = {socket.AF_INET: 16, socket.AF_INET6: 28}
_UNKNOWN_FAMILY = -1
_CONNECTIONS_KEPT = 4096
# By the kernel's name for the protocol, which is also that of its table in /proc/net.
_PROTOCOLS = {
    "TCP": (socket.SOCK_STREAM, socket.IPPROTO_TCP),
    "UDP": (socket.SOCK_DGRAM, socket.IPPROTO_UDP),
    "RAW": (socket.SOCK_RAW, 0),
}

_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_UNIX_REQUEST = struct.Struct("=IHH8xB3xIIIii")
_UNIX_REPLY_SIZE = 32
_SHOW_NAME_AND_PEER = 5
_UNIX_DIAG_NAME, _UNIX_DIAG_PEER = 0, 2


class Facts(NamedTuple):
    """As in struct socket_facts of bpf/records.h."""

    family: int
    kind: int = 0
    protocol: int = 0
    local_port: int = 0
    peer_port: bytes = bytes(2)
    local: bytes = bytes(16)
    peer: bytes = bytes(16)  # of a Unix socket, its peer's inode


def _borrow(tid: int, descriptor: int, inode: int) -> socket.socket:
    """A duplicate of the thread's descriptor. Raises OSError."""
    try:
        process = pidfd_open(tid)
    except OSError:  # it is not its process's first thread
        process = pidfd_open(int(status_of(tid).get("Tgid", tid)))
    try:
        duplicate = syscall("pidfd_getfd", process, descriptor, 0)
    finally:
        os.close(process)
    try:
        if os.fstat(duplicate).st_ino != inode:
            raise FileNotFoundError("the descriptor is another file by now")
        return socket.socket(fileno=duplicate)
    except OSError:
        os.close(duplicate)
        raise


def _ask_socket(sock: socket.socket) -> tuple[bytes, Facts]:
    family = sock.family
    if family == socket.AF_UNIX:
        return os.fsencode(sock.getsockname()), Facts(family)
    if family not in _ADDRESS_SIZE:
        return b"", Facts(family, sock.type, sock.proto)
    host, port = sock.getsockname()[:2]
    peer = bytes(_ADDRESS_SIZE[family])
    with contextlib.suppress(OSError):
        peer = sock.getsockopt(socket.SOL_SOCKET, _SO_PEERNAME, len(peer))
    local = socket.inet_pton(family, host.partition("%")[0])
    peer_host = peer[4:8] if family == socket.AF_INET else peer[8:24]
    return b"", Facts(family, sock.type, sock.proto, port, peer[2:4], local, peer_host)


def _table_address(text: bytes) -> tuple[bytes, int]:
    host, _, port = text.decode().partition(":")
    words = (bytes.fromhex(host[at : at + 8])[::-1] for at in range(0, len(host), 8))
    return b"".join(words), int(port, 16)


def _search_tables(tid: int, descriptor: int, inode: int) -> Facts:
    """The slow way, for containers whose policy refuses pidfd_getfd."""
    label = os.getxattr(f"/proc/{tid}/fd/{descriptor}", "system.sockprotoname").decode()
    label = label.rstrip("\0")
    if label.removesuffix("v6") not in _PROTOCOLS:
        return Facts(socket.AF_UNIX if label.startswith("UNIX") else _UNKNOWN_FAMILY)
    family = socket.AF_INET6 if label.endswith("v6") else socket.AF_INET
    kind, protocol = _PROTOCOLS[label.removesuffix("v6")]
    with open(f"/proc/{tid}/net/{label.replace('v6', '6').lower()}", "rb") as table:
        for columns in map(bytes.split, table):
            if columns[9] == b"%d" % inode:
                (local, port), (peer, peer_port) = map(_table_address, columns[1:3])
                return Facts(family, kind, protocol, port, peer_port.to_bytes(2), local, peer)
    return Facts(family, kind, protocol)


def _unix_attributes(inode: int) -> dict[int, bytes]:
    """What sock_diag knows of a Unix socket: nothing, if it is in another network namespace."""
    header = _UNIX_REQUEST.size, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST
    request = _UNIX_REQUEST.pack(*header, socket.AF_UNIX, 0, inode, _SHOW_NAME_AND_PEER, -1, -1)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG) as kernel:
            kernel.send(request)
            reply = kernel.recv(4096, socket.MSG_DONTWAIT)
    except OSError:
        return {}
    attributes = {}
    at = _UNIX_REPLY_SIZE if reply[4] == _SOCK_DIAG_BY_FAMILY else len(reply)
    while at < len(reply):
        size, kind = struct.unpack_from("=HH", reply, at)
        attributes[kind] = reply[at + 4 : at + size]
        at += (size + 3) & -4
    return attributes


class Sockets:
    def __init__(self) -> None:
        self._connections: dict[int, Facts] = {}  # by inode; only what the tables gave

    def name(self, tid: int, descriptor: int, inode: int) -> bytes:
        try:
            with _borrow(tid, descriptor, inode) as sock:
                path, facts = _ask_socket(sock)
        except OSError:
            path, facts = b"", self._from_tables(tid, descriptor, inode)
        if facts.family == socket.AF_UNIX:
            attributes = _unix_attributes(inode)
            path = path or attributes.get(_UNIX_DIAG_NAME, b"")
            facts = facts._replace(peer=attributes.get(_UNIX_DIAG_PEER, b""))
        return socket_name(inode, path, list(facts))

    def _from_tables(self, tid: int, descriptor: int, inode: int) -> Facts:
        facts = self._connections.get(inode) or _search_tables(tid, descriptor, inode)
        if facts.kind == socket.SOCK_STREAM and any(facts.peer_port):
            if len(self._connections) >= _CONNECTIONS_KEPT:
                self._connections.clear()
            self._connections[inode] = facts
        return facts
