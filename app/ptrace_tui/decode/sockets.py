"""Decoding socket addresses, control messages and netlink headers."""

import socket
import struct

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.structs import number, read_as, reads
from ptrace_tui.decode.values import Brief, Items, Number, Record, Remark, Text, Value, pointer
from ptrace_tui.syscalls.families.network import OPTION_NAMES, Credentials, Family, Level
from ptrace_tui.syscalls.memory import Array, InternetAddress, Plain, SocketAddress, Struct
from ptrace_tui.syscalls.types import (
    Enum,
    Errno,
    EtherType,
    Fd,
    Flags,
    Hex32,
    Index,
    NetworkShort,
    Site,
    Type,
)

_AF_UNIX, _AF_PACKET, _MSG_TRUNC, _MSG_ERRQUEUE = 1, 17, 0x20, 0x2000
_ADDRESSES = {
    2: Struct(
        "sockaddr_in", only="sin_port sin_addr", sin_port=NetworkShort, sin_addr=InternetAddress
    ),
    10: Struct(
        "sockaddr_in6",
        only="sin6_port sin6_addr sin6_flowinfo sin6_scope_id",
        sin6_port=NetworkShort,
        sin6_addr=InternetAddress,
        sin6_flowinfo=Hex32,
    ),
    16: Struct("sockaddr_nl", only="nl_pid nl_groups", nl_pid=Index, nl_groups=Hex32),
    _AF_PACKET: Struct(
        "sockaddr_ll",
        only="sll_protocol sll_ifindex sll_hatype sll_pkttype",
        sll_protocol=EtherType,
        sll_hatype=Enum("ARPHRD_", but="NETROM"),
        sll_pkttype=Enum("PACKET_", "HOST BROADCAST MULTICAST OTHERHOST OUTGOING LOOPBACK"),
    ),
    40: Struct("sockaddr_vm", only="svm_port svm_cid"),
}


@reads(InternetAddress)
def _internet_address(site: Site, data: bytes, cut: bool, context: Context) -> Value:
    family = socket.AF_INET if len(data) == 4 else socket.AF_INET6
    return Text(socket.inet_ntop(family, data).encode())


@reads(SocketAddress)
def socket_address(site: Site, data: bytes, cut: bool, context: Context) -> Value:
    """Members lose their prefixes, so that `family`, `port` and `addr` serve for every family."""
    if len(data) < 2:
        return Text(data, cut)
    family, rest = number(data[:2]), data[2:]
    members = [("family", converter(Family, site.abi)(family))]
    if family in _ADDRESSES:
        known = read_as(_ADDRESSES[family], site, data, context).children()
        members += [(name.partition("_")[2], value) for name, value in known]
        if family == _AF_PACKET and len(data) > 12 and data[11]:
            members.append(("addr", Text(data[12 : 12 + data[11]].hex(":").encode())))
    elif family == _AF_UNIX and rest:
        path = b"@" + rest[1:] if rest[0] == 0 else rest.partition(b"\0")[0]
        members.append(("path", Text(path, cut, "path")))
    elif family and rest:
        members.append(("data", Text(rest, cut)))
    return Record(members, sparse=True, partial=cut and family != _AF_UNIX)


_SOCKET_MESSAGES = Enum(
    "", r"SCM_(RIGHTS|CREDENTIALS|SECURITY|PIDFD) SO_TIMESTAMP\w+_(OLD|NEW) SO_TIMESTAMP_(OLD|NEW)"
)
_CONTENTS: dict[str, Type] = {
    "SCM_RIGHTS": Array(Fd, size=0),
    "SCM_CREDENTIALS": Credentials,
    "SO_TIMESTAMP_OLD": Struct("timeval"),
    "SO_TIMESTAMPNS_OLD": Struct("timespec"),
    "IP_PKTINFO": Struct("in_pktinfo", ipi_spec_dst=InternetAddress, ipi_addr=InternetAddress),
    "IPV6_PKTINFO": Struct("in6_pktinfo", ipi6_addr=InternetAddress),
}


