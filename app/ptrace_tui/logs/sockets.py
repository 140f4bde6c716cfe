"""Naming a socket by the calls that made, bound and connected it."""

import socket

from ptrace_tui.format.socket_names import endpoint, socket_label
from ptrace_tui.logs.descriptors import LoggedFile, LogNames

_KIND = 0xF
_USUAL: dict[int, int] = {
    socket.SOCK_STREAM: socket.IPPROTO_TCP,
    socket.SOCK_DGRAM: socket.IPPROTO_UDP,
}
_ANYWHERE = b"0.0.0.0:", b"[::]:"


def _end(address: bytes | None) -> bytes:
    """Empty if it is unknown, or left to the kernel."""
    address = address or b""
    family, port = int.from_bytes(address[:2], "little"), int.from_bytes(address[2:4])
    if family == socket.AF_UNIX:
        return b"@" + address[3:] if address[2:3] == b"\0" else address[2:].partition(b"\0")[0]
    host = address[4:8] if family == socket.AF_INET else address[8:24]
    known = (family, len(host)) in ((socket.AF_INET, 4), (socket.AF_INET6, 16))
    return endpoint(family, host, port).encode() if known and port else b""


def _name(names: LogNames, opened: LoggedFile) -> LoggedFile:
    peer = b"->" + opened.peer if opened.peer else b""
    if opened.protocol == b"UNIX":
        ends = opened.tag + peer + (b"," + opened.local if opened.local else b"")
    else:
        ends = (opened.local or opened.tag) + peer
    names.rename(opened, b"%s:[%s]" % (opened.protocol, ends))
    return opened


def _new(names: LogNames, protocol: bytes, note: str) -> LoggedFile:
    opened = LoggedFile(0, b"")
    opened.protocol, opened.tag = protocol, (note and names.noted(note).tag) or names.new_tag()
    return opened


def _protocol(args: tuple[int, ...]) -> bytes:
    family, kind = args[0] & 0xFFFF, args[1] & _KIND
    return socket_label(family, kind, args[2] or _USUAL.get(kind, 0)).encode()


def made(names: LogNames, args: tuple[int, ...], note: str) -> LoggedFile:
    return _name(names, _new(names, _protocol(args), note))


def paired(names: LogNames, args: tuple[int, ...], notes: list[str]) -> list[LoggedFile]:
    ends = [_new(names, _protocol(args), note) for note in notes]
    for one, other in zip(ends, reversed(ends), strict=True):
        one.peer = other.tag
    return [_name(names, end) for end in ends]


def accepted(names: LogNames, listener: LoggedFile, peer: bytes | None, note: str) -> LoggedFile:
    """Of a listener that was there before the log, only -y tells what kind it is."""
    protocol = listener.protocol or listener.text.partition(b":[")[0]
    opened = _new(names, protocol or b"socket", note)
    if protocol == b"UNIX":
        opened.local, opened.peer = listener.local, b"?"
    elif protocol[:1].isupper() and (far := _end(peer)):
        opened.local, opened.peer = _narrowed(listener), far
    return _name(names, opened)


def _narrowed(opened: LoggedFile) -> bytes:
    """A connection has one address, where its socket was bound to any."""
    if opened.local.startswith(_ANYWHERE):
        return b"?:" + opened.local.rpartition(b":")[2]
    return opened.local


def bound(names: LogNames, opened: LoggedFile, address: bytes | None) -> None:
    """A connection keeps its name, since that is what ties its calls together."""
    if opened.protocol and not opened.peer and (near := _end(address)) and near != opened.local:
        opened.local = near
        _name(names, opened)


def connected(names: LogNames, opened: LoggedFile, address: bytes | None) -> None:
    if opened.protocol and opened.protocol != b"UNIX":
        opened.local, opened.peer = _narrowed(opened), _end(address)
        _name(names, opened)
