"""An event loop that was kept from its epoll by a blocking call, or by computing."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis import families
from ptrace_tui.analysis.addresses import is_socket
from ptrace_tui.analysis.blame import blame_of
from ptrace_tui.analysis.findings.finding import Observation
from ptrace_tui.analysis.samples import Samples
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.time.schedule import schedule_of
from ptrace_tui.analysis.time.silent import Silent, silent_threads
from ptrace_tui.analysis.why.computing import computing_causes
from ptrace_tui.analysis.wording import began_within, rows_between
from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import Stack, stack_for
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.units import format_duration

STALL_NS = 200_000_000
_UNSPLIT_NS = 500_000_000  # without --sched, less than this may be a busy machine's queue
_NEW_EPOLLS = "epoll_create", "epoll_create1"
_MOST_LOOKED_AT = 50  # of one loop's stalls
_PARKED = 128, 0  # the operation and value with which Go parks a thread that it has no work for


class _Stall(NamedTuple):
    ns: int
    what: str
    filter: str
    evidence: Places
    stack: Stack | None


def _are_syscalls(scope: Scope, places: Places) -> Mask:
    """An operation of io_uring keeps no thread from anything."""
    return scope.calls_that(lambda call: call.kind is Kind.SYSCALL, places)


def _loops(scope: Scope) -> Iterator[Places]:
    """The polls of each epoll that one thread has to itself: else another could take over."""
    polls = scope.find(families.EPOLLS)
    polls = polls[_are_syscalls(scope, polls)]
    groups = Groups(scope.process(polls), np.maximum(scope.columns.fd[polls], 0))
    tasks = scope.task(polls)
    for group in np.flatnonzero(groups.least(tasks) == groups.greatest(tasks)).tolist():
        yield polls[groups.members(group)]


def _serves_many(scope: Scope, polls: Places) -> bool:
    """A thread that only ever waits, and for one event, has nothing else to keep waiting."""
    most, timeouts = scope.raw(polls, 2, 3).astype(np.int32)
    glances = (timeouts == 0) & ~scope.named({"epoll_pwait2"}, polls)  # whose timeout is a pointer
    return bool((most > 1).any() or glances.any())


def _sleeps(row: Row) -> bool:
    """Whether it is made in order to wait."""
    return row.unfinished or row.roles.waits not in (None, Awaited.DATA, Awaited.ROOM)


def _in_call(scope: Scope, row: Row, ns: int, evidence: Places) -> _Stall | None:
    parks = row.call.name == "futex" and tuple(arg % 2**32 for arg in row.raw.args[1:3]) == _PARKED
    may_have_queued = row.raw.run_ns < 0 and ns < _UNSPLIT_NS and not _sleeps(row)
    if parks or row.raw.queue_ns * 2 > ns or may_have_queued:
        return None
    file = f" on {printable(row.file)}" if row.file else ""
    stack, where = blame_of(stack_for(scope.session, row))
    rows = f"tid == {row.thread.tid} and {began_within(row.ts_ns, row.ts_ns)}"
    return _Stall(ns, f"in {row.call.name}{file}{where}", rows, evidence, stack)


def _computing(scope: Scope, turn: Places) -> _Stall | None:
    """`turn` has the thread's rows from one poll to the next. Many requests in one are no stall."""
    columns, task = scope.columns, int(scope.task(turn[0]))
    calls = turn[_are_syscalls(scope, turn)]
    serving = (columns.flow[calls] != 0) & scope.files_that(is_socket, calls)
    edges = np.union1d([0, len(calls) - 1], np.flatnonzero(serving))
    between = np.append(0, np.cumsum(columns.ts[calls[1:]] - scope.end(calls[:-1])))
    stretches = np.diff(between[edges])
    longest = int(stretches.argmax())
    if stretches[longest] < STALL_NS:
        return None
    first, last = calls[edges[longest : longest + 2]].tolist()
    start_ns, end_ns = int(scope.end(first)), int(columns.ts[last])
    own, what = turn[(turn >= first) & (turn <= last)], "between calls"
    spent = schedule_of(scope).spent_by(task, start_ns, end_ns)
    length_ns = end_ns - start_ns
    if spent.run_ns * 2 < length_ns if spent.known_ns else length_ns < _UNSPLIT_NS:
        return None
    samples = Samples(scope, own[scope.calls_that(lambda call: call.kind is Kind.SAMPLE, own)])
    causes = computing_causes(samples, task, scope.threads[columns.thread[first]], length_ns)
    if hottest := max(causes, key=lambda cause: cause.ns, default=None):
        what = hottest.what.replace("computed", "computing", 1)
    elif spent.known_ns:
        what = "computing"
    rows = rows_between(scope.number(first), scope.number(last))
    return _Stall(
        length_ns,
        what,
        f"tid == {scope.tid(first)} and {rows}",
        own,
        hottest.stack if hottest else None,
    )


