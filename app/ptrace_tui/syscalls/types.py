"""Types of what a register holds. Each says what has to be copied; decode/ says how it reads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum as _Enum
from enum import auto
from typing import NamedTuple, TypeVar

from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import RESULT_ARG, Extra, Op, Part, Plan, Slot, Vector, When
from ptrace_tui.syscalls.uapi import constants

Captures = Iterable[Slot | Vector | Extra]

# Headers keep counts and masks among the names of values.
_NO_VALUE = r"(?!(MAX|LAST|ALL|(\w*_)?(MASK|SHIFT|BITS))$)\w+"


class ArgumentSite(NamedTuple):
    """Where a type is used."""

    abi: Abi
    arg: int
    positions: Mapping[str, int]
    data_limit: int
    structs: Mapping[str, str]  # structs that this call has in place of the usual ones


class Role(_Enum):
    """What a call does with an argument, or what its result is. roles.py gathers them."""

    SOURCE = auto()  # bytes are taken from it
    DESTINATION = auto()
    EITHER_END = auto()  # whichever of the two it was opened as
    MADE = auto()
    CLOSED = auto()
    WAITED_ON = auto()
    BYTES_MOVED = auto()
    MESSAGES_MOVED = auto()
    BYTES_ASKED = auto()
    MESSAGE_FLAGS = auto()
    OPENED = auto()  # this and the rest are for paths
    EXECUTED = auto()
    TESTED = auto()
    EXAMINED = auto()


class Type:
    role: Role | None = None

    def parts(self) -> "Sequence[Type]":
        """The types that it holds, leads to or chooses between."""
        return ()

    def captures(self, site: ArgumentSite) -> Captures:
        return ()

    def size_at(self, site: ArgumentSite) -> int:
        """The bytes that it takes in memory."""
        return site.abi.word

    def amended(self, plan: Plan, site: ArgumentSite) -> Plan:
        """The call's plan, with what else this type needs of it."""
        return plan


@dataclass(eq=False, kw_only=True)
class Scalar(Type):
    bits: int | None = 32  # None for the ABI's word
    role: Role | None = None

    def size_at(self, site: ArgumentSite) -> int:
        return self.bits // 8 if self.bits else site.abi.word


@dataclass(eq=False)
class Integer(Scalar):
    signed: bool = False
    base: int = 10
    keep_zero: bool = False


class TaskId(Integer):
    """A process, a thread or a group, as the caller's PID namespace numbers it."""

    def captures(self, site: ArgumentSite) -> Captures:
        return [Extra(site.arg)]


@dataclass(eq=False)
class Named(Scalar):
    """The constants that are `prefix` and then one of `words`. All three are regular expressions,
    with spaces between alternatives. Of two names for one value, the headers' first is used.

    With `among`, they are sought only in the C enum that has that member.
    """

    prefix: str
    words: str = _NO_VALUE
    but: str = ""
    among: str = ""

    def pattern(self) -> str:
        prefix, words, but = (
            text.replace(" ", "|") for text in (self.prefix, self.words, self.but)
        )
        return f"(?:{prefix})(?!(?:{but})$)(?P<short>{words})"


@dataclass(eq=False)
class Enum(Named):
    """One of the constants. Any other value is a number."""

    signed: bool = True
    base: int = 10


@dataclass(eq=False)
class Flags(Named):
    """Any of the constants together. `fields` gives the type of the bits under each mask."""

    fields: Mapping[int, Scalar] = field(default_factory=dict)


@dataclass(eq=False)
class Bits(Scalar):
    """A set, whose lowest bit stands for the value `first` of `names`."""

    names: Scalar
    first: int = 0


@dataclass(eq=False)
class Packed(Scalar):
    """A number with an encoding of its own, for which decode/packed.py has a function."""

    name: str


@dataclass(eq=False)
class Descriptor(Scalar):
    directory: bool = False

    def captures(self, site: ArgumentSite) -> Captures:
        when = When.SUCCESS if site.arg == RESULT_ARG else When.INPUT
        named = Slot(Op.DIRECTORY if self.directory else Op.DESCRIPTOR, site.arg, when)
        if self.role is Role.EITHER_END:
            return [named, Slot(Op.ACCESS, site.arg, when, Part.ACCESS)]
        return [named]


@dataclass(eq=False)
class Wide(Type):
    """64 bits, which take two registers in a 32-bit ABI."""

    whole: Scalar


@dataclass(eq=False)
class Richer(Type):
    """It reads as `kind`. JSON keeps its promise with `plain`, and has `kind` as NAME_decoded."""

    kind: Type
    plain: Type

    def parts(self) -> Sequence[Type]:
        return self.plain, self.kind

    def captures(self, site: ArgumentSite) -> Captures:
        return dict.fromkeys([*self.plain.captures(site), *self.kind.captures(site)])

    def size_at(self, site: ArgumentSite) -> int:
        return self.plain.size_at(site)


