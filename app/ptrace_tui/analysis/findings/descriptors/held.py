"""The descriptors that were made during a session and are still open at the end of their table."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.findings.calls import by_roles, can, given, rows_given, taking
from ptrace_tui.analysis.findings.descriptors.named import (
    Descriptors,
    decoded,
    joined,
    keys,
    overflowing,
    with_names,
)
from ptrace_tui.analysis.findings.descriptors.tables import NONE, Tables
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.decode.kinds.syscall import decode
from ptrace_tui.decode.values import Constant, Value
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls.plan import RESULT_ARG
from ptrace_tui.syscalls.roles import Roles, roles, selectors
from ptrace_tui.syscalls.syscall import Class

_FD_CLOEXEC = 1


class Held(NamedTuple):
    """In the order of their making."""

    place: Places
    fd: NDArray[Any]
    table: Places

    def where(self, chosen: NDArray[Any]) -> "Held":
        return Held(*(column[chosen] for column in self))


class _Ranges(NamedTuple):
    """Rows that each did something to the descriptors from `first` to `last`."""

    place: Places
    first: NDArray[Any]
    last: NDArray[Any]


def _may_make(call: Call) -> bool:
    """socketcall has no roles until its arguments are known."""
    if not call.syscall:
        return False
    multiplexes = call.syscall.classes & Class.NET and selectors(call.syscall)
    return bool(roles(call.syscall, call.abi).made or multiplexes)


def _in_memory(scope: Scope, found: Roles, places: Places) -> Iterator[Descriptors]:
    """A pair, a pidfd, or what came with a message. Most messages bring none."""
    args = tuple(arg for arg in found.made if arg != RESULT_ARG)
    if found.inner:
        if not found.reads:  # socketcall's messages are not copied
            yield decoded(scope, places, args)
        return
    named, named_args, _ = with_names(scope, places)
    named = named.where(np.isin(named_args, args))
    unsure = overflowing(named)
    if not found.reads:
        unsure = np.union1d(unsure, np.setdiff1d(places, named.place))
    yield named.where(~np.isin(named.place, unsure))
    yield decoded(scope, unsure, args)


def _made(scope: Scope) -> Iterator[Descriptors]:
    places = np.flatnonzero(scope.calls_that(_may_make))
    places = places[scope.ok(places)]
    # Most of fcntl and ioctl return 0, and their commands then need not be read.
    commands = scope.calls_that(lambda c: c.syscall and not c.syscall.returns_fd, places)
    commands &= can(scope, lambda found: found.made == (RESULT_ARG,), places)
    places = places[~commands | (scope.columns.result[places] > 0)]
    # The one option that gives a descriptor, SO_PEERPIDFD, fails on TCP and UDP.
    options = np.flatnonzero(scope.named({"getsockopt"}, places))
    inet = scope.files_that(lambda file: file.startswith((b"TCP", b"UDP")), places[options])
    places = np.delete(places, options[inet])
    clones = scope.calls_that(lambda call: taking(call, "CLONE_PIDFD") is not None, places)
    places = places[~clones | given(scope, places, "CLONE_PIDFD", flag=True)]
    for found, some in by_roles(scope, places):
        if RESULT_ARG in found.made:
            made = Descriptors(some, scope.columns.result[some])
            copies = found.closed is not None  # dup2 of a descriptor to itself does nothing
            yield made.where(made.fd != scope.columns.fd[some]) if copies else made
        if set(found.made) - {RESULT_ARG}:
            yield from _in_memory(scope, found, some)


def _latest_over(held: Held, tables: Tables, ranges: _Ranges, marks: NDArray[Any]) -> NDArray[Any]:
    """For each descriptor, the greatest mark of the ranges that cover it, or NONE.

    A range is two blocks whose length is a power of two. Blocks are halved until they are single
    descriptors, so the work does not grow with the ranges' widths.
    """
    sorted_keys, which = np.unique(keys(held.table, held.fd), return_inverse=True)
    owners = tables.at(ranges.place)
    start = np.searchsorted(sorted_keys, keys(owners, ranges.first.astype(np.uint32)))
    stop = np.searchsorted(sorted_keys, keys(owners, ranges.last.astype(np.uint32)), "right")
    start, stop, marks = (column[start < stop] for column in (start, stop, marks))
    levels = np.frexp(stop - start)[1] - 1
    greatest = np.full(len(sorted_keys), NONE)
    for level in range(int(levels.max(initial=NONE)), NONE, -1):
        width, some = 1 << level, levels == level
        greatest[width:] = np.maximum(greatest[width:], greatest[:-width])
        np.maximum.at(greatest, start[some], marks[some])
        np.maximum.at(greatest, stop[some] - width, marks[some])
    return greatest[which]


def _single(scope: Scope, places: Places) -> _Ranges:
    return _Ranges(places, scope.columns.fd[places], scope.columns.fd[places])


def _sweeps(scope: Scope) -> tuple[_Ranges, _Ranges]:
    """The ranges that were closed, and those that were only marked to close at an exec."""
    places = np.flatnonzero(can(scope, lambda found: found.closed_range))
    places = places[scope.ok(places)]
    ranges = places, *scope.raw(places, 0, 1)
    marking = given(scope, places, "CLOSE_RANGE_CLOEXEC", flag=True)
    return _Ranges(*(c[~marking] for c in ranges)), _Ranges(*(c[marking] for c in ranges))


def _not_closed(scope: Scope, tables: Tables, held: Held, ranges: _Ranges) -> Held:
    """When a process goes on with a copy of its table, what it closes there is closed."""
    held = held.where(_latest_over(held, tables, ranges, ranges.place) < held.place)
    heirs = tables.heir[held.table]
    inherited = (heirs != NONE) & (held.place < tables.copied[heirs])
    if not inherited.any():
        return held
    closed = _latest_over(held._replace(table=heirs), tables, ranges, ranges.place) != NONE
    return held.where(~(inherited & closed))


def _has_cloexec(value: Value) -> bool:
    if isinstance(value, Constant):
        return "CLOEXEC" in value.full
    return any(_has_cloexec(child) for _, child in value.children())


def _made_to_close_at_exec(scope: Scope, places: Places) -> Mask:
    """The kernel's own objects, such as pidfds and rings, are mostly made so without a flag."""
    distinct, which = np.unique(places, return_inverse=True)
    found = [
        row.file.startswith((b"anon_inode:", b"pidfd:"))
        or any(_has_cloexec(value) for _, value in decode(scope.session, row).args)
        for row in scope.session.rows(distinct + scope.columns.start)
    ]
    return np.array(found, bool)[which]


