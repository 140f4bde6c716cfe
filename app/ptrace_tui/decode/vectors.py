"""Decoding iovecs and messages, whose parts are copied as a run of fields."""

import struct
from itertools import takewhile
from typing import NamedTuple

from ptrace_tui.decode.buffers import buffers
from ptrace_tui.decode.context import Context, Getter
from ptrace_tui.decode.control_messages import control_messages
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.sockets import discarded, is_discarded, socket_address
from ptrace_tui.decode.values import Composite, Items, Number, Text, Value, pointer
from ptrace_tui.format.payload import CUT, LATE, OUT, Field
from ptrace_tui.syscalls.families.network import MessageFlags
from ptrace_tui.syscalls.memory import Scattered
from ptrace_tui.syscalls.plan import Part, Shape
from ptrace_tui.syscalls.types import ArgumentSite

_IOVECS = {8: struct.Struct("<QQ"), 4: struct.Struct("<II")}
_ASIDE = Part.FILE, Part.TOTAL
_HEADERS = {8: struct.Struct("<QI4xQQQQI4x"), 4: struct.Struct("<7I")}


class _Header(NamedTuple):
    name: int
    name_length: int
    iovecs: int
    iovec_count: int
    control: int
    control_length: int
    flags: int


def parts_of(context: Context, arg: int, out: bool) -> list[Field]:
    """The argument's fields of one direction. A second try replaces the whole of the first."""
    own = [
        f for f in context.fields if f.arg == arg and f.flags & OUT == out and f.part not in _ASIDE
    ]
    return [field for field in own if field.flags & LATE] or own


def _iovecs(
    site: ArgumentSite, parts: list[Field], context: Context, *, filled: bool = True
) -> Value | None:
    array = next((field for field in parts if field.part == Part.VECTOR), None)
    if not array:
        return None
    layout = _IOVECS[site.abi.word]
    ranges = list(layout.iter_unpack(array.data[: len(array.data) // layout.size * layout.size]))
    texts = {f.item: Text(f.data, bool(f.flags & CUT)) for f in parts if f.part == Part.DATA}
    consecutive = [texts[index] for index in takewhile(texts.__contains__, range(len(ranges)))]
    bases = texts | dict(enumerate(buffers(site, bool(array.flags & OUT), consecutive, context)))
    items: list[Value] = []
    for index, (address, length) in enumerate(ranges):
        base = bases.get(index, pointer(address)) if filled else discarded(address)
        items.append(Composite([("iov_base", base), ("iov_len", Number(length))]))
    return Items(items, bool(array.flags & CUT))


def _header(site: ArgumentSite, data: bytes) -> _Header | None:
    layout = _HEADERS[site.abi.word]
    return _Header(*layout.unpack_from(data)) if len(data) >= layout.size else None


def _message(
    site: ArgumentSite, parts: list[Field], given: _Header | None, context: Context
) -> Value:
    """`parts` starts with the header. `given` is that header as it was on entry."""
    header = _header(site, parts[0].data)
    if not header:
        return Composite([], cut=True)
    found = {field.part: field for field in parts}
    name, control = pointer(header.name), pointer(header.control)
    if (field := found.get(Part.ADDRESS)) and header.name_length:
        data = field.data[: given.name_length] if given else field.data
        name = socket_address(site, data, len(data) < header.name_length, context)
    if field := found.get(Part.CONTROL):
        control = control_messages(site, field.data, bool(field.flags & CUT), context)
    filled = not (parts[0].flags & OUT and is_discarded(site, context))
    members = [
        ("msg_name", name),
        ("msg_namelen", Number(header.name_length)),
        ("msg_iov", _iovecs(site, parts, context, filled=filled) or pointer(header.iovecs)),
        ("msg_iovlen", Number(header.iovec_count)),
        ("msg_control", control),
        ("msg_controllen", Number(header.control_length)),
    ]
    if parts[0].flags & OUT:  # the kernel ignores the flags of a message that is sent
        members.append(("msg_flags", converter(MessageFlags, site.abi)(header.flags)))
    return Composite(members, sparse=True)


def _messages(kind: Scattered, site: ArgumentSite, context: Context) -> Value | None:
    groups: list[list[Field]] = []
    for field in parts_of(context, site.arg, kind.out):
        if field.part == Part.STRUCT:
            groups.append([field])
        elif groups:
            groups[-1].append(field)
    # The headers from the call's other end: before it for a receiver, after it for a sender.
    other = context.find(site.arg, Part.STRUCT, not kind.out)
    others = other.data if other else b""
    if kind.shape is Shape.MESSAGE:
        return _message(site, groups[0], _header(site, others), context) if groups else None
    size, length_at = 8 * site.abi.word, 7 * site.abi.word
    items: list[Value] = []
    for index, parts in enumerate(groups):
        if parts[0].item != index:  # one before it could not be read
            break
        twin = others[index * size : (index + 1) * size]
        given = _header(site, twin) if kind.out else None
        members = [("msg_hdr", _message(site, parts, given, context))]
        if length := (parts[0].data if kind.out else twin)[length_at : length_at + 4]:
            members.append(("msg_len", Number(int.from_bytes(length, "little"))))
        items.append(Composite(members))
    count = context.raw.result if kind.out else context.args[site.arg + 1] & 0xFFFFFFFF
    return Items(items, len(items) < count) if items else None


def scattered(kind: Scattered, site: ArgumentSite) -> Getter:
    def get(context: Context) -> Value:
        if kind.shape is Shape.IOVEC:
            found = _iovecs(site, parts_of(context, site.arg, kind.out), context)
        else:
            found = _messages(kind, site, context)
        return found or pointer(context.args[site.arg])

    return get