@dataclass(eq=False)
class Choice(Type):
    """A type that depends on the value of `on`. A key is a number, or names with spaces between."""

    on: str
    cases: Mapping[str, Type] | Mapping[int, Type] | Mapping[str | int, Type]
    default: Type
    mask: int = 0xFFFFFFFF

    def parts(self) -> Sequence[Type]:
        return *self.cases.values(), self.default

    def by_value(self, abi: Abi) -> dict[int, Type]:
        known = constants(abi)
        found: dict[int, Type] = {}
        for key, kind in self.cases.items():
            values = (
                [key] if isinstance(key, int) else [known[n] for n in key.split() if n in known]
            )
            found |= dict.fromkeys(values, kind)
        return found


class Switch(Choice):
    """It depends on an argument."""

    def captures(self, site: ArgumentSite) -> Captures:
        return self.default.captures(site)

    def varies(self, site: ArgumentSite) -> bool:
        """Whether the case decides what has to be copied."""
        usual = list(self.captures(site))
        return any(list(case.captures(site)) != usual for case in self.cases.values())


class MemberSwitch(Choice):
    """A struct's member, which depends on another. Each member of a union has one."""


def within(kind: Type, chosen: Callable[[Switch], Sequence[Type]] = Switch.parts) -> Iterator[Type]:
    """A type and all that it leads to. Of a switch, the cases that are chosen."""
    yield kind
    for part in chosen(kind) if isinstance(kind, Switch) else kind.parts():
        yield from within(part, chosen)


S = TypeVar("S", bound=Scalar)


def long(kind: S) -> S:
    """The same, as wide as the ABI's word."""
    return replace(kind, bits=None)


def richer(cases: Mapping[str, Type], plain: Type) -> dict[str, Type]:
    """Cases of a switch, for which JSON has `plain` too."""
    return {names: Richer(kind, plain) for names, kind in cases.items()}


def plain_of(kind: Type) -> Type:
    return kind.plain if isinstance(kind, Richer) else kind


def listed(prefix: str, member: str = "UNSPEC", bits: int = 32) -> Enum:
    """One of the C enum that has the constant `prefix` + `member`."""
    return Enum(prefix, r"\w+", "MAX VARS CNT", prefix + member, signed=False, bits=bits)


Unused = Type()  # the kernel ignores it, so it is not shown
Unset = Type()  # a member that holds nothing in this call, and is null

Int = Integer(signed=True)
UInt = Integer()
Long = Integer(signed=True, bits=None)
Size = Integer(bits=None)
U64 = Integer(bits=64)
Hex = Integer(base=16, bits=None)
Hex32 = Integer(base=16)
Index = Integer(signed=True, keep_zero=True)  # an int whose zero means something
UIndex = Integer(keep_zero=True)  # and an unsigned one
Offset = Integer(signed=True, keep_zero=True, bits=None)
Offset64 = Integer(signed=True, keep_zero=True, bits=64)
Position = Wide(Offset64)
Mode = Integer(base=8, keep_zero=True, bits=16)
Pid = TaskId(signed=True, keep_zero=True)
PidOrSelf = TaskId(signed=True)
FoundPid = TaskId(signed=True, bits=None)  # as a result
Fd = Descriptor()
DirFd = Descriptor(directory=True)
SourceFd = Descriptor(role=Role.SOURCE)
DestinationFd = Descriptor(role=Role.DESTINATION)
NewFd = Descriptor(role=Role.MADE)
ClosedFd = Descriptor(role=Role.CLOSED)
AwaitedFd = Descriptor(role=Role.WAITED_ON)
SourceId = Integer(signed=True, keep_zero=True, role=Role.SOURCE)  # a queue
DestinationId = Integer(signed=True, keep_zero=True, role=Role.DESTINATION)
Count = Integer(bits=None, role=Role.BYTES_ASKED)
Moved = Integer(signed=True, bits=None, role=Role.BYTES_MOVED)
Messages = Integer(signed=True, bits=None, role=Role.MESSAGES_MOVED)

Address = Integer(base=16, bits=None)  # the place is what matters, not what is there
Reserved = Integer(base=16)  # flags of which the kernel defines none yet
Opaque = Integer(base=16, bits=None)  # points to something that is not decoded

Signal = Packed("signal")
SignalMask = Packed("first 32 signals")
WaitStatus = Packed("wait status")
Device = Packed("device")
Id = Packed("user or group")
Id16 = Packed("16-bit user or group", bits=16)
Limit = Packed("limit", bits=None)
Clock = Packed("clock")
IoctlCommand = Scalar()  # its name can depend on the file, so decode/ioctls.py has it
IoPriority = Packed("I/O priority")
WakeOperation = Packed("futex operation")
NetworkShort = Packed("port", bits=16)
NetworkInt = Packed("32 bits in network order")
FlowInfo = Packed("IPv6 class and flow label")
EtherType = Packed("link protocol", bits=16)
QuotaCommand = Packed("quota command")
Errno = Packed("errno")
CacheEvent = Packed("cache event of perf", bits=64)
KernelVersion = Packed("kernel version")
KernelDevice = Packed("device, as the kernel numbers it inside")
ExtendedCode = Packed("operation of eBPF", bits=8)
CountOrErrno = Packed("count, or an errno below zero", bits=64)
