"""Decoding the body of a message: its struct, and attributes within attributes."""

import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.scalars import names_of
from ptrace_tui.decode.structs import labelled, number, read_as
from ptrace_tui.decode.values import Attributes, Composite, Framing, Items, Number, Text, Value
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.forms import Binary, Characters, Natural
from ptrace_tui.syscalls.memory import Struct
from ptrace_tui.syscalls.netlink.generic import Unnamed
from ptrace_tui.syscalls.netlink.types import (
    AttributeList,
    AttributeSet,
    Body,
    ByEarlier,
    BySize,
    Chained,
    SinceKernel,
)
from ptrace_tui.syscalls.types import U64, ArgumentSite, Scalar, Type

# The kernel has one layout for the programs of every ABI.
SITE = ArgumentSite(Abi.X86_64, 0, {}, 0, {})
MALFORMED = "malformed"  # the label of bytes that should have been attributes or messages
_HEAD = struct.Struct("<HH")
_NESTED, _BIG_ENDIAN, _TYPE = 0x8000, 0x4000, 0x3FFF
_DEEPEST = 10


def aligned(size: int) -> int:
    return size + 3 & -4


def _split(data: bytes, cut: bool) -> Iterator[tuple[Framing | None, bytes, bool]]:
    """Each attribute with its content, and whether that was cut. Last, what is no attribute."""
    at = 0
    while at + _HEAD.size <= len(data):
        framing = Framing(*_HEAD.unpack_from(data, at))
        end = at + framing.length
        if framing.length < _HEAD.size or (end > len(data) and not cut):
            if any(data[at:]):  # zeros are padding
                yield None, data[at:], cut
            return
        yield framing, data[at + _HEAD.size : end], end > len(data)
        at = aligned(end)
    if any(data[at:]) and not cut:
        yield None, data[at:], False


@cache
def _table(kind: AttributeSet) -> dict[int, tuple[str, Type]]:
    kinds = {name: each for names, each in kind.kinds.items() for name in names.split()}
    return {
        value: (name.full, kinds.get(name.short, kind.default))
        for value, name in names_of(kind.names, SITE.abi).items()
    }


@cache
def _cases(kind: ByEarlier) -> dict[str, Type]:
    return {name: each for names, each in kind.cases.items() for name in names.split()}


@dataclass
class Reading:
    """Of one message. `earlier` has what later attributes may depend on."""

    context: Context
    earlier: dict[str, str]
    depth: int = 0

    def read(self, kind: Type, data: bytes, cut: bool) -> Value:
        match kind:
            case ByEarlier():
                return self.read(
                    _cases(kind).get(self.earlier.get(kind.on, ""), kind.default), data, cut
                )
            case BySize():
                return self.read(
                    kind.kind if len(data) in kind.sizes and not cut else Binary, data, cut
                )
            case SinceKernel():
                return self._counters(kind, data, cut)
            case AttributeSet() | AttributeList() | Body() | Chained() if self.depth >= _DEEPEST:
                return Text(data, cut)
            case AttributeSet():
                return self._deeper()._attributes(kind, data, cut)
            case AttributeList():
                return self._deeper()._list(kind, data, cut)
            case Body():
                return self._deeper()._body(kind, data, cut)
            case Chained():
                return self._deeper()._chain(kind, data, cut)
            case Scalar() if cut:
                return Text(data, cut)
        value = read_as(kind, SITE, data, self.context, cut=cut)
        is_empty = isinstance(kind, Struct) and not value.children()
        return Text(data, cut) if is_empty else value

    def _deeper(self) -> "Reading":
        return Reading(self.context, self.earlier.copy(), self.depth + 1)

    def _counters(self, kind: SinceKernel, data: bytes, cut: bool) -> Value:
        release = tuple(map(int, re.findall(r"\d{1,9}", self.context.header.kernel)[:2]))
        if release >= kind.release:
            return self.read(kind.kind, data, cut)
        return labelled(U64, dict(enumerate(kind.names)) if release else {}, SITE)(
            data, cut, self.context
        )

    def _content(self, kind: Type, framing: Framing, data: bytes, cut: bool) -> Value:
        if kind in (Binary, Natural) and framing.type & _NESTED:
            return self.read(Unnamed, data, cut)
        if kind is Natural and framing.type & _BIG_ENDIAN and len(data) in (2, 4, 8) and not cut:
            return Number(int.from_bytes(data, "big"), keep_zero=True)
        return self.read(kind, data, cut)

    def _attributes(self, kind: AttributeSet, data: bytes, cut: bool) -> Value:
        """A second of one type is labelled `NAME#2`."""
        found, table, seen = Attributes([], cut=cut), _table(kind), Counter[str]()
        for framing, content, is_cut in _split(data, cut):
            if not framing:
                found.members.append((MALFORMED, Text(content, is_cut)))
                break
            name, its_kind = table.get(framing.type & _TYPE) or (str(framing.type & _TYPE), Binary)
            value = self._content(its_kind, framing, content, is_cut)
            if its_kind is Characters:
                self.earlier[name] = value.json()
            seen[name] += 1
            found.members.append((f"{name}#{seen[name]}" if seen[name] > 1 else name, value))
            found.framing.append(framing)
        return found

    def _list(self, kind: AttributeList, data: bytes, cut: bool) -> Value:
        items = [
            self.read(kind.item, content, is_cut) if framing else _malformed(content, is_cut)
            for framing, content, is_cut in _split(data, cut)
        ]
        return Items(items, cut)

    def _body(self, kind: Body, data: bytes, cut: bool) -> Value:
        size = kind.head.size_at(SITE)
        members = read_as(kind.head, SITE, data[:size], self.context).children()
        if members and members[0][0].endswith("family"):
            self.earlier["family"] = members[0][1].json()
        if len(data) < size and not cut:
            members.append((MALFORMED, Text(data)))
        if rest := data[aligned(size) :]:
            value = self.read(kind.attributes, rest, cut)
            members.append(("data" if isinstance(value, Text) else "attrs", value))
        return Composite(members, sparse=True, cut=cut and not rest)

    def _chain(self, kind: Chained, data: bytes, cut: bool) -> Value:
        items, at = [], 0
        while at < len(data):
            end = at + number(data[at : at + 2])
            if end < at + kind.body.head.size_at(SITE) or (end > len(data) and not cut):
                items.append(_malformed(data[at:], cut))
                break
            items.append(self.read(kind.body, data[at:end], end > len(data)))
            at = aligned(end)
        return Items(items, cut)


def _malformed(data: bytes, cut: bool) -> Value:
    return Composite([(MALFORMED, Text(data, cut))])
