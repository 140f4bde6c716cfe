"""The layouts of bpf/records.h and bpf/state.h, and turning them into the session's records."""

import ipaddress
import socket
import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.columns import ARGS, UNKNOWN
from ptrace_tui.format.records import Name, Thread


class Aside(IntEnum):
    PIECE = 16
    THREAD = 17
    NAME = 18
    BATCH = 19


EVENT = np.dtype(
    [
        *(("perf_size", "u4"), ("marker", "u4")),
        *((name, "u1") for name in ("kind", "abi", "flags", "pieces")),
        *(("cpu", "u2"), ("size", "u2"), ("number", "i4"), ("tag", "u4"), ("chain", "u8")),
        *(("end_ns", "i8"), ("start_ns", "i8"), ("thread", "u8"), ("file", "u8"), ("result", "i8")),
        *((name, "u8") for name in ARGS),
    ]
)
THREAD = struct.Struct("=16xQQII16s")
_NAME = struct.Struct("=10xB3xHQQII")
_SOCKET = struct.Struct("=HHHH2s6x16s16s")  # follows it
_TEXT_AT = _NAME.size + _SOCKET.size

_DELETED, _PARTIAL, _DETACHED = 1, 2, 4
_PIPEFS, _SOCKFS, _NSFS, _ANON_INODE_FS = 0x50495045, 0x534F434B, 0x6E736673, 0x09041934
_PIDFS = 0x50494446
_IP_PROTOCOLS = {
    1: "ICMP",
    6: "TCP",
    17: "UDP",
    58: "ICMP",
    132: "SCTP",
    136: "UDPLITE",
    262: "MPTCP",
}
_NETLINK_PROTOCOLS = {
    0: "ROUTE",
    4: "SOCK_DIAG",
    9: "AUDIT",
    12: "NETFILTER",
    15: "KOBJECT_UEVENT",
    16: "GENERIC",
}
_FAMILIES = {int(family): family.name.removeprefix("AF_") for family in socket.AddressFamily}


class RunState(NamedTuple):
    enabled: int
    pid_level: int
    pid_namespace: int
    calibration_ns: int
    name_epoch: int
    lost_calls: int
    lost_other: int


RUN = struct.Struct("=II5Q")


def event_columns(raw: NDArray[Any], origin_ns: int) -> dict[str, NDArray[Any]]:
    """The session's columns for an array of EVENT."""
    same = ("kind", "abi", "flags", "cpu", "number", "tag", "thread", "file", "result", *ARGS)
    columns = {name: np.ascontiguousarray(raw[name]) for name in same}
    start, end = np.ascontiguousarray(raw["start_ns"]), np.ascontiguousarray(raw["end_ns"])
    columns["dur_ns"] = np.where(start, end - start, UNKNOWN)
    columns["end_ns"] = end - origin_ns
    return columns


def parse_thread(data: bytes | memoryview, offset: int = 0) -> Thread:
    identity, process_start_ns, pid, tid, comm = THREAD.unpack_from(data, offset)
    return Thread(identity, pid, tid, process_start_ns, comm.partition(b"\0")[0])


def _endpoint(family: int, address: bytes, port: int) -> str:
    if family == socket.AF_INET:
        return f"{ipaddress.IPv4Address(address[:4])}:{port}"
    return f"[{socket.inet_ntop(socket.AF_INET6, address)}]:{port}"


def socket_name(inode: int, text: bytes, facts: Sequence[Any]) -> bytes:
    family, kind, protocol, local_port, peer_port, local, peer = facts
    if family == socket.AF_UNIX:
        peer_inode = int.from_bytes(peer[:8], "little")
        ends = f"{inode}->{peer_inode}" if peer_inode else f"{inode}"
        path = b"@" + text[1:] if text.startswith(b"\0") else text.partition(b"\0")[0]
        return b"UNIX:[" + ends.encode() + (b"," + path if path else b"") + b"]"
    if family == socket.AF_NETLINK:
        return f"NETLINK:[{_NETLINK_PROTOCOLS.get(protocol, protocol)}:{inode}]".encode()
    if family not in (socket.AF_INET, socket.AF_INET6):
        return f"{_FAMILIES.get(family, 'socket')}:[{inode}]".encode()
    label = "RAW" if kind == socket.SOCK_RAW else _IP_PROTOCOLS.get(protocol, "IP")
    label += "v6" if family == socket.AF_INET6 else ""
    peer_port = int.from_bytes(peer_port, "big")
    ends = _endpoint(family, local, local_port) if local_port or peer_port else str(inode)
    if peer_port:
        ends += "->" + _endpoint(family, peer, peer_port)
    return f"{label}:[{ends}]".encode()


def parse_name(data: memoryview, offset: int) -> Name:
    flags, size, identity, inode, filesystem, mode = _NAME.unpack_from(data, offset)
    text = data[offset + _TEXT_AT : offset + _TEXT_AT + size].tobytes()
    if not flags & _DETACHED:
        path = b"/".join(text.split(b"\0")[::-1]) or b"/"
        text = b"..." + path if flags & _PARTIAL else path
    elif filesystem == _SOCKFS:
        text = socket_name(inode, text, _SOCKET.unpack_from(data, offset + _NAME.size))
    elif filesystem == _PIPEFS:
        text = b"pipe:[%d]" % inode
    elif filesystem == _NSFS:
        text = b"%s:[%d]" % (text[:-1], inode)
    elif filesystem == _PIDFS:
        text = b"anon_inode:[pidfd]"
    else:
        text = (b"anon_inode:" if filesystem == _ANON_INODE_FS else b"/") + text[:-1]
    return Name(identity, text, inode, mode, bool(flags & _DELETED))
