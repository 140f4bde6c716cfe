"""When each descriptor that is still open was last used or waited for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.findings.calls import by_roles, can, given, rows_taking, taking
from ptrace_tui.analysis.findings.descriptors.hang_ups import last_hang_ups
from ptrace_tui.analysis.findings.descriptors.held import Held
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
from ptrace_tui.decode.descriptors import descriptors_at
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls.plan import COPY_MAX
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.syscall import Awaited, Class

_GENERATIONS = 8  # of children whose uses of an inherited descriptor count
_HEEDED_WITHIN_NS = 500_000_000
_MOST_POLLED = COPY_MAX // 8  # pollfds that a row holds


class Uses(NamedTuple):
    last: Places  # the last row that used it, or NONE
    awaited: Places  # until where something waited for it, or NONE


class _Finder:
    """Says which held descriptor a number meant at some moment, also in a copy of its table."""

    def __init__(self, tables: Tables, made: Held, held: Held) -> None:
        self._tables, self._held = tables, held
        self._order = np.argsort(keys(held.table, held.fd))
        self._keys = keys(held.table, held.fd)[self._order]
        own = made.where(np.isin(made.fd, held.fd))
        self._made_keys, firsts = np.unique(keys(own.table, own.fd), return_index=True)
        self._first_made = own.place[firsts]
        self.concerned = np.isin(np.arange(len(tables.original)), held.table)
        for _ in range(_GENERATIONS):
            self.concerned |= (tables.original != NONE) & self.concerned[tables.original]

    @staticmethod
    def _look_up(known: NDArray[Any], wanted: NDArray[Any]) -> tuple[Places, Mask]:
        at = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
        return at, known[at] == wanted

    def find(self, tables: Places, used: Descriptors) -> Places:
        """Indexes of held descriptors, or NONE."""
        found = np.full(len(tables), NONE)
        left = np.flatnonzero(np.isin(used.fd, self._held.fd))
        tables, moments = tables[left], used.place[left]
        for _ in range(_GENERATIONS + 1):
            wanted = keys(tables, used.fd[left])
            at, there = self._look_up(self._keys, wanted)
            there &= self._held.place[self._order[at]] < moments
            found[left[there]] = self._order[at[there]]
            at, own = self._look_up(self._made_keys, wanted)
            own &= self._first_made[at] <= moments
            inherited = ~own & (self._tables.original[tables] != NONE)
            left, tables = left[inherited], tables[inherited]
            tables, moments = self._tables.original[tables], self._tables.copied[tables]
        return found


def _only_manages(call: Call) -> bool:
    """Programs run such calls over every number, whether or not they know what is there."""
    if not call.syscall:
        return True
    controls = any(taking(call, command) is not None for command in ("F_SETFD", "FIOCLEX"))
    return controls or roles(call.syscall, call.abi).closed == 0


def _names_more(call: Call) -> bool:
    """Whether it uses descriptors other than the one in its column."""
    if not call.syscall:
        return False
    found = roles(call.syscall, call.abi)
    return bool(set(found.waited_on) - {call.syscall.fd_arg}) or (
        bool(call.syscall.classes & Class.NET) and call.syscall.fd_arg is None and not found.made
    )


class _Search:
    def __init__(self, scope: Scope, tables: Tables, made: Held, held: Held) -> None:
        self._scope, self._tables, self._held = scope, tables, held
        self._finder = _Finder(tables, made, held)
        self.uses = Uses(np.full(len(held.place), NONE), np.full(len(held.place), NONE))

    def _concerned(self, places: Places) -> Places:
        return places[self._finder.concerned[self._tables.at(places)]]

    def _note(self, into: Places, tables: Places, used: Descriptors, until: Places) -> None:
        found = self._finder.find(tables, used)
        np.maximum.at(into, found[found != NONE], until[found != NONE])

    def _await_all(self, tables: Places) -> None:
        """For tables that wait for descriptors which the session does not list."""
        held = self._held
        self.uses.awaited[np.isin(held.table, tables)] = len(self._scope.columns)

    def _named_by_calls(self) -> Iterator[Descriptors]:
        scope = self._scope
        places = np.flatnonzero(np.isin(scope.columns.fd, self._held.fd))
        places = places[~scope.calls_that(_only_manages, places)]
        places = places[~np.isin(places, scope.failed_with("EBADF"))]
        yield Descriptors(places, scope.columns.fd[places])
        named, _, _ = with_names(
            scope, self._concerned(np.flatnonzero(scope.calls_that(_names_more)))
        )
        yield named
        long = overflowing(named)
        for found, some in by_roles(scope, np.sort(long[Groups(scope.task(long)).last])):
            polled = decoded(scope, some, found.waited_on)
            yield polled
            places, counts = np.unique(polled.place, return_counts=True)
            self._await_all(self._tables.at(places[counts >= _MOST_POLLED]))

    def calls(self) -> None:
        used = joined(self._named_by_calls())
        self._note(self.uses.last, self._tables.at(used.place), used, used.place)

    def watches(self) -> None:
        """An epoll set watches a descriptor until it is taken out, or the table ends. Some runtimes
        watch all that they open, so it does not count once a hang-up has gone unheeded."""
        scope, tables = self._scope, self._tables
        places = self._concerned(rows_taking(scope, "EPOLL_CTL_DEL"))
        changes = Descriptors(places, scope.raw(places, 2)[0].astype(np.int32))
        removes = given(scope, places, "EPOLL_CTL_DEL")
        owners = tables.at(places)
        watched = self._finder.find(owners, changes)
        sets = Groups(owners, scope.columns.fd[places].astype(np.uint32)).of
        latest = Groups(watched + 1, sets).last
        latest = latest[(watched[latest] != NONE) & ~removes[latest]]
        latest = np.sort(latest)
        reported = last_hang_ups(scope, tables, places[latest])
        unheeded = reported > np.maximum(self.uses.last[watched[latest]], places[latest])
        latest = latest[~(unheeded & (scope.now_ns - scope.end(reported) > _HEEDED_WITHIN_NS))]
        np.maximum.at(self.uses.awaited, watched[latest], tables.ended[owners[latest]])

    def rings(self) -> None:
        """A ring's operations may have no rows, and those on fixed files name no descriptor."""
        scope = self._scope
        rings = np.flatnonzero(can(scope, lambda r: r.waits is Awaited.COMPLETIONS))
        operations = scope.of_kind(Kind.IO_URING)
        self._await_all(np.setdiff1d(self._tables.at(rings), self._tables.at(operations)))
        of_files = scope.calls_that(
            lambda c: c.syscall and c.syscall.fd_arg is not None, operations
        )
        self._await_all(self._tables.at(operations[of_files & (scope.columns.fd[operations] < 0)]))

    def blocked(self) -> None:
        scope = self._scope
        codes = {thread: code for code, thread in enumerate(scope.threads)}
        found = [
            (codes[row.thread], descriptor.number)
            for row in (*scope.blocked, *scope.in_flight)
            if row.call.syscall and row.thread in codes
            for descriptor in descriptors_at(scope.session, row, row.roles.waited_on)
        ]
        threads, fds = np.array(found, np.intp).reshape(-1, 2).T
        end = np.full(len(fds), len(scope.columns))
        tables = self._tables.of_threads(threads, end)
        self._note(self.uses.awaited, tables, Descriptors(end, fds), end)


def find_uses(scope: Scope, tables: Tables, made: Held, held: Held) -> Uses:
    search = _Search(scope, tables, made, held)
    search.calls()
    search.watches()
    search.rings()
    search.blocked()
    return search.uses