def _rows_between(scope: Scope, first: int, last: int) -> Places:
    """Those of the first one's thread."""
    return first + np.flatnonzero(scope.task(slice(first, last + 1)) == scope.task(first))


def _is_closed(scope: Scope, turn: Places) -> bool:
    """Then the next poll is another loop's."""
    ends = scope.named({"close"}, turn) & (scope.columns.fd[turn] == scope.columns.fd[turn[0]])
    return bool(ends.any() or scope.named(families.EXECS, turn).any())


def _stall_in(scope: Scope, turn: Places) -> _Stall | None:
    durations = scope.columns.dur[turn[1:-1]] * _are_syscalls(scope, turn[1:-1])
    if durations.max(initial=0) >= STALL_NS:
        place = turn[1:-1][[durations.argmax()]]
        # It may idle in another epoll, unless that was made for this wait, as by Node's execSync.
        if scope.name(place[0]) in families.EPOLLS and not scope.named(_NEW_EPOLLS, turn).any():
            return None
        return _in_call(scope, scope.row(place[0]), int(durations.max()), place)
    complete = not scope.session.header.restrictions and not scope.session.totals.lost_calls
    return _computing(scope, turn) if complete else None


def _still_computing(scope: Scope, polls: Places, silent: Silent) -> _Stall | None:
    turn = _rows_between(scope, polls[-1], len(scope.columns) - 1)
    if _is_closed(scope, turn):
        return None
    what = f"computing in {silent.hot.text}" if silent.hot else "since its last call"
    rows = f"tid == {silent.thread.tid} and row >= {scope.number(polls[-1])}"
    return _Stall(
        silent.ns, f"{what}, and has not gone on", rows, turn, silent.hot and silent.hot.stack
    )


def _stalls(scope: Scope, polls: Places, silent: dict[int, Silent]) -> Iterator[_Stall | None]:
    away = scope.columns.ts[polls[1:]] - scope.end(polls[:-1])
    long = np.flatnonzero(away >= STALL_NS)
    for at in long[np.argsort(-away[long])][:_MOST_LOOKED_AT].tolist():
        if not _is_closed(scope, turn := _rows_between(scope, polls[at], polls[at + 1])):
            yield _stall_in(scope, turn)
    if own := silent.get(scope.tid(polls[-1])):
        yield _still_computing(scope, polls, own)
    row = next((row for row in scope.blocked if row.thread.tid == scope.tid(polls[-1])), None)
    if not row or row.call.name in families.EPOLLS or scope.now_ns - row.ts_ns < STALL_NS:
        return
    if not _is_closed(scope, _rows_between(scope, polls[-1], len(scope.columns) - 1)):
        yield _in_call(scope, row, scope.now_ns - row.ts_ns, polls[-1:])


def stalled_loops(scope: Scope) -> Iterator[Observation]:
    loops = list(_loops(scope)) if scope.session.header.is_timed else []
    silent = {one.thread.tid: one for one in silent_threads(scope)} if loops else {}
    for polls in loops:
        stalls = sorted(filter(None, _stalls(scope, polls, silent)), key=lambda stall: -stall.ns)
        if not stalls or not _serves_many(scope, polls):
            continue
        counts = Counter(stall.what for stall in stalls)
        for stall in stalls:
            if count := counts.pop(stall.what, 0):
                text = f"the event loop of {scope.who(polls[-1])} stood still for "
                text += f"{format_duration(stall.ns)} {stall.what}"
                again = f", the longest of {count} or more such stalls" if count > 1 else ""
                yield Observation(text + again, stall.filter, stall.evidence, stall.stack)
