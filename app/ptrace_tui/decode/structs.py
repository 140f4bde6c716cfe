"""Decoding memory by its type: structs, arrays and numbers.

Memory may be shorter than its type. Members that are not wholly there are left out.
"""

import dataclasses
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from ptrace_tui.decode.context import Context, Reader
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.scalars import names_of, signed
from ptrace_tui.decode.values import (
    NULL,
    Composite,
    Compound,
    Items,
    Labelled,
    Number,
    Text,
    Twofold,
    Value,
    add_member,
    pointer,
)
from ptrace_tui.format.payload import CUT
from ptrace_tui.spans import Span
from ptrace_tui.syscalls.forms import Binary, Characters, Form
from ptrace_tui.syscalls.memory import (
    Array,
    Indexed,
    Out,
    Pointer,
    Run,
    Sized,
    String,
    Struct,
    Trailing,
)
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.types import (
    ArgumentSite,
    Descriptor,
    Enum,
    Integer,
    MemberSwitch,
    Richer,
    Scalar,
    Switch,
    Type,
    Unset,
    Unused,
)
from ptrace_tui.syscalls.uapi import StructMember

_DENSE_MEMBERS = 3  # a struct no larger shows its zeros
_PLAIN = {"signed": Integer(signed=True), "unsigned": Integer(), "pointer": Integer(base=16)}
_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
ABSENT = Value()  # a member of a union that is not the one in use

Placed = tuple[str, int, int, Reader]  # a member's name, start, stop and reader
FormReader = Callable[[ArgumentSite, bytes, bool, Context], Value]
FORMS: dict[Form, FormReader] = {}


def reads(form: Form) -> Callable[[FormReader], FormReader]:
    """Makes a function the decoder of a form."""
    return partial(FORMS.setdefault, form)


def number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _scalar(kind: Scalar, site: ArgumentSite, size: int) -> Reader:
    if isinstance(kind, Descriptor):
        return lambda data, cut, context: context.descriptor(site.arg, signed(number(data)))
    convert = converter(kind, site.abi, 8 * size)

    def read(data: bytes, cut: bool, context: Context) -> Value:
        return convert(int.from_bytes(data, "little")) if len(data) == size else Text(data, cut)

    return read


def _array(read: Reader, size: int) -> Reader:
    def read_all(data: bytes, cut: bool, context: Context) -> Value:
        starts = range(0, len(data) - size + 1, size)
        return Items([read(data[at : at + size], False, context) for at in starts], cut)

    return read_all


def _followed(kind: Pointer | String, site: ArgumentSite, offset: int) -> Reader:
    """A member that points to something which was copied too."""
    content = reader(kind.content, site) if isinstance(kind, Pointer) else None

    def read(data: bytes, cut: bool, context: Context) -> Value:
        field = context.find(site.arg, Part.INDIRECT, isinstance(kind, Out), offset + 1)
        if not field:
            return pointer(number(data))
        cut = bool(field.flags & CUT)
        return content(field.data, cut, context) if content else Text(field.data, cut)

    return read


def _trailing(kind: Trailing, site: ArgumentSite, used: StructMember | None) -> Reader:
    """It is given the struct that it follows."""
    content, out = kind.pointer.content, isinstance(kind.pointer, Out)
    assert isinstance(content, Run)
    read, unit = reader(Binary if kind.part is Part.DATA else content, site), content.unit_at(site)

    def read_after(data: bytes, cut: bool, context: Context) -> Value:
        if not (field := context.find(site.arg, kind.part, out)):
            return ABSENT
        if not used:
            return read(field.data, bool(field.flags & CUT), context)
        size = unit * number(data[used.offset : used.offset + used.size])
        return read(field.data[:size], bool(field.flags & CUT) and size > len(field.data), context)

    return read_after


def _twofold(plain: Reader, rich: Reader) -> Reader:
    return lambda data, cut, context: Twofold(plain(data, cut, context), rich(data, cut, context))


