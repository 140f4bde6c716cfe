"""What calls do with their arguments: move bytes, make and close descriptors, and wait."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.memory import Bytes, Pointer, Scattered, String
from ptrace_tui.syscalls.operations import BY_NAME
from ptrace_tui.syscalls.plan import CWD_ARG, RESULT_ARG
from ptrace_tui.syscalls.socketcall import ArgumentsOf
from ptrace_tui.syscalls.syscall import Awaited, Sometimes, Syscall
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.types import Descriptor, Richer, Role, Switch, Type, within
from ptrace_tui.syscalls.uapi import constants

_OF_PATHS = Role.OPENED, Role.EXECUTED, Role.TESTED, Role.EXAMINED


@dataclass(frozen=True)
class Roles:
    """Numbers are positions of arguments, or RESULT_ARG."""

    reads: bool = False  # also from what is no descriptor: a System V queue, another process
    writes: bool = False
    source: int | None = None  # the descriptor that is read
    destination: int | None = None
    either_end: int | None = None  # a descriptor that is read or written, as it was opened
    bytes_moved: int | None = None  # how many, once the call has succeeded
    counts_messages: bool = False  # the result does, and each message holds its own length
    bytes_asked: int | None = None
    data: int | None = None  # the buffer or vector, if the bytes pass through the caller
    message_flags: int | None = None
    made: tuple[int, ...] = ()  # each is a new descriptor, or leads to memory that may hold some
    closed: int | None = None
    closed_range: tuple[int, int] | None = None  # the first and the last
    waits: Awaited | None = None
    waited_on: tuple[int, ...] = ()  # each is a descriptor, or leads to some
    paths: tuple[tuple[int, int], ...] = ()  # the directory (or CWD_ARG) and the path, of each
    lookup: Role | None = None  # what is done with the path: OPENED, EXECUTED, TESTED or EXAMINED
    inner: Syscall | None = None  # socketcall's call. Every position is that of its array


def _typed(syscall: Syscall) -> list[tuple[int, Type]]:
    return [*enumerate(syscall.args.values()), (RESULT_ARG, syscall.returns)]


@lru_cache(4096)
def selectors(syscall: Syscall) -> tuple[tuple[int, int], ...]:
    """The arguments that its roles depend on, each with the mask of the bits that matter."""
    found: dict[str, int] = {}
    for _, kind in _typed(syscall):
        for switch in within(kind):
            if isinstance(switch, Switch) and any(t.role for t in within(switch)):
                found[switch.on] = found.get(switch.on, 0) | switch.mask
    if isinstance(waits := syscall.waits, Sometimes):
        found[waits.on] = found.get(waits.on, 0) | waits.mask
    return tuple((list(syscall.args).index(name), mask) for name, mask in found.items())


def roles(syscall: Syscall, abi: Abi, args: Sequence[int] | None = None) -> Roles:
    """The roles in a call with these arguments. Without them, all that it can have; but
    socketcall has none until it is known which call it stands for."""
    if args is None:
        return _roles(syscall, abi, None)
    return _roles(syscall, abi, tuple((i, int(args[i]) & mask) for i, mask in selectors(syscall)))


def _awaited(syscall: Syscall, abi: Abi, values: dict[str, int]) -> Awaited | None:
    waits = syscall.waits
    if not isinstance(waits, Sometimes):
        return waits
    waiting = map(constants(abi).get, waits.names.split())
    return waits.awaited if not values or values[waits.on] & waits.mask in waiting else None


def _transfer_awaits(found: dict[Role, list[int]]) -> Awaited | None:
    reads, writes = Role.SOURCE in found, Role.DESTINATION in found
    if (reads and writes) or Role.EITHER_END in found:
        return Awaited.DATA_OR_ROOM
    if reads:
        return Awaited.DATA
    return Awaited.ROOM if writes else None


def _paths(kinds: list[Type]) -> Iterator[tuple[int, int]]:
    for arg, kind in enumerate(kinds):
        if isinstance(kind, String) and kind.path:
            before = kinds[arg - 1] if arg else None
            yield arg - 1 if isinstance(before, Descriptor) and before.directory else CWD_ARG, arg


def _holds_data(kind: Type) -> bool:
    kind = kind.kind if isinstance(kind, Richer) else kind
    return isinstance(kind.content if isinstance(kind, Pointer) else kind, Bytes | Scattered)


def _in_array(inner: Syscall, abi: Abi, array: int) -> Roles:
    own = roles(inner, abi)
    return replace(
        own,
        source=None if own.source is None else array,
        destination=None if own.destination is None else array,
        data=None if own.data is None else array,
        bytes_asked=None,
        message_flags=None,
        made=tuple(arg if arg == RESULT_ARG else array for arg in own.made),
        waited_on=(array,) if own.waited_on else (),
        inner=inner,
    )


@lru_cache(4096)
def _roles(syscall: Syscall, abi: Abi, selected: tuple[tuple[int, int], ...] | None) -> Roles:
    kinds = list(syscall.args.values())
    values = {list(syscall.args)[arg]: value for arg, value in selected or ()}

    def chosen(switch: Switch) -> Sequence[Type]:
        if switch.on not in values:
            return switch.parts()
        return [switch.by_value(abi).get(values[switch.on] & switch.mask, switch.default)]

    found: dict[Role, list[int]] = {}
    for arg, kind in _typed(syscall):
        parts = list(within(kind, chosen))
        inner = [each.call for each in parts if isinstance(each, ArgumentsOf)]
        if inner:
            return _in_array(inner[0], abi, arg) if values else Roles()
        for role in {each.role for each in parts if each.role}:
            found.setdefault(role, []).append(arg)

    def first(role: Role) -> int | None:
        return found[role][0] if role in found else None

    def descriptors(*wanted: Role) -> list[int]:
        args = (arg for role in wanted for arg in found.get(role, ()))
        return [arg for arg in args if isinstance(kinds[arg], Descriptor)]

    transfer = _transfer_awaits(found)
    ends = descriptors(Role.SOURCE, Role.DESTINATION, Role.EITHER_END)
    waits = _awaited(syscall, abi, values) or transfer
    closed = found.get(Role.CLOSED, [])
    moved = Role.BYTES_MOVED if Role.BYTES_MOVED in found else Role.BYTES_ASKED
    return Roles(
        reads=Role.SOURCE in found,
        writes=Role.DESTINATION in found,
        source=next(iter(descriptors(Role.SOURCE)), None),
        destination=next(iter(descriptors(Role.DESTINATION)), None),
        either_end=first(Role.EITHER_END),
        bytes_moved=first(moved),
        counts_messages=Role.MESSAGES_MOVED in found,
        bytes_asked=first(Role.BYTES_ASKED),
        data=next((arg for arg, kind in enumerate(kinds) if transfer and _holds_data(kind)), None),
        message_flags=first(Role.MESSAGE_FLAGS),
        made=tuple(found.get(Role.MADE, ())),
        closed=closed[0] if len(closed) == 1 else None,
        closed_range=(closed[0], closed[1]) if len(closed) == 2 else None,
        waits=waits,
        waited_on=(*ends, *found.get(Role.WAITED_ON, ())) if waits else (),
        paths=tuple(_paths(kinds)),
        lookup=next((role for role in _OF_PATHS if role in found), None),
    )


@cache
def _every_call() -> list[tuple[str, Roles]]:
    entries = {lookup(abi, number): abi for abi in Abi for number in numbers(abi).values()}
    calls = [(syscall.name, roles(syscall, abi)) for syscall, abi in entries.items()]
    return calls + [(name, roles(entry.syscall, Abi.X86_64)) for name, entry in BY_NAME.items()]


def names_that(test: Callable[[Roles], object]) -> frozenset[str]:
    """The calls of any ABI, and io_uring's operations, whose possible roles pass a test."""
    return frozenset(name for name, found in _every_call() if test(found))
