"""From an instruction to its line, by the table of a code object. 0 stands for an unknown line."""

import struct
from collections.abc import Iterator
from itertools import pairwise

_NO_LINE = -128
_ONE_LINE, _NO_COLUMNS, _LONG, _NO_LOCATION = 10, 13, 14, 15  # forms of an entry, from 3.11 on
_STARTS_ENTRY = 0x80

# Where a stretch of instructions ends, and how far its line lies from the first; None for no line
Stretch = tuple[float, int | None]


def _pairs(table: bytes) -> Iterator[tuple[int, int]]:
    return struct.iter_unpack("Bb", table[: len(table) & -2])


def _stretches_3_9(table: bytes) -> Iterator[Stretch]:
    end = line = 0
    for size, step in _pairs(table):
        end += size
        yield end, line
        line += step
    yield float("inf"), line


def _stretches_3_10(table: bytes) -> Iterator[Stretch]:
    end = line = 0
    for size, step in _pairs(table):
        end += size // 2
        line += 0 if step == _NO_LINE else step
        yield end, None if step == _NO_LINE else line


def _signed_number(data: bytes) -> int:
    """Six bits a byte, the lowest first, and a seventh that says that more follow."""
    number = 0
    for index, byte in enumerate(data):
        number |= (byte & 63) << 6 * index
        if not byte & 64:
            break
    return -(number >> 1) if number & 1 else number >> 1


def _stretches(table: bytes) -> Iterator[Stretch]:
    end = line = 0
    for at, byte in enumerate(table):
        if not byte & _STARTS_ENTRY:
            continue
        form, end = byte >> 3 & 15, end + (byte & 7) + 1
        if form in (_NO_COLUMNS, _LONG):
            line += _signed_number(table[at + 1 : at + 6])
        elif _ONE_LINE <= form < _NO_COLUMNS:
            line += form - _ONE_LINE
        yield end, None if form == _NO_LOCATION else line


def line_at(minor: int, table: bytes, whole: bool, first_line: int, instruction: int) -> int:
    """`whole` is false for a table that was cut. An instruction below 0 has not begun."""
    if instruction < 0:
        return max(first_line, 0)
    stretches = {9: _stretches_3_9, 10: _stretches_3_10}.get(minor, _stretches)
    found = stretches(table) if whole else (one for one, _ in pairwise(stretches(table)))
    for end, line in found:
        if instruction < end:
            return 0 if line is None else max(first_line + line, 0)
    return 0
