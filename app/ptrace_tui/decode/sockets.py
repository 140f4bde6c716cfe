"""Decoding socket addresses and control messages."""

import socket
import struct

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.structs import number, read_as, reads
from ptrace_tui.decode.values import Brief, Composite, Items, Remark, Text, Value, pointer
from ptrace_tui.syscalls.families.network import Credentials, Family, Level, Membership
from ptrace_tui.syscalls.memory import (
    Array,
    Binary,
    Characters,
    InternetAddress,
    MulticastInterface,
    Plain,
    SocketAddress,
    Struct,
)
from ptrace_tui.syscalls.types import (
    ArgumentSite,
    Enum,
    EtherType,
    Fd,
    FlowInfo,
    Hex32,
    Index,
    NetworkShort,
    Type,
    UIndex,
)

_AF_UNIX, _AF_PACKET, _MSG_TRUNC, _MSG_ERRQUEUE = 1, 17, 0x20, 0x2000
_UNIX_PATH_MAX = 108
_ADDRESSES = {
    2: Struct(
        "sockaddr_in", only="sin_port sin_addr", sin_port=NetworkShort, sin_addr=InternetAddress
    ),
    10: Struct(
        "sockaddr_in6",
        only="sin6_port sin6_addr sin6_flowinfo sin6_scope_id",
        sin6_port=NetworkShort,
        sin6_addr=InternetAddress,
        sin6_flowinfo=FlowInfo,
    ),
    16: Struct("sockaddr_nl", only="nl_pid nl_groups", nl_pid=UIndex, nl_groups=Hex32),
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
def _internet_address(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    family = socket.AF_INET if len(data) == 4 else socket.AF_INET6
    return Text(socket.inet_ntop(family, data).encode())


@reads(SocketAddress)
def socket_address(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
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
        # The length that is reported for a path which fills its field counts a NUL beyond it.
        members.append(("path", Text(path, cut and len(path) < _UNIX_PATH_MAX, "path")))
    elif family and rest:
        members.append(("data", Text(rest, cut)))
    return Composite(members, sparse=True, cut=cut and family != _AF_UNIX)


@reads(MulticastInterface)
def _multicast_interface(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    if len(data) == 4:
        return _internet_address(site, data, cut, context)
    return read_as(Membership, site, data, context)


# A control message's type is not the option that asked for it, though many share a number.
_MESSAGE_TYPES = {
    "SOL_SOCKET": Enum(
        "",
        r"SCM_(RIGHTS|CREDENTIALS|SECURITY|PIDFD|TXTIME|WIFI_STATUS|TS_OPT_ID|INQ) "
        r"SCM_TIMESTAMPING_(OPT_STATS|PKTINFO) SO_TIMESTAMP\w*_(OLD|NEW) "
        r"SO_(MARK|PRIORITY|RXQ_OVFL)",
    ),
    "SOL_IP": Enum(
        "IP_ (?=SCM_)",
        "TOS TTL RECVOPTS RETOPTS PKTINFO RECVERR ORIGDSTADDR CHECKSUM RECVFRAGSIZE PROTOCOL "
        "SCM_SECURITY",
    ),
    "SOL_IPV6": Enum(
        "IPV6_",
        "(2292)?(PKTINFO|HOPLIMIT|HOPOPTS|DSTOPTS|RTHDR) RTHDRDSTOPTS TCLASS FLOWINFO RECVERR "
        "PATHMTU ORIGDSTADDR DONTFRAG RECVFRAGSIZE NEXTHOP",
    ),
    "SOL_TCP": Enum("TCP_", "CM_INQ"),
    "SOL_UDP": Enum("UDP_", "SEGMENT GRO"),
    "SOL_NETLINK": Enum("NETLINK_", "PKTINFO LISTEN_ALL_NSID"),
    "SOL_PACKET": Enum("PACKET_", "AUXDATA TX_TIMESTAMP"),
}
_CONTENTS: dict[str, Type] = {
    "SCM_RIGHTS": Array(Fd, size=0),
    "SCM_PIDFD": Fd,
    "SCM_CREDENTIALS": Credentials,
    "SCM_SECURITY": Characters,
    "SO_MARK": UIndex,
    "SO_TIMESTAMP_OLD": Struct("timeval"),
    "SO_TIMESTAMPNS_OLD": Struct("timespec"),
    "IP_PKTINFO": Struct("in_pktinfo", ipi_spec_dst=InternetAddress, ipi_addr=InternetAddress),
    "IP_ORIGDSTADDR": SocketAddress,
    "IP_RECVOPTS": Binary,
    "IP_RETOPTS": Binary,
    "IPV6_PKTINFO": Struct("in6_pktinfo", ipi6_addr=InternetAddress),
    "IPV6_ORIGDSTADDR": SocketAddress,
    "IPV6_FLOWINFO": FlowInfo,
}


def control_messages(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    word = site.abi.word
    head = struct.Struct("<Qii" if word == 8 else "<Iii")
    messages: list[Value] = []
    at = 0
    while at + head.size <= len(data):
        length, level_number, type_number = head.unpack_from(data, at)
        if length < head.size:
            break
        level = converter(Level, site.abi)(level_number)
        kind = converter(_MESSAGE_TYPES.get(level.text(True), Index), site.abi)(type_number)
        body = data[at + head.size : at + length]
        content = read_as(
            _CONTENTS.get(kind.text(True), Plain), site, body, context, cut=at + length > len(data)
        )
        messages.append(
            Composite([("cmsg_level", level), ("cmsg_type", kind), ("cmsg_data", content)])
        )
        at += length + word - 1 & -word
    return Items(messages, cut)


def is_discarded(site: ArgumentSite, context: Context) -> bool:
    """Under MSG_TRUNC, TCP counts the bytes and leaves the buffer as it was."""
    if "flags" not in site.positions or not context.file.startswith((b"TCP", b"MPTCP")):
        return False
    flags = context.args[site.positions["flags"]]
    return flags & (_MSG_TRUNC | _MSG_ERRQUEUE) == _MSG_TRUNC and context.raw.result > 0


def discarded(address: int) -> Value:
    return Brief(Remark("(discarded)"), lambda: pointer(address))
