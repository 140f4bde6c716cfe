"""The kernel's description of its own types."""

import struct
from array import array
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

VMLINUX = Path("/sys/kernel/btf/vmlinux")
_MAGIC = 0xEB9F


class BtfKind(IntEnum):
    VOID = 0
    INT = 1
    POINTER = 2
    ARRAY = 3
    STRUCT = 4
    UNION = 5
    ENUM = 6
    FORWARD = 7
    TYPEDEF = 8
    VOLATILE = 9
    CONST = 10
    RESTRICT = 11
    FUNCTION = 12
    PROTOTYPE = 13
    VARIABLE = 14
    SECTION = 15
    FLOAT = 16
    DECLARATION_TAG = 17
    TYPE_TAG = 18
    ENUM64 = 19


# By kind, the 32-bit words in a type's entry: so many, and so many more for each item.
_WORDS = [3, 4, 3, 6, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 3, 3, 4, 3, 3]
_WORDS_PER_ITEM = [0, 0, 0, 0, 3, 3, 2, 0, 0, 0, 0, 0, 0, 2, 0, 3, 0, 0, 0, 3]
_TRANSPARENT = {
    BtfKind.TYPEDEF,
    BtfKind.VOLATILE,
    BtfKind.CONST,
    BtfKind.RESTRICT,
    BtfKind.TYPE_TAG,
}


class BtfType(NamedTuple):
    name: str
    kind: BtfKind
    flag: bool
    size_or_type: int
    extra: "array[int]"  # the words after the common three


class BtfMember(NamedTuple):
    name: str
    type: int
    bit_offset: int
    bits: int  # 0 unless a bit field


class Btf:
    def __init__(self, data: bytes, base: "Btf | None" = None) -> None:
        """A module's types and strings continue those of `base`, the kernel's."""
        magic, _, _, size, types, types_size, strings, strings_size = struct.unpack_from(
            "=HBBIIIII", data
        )
        if magic != _MAGIC:
            raise ValueError("not BTF")
        words = array("I", data[size + types : size + types + types_size])
        self._words: array[int] = base._words + words if base else words
        self._strings: bytes = data[size + strings : size + strings + strings_size]
        self._starts: list[int] = [0]
        if base:
            self._strings, self._starts = base._strings + self._strings, base._starts[:]
        words, starts = self._words, self._starts
        self._first = len(starts)
        self._by_kind: dict[BtfKind, dict[str, list[int]]] = {}
        at, end = len(base._words) if base else 0, len(words)
        while at < end:
            starts.append(at)
            info = words[at + 1]
            kind = info >> 24 & 0x1F
            at += _WORDS[kind] + _WORDS_PER_ITEM[kind] * (info & 0xFFFF)

    def string(self, offset: int) -> str:
        return self._strings[offset : self._strings.index(0, offset)].decode()

    def type(self, number: int) -> BtfType:
        if not number:
            return BtfType("void", BtfKind.VOID, False, 0, array("I"))
        at = self._starts[number]
        name, info, size_or_type = self._words[at : at + 3]
        kind = BtfKind(info >> 24 & 0x1F)
        extra = self._words[at + 3 : at + _WORDS[kind] + _WORDS_PER_ITEM[kind] * (info & 0xFFFF)]
        return BtfType(self.string(name), kind, bool(info >> 31), size_or_type, extra)

    def underlying(self, number: int) -> BtfType:
        """The type behind any typedefs and qualifiers."""
        found = self.type(number)
        while found.kind in _TRANSPARENT:
            found = self.type(found.size_or_type)
        return found

    def is_const(self, number: int) -> bool:
        found = self.type(number)
        while found.kind in _TRANSPARENT and found.kind is not BtfKind.CONST:
            found = self.type(found.size_or_type)
        return found.kind is BtfKind.CONST

    def named(self, kind: BtfKind) -> dict[str, list[int]]:
        """The numbers of the types of one kind, by name; not those of a base."""
        if kind not in self._by_kind:
            words, wanted = self._words, int(kind)
            index = self._by_kind[kind] = {}
            for number, at in enumerate(self._starts[self._first :], self._first):
                if words[at + 1] >> 24 & 0x1F == wanted:
                    index.setdefault(self.string(words[at]), []).append(number)
        return self._by_kind[kind]

    def members(self, aggregate: BtfType) -> Iterator[BtfMember]:
        """A struct's members, those of its anonymous structs and unions among them."""
        extra = aggregate.extra
        for name, number, place in zip(extra[::3], extra[1::3], extra[2::3], strict=True):
            offset, bits = (place & 0xFFFFFF, place >> 24) if aggregate.flag else (place, 0)
            if name:
                yield BtfMember(self.string(name), number, offset, bits)
            elif (inner := self.underlying(number)).kind in (BtfKind.STRUCT, BtfKind.UNION):
                for member in self.members(inner):
                    yield member._replace(bit_offset=offset + member.bit_offset)

    def bit_offset(self, struct_name: str, member_name: str) -> int | None:
        """None if this kernel has no such member."""
        for number in self.named(BtfKind.STRUCT).get(struct_name, ()):
            for member in self.members(self.type(number)):
                if member.name == member_name:
                    return member.bit_offset
        return None

    def offset(self, struct_name: str, member_name: str) -> int | None:
        """In bytes."""
        bits = self.bit_offset(struct_name, member_name)
        return None if bits is None else bits // 8
