"""Decoding numbers: plain ones, named ones, and flags."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from ptrace_tui.decode.context import Converter
from ptrace_tui.decode.values import Constant, Number, Value
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.types import Enum, Flags, Integer, Named, Scalar
from ptrace_tui.syscalls.uapi import constants, enumerators

REMEMBERED = 256  # values that each converter keeps


def signed(raw: int, bits: int = 32) -> int:
    sign = 1 << bits - 1
    return (raw + sign & 2 * sign - 1) - sign


def _known(among: str, abi: Abi) -> dict[str, int]:
    return enumerators(among) if among else constants(abi)


@cache
def _lines(among: str, abi: Abi) -> str:
    """One search of all the names is far quicker than a match with each."""
    return "".join(f"\n{name}" for name in _known(among, abi))


@cache
def names_of(kind: Named, abi: Abi, bits: int = 32) -> dict[int, Constant]:
    """Its constants, by their unsigned values."""
    known, mask = _known(kind.among, abi), (1 << bits) - 1
    found: dict[int, Constant] = {}
    for match in re.finditer(f"\n(?:{kind.pattern()})$", _lines(kind.among, abi), re.MULTILINE):
        name = match[0][1:]
        if -mask <= (value := known[name]) <= mask:
            if isinstance(kind, Flags) and value < 0:  # an int with its top bit set
                value &= 0xFFFFFFFF
            found.setdefault(value & mask, Constant(name, match["short"]))
    return found


def joined(parts: list[Value]) -> Constant:
    return Constant("|".join(p.text(True) for p in parts), "|".join(p.text() for p in parts))


def integer(kind: Integer, bits: int) -> Converter:
    mask, base, keep_zero = (1 << bits) - 1, kind.base, kind.keep_zero
    sign = 1 << bits - 1 if kind.signed else 0
    return lambda raw: Number((raw + sign & mask) - sign, base, keep_zero)


def enum(kind: Enum, abi: Abi, bits: int) -> Converter:
    names, mask = names_of(kind, abi, bits), (1 << bits) - 1
    unnamed = integer(Integer(kind.signed, kind.base, keep_zero=True), bits)
    return lambda raw: names.get(raw & mask) or unnamed(raw)


def flags(kind: Flags, abi: Abi, bits: int, fields: dict[int, Converter]) -> Converter:
    names = names_of(kind, abi, bits)
    widest_first = sorted(filter(None, names), key=int.bit_count, reverse=True)
    nothing = names.get(0) or Number(0)

    @lru_cache(REMEMBERED)
    def convert(raw: int) -> Value:
        rest = raw & (1 << bits) - 1
        parts: list[Value] = []
        numbers: list[Value] = []  # these go last, as does a signal
        for mask, read in fields.items():
            part = read(rest & mask)
            if isinstance(part, Constant) and isinstance(kind.fields[mask], Enum):
                parts.append(part)
            elif rest & mask or (isinstance(part, Number) and part.base == 8 and part.keep_zero):
                numbers.append(part)
            rest &= ~mask
        found = []
        for value in widest_first:
            if rest & value == value:
                found.append(value)
                rest &= ~value
        parts += [names[value] for value in sorted(found)] + numbers
        if rest:
            parts.append(Number(rest, 16))
        return joined(parts) if parts else nothing

    return convert


def positions(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


def width(kind: Scalar, abi: Abi) -> int:
    return kind.bits or 8 * abi.word
