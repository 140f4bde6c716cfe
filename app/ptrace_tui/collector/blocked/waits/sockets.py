"""The other end of a socket on this machine, and what it has yet to read."""

import contextlib
import os
from typing import NamedTuple

from ptrace_tui.collector.capture import sockets
from ptrace_tui.system.descriptors import OpenFile
from ptrace_tui.system.sock_diag import unix_listeners, unix_socket
from ptrace_tui.system.socket_tables import Endpoint, InetSocket, inet_sockets, protocol_of

_MAPPED_IPV4 = bytes(10) + b"\xff\xff"


class Peer(NamedTuple):
    inode: int  # 0 if it is on another machine, or gone
    queued: int = -1
    accepted: bool = True  # if not, `inode` is the listener's


def _unix_peer(tid: int, inode: int) -> Peer | None:
    own = unix_socket(tid, inode)
    if not own or own.peer is None:
        return None
    if own.peer:
        peer = unix_socket(tid, own.peer)
        return Peer(own.peer, peer.unread if peer else -1)
    for listener in unix_listeners(tid):
        if inode in listener.unaccepted:
            return Peer(listener.inode, accepted=False)
    return None


def _unmapped(address: Endpoint) -> Endpoint:
    return Endpoint(address.host.removeprefix(_MAPPED_IPV4), address.port)


def _tcp_table(tid: int) -> list[InetSocket]:
    return [
        entry._replace(local=_unmapped(entry.local), remote=_unmapped(entry.remote))
        for entry in inet_sockets(tid, "TCP") + inet_sockets(tid, "TCPv6")
    ]


def _tcp_peer(table: list[InetSocket], inode: int) -> Peer | None:
    own = next((entry for entry in table if entry.inode == inode), None)
    if not own or own.listens:
        return None
    peer = next((e for e in table if (e.local, e.remote) == (own.remote, own.local)), None)
    if not peer:
        return Peer(0, own.unsent)
    if peer.inode:
        return Peer(peer.inode, own.unsent + peer.unread)
    for entry in table:
        on_port = entry.local.port == own.remote.port and not any(entry.local.host)
        if entry.listens and entry.unread and (entry.local == own.remote or on_port):
            return Peer(entry.inode, own.unsent + peer.unread, accepted=False)
    return None


def _inode_of(own: OpenFile) -> int:
    return int(own.link.removeprefix(b"socket:[")[:-1])


class PeerFinder:
    """Reads each network namespace's TCP table once."""

    def __init__(self) -> None:
        self._tables: dict[str, list[InetSocket]] = {}
        self._names = sockets.SocketFinder()

    def name(self, own: OpenFile) -> bytes:
        """The descriptor's link, or for a socket, its addresses as a row would have them."""
        if own.link.startswith(b"socket:["):
            with contextlib.suppress(OSError):
                return self._names.name(own.tid, own.fd, _inode_of(own))
        return own.link

    def peer(self, own: OpenFile) -> Peer | None:
        """None unless it is a connected UNIX or TCP socket."""
        inode = _inode_of(own)
        with contextlib.suppress(OSError):
            protocol = protocol_of(own.tid, own.fd)
            if protocol.startswith("UNIX"):
                return _unix_peer(own.tid, inode)
            if protocol.startswith("TCP"):
                namespace = os.readlink(f"/proc/{own.tid}/ns/net")
                if namespace not in self._tables:
                    self._tables[namespace] = _tcp_table(own.tid)
                return _tcp_peer(self._tables[namespace], inode)
        return None
