"""A tracepoint's record, field by field."""

import re
import socket

from ptrace_tui.decode.decoded import Decoded, DecodedHit
from ptrace_tui.decode.values import NULL, UNREAD, Items, Number, Shown, Text, Value
from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, Field, parse_fields
from ptrace_tui.format.tracepoints import FIRST_OWN_BYTE, RecordField, record_fields
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part

_WIDTHS = {
    1: re.compile(r"char|bool|_*[us]8|u?int8_t"),
    2: re.compile(r"short|_*(u|s|le|be)16|u?int16_t"),
    4: re.compile(r"int|unsigned|_*(u|s|le|be)32|u?int32_t|[pug]id_t"),
    8: re.compile(r".*\*|long|cpumask_t|_*(u|s|le|be)64|u?int64_t|s?size_t"),
}
_CHARACTERS = "char", "const char"
_ADDRESSES = {("pI4", 4): socket.AF_INET, ("pI6", 16): socket.AF_INET6}


def _width_of(type: str) -> int:
    """0 if its name does not tell."""
    last = type.rpartition(" ")[2]
    return next((width for width, names in _WIDTHS.items() if names.fullmatch(last)), 0)


def _number(field: RecordField, data: bytes, *, signed: bool) -> Value:
    value = int.from_bytes(data, "little", signed=signed)
    if name := field.constants.get(value):
        return Shown(("constant", printable(name)), value)
    in_hex = field.conversion[:1] in ("x", "X", "p") or field.type.endswith("*")
    return Number(value, 16 if in_hex and value > 0 else 10, keep_zero=True)


def _scalar(field: RecordField, data: bytes) -> Value:
    if field.type.removeprefix("const ") in ("int", "pid_t") and len(data) == 8:
        return _number(field, data[:4], signed=True)  # a syscall's argument, in its whole register
    if len(data) in _WIDTHS and not re.fullmatch(r"(struct|union) \w+", field.type):
        return _number(field, data, signed=field.signed)
    return Text(data)


def _array(field: RecordField, data: bytes, *, cut: bool) -> Value:
    if field.type in _CHARACTERS:
        return Text(data.rstrip(b"\0") if field.located else data.partition(b"\0")[0], cut)
    if family := _ADDRESSES.get((field.conversion[:3], len(data))):
        return Shown(("address", socket.inet_ntop(family, data)), list(data))
    count = re.fullmatch(r"[1-9]\d{0,4}", field.length or "")
    width = field.size // int(count[0]) if count else _width_of(field.type)
    if width not in _WIDTHS:
        return Text(data, cut)
    elements = (data[at : at + width] for at in range(0, len(data) - width + 1, width))
    return Items([_number(field, one, signed=field.signed) for one in elements], cut)


def _value(field: RecordField, record: bytes, strings: dict[int, Field]) -> Value:
    data = record[field.offset : field.offset + field.size]
    if field.length is None and len(data) < field.size:
        return UNREAD
    if field.points_to_string and any(data):
        string = strings.get(field.offset // 8)
        return Text(string.data, bool(string.flags & CUT)) if string else UNREAD
    if field.length is None:
        return NULL if field.points_to_string else _scalar(field, data)
    size = field.size
    if field.located and len(data) == size:
        size, start = divmod(int.from_bytes(data, "little"), 1 << 16)
        start += field.offset + field.size if field.located == "rel" else 0
        data = record[start : start + size]
    return _array(field, data, cut=len(data) < size) if data or not size else UNREAD


def decode(session: Session, row: Row) -> Decoded:
    known = session.calls.tracepoints.get(row.call.number)
    copies = parse_fields(row.raw.payload)
    record = bytes(FIRST_OWN_BYTE) + b"".join(c.data for c in copies if c.part == Part.STRUCT)
    strings = {copy.arg: copy for copy in copies if copy.part == Part.STRING}
    fields = record_fields(known.description) if known else []
    args = [(field.name, _value(field, record, strings)) for field in fields]
    return DecodedHit(Kind.TRACEPOINT, printable(row.call.name), args)
