"""The threads put together: those that stand alike, and those that cannot go on."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.snapshot.standings import (
    UNKNOWN_STATE,
    Standing,
    find_standings,
    is_snapshot,
)
from ptrace_tui.analysis.waits.waiters import Deadlock, find_deadlocks
from ptrace_tui.escape import task_name
from ptrace_tui.format.snapshot import FoundProcess, TaskState
from ptrace_tui.format.waits import Reason
from ptrace_tui.store.processes import process_key
from ptrace_tui.syscalls import futex

_LAST_STATES = TaskState.SLEEPING, UNKNOWN_STATE, TaskState.ZOMBIE
_BUSY_PERCENT = 10
_HELD = Reason.LOCK, Reason.MUTEX, Reason.UNACCEPTED


class Standstill(NamedTuple):
    """A process that none of its own threads can set going again."""

    pid: int
    tids: list[int]
    text: str


class Picture(NamedTuple):
    wall_ns: int
    of_a_trace: bool  # at its end
    standings: list[Standing]
    groups: list[list[Standing]]  # those that most likely explain a hang come first
    processes: dict[int, FoundProcess]
    deadlocks: list[Deadlock]
    standstills: list[Standstill]


def _likeness(one: Standing, every_frame: bool) -> Hashable:
    name = one.call.call.name if one.call else ""
    return one.state, name, tuple(one.kernel), tuple(one.stack.shown(every_frame)), one.stack.remark


def _rank(group: list[Standing]) -> tuple[int, ...]:
    state = group[0].state
    return (
        not any(one.deadlocked for one in group),
        _LAST_STATES.index(state) if state in _LAST_STATES else -1,
        not any(one.look and one.look[0].reason in _HELD for one in group),
        not any((one.cpu_percent or 0) >= _BUSY_PERCENT for one in group),
        len(group),
    )


def _needs_a_sibling(one: Standing) -> bool:
    if not (one.still and one.call and one.call.call.name == "futex"):
        return False
    _, operation, _, timeout, *_ = one.call.raw.args
    own = operation & futex.PRIVATE or (one.look and one.look[0].holder_tid)
    return one.state == TaskState.SLEEPING and bool(own) and not timeout


def _standstills(standings: list[Standing]) -> Iterator[Standstill]:
    """This is all that can be said of locks that have no owner to read, as Python's."""
    processes = defaultdict(list)
    for one in standings:
        if one.state != TaskState.ZOMBIE:
            processes[one.thread.pid].append(one)
    for pid, threads in processes.items():
        if all(_needs_a_sibling(one) and not one.deadlocked for one in threads):
            text = (
                f"every thread of {task_name(threads[0].thread.comm, pid)} waits with no timeout "
                "on a futex of that process, so only a signal can wake one"
            )
            yield Standstill(pid, [one.thread.tid for one in threads], text)


def _processes(scope: Scope, standings: list[Standing]) -> dict[int, FoundProcess]:
    earlier = {process.pid: process for process in scope.session.file.records(FoundProcess)}
    found = {}
    for key in dict.fromkeys(process_key(one.thread) for one in standings):
        process = scope.processes[scope.process_codes[key]]
        before = earlier.get(key[0]) if process.started_ns is None else None
        known = before or FoundProcess(key[0], (process.parent or [0])[0], process.comm)
        command = b" ".join(process.images[-1].argv) if process.images else known.command
        found[key[0]] = FoundProcess(key[0], known.parent, command)
    return found


def take_picture(scope: Scope, *, every_frame: bool) -> Picture:
    standings = find_standings(scope)
    alike = defaultdict(list)
    for one in standings:
        alike[_likeness(one, every_frame)].append(one)
    some_threads = any(text.startswith("-t ") for text in scope.session.header.restrictions)
    of_a_trace = not is_snapshot(scope)
    return Picture(
        scope.session.header.wall_ns + (scope.now_ns if of_a_trace else 0),
        of_a_trace,
        standings,
        sorted(alike.values(), key=_rank),
        _processes(scope, standings),
        [deadlock for deadlock in find_deadlocks(scope) if deadlock.lasts],
        [] if some_threads else list(_standstills(standings)),
    )
