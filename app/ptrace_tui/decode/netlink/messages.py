"""Decoding a buffer as messages, and choosing the body of each."""

import struct
from collections.abc import Iterator

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.netlink.attributes import MALFORMED, SITE, Reading, aligned
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.structs import number
from ptrace_tui.decode.values import Composite, Number, Text, Twofold, Value, word
from ptrace_tui.escape import printable
from ptrace_tui.syscalls.families.socket_options import Family
from ptrace_tui.syscalls.netlink import generic, routes, sockets
from ptrace_tui.syscalls.types import CountOrErrno, Enum, Errno, Flags, Index, Type

_HEAD = struct.Struct("<IHHII")
_ERROR, _DONE, _MIN_TYPE, _BY_FAMILY = 2, 3, 16, 20
_REQUEST, _CAPPED, _ACK_TLVS = 0x1, 0x100, 0x200
_CONTROL_TYPES = Enum("", "NLMSG_(NOOP|ERROR|DONE|OVERRUN)")
_TYPES = {
    b"ROUTE": Enum("", r"RTM_(NEW|DEL|GET|SET)\w+"),
    b"SOCK_DIAG": Enum("", "SOCK_DIAG_BY_FAMILY SOCK_DESTROY"),
}
# What the upper byte of the flags means depends on the request.
_ANY = "REQUEST MULTI ACK ECHO DUMP_INTR DUMP_FILTERED"
_PLAIN_FLAGS = Flags("NLM_F_", _ANY)
_GENERIC_FLAGS = Flags("NLM_F_", f"{_ANY} DUMP")
_FLAGS = {
    "RTM_GET": Flags("NLM_F_", f"{_ANY} ROOT MATCH ATOMIC DUMP"),
    "RTM_NEW": Flags("NLM_F_", f"{_ANY} REPLACE EXCL CREATE APPEND"),
    "RTM_DEL": Flags("NLM_F_", f"{_ANY} NONREC BULK"),
    "NLMSG_E": Flags("NLM_F_", f"{_ANY} CAPPED ACK_TLVS"),
}
_FLAGS |= {"SOCK_DI": _FLAGS["RTM_GET"], "NLMSG_D": _FLAGS["NLMSG_E"]}


def _family_name(context: Context, type_number: int) -> str:
    families = {"nlctrl": _MIN_TYPE} | context.header.netlink_families
    return next((name for name, its in families.items() if its == type_number), "")


def _body_kind(protocol: bytes, name: str, direction: str, body: bytes, cut: bool) -> Type | None:
    if protocol == b"GENERIC":
        if name == "ethtool":
            return generic.ETHTOOL[direction]
        return generic.FAMILIES.get(name, generic.OtherFamily)
    if protocol == b"SOCK_DIAG" and name.startswith("SOCK_"):
        family = converter(Family, SITE.abi)(body[0]).json()
        return (sockets.REQUESTS if direction == "request" else sockets.REPLIES).get(family)
    if protocol != b"ROUTE" or not (kind := routes.BODIES.get(name[len("RTM_NEW") :])):
        return None
    # A request for a dump may have no more than a family, padded with anything.
    is_bare = name.startswith("RTM_GET") and len(body) <= 4 < kind.head.size_at(SITE) and not cut
    return routes.OnlyFamily if is_bare else kind


def _outcome(
    protocol: bytes, is_error: bool, flags: int, body: bytes, cut: bool, context: Context
) -> Value:
    """An acknowledgement, or the end of a dump: a number, the request, then the kernel's words."""
    members = (
        [] if is_error else [("error", converter(CountOrErrno, SITE.abi, 32)(number(body[:4])))]
    )
    rest = body[4:]
    if is_error and len(rest) >= _HEAD.size:
        size = _HEAD.size if flags & _CAPPED else max(number(rest[:4]), _HEAD.size)
        request = _message(protocol, rest[:size], size > len(rest), context, quoted=True)
        members.append(("msg", request))
        rest = rest[aligned(size) :]
    if rest and flags & _ACK_TLVS:
        members.append(("attrs", Reading(context, {}).read(generic.Acknowledgement, rest, cut)))
    elif rest:
        members.append(("data", Text(rest, cut)))
    return Composite(members, cut=cut and not rest)


def _message(
    protocol: bytes, data: bytes, cut: bool, context: Context, *, quoted: bool = False
) -> Composite:
    """One that is `quoted` in an error has no plain values in JSON, and may have no body."""
    length, type_number, flags, sequence, port = _HEAD.unpack_from(data)
    body = data[_HEAD.size :]
    kinds = _CONTROL_TYPES if type_number < _MIN_TYPE else _TYPES.get(protocol, Index)
    kind = converter(kinds, SITE.abi)(type_number)
    name = kind.text(True)
    names = _FLAGS.get(name[:7], _PLAIN_FLAGS)
    if protocol == b"GENERIC" and type_number >= _MIN_TYPE:
        name, names = _family_name(context, type_number), _GENERIC_FLAGS
        kind = Twofold(kind, word(printable(name.encode(errors="replace")))) if name else kind
    members = [
        ("nlmsg_len", Number(length)),
        ("nlmsg_type", kind),
        ("nlmsg_flags", converter(names, SITE.abi)(flags)),
        ("nlmsg_seq", Number(sequence)),
        ("nlmsg_pid", Number(port)),
    ]
    content: Value = Text(body, cut)
    direction = "request" if flags & _REQUEST else "reply"
    if type_number in (_ERROR, _DONE) and len(body) >= 4 and not quoted:
        if type_number == _ERROR:
            members.append(("error", converter(Errno, SITE.abi)(-number(body[:4]))))
        content = Twofold(
            content, _outcome(protocol, type_number == _ERROR, flags, body, cut, context)
        )
    elif (
        type_number >= _MIN_TYPE
        and body
        and (known := _body_kind(protocol, name, direction, body, cut))
    ):
        decoded = Reading(context, {"direction": direction}).read(known, body, cut)
        content = decoded if quoted else Twofold(content, decoded)
    if body or cut or not quoted:
        members.append(("data", content))
    return Composite(members, sparse=True)


def messages(
    protocol: bytes, data: bytes, cut: bool, context: Context
) -> Iterator[tuple[int, Value]]:
    """Each with its offset. The last one is marked if what follows it is neither zeros nor cut."""
    at, last = 0, None
    while at + _HEAD.size <= len(data):
        length = number(data[at : at + 4])
        if length < _HEAD.size or length >> 24:
            break
        last = _message(protocol, data[at : at + length], at + length > len(data), context)
        yield at, last
        at += aligned(length)
    if last and any(data[at:]) and (not cut or at + _HEAD.size <= len(data)):
        last.members.append((MALFORMED, Text(data[at:], cut)))
