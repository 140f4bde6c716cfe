"""How a socket is named."""

import ipaddress
import socket
from collections.abc import Sequence
from typing import Any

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


def endpoint(family: int, address: bytes, port: int) -> str:
    if family == socket.AF_INET:
        return f"{ipaddress.IPv4Address(address[:4])}:{port}"
    return f"[{socket.inet_ntop(socket.AF_INET6, address)}]:{port}"


def socket_label(family: int, kind: int, protocol: int) -> str:
    if family not in (socket.AF_INET, socket.AF_INET6):
        return _FAMILIES.get(family, "socket")
    label = "RAW" if kind == socket.SOCK_RAW else _IP_PROTOCOLS.get(protocol, "IP")
    return label + ("v6" if family == socket.AF_INET6 else "")


def socket_name(inode: int, text: bytes, facts: Sequence[Any]) -> bytes:
    family, kind, protocol, local_port, peer_port, local, peer = facts
    if family == socket.AF_UNIX:
        peer_inode = int.from_bytes(peer[:8], "little")
        ends = f"{inode}->{peer_inode}" if peer_inode else f"{inode}"
        path = b"@" + text[1:] if text.startswith(b"\0") else text.partition(b"\0")[0]
        return b"UNIX:[" + ends.encode() + (b"," + path if path else b"") + b"]"
    if family == socket.AF_NETLINK:
        return f"NETLINK:[{_NETLINK_PROTOCOLS.get(protocol, protocol)}:{inode}]".encode()
    label = socket_label(family, kind, protocol)
    if family not in (socket.AF_INET, socket.AF_INET6):
        return f"{label}:[{inode}]".encode()
    peer_port = int.from_bytes(peer_port, "big")
    ends = endpoint(family, local, local_port) if local_port or peer_port else str(inode)
    if peer_port:
        ends += "->" + endpoint(family, peer, peer_port)
    return f"{label}:[{ends}]".encode()