def control_messages(site: Site, data: bytes, cut: bool, context: Context) -> Value:
    word = site.abi.word
    head = struct.Struct("<Qii" if word == 8 else "<Iii")
    messages: list[Value] = []
    at = 0
    while at + head.size <= len(data):
        length, level_number, type_number = head.unpack_from(data, at)
        if length < head.size:
            break
        level = converter(Level, site.abi)(level_number)
        kinds = _SOCKET_MESSAGES if level_number == 1 else OPTION_NAMES.get(level.text(True))
        kind = converter(kinds or Index, site.abi)(type_number)
        body = data[at + head.size : at + length]
        content = read_as(_CONTENTS.get(kind.text(True), Plain), site, body, context)
        messages.append(
            Record([("cmsg_level", level), ("cmsg_type", kind), ("cmsg_data", content)])
        )
        at += length + word - 1 & -word
    return Items(messages, cut)


NETLINK = b"NETLINK:["
_NETLINK_HEAD = struct.Struct("<IHHII")
_NLMSG_ERROR, _NLMSG_MIN_TYPE = 2, 16
_CONTROL_TYPES = Enum("", "NLMSG_(NOOP|ERROR|DONE|OVERRUN)")
_TYPES = {
    b"ROUTE": Enum("", r"RTM_(NEW|DEL|GET|SET)\w+"),
    b"SOCK_DIAG": Enum("", "SOCK_DIAG_BY_FAMILY SOCK_DESTROY"),
}
# What the upper byte of the flags means depends on the request.
_ANY = "REQUEST MULTI ACK ECHO DUMP_INTR DUMP_FILTERED"
_PLAIN_FLAGS = Flags("NLM_F_", _ANY)
_FLAGS = {
    "RTM_GET": Flags("NLM_F_", f"{_ANY} ROOT MATCH ATOMIC DUMP"),
    "RTM_NEW": Flags("NLM_F_", f"{_ANY} REPLACE EXCL CREATE APPEND"),
    "NLMSG_E": Flags("NLM_F_", f"{_ANY} CAPPED ACK_TLVS"),
}
_FLAGS["SOCK_DI"] = _FLAGS["RTM_GET"]


def netlink_messages(site: Site, data: bytes, cut: bool, context: Context) -> Value:
    """The buffer as messages, or as it is if it does not start with one."""
    protocol = context.file[len(NETLINK) :].partition(b":")[0]
    messages: list[Value] = []
    at = 0
    while at + _NETLINK_HEAD.size <= len(data):
        length, type_number, flags, sequence, port = _NETLINK_HEAD.unpack_from(data, at)
        if length < _NETLINK_HEAD.size or length >> 24:
            break
        kinds = _CONTROL_TYPES if type_number < _NLMSG_MIN_TYPE else _TYPES.get(protocol, Index)
        kind = converter(kinds, site.abi)(type_number)
        names = _FLAGS.get(kind.text(True)[:7], _PLAIN_FLAGS)
        body = data[at + _NETLINK_HEAD.size : at + length]
        members = [
            ("nlmsg_len", Number(length)),
            ("nlmsg_type", kind),
            ("nlmsg_flags", converter(names, site.abi)(flags)),
            ("nlmsg_seq", Number(sequence)),
            ("nlmsg_pid", Number(port)),
        ]
        if type_number == _NLMSG_ERROR and len(body) >= 4:
            members.append(("error", converter(Errno, site.abi)(-number(body[:4]))))
        members.append(("data", Text(body, at + length > len(data))))
        messages.append(Record(members, sparse=True))
        at += length + 3 & -4
    return Items(messages, cut) if messages else Text(data, cut)


def buffer(site: Site, data: bytes, cut: bool, context: Context) -> Value:
    """What was read or written."""
    if context.file.startswith(NETLINK):
        return netlink_messages(site, data, cut, context)
    return Text(data, cut)


def is_discarded(site: Site, context: Context) -> bool:
    """Under MSG_TRUNC, TCP counts the bytes and leaves the buffer as it was."""
    if "flags" not in site.positions or not context.file.startswith((b"TCP", b"MPTCP")):
        return False
    flags = context.args[site.positions["flags"]]
    return flags & (_MSG_TRUNC | _MSG_ERRQUEUE) == _MSG_TRUNC and context.raw.result > 0


def discarded(address: int) -> Value:
    return Brief(Remark("(discarded)"), lambda: pointer(address))
