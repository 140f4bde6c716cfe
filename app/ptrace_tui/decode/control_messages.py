"""Decoding the control messages of sendmsg and recvmsg."""

import struct

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.sockets import socket_address
from ptrace_tui.decode.structs import read_as, reads
from ptrace_tui.decode.values import Composite, Items, Shown, Value
from ptrace_tui.syscalls.families.socket_options import (
    Credentials,
    Level,
    PacketInfo,
    PacketInfo6,
    Timestamping,
)
from ptrace_tui.syscalls.forms import (
    Binary,
    Characters,
    ExtendedError,
    Natural,
    Plain,
    SocketAddress,
)
from ptrace_tui.syscalls.memory import Array, Struct
from ptrace_tui.syscalls.types import (
    U64,
    ArgumentSite,
    Enum,
    Errno,
    Fd,
    Flags,
    FlowInfo,
    Index,
    Richer,
    Type,
    UIndex,
    richer,
)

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
_PACKET_STATUS = Flags("TP_STATUS_", r"USER COPY LOSING CSUM\w+ VLAN_\w+ BLK_TMO GSO_TCP")
_CONTENTS: dict[str, Type] = {
    "SCM_RIGHTS": Array(Fd, size=0),
    "SCM_PIDFD": Fd,
    "SCM_CREDENTIALS": Credentials,
    "SCM_SECURITY": Characters,
    "SO_MARK": UIndex,
    "SO_TIMESTAMP_OLD": Struct("timeval"),
    "SO_TIMESTAMPNS_OLD": Struct("timespec"),
    "IP_PKTINFO": PacketInfo,
    "IP_ORIGDSTADDR": SocketAddress,
    "IP_RECVOPTS": Binary,
    "IP_RETOPTS": Binary,
    "IPV6_PKTINFO": PacketInfo6,
    "IPV6_ORIGDSTADDR": SocketAddress,
    "IPV6_FLOWINFO": FlowInfo,
}
_CONTENTS |= richer(
    {
        "SO_TIMESTAMP_NEW": Struct("__kernel_sock_timeval"),
        "SO_TIMESTAMPNS_NEW": Struct("timespec64"),
        "SO_TIMESTAMPING_OLD": Array(Struct("timespec"), size=0),
        "SO_TIMESTAMPING_NEW": Array(Struct("timespec64"), size=0),
        "SCM_TIMESTAMPING_PKTINFO": Struct("scm_ts_pktinfo"),
        "SCM_TXTIME": U64,
        **dict.fromkeys(("IP_TOS", "UDP_SEGMENT"), Natural),
        **dict.fromkeys(("IP_RECVERR", "IPV6_RECVERR", "PACKET_TX_TIMESTAMP"), ExtendedError),
        "IPV6_2292PKTINFO": PacketInfo6,
        "IPV6_PATHMTU": Struct("ip6_mtuinfo", ip6m_addr=SocketAddress),
        "PACKET_AUXDATA": Struct("tpacket_auxdata", tp_status=_PACKET_STATUS),
    },
    Plain,
)
_TIMESTAMPS = _CONTENTS["SO_TIMESTAMPING_OLD"], _CONTENTS["SO_TIMESTAMPING_NEW"]
_ASKING_FOR_TIMESTAMPS = Richer(Timestamping, Plain)
_ERROR = Struct(
    "sock_extended_err",
    only="ee_errno ee_origin ee_type ee_code ee_info ee_data",
    ee_errno=Errno,
    ee_origin=Enum("SO_EE_ORIGIN_", but="TXSTATUS"),
)


@reads(ExtendedError)
def _extended_error(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    members, sender = read_as(_ERROR, site, data, context).children(), data[_ERROR.size_at(site) :]
    if sender:
        members.append(("offender", socket_address(site, sender, cut, context)))
    return Composite(members, sparse=True, cut=cut and not sender)


def _content(kind: Type, site: ArgumentSite, body: bytes, context: Context, *, cut: bool) -> Value:
    """A sender asks for timestamps with the same type by which they come back."""
    if len(body) == 4 and kind in _TIMESTAMPS:
        kind = _ASKING_FOR_TIMESTAMPS
    return read_as(kind, site, body, context, cut=cut)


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
        content = _content(
            _CONTENTS.get(kind.text(True), Plain), site, body, context, cut=at + length > len(data)
        )
        size = Shown(("number", str(length)), length, on_the_line=False)
        members = [
            ("cmsg_level", level),
            ("cmsg_type", kind),
            ("cmsg_data", content),
            ("cmsg_len", size),
        ]
        messages.append(Composite(members, sparse=True))
        at += length + word - 1 & -word
    return Items(messages, cut)
