"""Decoding a probe's row by the shapes that were recorded with the probe."""

import math
import struct
from functools import lru_cache

from ptrace_tui.decode.decoded import Decoded, DecodedHit
from ptrace_tui.decode.values import UNREAD, Constant, Number, Shown, Text, Value
from ptrace_tui.escape import printable
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, Field, parse_fields
from ptrace_tui.format.probes import Probe, ValueShape, decode_shapes
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.plan import Part

_RAW_RESULT = ValueShape("", "hex")
_FLOATS = {32: "<f", 64: "<d"}


def _real(value: int, bits: int) -> Value:
    """Nine digits tell any two floats apart, but a double may need more."""
    (real,) = struct.unpack(_FLOATS[bits], value.to_bytes(bits // 8, "little"))
    shown = f"{real:.9g}"
    if bits == 64 and float(shown) != real:
        shown = repr(real)
    return Shown(("number", shown), real if math.isfinite(real) else None)


def _scalar(shape: ValueShape, raw: int) -> Value:
    value = raw >> shape.shift & (1 << shape.bits) - 1
    match shape.style:
        case "signed":
            return Number(value - (value >> shape.bits - 1 << shape.bits), keep_zero=True)
        case "unsigned":
            return Number(value, keep_zero=True)
        case "hex" | "string":
            return Number(value, 16, keep_zero=True)
        case "bool":
            return Shown(("number", "true" if value else "false"), bool(value))
        case "float" if shape.bits in _FLOATS:
            return _real(value, shape.bits)
    return UNREAD


def _argument(shape: ValueShape, field: Field | None) -> Value:
    if field is None:
        return UNREAD
    if field.part == Part.STRING:
        return Text(field.data, bool(field.flags & CUT))
    value = _scalar(shape, int.from_bytes(field.data[:8], "little"))
    for number, name in shape.constants:
        if number == value.json():
            return Constant(printable(name), printable(name))
    return value


@lru_cache(1024)
def _shapes(text: str) -> list[ValueShape]:
    return [shape._replace(name=printable(shape.name)) for shape in decode_shapes(text)]


def decode(session: Session, row: Row) -> Decoded:
    raw = row.raw
    described = (probe.shapes for probe in session.file.records(Probe) if probe.id == raw.number)
    result, *shapes = _shapes(next(described, "")) or [_RAW_RESULT]
    fields = {field.arg: field for field in parse_fields(raw.payload)}
    args = [(shape.name, _argument(shape, fields.get(at))) for at, shape in enumerate(shapes)]
    event = DecodedHit(Kind.PROBE, printable(row.call.name), args)
    if not raw.flags & EventFlag.NO_RESULT:
        event.result = _scalar(result, raw.result)
    elif result.style == "unread":
        event.result = UNREAD
    return event
