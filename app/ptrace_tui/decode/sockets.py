"""Decoding socket addresses, and the options that have a form of their own."""

import socket

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.scalars import positions
from ptrace_tui.decode.structs import number, read_as, reads
from ptrace_tui.decode.values import Brief, Composite, Items, Notation, Remark, Text, Value, pointer
from ptrace_tui.syscalls.families.ioctls_of_interfaces import LinkKind
from ptrace_tui.syscalls.families.socket_options import Family, Membership
from ptrace_tui.syscalls.forms import (
    EthernetAddress,
    FirstIPv4,
    HardwareAddress,
    IcmpFilter,
    InternetAddress,
    MulticastInterface,
    SocketAddress,
    UnixName,
)
from ptrace_tui.syscalls.memory import Struct
from ptrace_tui.syscalls.types import (
    ArgumentSite,
    Enum,
    EtherType,
    FlowInfo,
    Hex32,
    NetworkShort,
    UIndex,
)

_AF_UNIX, _AF_PACKET, _MSG_TRUNC, _MSG_ERRQUEUE = 1, 17, 0x20, 0x2000
_UNIX_PATH_MAX = 108
_ICMP_TYPES = Enum(
    "ICMP_",
    "ECHO(REPLY)? DEST_UNREACH SOURCE_QUENCH REDIRECT TIME_EXCEEDED PARAMETERPROB "
    "TIMESTAMP(REPLY)? INFO_RE(QUEST|PLY) ADDRESS(REPLY)?",
)
_ICMPV6_TYPES = Enum(
    "ICMPV6_",
    r"DEST_UNREACH PKT_TOOBIG TIME_EXCEED PARAMPROB (EXT_)?ECHO_RE\w+ MGM_\w+ MLD2_REPORT",
)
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
        sll_hatype=LinkKind,
        sll_pkttype=Enum("PACKET_", "HOST BROADCAST MULTICAST OTHERHOST OUTGOING LOOPBACK"),
    ),
    40: Struct("sockaddr_vm", only="svm_port svm_cid"),
}


@reads(InternetAddress)
def _internet_address(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    if cut or len(data) not in (4, 16):
        return Text(data, cut)
    family = socket.AF_INET if len(data) == 4 else socket.AF_INET6
    return Notation(socket.inet_ntop(family, data).encode())


@reads(FirstIPv4)
def _first_ipv4(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return _internet_address(site, data[:4], cut, context)


@reads(HardwareAddress)
def _hardware_address(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return Notation(data.hex(":").encode(), cut)


@reads(EthernetAddress)
def _ethernet_address(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return _hardware_address(site, data[:6], cut, context)


@reads(UnixName)
def _unix_name(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    path = b"@" + data[1:] if data[:1] == b"\0" else data.partition(b"\0")[0]
    # The length that is reported for a path which fills its field counts a NUL beyond it.
    return Text(path, cut and len(path) < _UNIX_PATH_MAX, "path")


@reads(IcmpFilter)
def _icmp_filter(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    """Its bits are the types to block. Programs block most, so the shorter list is shown."""
    blocked, everything = number(data[:32]), (1 << 8 * len(data[:32])) - 1
    name = converter(_ICMP_TYPES if len(data) <= 4 else _ICMPV6_TYPES, site.abi)
    few = 2 * blocked.bit_count() <= everything.bit_count()
    label, bits = ("block", blocked) if few else ("pass", everything & ~blocked)
    return Composite([(label, Items(list(map(name, positions(bits)))))], cut=cut)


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
        members.append(("path", _unix_name(site, rest, cut, context)))
    elif family and rest:
        members.append(("data", Text(rest, cut)))
    return Composite(members, sparse=True, cut=cut and family != _AF_UNIX)


@reads(MulticastInterface)
def _multicast_interface(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    if len(data) == 4:
        return _internet_address(site, data, cut, context)
    return read_as(Membership, site, data, context)


def is_discarded(site: ArgumentSite, context: Context) -> bool:
    """Under MSG_TRUNC, TCP counts the bytes and leaves the buffer as it was."""
    if "flags" not in site.positions or not context.file.startswith((b"TCP", b"MPTCP")):
        return False
    flags = context.args[site.positions["flags"]]
    return flags & (_MSG_TRUNC | _MSG_ERRQUEUE) == _MSG_TRUNC and context.raw.result > 0


def discarded(address: int) -> Value:
    return Brief(Remark("(discarded)"), lambda: pointer(address))
