"""Types of pointers, and of the memory that they lead to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ptrace_tui.syscalls.plan import (
    COPY_MAX,
    NO_ARG,
    PATH_MAX,
    Extra,
    Op,
    Part,
    Shape,
    Slot,
    Vector,
    When,
    Whole,
)
from ptrace_tui.syscalls.types import (
    ArgumentSite,
    Captures,
    Descriptor,
    Enum,
    MemberSwitch,
    Richer,
    Role,
    Scalar,
    Type,
)
from ptrace_tui.syscalls.uapi import Layout, StructMember, layout


class Length(NamedTuple):
    """How many there are. With no `arg`, the argument after the pointer is meant."""

    op: Op
    arg: str = ""
    offset: int = 0  # for SELF_SIZED: where the struct holds its size
    least: int = 0  # and the size of its first version


RESULT = Length(Op.RETURNED)
RESULT_ALONE = Length(Op.RETURNED, "return")  # no argument says how much room there is
RECEIVED = Length(Op.RECEIVED)
RESULT_IF_ROOM = Length(Op.FITTED)  # with no room, the call asks for the size
_ARRAY_ITEMS = 256


def held(member: str) -> Length:
    """For what a member points to, or what follows the struct: a u32 of that struct counts it."""
    return Length(Op.HELD, member)


def own_size(at: int, first: int) -> Length:
    """For a struct that holds its size `at` an offset, and had `first` bytes to begin with."""
    return Length(Op.SELF_SIZED, offset=at, least=first)


class Struct(Type):
    """A struct of the kernel's headers. A member that is given no type is a plain number.

    `only` lists the members to show, which a union needs; `brief`, those that a line has room for.
    """

    def __init__(self, name: str, /, *, only: str = "", brief: str = "", **members: Type) -> None:
        self.name = name
        self.only = only.split()
        self.brief = brief.split()
        self.members = {key.removesuffix("_"): kind for key, kind in members.items()}

    def parts(self) -> Sequence[Type]:
        return list(self.members.values())

    def layout_at(self, site: ArgumentSite) -> Layout:
        return layout(site.abi, site.structs.get(self.name, self.name))

    def size_at(self, site: ArgumentSite) -> int:
        return self.layout_at(site).size

    def shown(self, site: ArgumentSite) -> dict[str, StructMember]:
        """Its members by their own names. Of a union, the first, or all that have a switch."""
        members = self.layout_at(site).members
        if self.only:
            by_name = {member.short: member for member in reversed(members)}
            by_name |= {member.name: member for member in reversed(members)}
            return {by_name[name].short: by_name[name] for name in self.only}
        chosen, reached = {}, 0
        for member in members:
            scale = 1 if member.kind == "bits" else 8
            if member.offset * scale >= reached:
                chosen[member.short] = member
                reached = (member.offset + member.size) * scale
            elif isinstance(self.members.get(member.short), MemberSwitch):
                chosen[member.short] = member
        return chosen

    def pointers(self) -> dict[str, Type]:
        """The members that can lead to more memory."""
        return {name: found for name, kind in self.members.items() for found in _leading(kind)}

    def captures(self, site: ArgumentSite) -> Captures:
        if not (pointers := self.pointers()):
            return
        offsets = {name: member.offset for name, member in self.shown(site).items()}
        inside = site._replace(positions={**site.positions, **offsets})
        for name, kind in pointers.items():
            for slot in kind.captures(inside):
                if isinstance(slot, Slot) and isinstance(kind, Trailing):
                    yield replace(slot, part=kind.part, skip=self.size_at(site))
                elif isinstance(slot, Slot):
                    yield replace(slot, part=Part.INDIRECT, indirect=offsets[name] + 1)


def _leading(kind: Type) -> list[Type]:
    if isinstance(kind, MemberSwitch | Richer):
        return [found for case in kind.parts() for found in _leading(case)]
    return [kind] if isinstance(kind, Pointer | String | Trailing) else []


@dataclass(eq=False)
class Trailing(Type):
    """As a member: the run that follows the struct. Member `used` may say how much is filled."""

    pointer: "Pointer"
    used: str = ""

    @property
    def part(self) -> Part:
        return Part.DATA if isinstance(self.pointer.content, Bytes) else Part.TRAILER

    def parts(self) -> Sequence[Type]:
        return [self.pointer]

    def captures(self, site: ArgumentSite) -> Captures:
        return self.pointer.captures(site)


@dataclass(eq=False)
class Indexed(Type):
    """An array whose places have names, of which the first has the value `first`."""

    item: Scalar
    names: Enum
    first: int = 0

    def parts(self) -> Sequence[Type]:
        return self.item, self.names


@dataclass(eq=False, kw_only=True)
class Run(Type):
    """Memory whose length is a number, an argument's name, or a Length."""

    size: int | str | Length

    def unit_at(self, site: ArgumentSite) -> int:
        return 1

    def extent(self, site: ArgumentSite) -> tuple[Part, int]:
        """What it is stored as, and the most bytes that are kept."""
        raise NotImplementedError

    def slot(self, site: ArgumentSite, when: When) -> Slot:
        size, unit = self.size, self.unit_at(site)
        part, limit = self.extent(site)
        if isinstance(size, int):
            return Slot(Op.FIXED, site.arg, when, part, unit=unit * size, limit=limit)
        op, name, offset, least = Length(Op.COUNTED, size) if isinstance(size, str) else size
        if op is Op.SELF_SIZED:
            return Slot(op, site.arg, when, part, offset, unit=least, limit=limit)
        length_arg = site.arg + 1
        if name:
            length_arg = NO_ARG if size is RESULT_ALONE else site.positions[name]
        return Slot(op, site.arg, when, part, length_arg, unit=unit, limit=limit)


