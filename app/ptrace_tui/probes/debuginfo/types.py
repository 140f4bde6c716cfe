"""The types and variables of a probed function, whether DWARF or BTF describes them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

TypeKind = Literal[
    "void", "signed", "unsigned", "bool", "float", "pointer", "array", "aggregate", "unknown"
]


@dataclass(frozen=True)
class DebugType:
    """Types refer to each other in circles, so the parts are made on demand."""

    kind: TypeKind
    size: int = 0
    name: str = ""
    const: bool = False
    constants: tuple[tuple[int, str], ...] = ()
    target: Callable[[], "DebugType"] = lambda: UNKNOWN  # of a pointer or an array
    members: Callable[[], dict[str, "Member"]] = dict


class Member(NamedTuple):
    type: DebugType
    bit_offset: int
    bits: int = 0  # of a bit field


UNKNOWN: DebugType = DebugType("unknown")
VOID = DebugType("void")


class Location(NamedTuple):
    """A register, or 0 for None, plus an offset: the value itself, or else its address."""

    register: int | None
    offset: int = 0
    in_memory: bool = False


class Variable(NamedTuple):
    name: str
    type: DebugType
    location: Location | None  # None if it cannot be read at the probed place


@dataclass(frozen=True)
class Signature:
    parameters: list[Variable]
    result: DebugType
    locals: list[Variable] = field(default_factory=list)