def labelled(kind: Scalar, labels: Mapping[int, str], site: ArgumentSite) -> Reader:
    """An array, as a struct. A place that has no label goes by its number."""
    size = kind.size_at(site)
    read = _scalar(kind, site, size)

    def read_all(data: bytes, cut: bool, context: Context) -> Value:
        pieces = (data[at : at + size] for at in range(0, len(data) - size + 1, size))
        members = [
            (labels.get(n, str(n)), read(one, False, context)) for n, one in enumerate(pieces)
        ]
        return Labelled(members, sparse=True, cut=cut)

    return read_all


@cache
def _resigned(kind: Enum) -> Enum:
    return replace(kind, signed=not kind.signed)


def _member(member: StructMember, kind: Type | None, site: ArgumentSite) -> tuple[int, int, Reader]:
    """Where it starts and stops, and its reader."""
    start, size = member.offset, member.size
    if isinstance(kind, Richer):
        first, last, plain = _member(member, kind.plain, site)
        return first, last, _twofold(plain, _member(member, kind.kind, site)[2])
    if member.kind == "bits":
        shift, mask = start % 8, (1 << size) - 1
        stop = (start + size + 7) // 8
        name = converter(kind, site.abi) if isinstance(kind, Enum) else Number
        return start // 8, stop, lambda data, cut, context: name(number(data) >> shift & mask)
    if kind is Unused or kind is Unset:
        nothing = NULL if kind is Unset else ABSENT
        return start, start + size, lambda data, cut, context: nothing
    if isinstance(kind, Pointer | String):
        return start, start + size, _followed(kind, site, start)
    if isinstance(kind, Form | Indexed) or member.kind == "char":
        return start, start + size, reader(kind or Characters, site)
    kind = kind or _PLAIN.get(member.kind) or Struct(member.kind)
    if isinstance(kind, Enum) and kind.signed != (member.kind == "signed"):
        kind = _resigned(kind)
    each = size // (member.length or 1)
    read = _scalar(kind, site, each) if isinstance(kind, Scalar) else reader(kind, site)
    return start, start + size, _array(read, each) if member.length else read


def _switched(
    member: StructMember, kind: MemberSwitch, on: StructMember, site: ArgumentSite
) -> tuple[int, int, Reader]:
    """Its reader is given the struct from the start, with the member that decides."""
    cases = {value: _member(member, case, site) for value, case in kind.by_value(site.abi).items()}
    default = _member(member, kind.default, site)
    first, last, selector = _member(on, None, site)

    def read(data: bytes, cut: bool, context: Context) -> Value:
        value = selector(data[first:last], False, context).json() & kind.mask
        start, stop, read_case = cases.get(value, default)
        return read_case(data[start:stop], False, context)

    return 0, max(default[1], last), read


class StructShape:
    """How one struct is read. Its plain numbers can be unpacked for JSON in a single step."""

    def __init__(self, kind: Struct, site: ArgumentSite) -> None:
        self.members: list[Placed] = []
        self.others: list[Placed] = []
        self.numbers: list[str] = []
        self.codes: dict[Placed, str] = {}  # of those, for `struct`
        codes, reached = "<", 0
        chosen = kind.shown(site)
        for name, member in chosen.items():
            its_type = kind.members.get(name)
            if isinstance(its_type, MemberSwitch):
                placed = (name.lstrip("_"), *_switched(member, its_type, chosen[its_type.on], site))
            else:
                placed = (name.lstrip("_"), *_member(member, its_type, site))
            self.members.append(placed)
            number = its_type or _PLAIN.get(member.kind)
            is_plain = member.kind in _PLAIN and not member.length and member.offset >= reached
            if not is_plain or not isinstance(number, Integer):
                self.others.append(placed)
                continue
            code = _CODES[member.size] if number.signed else _CODES[member.size].upper()
            codes += f"{member.offset - reached}x{code}"
            reached = member.offset + member.size
            self.numbers.append(placed[0])
            self.codes[placed] = code
        for name, last in kind.members.items():
            if isinstance(last, Trailing):
                placed = name, 0, kind.size_at(site), _trailing(last, site, chosen.get(last.used))
                self.members.append(placed)
                self.others.append(placed)
        self.unpacker = struct.Struct(codes)
        self.size = max(stop for _, _, stop, _ in self.members)
        self.blank = dict.fromkeys(name for name, *_ in self.members)
        self.line = [placed for placed in self.members if placed[0] in kind.brief] or self.members
        self.sparse = len(self.members) > _DENSE_MEMBERS
        self.partial = self.line is not self.members
        has_descriptors = any(isinstance(t, Descriptor) for t in kind.members.values())
        self.follows = has_descriptors or bool(kind.pointers())


