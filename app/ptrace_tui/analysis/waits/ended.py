"""The long waits that have ended. They are found in the rows, so none depends on a look."""

import errno
import stat
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.analysis.waits.looks import Looks
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.roles import Roles, roles
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.syscalls.types import Role

_LONG_NS = 100_000_000
MOST_OF_A_CALL = 200
_MOST_FUTEXES = 20  # of those that have no known owner
_NEARBY = 4096  # rows on either side of a wait, among which is the call that ended it
_TRANSFERS = Awaited.DATA, Awaited.ROOM, Awaited.DATA_OR_ROOM
_CONNECTIONS = b"TCP", b"UNIX"
_REASONS = {Awaited.LOCK: Reason.LOCK, Awaited.CHILD: Reason.CHILD, Awaited.EVENTS: Reason.WATCH}


def _possible(call: Call) -> Roles:
    return roles(call.syscall, call.abi) if call.syscall else Roles()


def _is_pipe(session: Session, row: Row) -> bool:
    name = session.names.get(row.raw.file)
    return row.file.startswith(b"pipe:") or bool(name and stat.S_ISFIFO(name.mode & 0xFFFF))


def reason_of(session: Session, row: Row) -> Reason | None:
    """The kind of thing awaited, as far as the row itself tells."""
    waits = row.roles.waits
    if waits in _TRANSFERS and _is_pipe(session, row):
        return Reason.PIPE
    if waits in _TRANSFERS and row.file.startswith(_CONNECTIONS):
        return Reason.SOCKET
    if not row.unfinished and row.roles.lookup is Role.OPENED:
        return Reason.FIFO  # no other open counts as a wait
    return _REASONS.get(waits) if waits else None


def _waits_on_others(scope: Scope, places: Places) -> Places:
    """Leaves out sleeps, and the time that a disk or a copy takes."""

    def on_channels(some: Places) -> Mask:
        return scope.among_channels(scope.columns.file[some])

    def that(test: Callable[[Roles], object]) -> Places:
        return places[scope.calls_that(lambda call: test(_possible(call)), places)]

    transfers = that(lambda r: r.waits in _TRANSFERS)
    copies = that(lambda r: r.waits is Awaited.DATA_OR_ROOM)  # the other side may be a channel
    opens = that(lambda r: r.lookup is Role.OPENED)
    futexes = that(lambda r: r.waits is Awaited.FUTEX)
    found = (
        that(lambda r: r.waits not in (None, Awaited.TIME, Awaited.FUTEX, *_TRANSFERS)),
        places[scope.named({"socketcall"}, places)],
        transfers[on_channels(transfers) | scope.files_that(lambda f: f[:1] != b"/", transfers)],
        copies[~scope.named({"copy_file_range"}, copies)],
        opens[on_channels(opens) & ~scope.files_that(lambda f: f.startswith(b"/dev/"), opens)],
        futexes[scope.errno(futexes) != errno.ETIMEDOUT],
    )
    return np.concatenate(found)


def long_waits(scope: Scope, looks: Looks) -> Iterator[Row]:
    """The longest of each call, so that an idle event loop does not crowd out the rest."""
    columns = scope.columns
    places = np.flatnonzero(scope.selected & (columns.dur >= _LONG_NS))
    latest = list(looks.latest.items())
    explained = {key for key, look in latest if look[0].reason != Reason.CONDITION}
    maybe = places[np.isin(columns.ts[places], [began_ns for _, began_ns in explained])]
    known = {p for p in maybe.tolist() if (scope.tid(p), int(columns.ts[p])) in explained}
    places = np.union1d(_waits_on_others(scope, places), np.array(list(known), np.intp))
    futex = [_possible(call).waits is Awaited.FUTEX for call in scope.calls]
    kept: list[int] = []
    taken: Counter[tuple[int, bool]] = Counter()
    places = places[np.argsort(-columns.dur[places], kind="stable")]
    for place, call in zip(places.tolist(), columns.call[places].tolist(), strict=True):
        ownerless = futex[call] and place not in known
        taken[call, ownerless] += 1
        if taken[call, ownerless] <= (_MOST_FUTEXES if ownerless else MOST_OF_A_CALL):
            kept.append(place)
    rows = scope.session.rows([scope.number(place) for place in sorted(kept)])
    return (row for row in rows if row.roles.waits or row.roles.lookup)


def _other_end(scope: Scope, row: Row) -> list[Wait]:
    """Those who moved bytes the other way through the pipe while the call waited."""
    columns, place = scope.columns, row.number - scope.columns.start
    reads = row.roles.waits is Awaited.DATA
    opposite = Awaited.ROOM if reads else Awaited.DATA
    near = np.arange(max(place - _NEARBY, 0), min(place + _NEARBY, len(columns)))
    near = near[(columns.file[near] == columns.file[place]) & (columns.result[near] > 0)]
    near = near[scope.calls_that(lambda call: _possible(call).waits is opposite, near)]
    near = near[(columns.ts[near] <= row.raw.end_ns) & (scope.end(near) >= row.ts_ns)]
    threads = (scope.threads[code] for code in np.unique(columns.thread[near]).tolist())
    detail, own = "read" if reads else "write", row.thread
    wait = Wait(Reason.PIPE, -1, row.file, detail, pid=own.pid, tid=own.tid)
    return [
        replace(wait, holder=pid, holder_comm=comm)
        for pid, comm in {thread.pid: thread.comm for thread in threads}.items()
    ]


def _reaped(scope: Scope, row: Row) -> list[Wait]:
    parent = process_key(row.thread)
    return [
        Wait(Reason.CHILD, holder=child.pid, holder_comm=child.comm)
        for child in scope.processes
        if child.pid == row.raw.result and child.parent == parent
        if row.ts_ns <= (child.ended_ns or -1) <= row.raw.end_ns
    ]


def look_from_rows(scope: Scope, row: Row) -> list[Wait]:
    """Stands in for the look that the collector did not get to make."""
    waits = row.roles.waits
    if waits in (Awaited.DATA, Awaited.ROOM) and _is_pipe(scope.session, row):
        return _other_end(scope, row)
    return _reaped(scope, row) if waits is Awaited.CHILD else []
