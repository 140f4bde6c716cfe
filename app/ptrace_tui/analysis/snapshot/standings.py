"""Each thread's state, call, wait and stack."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.waits.looks import looks_of
from ptrace_tui.analysis.waits.waiters import find_waiters, waits_on
from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.format.snapshot import TaskState, ThreadState
from ptrace_tui.format.waits import Wait
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import NO_STACK, Stack, all_stacks, ids_of_tags, stack_for
from ptrace_tui.syscalls.syscall import Awaited

UNKNOWN_STATE = "unknown"

_NO_FRAMES = Stack(NO_STACK, [], "")
_RECENT_NS = 50_000_000  # a sample so close to the end shows a thread that runs


@dataclass
class Standing:
    thread: Thread
    state: str
    call: Row | None = None
    stack: Stack = _NO_FRAMES
    kernel: list[bytes] = field(default_factory=list)  # its functions, innermost first
    remark: str = ""  # printable, as is `waiting`
    still: bool = False  # it was off its CPU at one time with the others that are so marked
    cpu_percent: int | None = None  # of one CPU, during the snapshot
    waiting: str = ""
    look: list[Wait] = field(default_factory=list)
    operations: list[Row] = field(default_factory=list)  # of io_uring, in flight

    @property
    def deadlocked(self) -> bool:
        return bool(self.look and self.look[0].cycle)

    @property
    def holders(self) -> list[int]:
        return sorted({wait.holder for wait in self.look} - {0})


def is_snapshot(scope: Scope) -> bool:
    return bool(scope.session.header.options.get("snapshot"))


def _last_rows(scope: Scope, *kinds: Kind) -> dict[int, Row]:
    """By tid: each thread's last row of those kinds."""
    places = np.flatnonzero(
        np.array([c.kind in kinds for c in scope.calls], bool)[scope.columns.call]
    )
    _, from_the_end = np.unique(scope.columns.thread[places][::-1], return_index=True)
    last = np.sort(places[len(places) - 1 - from_the_end])
    return {row.thread.tid: row for row in scope.session.rows(last + scope.columns.start)}


def _as_found(scope: Scope) -> Iterator[Standing]:
    session, samples = scope.session, _last_rows(scope, Kind.SAMPLE)
    states, stacks = session.file.records(ThreadState), all_stacks(session)
    ids = ids_of_tags(session, np.array([found.tag % 2**32 for found in states], np.uint32))
    for found, stack_id in zip(states, ids.tolist(), strict=True):
        thread, stack = session.threads.by_id(found.thread), stacks.get(stack_id, _NO_FRAMES)
        remark = printable(found.remark)
        if thread.tid in samples and (sampled := stack_for(session, samples[thread.tid])).frames:
            stack, remark = sampled, ""
        call, state = session.blocked.get(thread.tid), printable(found.state)
        measured = 0 <= found.cpu_ns <= found.span_ns > 0
        percent = round(100 * found.cpu_ns / found.span_ns) if measured else None
        kernel = found.kernel.split()
        yield Standing(thread, state, call, stack, kernel, remark, found.still, percent)


def _at_the_end(scope: Scope) -> Iterator[Standing]:
    """A trace knows only the threads that it has seen, and the calls that it was to record."""
    session = scope.session
    last = _last_rows(scope, Kind.SYSCALL, Kind.SAMPLE, Kind.EXEC, Kind.EXIT)
    threads = {thread.tid: thread for thread in scope.threads[1:]}
    threads |= {tid: row.thread for tid, row in (last | session.blocked).items()}
    for tid, thread in threads.items():
        row, process = last.get(tid), session.processes.get(process_key(thread))
        if (row and row.call.kind is Kind.EXIT) or (process and process.ended_ns is not None):
            continue
        if call := session.blocked.get(tid):
            yield Standing(thread, TaskState.SLEEPING, call, stack_for(session, call))
        elif row and row.call.kind is Kind.SAMPLE and row.ts_ns >= scope.now_ns - _RECENT_NS:
            yield Standing(thread, TaskState.RUNNING, stack=stack_for(session, row))
        else:
            yield Standing(thread, UNKNOWN_STATE, remark="it was in no call that was recorded")


def _explain(scope: Scope, standings: list[Standing]) -> None:
    session, looks = scope.session, looks_of(scope.session)
    blocked = (
        w for w in find_waiters(scope) if w.row.unfinished and w.row.call.kind is Kind.SYSCALL
    )
    plain = {tid: waiter.text for waiter in blocked for tid in waiter.tids}
    operations = defaultdict(list)
    for row in scope.in_flight:
        operations[row.thread.tid].append(row)
    for one in standings:
        one.operations = operations[one.thread.tid]
        if not one.call or one.state not in (TaskState.SLEEPING, TaskState.UNINTERRUPTIBLE):
            continue
        one.look = looks.at(one.call)
        if one.look:
            one.waiting = waits_on(session, one.call).text
        elif one.call.roles.waits is Awaited.FUTEX:
            one.waiting = "waits on a futex that has no known owner"
        else:
            one.waiting = plain.get(one.thread.tid, "")


def find_standings(scope: Scope) -> list[Standing]:
    found = list(_as_found(scope) if is_snapshot(scope) else _at_the_end(scope))
    _explain(scope, found)
    return sorted(found, key=lambda one: (one.thread.pid, one.thread.tid))