@dataclass(slots=True)
class _StructValue(Compound):
    """Members are decoded as they are asked for: a line shows few of them."""

    shape: StructShape = dataclasses.field(compare=False)
    data: bytes
    context: Context = dataclasses.field(compare=False)
    cut: bool

    def _values(self, members: list[Placed]) -> list[tuple[str, Value]]:
        data, context, size = self.data, self.context, len(self.data)
        found = [(n, read(data[a:b], False, context)) for n, a, b, read in members if b <= size]
        return [pair for pair in found if pair[1] is not ABSENT]

    def write(self, out: list[Span], full: bool) -> None:
        shape = self.shape
        Composite(self._values(shape.line), shape.sparse, shape.partial, self.cut).write(out, full)

    def children(self) -> list[tuple[str, Value]]:
        return self._values(self.shape.members)

    def json(self) -> Any:
        shape, data = self.shape, self.data
        if len(data) < shape.size:
            return Compound.json(self)
        found = shape.blank.copy()
        found.update(zip(shape.numbers, shape.unpacker.unpack_from(data), strict=False))
        for name, start, stop, read in shape.others:
            value = read(data[start:stop], False, self.context)
            if value is ABSENT:
                del found[name]
            else:
                add_member(found, name, value)
        return found

    def is_cut(self) -> bool:
        return self.cut or (self.shape.follows and Compound.is_cut(self))


def _struct(kind: Struct, site: ArgumentSite) -> Reader:
    shape = StructShape(kind, site)
    return lambda data, cut, context: _StructValue(
        shape, data, context, cut and len(data) < shape.size
    )


def _switch(kind: Switch, site: ArgumentSite) -> Reader:
    readers = {value: reader(case, site) for value, case in kind.by_value(site.abi).items()}
    default, on, mask = reader(kind.default, site), site.positions[kind.on], kind.mask

    def read(data: bytes, cut: bool, context: Context) -> Value:
        return readers.get(context.args[on] & mask, default)(data, cut, context)

    return read


def reader(kind: Type, site: ArgumentSite) -> Reader:
    match kind:
        case Scalar():
            return _scalar(kind, site, kind.size_at(site))
        case Struct():
            return _struct(kind, site)
        case Array():
            return _array(reader(kind.item, site), kind.item.size_at(site))
        case Sized():
            return reader(kind.content, site)
        case Switch():
            return _switch(kind, site)
        case Richer():
            return _twofold(reader(kind.plain, site), reader(kind.kind, site))
        case Indexed():
            names = names_of(kind.names, site.abi).items()
            return labelled(kind.item, {n - kind.first: name.full for n, name in names}, site)
        case Form():
            return partial(FORMS[kind], site)
    raise TypeError(f"{kind} does not lie in memory")


_READERS: dict[tuple[Type, int, int], Reader] = {}


def read_as(
    kind: Type, site: ArgumentSite, data: bytes, context: Context, *, cut: bool = False
) -> Value:
    """For decoders that learn the type from the data."""
    key = kind, site.abi, site.arg
    if key not in _READERS:
        _READERS[key] = reader(kind, site)
    return _READERS[key](data, cut, context)
