"""The types that only netlink has."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ptrace_tui.syscalls.forms import Binary, Natural
from ptrace_tui.syscalls.memory import Struct
from ptrace_tui.syscalls.types import Enum, Type


@dataclass(eq=False)
class AttributeSet(Type):
    """Attributes whose types are `names`. A key of `kinds` is their short names, with spaces
    between. The others that have a name hold `default`."""

    names: Enum
    kinds: dict[str, Type] = field(default_factory=dict)
    default: Type = Natural


@dataclass(eq=False)
class AttributeList(Type):
    """Attributes that are alike, and whose types tell nothing."""

    item: Type


@dataclass(eq=False)
class Body(Type):
    """A struct, and attributes after it. If it has a family, that is its first member."""

    head: Struct
    attributes: Type = Binary


@dataclass(eq=False)
class Chained(Type):
    """One body after another, each of which starts with its length as a u16."""

    body: Body


@dataclass(eq=False)
class ByEarlier(Type):
    """It depends on an attribute before it, or on the "family". A key is values, as in JSON."""

    on: str
    cases: Mapping[str, Type]
    default: Type = Binary


@dataclass(eq=False)
class BySize(Type):
    """For an attribute that holds one of several structs, and does not say which."""

    sizes: range
    kind: Type


@dataclass(eq=False)
class SinceKernel(Type):
    """Counters that were put in another order. Before `release` they had the order of `names`."""

    release: tuple[int, int]
    kind: Type
    names: tuple[str, ...]
