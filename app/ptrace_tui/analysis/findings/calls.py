"""Choosing rows by what the syscall table says of their calls."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.format.columns import ARGS
from ptrace_tui.format.payload import FieldTable, gather, scan_fields
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.syscalls.roles import Roles, roles, selectors
from ptrace_tui.syscalls.syscall import Class
from ptrace_tui.syscalls.types import (
    Flags,
    IoctlCommand,
    Named,
    Offset64,
    Position,
    Role,
    Scalar,
    Switch,
    Type,
)
from ptrace_tui.syscalls.uapi import constants


def can(scope: Scope, test: Callable[[Roles], object], places: Places | None = None) -> Mask:
    """Which rows, of all or of some, are calls whose possible roles pass a test."""
    return scope.calls_that(lambda c: c.syscall and test(roles(c.syscall, c.abi)), places)


def opens(found: Roles) -> bool:
    return found.lookup is Role.OPENED


def by_call(scope: Scope, places: Places) -> Iterator[tuple[Call, Places]]:
    groups = Groups(scope.columns.call[places])
    for group in range(len(groups)):
        some = places[groups.members(group)]
        yield scope.calls[scope.columns.call[some[0]]], some


def by_roles(scope: Scope, places: Places) -> Iterator[tuple[Roles, Places]]:
    """Rising rows of syscalls, parted by the roles that their arguments give them."""
    for call, some in by_call(scope, places):
        assert call.syscall
        deciding = selectors(call.syscall)
        if not deciding:
            yield roles(call.syscall, call.abi), some
            continue
        args = scope.raw(some, *range(len(ARGS)))
        cases = Groups(np.zeros(len(some), np.intp))
        for arg, mask in deciding:
            cases = Groups(cases.of, (args[arg] & np.uint64(mask)).astype(np.uint32))
        found = [roles(call.syscall, call.abi, row) for row in args[:, cases.first].T.tolist()]
        kinds = {each: code for code, each in enumerate(dict.fromkeys(found))}
        kind = np.array([kinds[each] for each in found])[cases.of]
        yield from ((each, some[kind == code]) for each, code in kinds.items())


def _names(kind: Type, constant: str) -> bool:
    if kind is IoctlCommand:
        return constant.startswith("FIO")  # those that any descriptor takes
    if isinstance(kind, Named):
        fields = kind.fields.values() if isinstance(kind, Flags) else ()
        return bool(re.fullmatch(kind.pattern(), constant)) or any(
            _names(f, constant) for f in fields
        )
    return not isinstance(kind, Switch) and any(_names(part, constant) for part in kind.parts())


@lru_cache(4096)
def taking(call: Call, constant: str) -> int | None:
    """The argument that can be this constant, have it as a flag, or point to either."""
    kinds = call.syscall.args.values() if call.syscall else ()
    return next((arg for arg, kind in enumerate(kinds) if _names(kind, constant)), None)


def rows_taking(scope: Scope, constant: str) -> Places:
    """The calls that succeeded and that can be given this constant."""
    places = np.flatnonzero(scope.calls_that(lambda call: taking(call, constant) is not None))
    return places[scope.ok(places)]


def _values(scope: Scope, call: Call, places: Places, arg: int) -> NDArray[np.uint32]:
    """An argument of one call's rows. Of a struct, its first word, which is where flags go."""
    assert call.syscall
    if isinstance(list(call.syscall.args.values())[arg], Scalar):
        return scope.raw(places, arg).astype(np.uint32).ravel()
    values = np.zeros(len(places), np.uint32)
    for fields in payloads(scope, places):
        whole = (fields.part == Part.STRUCT) & (fields.stop - fields.start >= 4)
        structs = fields.where(whole & (fields.arg == arg))
        values[np.searchsorted(places, structs.row)] = gather(
            structs.data, structs.start, np.uint32
        )
    return values


def given(scope: Scope, places: Places, constant: str, *, flag: bool = False) -> Mask:
    """Which of these rising rows were given a constant, or a flag."""
    found = np.zeros(len(places), bool)
    for call, some in by_call(scope, places):
        if (arg := taking(call, constant)) is not None:
            values, wanted = _values(scope, call, some, arg), constants(call.abi)[constant]
            found[np.searchsorted(places, some)] = (values & wanted if flag else values) == wanted
    return found


def rows_given(scope: Scope, constant: str, *, flag: bool = False) -> Places:
    places = rows_taking(scope, constant)
    return places[given(scope, places, constant, flag=flag)]


def of_class(scope: Scope, classes: Class, places: Places | None = None) -> Mask:
    return scope.calls_that(lambda call: call.syscall and call.syscall.classes & classes, places)


def position_of(call: Call, *kinds: Type) -> int | None:
    """Its first argument of one of these types."""
    own = call.syscall.args.values() if call.syscall else ()
    return next((arg for arg, kind in enumerate(own) if kind in kinds), None)


def having(scope: Scope, kinds: tuple[Type, ...], places: Places | None = None) -> Mask:
    return scope.calls_that(lambda call: position_of(call, *kinds) is not None, places)


def asked_for(scope: Scope, places: Places) -> tuple[NDArray[np.float64], Places]:
    """How many bytes rising rows asked to move, and at which position. A call that gives no count
    has an infinite one; one that gives no position has a negative one, unlike any other's."""
    counts, offsets = np.full(len(places), np.inf), -1 - np.arange(len(places))
    for call, some in by_call(scope, places):
        assert call.syscall
        at = np.searchsorted(places, some)
        if (arg := roles(call.syscall, call.abi).bytes_asked) is not None:
            counts[at] = scope.raw(some, arg)[0]
        if (arg := position_of(call, Position, Offset64)) is not None:
            given = scope.raw(some, arg)[0].view(np.int64)
            offsets[at] = np.where(given < 0, offsets[at], given)
    return counts, offsets


def payloads(scope: Scope, places: Places) -> Iterator[FieldTable]:
    """The fields of rising rows, a chunk at a time, with places in the scope as their `row`."""
    for part, events, within in scope.stored(places):
        fields = scan_fields(events, within)
        yield fields._replace(row=places[part][np.searchsorted(within, fields.row)])
