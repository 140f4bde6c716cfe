"""The internet sockets of a network namespace, as /proc/PID/net lists them."""

import os
from typing import NamedTuple

from ptrace_tui.system import procfs

_LISTEN = 10
_TABLE_MAX = 4 << 20


class Endpoint(NamedTuple):
    host: bytes  # 4 or 16 bytes, in network order
    port: int


class InetSocket(NamedTuple):
    local: Endpoint
    remote: Endpoint
    listens: bool
    unsent: int
    unread: int
    inode: int


def protocol_of(tid: int, fd: int) -> str:
    """The kernel's name for it, such as TCPv6 or UNIX-STREAM. Raises OSError."""
    return os.getxattr(f"/proc/{tid}/fd/{fd}", "system.sockprotoname").decode().rstrip("\0")


def _address(text: bytes) -> Endpoint:
    host, _, port = text.decode().partition(":")
    words = (bytes.fromhex(host[at : at + 8])[::-1] for at in range(0, len(host), 8))
    return Endpoint(b"".join(words), int(port, 16))


def inet_sockets(tid: int, protocol: str, inode: int | None = None) -> list[InetSocket]:
    """Those of TCP, UDP or RAW, or of their v6 forms; with `inode`, that one alone."""
    name = protocol.replace("v6", "6").lower()
    found = []
    text = procfs.read(tid, f"net/{name}", _TABLE_MAX if inode is None else procfs.READ_MAX)
    for line in text.split(b"\n")[1:-1]:
        words = line.split()
        if inode is None or inode == int(words[9]):
            unsent, unread = (int(word, 16) for word in words[4].split(b":"))
            ends, listens = (_address(words[1]), _address(words[2])), int(words[3], 16) == _LISTEN
            found.append(InetSocket(*ends, listens, unsent, unread, int(words[9])))
    return found
