"""Waits that no stint tells of, but that the rows and the looks at blocked calls prove."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.moments import LONG_AGO
from ptrace_tui.analysis.time.schedule import Schedule
from ptrace_tui.analysis.waits.looks import looks_of
from ptrace_tui.analysis.why.calls import CallIndex
from ptrace_tui.analysis.why.endings import Ending
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.stints import Pause, Waker
from ptrace_tui.format.waits import Reason
from ptrace_tui.store.processes import process_key
from ptrace_tui.syscalls.syscall import Awaited

_SHORTEST_NS = 100_000


class Inferred(NamedTuple):
    """A stint that is nothing but a pause."""

    thread: int
    left_ns: int
    woken_ns: int
    pause: Pause = Pause.SLEEP
    waker: Waker = Waker.NONE
    woken_by: int = 0
    open: bool = False


def as_schedule(scope: Scope, waits: list[Inferred]) -> Schedule:
    threads, left, woken, pauses, wakers = (
        np.array([w[:5] for w in waits], np.int64).reshape(-1, 5).T
    )
    return Schedule(
        scope.task_of(threads),
        threads.astype(np.uint32),
        *(left, left, woken, woken, np.zeros(len(waits), np.int64)),
        pauses.astype(np.uint8),
        wakers.astype(np.uint8),
        np.array([wait.woken_by for wait in waits], np.uint64),
        np.array([wait.open for wait in waits], bool),
    )


def births(scope: Scope, schedule: Schedule) -> list[Inferred]:
    """One for each task, from long ago. It has no length if the birth was not seen."""
    codes = scope.task_threads.tolist()
    found = [Inferred(code, LONG_AGO, LONG_AGO, Pause.BIRTH) for code in codes]
    tasks = {
        (*process_key(t), t.tid): task for task, t in enumerate(scope.threads[c] for c in codes)
    }

    def born(task: int, time_ns: int, parent: int) -> None:
        found[task] = found[task]._replace(woken_ns=time_ns, waker=Waker.THREAD, woken_by=parent)

    forks = scope.of_kind(Kind.FORK)
    for place, (pid, tid, start) in zip(forks, scope.raw(forks, 0, 1, 2).T.tolist(), strict=True):
        if (pid, start, tid) in tasks:
            parent = scope.threads[scope.columns.thread[place]]
            born(tasks[pid, start, tid], int(scope.columns.ts[place]), parent.id)
    seen = schedule.where((schedule.pause == Pause.BIRTH) & (schedule.waker == Waker.THREAD))
    for birth in zip(seen.task.tolist(), seen.woken.tolist(), seen.woken_by.tolist(), strict=True):
        born(*birth)
    return found


def teardowns(scope: Scope, endings: dict[int, Ending], schedule: Schedule) -> Iterator[Inferred]:
    """The thread that ends a process waits, in effect, until the last one is gone."""
    lasts = schedule.where(np.diff(schedule.task, append=-1) != 0)
    ends = dict(zip(lasts.task.tolist(), lasts.until.tolist(), strict=True))
    for ending in endings.values():
        own = ends.get(int(scope.task_of(ending.thread)), 0)
        last, task = max((ends.get(task, 0), task) for task in ending.tasks)
        if 0 < own < last:
            identity = scope.threads[scope.task_threads[task]].id
            yield Inferred(ending.thread, own, last, Pause.NONE, Waker.THREAD, identity)


class Holders:
    """The one traced thread that a look found a call to be waiting for."""

    def __init__(self, scope: Scope) -> None:
        self._looks = dict(looks_of(scope.session).latest)
        threads = [scope.threads[code] for code in scope.task_threads.tolist()]
        self._ids: dict[int, int] = {thread.tid: thread.id for thread in threads[1:]}
        self._lone: dict[int, int] = {}
        for thread in threads[1:]:
            self._lone[thread.pid] = 0 if thread.pid in self._lone else thread.id

    def of(self, tid: int, began_ns: int) -> int:
        """Its id, or 0. Of a child it is the main thread; any other process must have but one."""
        look = self._looks.get((tid, began_ns), [])
        if len(look) != 1 or look[0].omitted:
            return 0
        wait = look[0]
        if wait.holder_tid or wait.reason == Reason.CHILD:
            return self._ids.get(wait.holder_tid or wait.holder, 0)
        return self._lone.get(wait.holder, 0)


def _waits_before(
    index: CallIndex, holders: Holders, endings: dict[int, Ending], since_ns: int
) -> Iterator[Inferred]:
    scope = index.scope
    reaped = {
        (scope.processes[process].pid, scope.processes[process].parent): ending
        for process, ending in endings.items()
    }
    long = (index.end - index.start >= _SHORTEST_NS) & (index.end <= since_ns)
    calls = np.flatnonzero(long & (index.place < len(scope.columns)))
    sleeps, reaps = index.sleeps(calls), index.awaiting(calls, Awaited.CHILD)
    facts = index.place[calls], index.start[calls], index.end[calls], sleeps, reaps
    for place, start, end, slept, reaps_one in zip(*(f.tolist() for f in facts), strict=True):
        code = int(scope.columns.thread[place])
        thread = scope.threads[code]
        child = reaped.get((int(scope.columns.result[place]), process_key(thread)))
        if slept:
            yield Inferred(code, start, end, waker=Waker.TIMER)
        elif reaps_one and child and start < child.time_ns <= end:
            identity = scope.threads[child.thread].id
            yield Inferred(code, start, child.time_ns, waker=Waker.THREAD, woken_by=identity)
        elif not reaps_one and (holder := holders.of(thread.tid, start)):
            yield Inferred(code, start, end, waker=Waker.THREAD, woken_by=holder)


def unscheduled_waits(
    index: CallIndex, holders: Holders, endings: dict[int, Ending], schedule: Schedule
) -> list[Inferred]:
    """Those that ended without --sched, and those of threads that have not stirred since."""
    scope = index.scope
    since_ns = scope.session.scheduling.since_ns
    waits: list[Inferred] = []
    if since_ns != 0:
        waits += _waits_before(
            index, holders, endings, scope.now_ns if since_ns is None else since_ns
        )
    scheduled = set(np.unique(schedule.task).tolist())
    codes = scope.thread_codes(np.array([row.thread.id for row in scope.blocked], np.uint64))
    for code, row in zip(codes.tolist(), scope.blocked, strict=True):
        if scope.task_of(code) not in scheduled and row.ts_ns < scope.now_ns:
            waits.append(Inferred(code, row.ts_ns, scope.now_ns, open=True))
    return waits
