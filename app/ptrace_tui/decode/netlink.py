"""Decoding the headers of netlink messages."""

import struct
from collections.abc import Iterator

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.structs import number
from ptrace_tui.decode.values import Composite, Number, Text, Value
from ptrace_tui.syscalls.types import ArgumentSite, Enum, Errno, Flags, Index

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
    "RTM_DEL": Flags("NLM_F_", f"{_ANY} NONREC BULK"),
    "NLMSG_E": Flags("NLM_F_", f"{_ANY} CAPPED ACK_TLVS"),
}
_FLAGS["SOCK_DI"] = _FLAGS["RTM_GET"]


def netlink_messages(
    site: ArgumentSite, data: bytes, context: Context
) -> Iterator[tuple[int, Value]]:
    """Each with its offset, as far as the bytes are messages."""
    protocol = context.file[len(NETLINK) :].partition(b":")[0]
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
        yield at, Composite(members, sparse=True)
        at += length + 3 & -4