def _cloexec_changes(scope: Scope, marked: _Ranges) -> tuple[_Ranges, Mask]:
    """The rows that set or clear the flag, and what each makes it."""
    controls, sets, clears = (rows_given(scope, c) for c in ("F_SETFD", "FIOCLEX", "FIONCLEX"))
    singles = _single(scope, np.concatenate([controls, sets, clears]))
    changes = _Ranges(
        *(np.append(a, b.astype(np.int64)) for a, b in zip(singles, marked, strict=True))
    )
    cleared = np.append(controls[scope.raw(controls, 2)[0] & _FD_CLOEXEC == 0], clears)
    return changes, ~np.isin(changes.place, cleared)


def _past_execs(scope: Scope, tables: Tables, held: Held, marked: _Ranges) -> Held:
    """Those that no exec has closed. A program that has made no call yet is not judged."""
    execs = scope.of_kind(Kind.EXEC)
    last_exec = np.full(len(tables.ended), NONE)
    np.maximum.at(last_exec, tables.at(execs), execs)
    older = np.flatnonzero(held.place < last_exec[held.table])
    if not len(older):
        return held
    some = held.where(older)
    changes, values = _cloexec_changes(scope, marked)
    counts = changes.place < last_exec[tables.at(changes.place)]
    marks = np.where(counts, changes.place * 2 + values, NONE)
    latest = _latest_over(some, tables, changes, marks)
    closes = np.where(
        latest // 2 > some.place, latest % 2, _made_to_close_at_exec(scope, some.place)
    )
    kept = np.ones(len(held.place), bool)
    kept[older] = (closes == 0) & (last_exec[some.table] < len(scope.columns) - 1)
    return held.where(kept)


def _crowded(held: Held, least: int) -> Held:
    return held.where(np.bincount(held.table)[held.table] >= least)


def made_and_held(scope: Scope, tables: Tables, least: int) -> tuple[Held, Held]:
    """Every descriptor that was made; and those still open, in tables that have `least` or more.

    A number that is made again was closed before that, even if no row shows how.
    """
    found = joined(_made(scope))
    found = found.where(np.argsort(found.place, kind="stable"))
    made = Held(*found, tables.at(found.place))
    numbers = Groups(made.table, made.fd)
    held = _crowded(made.where(np.sort(numbers.last)), least)
    if len(held.place):
        closes = np.flatnonzero(can(scope, lambda r: r.closed is not None and not r.made))
        held = _crowded(_not_closed(scope, tables, held, _single(scope, closes)), least)
    if len(held.place):
        swept, marked = _sweeps(scope)
        held = _crowded(_not_closed(scope, tables, held, swept), least)
        held = _crowded(_past_execs(scope, tables, held, marked), least)
    return made, held