@dataclass(eq=False)
class Bytes(Run):
    """A buffer, kept up to --string-limit; or a path, kept whole."""

    path: bool = False

    def extent(self, site: ArgumentSite) -> tuple[Part, int]:
        return (Part.STRING, PATH_MAX) if self.path else (Part.DATA, site.data_limit)


@dataclass(eq=False)
class Array(Run):
    item: Type

    def parts(self) -> Sequence[Type]:
        return [self.item]

    def unit_at(self, site: ArgumentSite) -> int:
        return self.item.size_at(site)

    def extent(self, site: ArgumentSite) -> tuple[Part, int]:
        unit = self.unit_at(site)
        return Part.STRUCT, unit * min(_ARRAY_ITEMS, COPY_MAX // unit)


@dataclass(eq=False)
class Sized(Run):
    """One thing, of which the caller says how many bytes there are."""

    content: Type
    part: Part = Part.STRUCT
    limit: int = 0  # if the content does not tell
    unit: int = 1  # the bytes in what its size counts

    def unit_at(self, site: ArgumentSite) -> int:
        return self.unit

    def parts(self) -> Sequence[Type]:
        return [self.content]

    def extent(self, site: ArgumentSite) -> tuple[Part, int]:
        return self.part, self.limit or self.content.size_at(site)

    def captures(self, site: ArgumentSite) -> Captures:
        return self.content.captures(site) if isinstance(self.content, Struct) else ()


@dataclass(eq=False)
class Pointer(Type):
    content: Type
    when: When

    def parts(self) -> Sequence[Type]:
        return [self.content]

    def slot(self, site: ArgumentSite, when: When) -> Slot:
        if isinstance(self.content, Run):
            return self.content.slot(site, when)
        return Slot(Op.FIXED, site.arg, when, unit=self.content.size_at(site))

    def captures(self, site: ArgumentSite) -> Captures:
        content = self.content
        slot = self.slot(site, self.when)
        yield slot
        if slot.part is Part.ADDRESS and self.when & When.ENTRY:
            yield Slot(Op.SOCKET_DIRECTORY, site.arg, self.when)
        if isinstance(content, Descriptor):
            yield Vector(Shape.DESCRIPTORS, site.arg, self.when, count=1, stride=4)
        else:
            yield from content.captures(site)


@dataclass(eq=False)
class In(Pointer):
    """The call reads it. If the call also overwrites it, `when` must be ENTRY alone."""

    when: When = When.INPUT


@dataclass(eq=False)
class Out(Pointer):
    """The call writes it."""

    when: When = When.SUCCESS


@dataclass(eq=False)
class InOut(Pointer):
    """The call reads it and writes it, and both are shown."""

    when: When = When.SUCCESS

    def captures(self, site: ArgumentSite) -> Captures:
        return self.slot(site, When.ENTRY), self.slot(site, self.when)


@dataclass(eq=False)
class Filled(Type):
    """The call fills in some of it. It is shown as `after`, or failing that as `before`."""

    before: In
    after: Out

    def parts(self) -> Sequence[Type]:
        return self.before, self.after

    def captures(self, site: ArgumentSite) -> Captures:
        return *self.before.captures(site), *self.after.captures(site)


@dataclass(eq=False)
class Alongside(Type):
    """An output that the call writes only if output `other` does not start with a zero."""

    output: Out
    other: str

    def parts(self) -> Sequence[Type]:
        return [self.output]

    def captures(self, site: ArgumentSite) -> Captures:
        return self.output.captures(site)


@dataclass(eq=False)
class Naming(Type):
    """A pointer to memory that holds descriptors, which are to be named."""

    pointer: Type
    shape: Shape
    when: When
    count: int | str
    stride: int = 4

    def parts(self) -> Sequence[Type]:
        return [self.pointer]

    def captures(self, site: ArgumentSite) -> Captures:
        yield from self.pointer.captures(site)
        if isinstance(self.count, str):
            length_arg = site.positions[self.count]
            yield Vector(self.shape, site.arg, self.when, length_arg, stride=self.stride)
        else:
            yield Vector(self.shape, site.arg, self.when, count=self.count, stride=self.stride)


@dataclass(eq=False)
class String(Type):
    """A C string. A `path` is looked up from the directory before it, or the working one."""

    path: bool = False
    role: Role | None = None
    most: int = 0  # if the call reads no more bytes than this, it needs no NUL after them

    def captures(self, site: ArgumentSite) -> Captures:
        return [Slot(Op.STRING, site.arg, When.INPUT, Part.STRING, unit=self.most, limit=PATH_MAX)]


@dataclass(eq=False)
class Strings(Type):
    """An exec's argv, or the environment that follows it."""

    environment: bool = False

    def captures(self, site: ArgumentSite) -> Captures:
        return () if self.environment else [Vector(Shape.STRINGS, site.arg, When.INPUT)]


@dataclass(eq=False)
class Scattered(Type):
    """Iovecs, a msghdr or mmsghdrs, with their buffers. Their count is the next argument."""

    shape: Shape
    out: bool = False
    role: Role | None = None

    def captures(self, site: ArgumentSite) -> Captures:
        when = When.SUCCESS if self.out else When.INPUT
        yield Vector(self.shape, site.arg, when, site.arg + 1)
        # The kernel overwrites the room for the sender's address with that address's full length.
        if self.out and self.shape is Shape.MESSAGE:
            yield Slot(Op.FIXED, site.arg, When.ENTRY, unit=7 * site.abi.word)
        elif self.shape is Shape.MESSAGES:  # sendmmsg fills in each message's length
            unit = 8 * site.abi.word
            op, when = (Op.COUNTED, When.ENTRY) if self.out else (Op.RETURNED, When.POSITIVE)
            yield Slot(op, site.arg, when, length_arg=site.arg + 1, unit=unit, limit=8 * unit)


@dataclass(eq=False)
class Requested(Type):
    """What ioctl's request says of its argument: so many bytes, read or written or both."""

    def captures(self, site: ArgumentSite) -> Captures:
        for when, direction in (When.ENTRY, 1), (When.SUCCESS, 2):
            yield Slot(
                Op.ENCODED,
                site.arg,
                when,
                length_arg=site.arg - 1,
                unit=direction,
                limit=site.data_limit,
            )


@dataclass(eq=False)
class ControlBlocks(Type):
    """io_submit's array of pointers. Their count is the argument before."""

    block: Struct

    def parts(self) -> Sequence[Type]:
        return [self.block]

    def captures(self, site: ArgumentSite) -> Captures:
        return [Vector(Shape.CONTROL_BLOCKS, site.arg, When.INPUT, site.arg - 1)]


@dataclass(eq=False)
class InWithFilter(In):
    """It leads to a sock_fprog, or may do so, whose instructions are copied too."""

    whole: Whole = Whole.FILTER

    def captures(self, site: ArgumentSite) -> Captures:
        return *super().captures(site), Extra(site.arg, self.whole)


Path = String(path=True)
OpenedPath = String(path=True, role=Role.OPENED)
ExecutedPath = String(path=True, role=Role.EXECUTED)
TestedPath = String(path=True, role=Role.TESTED)
ExaminedPath = String(path=True, role=Role.EXAMINED)
Text = String()
