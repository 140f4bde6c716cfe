"""What a tracepoint's rows mean, from the kernel's own description of its record."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

FIRST_OWN_BYTE = 8  # of a record; a row's copy begins here

_LONGEST = 32 << 10  # of a description, which may be a stranger's; beyond it are only constants
_FIELD = re.compile(
    r"^\tfield:(?:__(data|rel)_loc )?([^;\n]{0,99}?) ?(\w{1,99})(\[[^;\n]{0,99}\])?;"
    r"\toffset:(\d{1,5});\tsize:(\d{1,5});\tsigned:(\d);$",
    re.MULTILINE,
)
_PRINT = re.compile(r'^print fmt: "((?:[^"\\]|\\.)*)"(.*)', re.MULTILINE | re.DOTALL)
_CONVERSION = re.compile(r"%%|%([-#+ .*\d]*)[hlLzt]*(p\w*|[a-zA-Z])")
_PIECE = re.compile(r'"(?:[^"\\]|\\.)*"|[^"]', re.DOTALL)
_ONE_FIELD = re.compile(r"(?:\([\w *]+\) ?|\()*REC->(\w+)\)*")
_NAMING = re.compile(r"__print_(symbolic|flags)(?:_u64)?\(REC->(\w+),")
_CONSTANT = re.compile(r'{ ?\(?(-?[1-9]\d{0,19}|0|0x[\da-f]{1,16})[UL]*\)? ?, "([^"]*)" ?}', re.I)


@dataclass(frozen=True, slots=True)
class Tracepoint:
    """It is written before its first row, whose `number` is its id."""

    KIND: ClassVar[str] = "tracepts"
    id: int
    name: str
    description: str  # tracefs's `format`


class RecordField(NamedTuple):
    name: str
    type: str  # in C; for an array, that of its elements
    offset: int
    size: int
    signed: bool
    length: str | None  # of an array: what stands in its brackets
    located: str  # `data` or `rel` if it says where its array lies: in the record, or after itself
    conversion: str  # as the kernel prints it: `x`, `s`, `pI4`; empty if that is not plain
    constants: dict[int, str]

    @property
    def points_to_string(self) -> bool:
        return self.conversion == "s" and self.type.endswith("*") and self.length is None


def _arguments(text: str) -> list[str]:
    """Of a C call, each after its comma."""
    found: list[list[str]] = [[]]
    depth = 0
    for piece in _PIECE.findall(text):
        depth += (piece in "({[") - (piece in ")}]")
        if piece == "," and not depth:
            found.append([])
        else:
            found[-1].append(piece)
    return ["".join(pieces).strip() for pieces in found[1:]]


def _conversions(template: str) -> Iterator[str]:
    for options, letters in _CONVERSION.findall(template):
        yield from ("" for _ in range(options.count("*")))
        if letters:
            yield letters


def _printed(description: str) -> Iterator[tuple[str, str, dict[int, str]]]:
    """The fields that are printed by themselves, each with its conversion and its constants."""
    if not (found := _PRINT.search(description)):
        return
    for conversion, argument in zip(_conversions(found[1]), _arguments(found[2]), strict=False):
        if plain := _ONE_FIELD.fullmatch(argument):
            yield plain[1], conversion, {}
        elif (named := _NAMING.match(argument)) and named[1] == "flags":
            yield named[2], "x", {}
        elif named:
            yield named[2], "", {int(n, 0): name for n, name in _CONSTANT.findall(argument)}


@lru_cache(1024)
def record_fields(description: str) -> list[RecordField]:
    """Without those that every tracepoint has."""
    description = description[:_LONGEST]
    printed = {name: (conversion, names) for name, conversion, names in _printed(description)}
    return [
        RecordField(
            name,
            type.removesuffix("[]").strip(),
            int(offset),
            int(size),
            signed == "1",
            brackets[1:-1] if brackets else "" if located else None,
            located,
            *printed.get(name, ("", {})),
        )
        for located, type, name, brackets, offset, size, signed in _FIELD.findall(description)
        if int(offset) >= FIRST_OWN_BYTE
    ]
