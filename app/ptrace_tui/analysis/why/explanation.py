"""From a subject to its causes, which add up to its length."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.blame import blame_of
from ptrace_tui.analysis.samples import Samples
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.time.lives import Work
from ptrace_tui.analysis.time.moments import Times
from ptrace_tui.analysis.why.calls import NO_CALL
from ptrace_tui.analysis.why.cause import Cause, CauseKind
from ptrace_tui.analysis.why.computing import computing_causes
from ptrace_tui.analysis.why.graph import WaitGraph
from ptrace_tui.analysis.why.path import walk
from ptrace_tui.analysis.why.subjects import Subject
from ptrace_tui.analysis.why.waiting import waiting_causes
from ptrace_tui.analysis.wording import began_within
from ptrace_tui.format.cells import distinct
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import Pause
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.stacks import all_stacks

_WAITS = Pause.SLEEP, Pause.DEEP_SLEEP, Pause.DISK


class Explanation(NamedTuple):
    subject: Subject
    causes: list[Cause]  # the largest first
    threads: list[Thread]  # on the path, from its end back


class _Account:
    """The time of a path, by thread and by what it was spent on."""

    def __init__(self, scope: Scope, subject: Subject) -> None:
        self._scope, self._graph = scope, (graph := WaitGraph(scope))
        task = scope.task_of_thread(subject.thread)
        self._path = path = walk(graph, task, subject.start_ns, subject.end_ns)
        self._pieces = pieces = graph.stints.where(path.stint)
        self._phases = pieces.phases(path.start, path.end)
        self._by_task = Groups(pieces.task)
        self._tasks: list[int] = pieces.task[self._by_task.last].tolist()
        codes = scope.task_threads.copy()
        codes[self._tasks] = pieces.thread[self._by_task.last]  # its name at the time
        self._threads = [scope.threads[code] for code in codes.tolist()]

    def threads(self) -> list[Thread]:
        return [self._threads[self._tasks[group]] for group in np.argsort(-self._by_task.last)]

    def _of_tasks(self, times: Times) -> Iterator[tuple[int, int, Places]]:
        """Each task that has some of this time: how much, and in which pieces."""
        some = np.flatnonzero(times)
        groups = Groups(self._pieces.task[some])
        for group, ns in enumerate(groups.sum(times[some]).tolist()):
            own = some[groups.members(group)]
            yield int(self._pieces.task[own[0]]), ns, own

    def _plain(self, kind: CauseKind, what: str, task: int, ns: int, pieces: Places) -> Cause:
        thread, path = self._threads[task], self._path
        span = int(path.start[pieces[0]]), int(path.end[pieces[-1]])
        return Cause(kind, ns, thread, what, self._graph.calls.around(task, thread.tid, *span))

    def _samples(self) -> tuple[Samples, Samples]:
        """Those on the path: in a turn on a CPU, and between calls before --sched was on."""
        scope, path, pieces = self._scope, self._path, self._pieces
        places = scope.of_kind(Kind.SAMPLE)
        places = places[
            (scope.columns.ts[places] > path.start[0]) & (scope.columns.ts[places] <= path.end[-1])
        ]
        at = np.searchsorted(path.end, scope.columns.ts[places])
        own = pieces.task[at] == scope.task(places)
        places, at = places[own], at[own]
        times, since_ns = scope.columns.ts[places], scope.session.scheduling.since_ns
        early = (times > pieces.until[at]) & (
            times < (scope.now_ns if since_ns is None else since_ns)
        )
        early &= self._graph.calls.at(scope.task(places), times) == NO_CALL
        return Samples(scope, places[times <= pieces.left[at]]), Samples(scope, places[early])

    def _computing(self, samples: Samples) -> Iterator[Cause]:
        for task, ns, pieces in self._of_tasks(self._phases.run):
            named = list(computing_causes(samples, task, self._threads[task], ns))
            yield from named
            rest = ns - sum(cause.ns for cause in named)
            yield self._plain("cpu", "computed", task, rest, pieces)

    def _held_back(
        self, kind: CauseKind, what: str, times: Times, samples: Samples
    ) -> Iterator[Cause]:
        """A thread that was preempted, not woken, was held back in whatever it was computing."""
        for task, ns, pieces in self._of_tasks(times):
            cause = self._plain(kind, what, task, ns, pieces)
            preempted = times[pieces[self._pieces.pause[pieces] == Pause.NONE]].sum()
            if preempted * 2 > ns and (hot := samples.hottest(task)):
                cause = cause._replace(what=f"{what}, at work in {hot.text}", stack=hot.stack)
            yield cause

    def _unseen(self, samples: Samples, task: int, holes: Work, pieces: Places) -> Iterator[Cause]:
        """All that is known is which call it was in."""
        index, thread = self._graph.calls, self._threads[task]
        calls = np.arange(*np.searchsorted(index.task, (task, task + 1)))
        times = np.rint(holes.by(index.end[calls]) - holes.by(index.start[calls])).astype(np.int64)
        calls, times = calls[times > 0], times[times > 0]
        rest = int((holes.ends - holes.starts).sum())
        stacks, (numbers, which) = all_stacks(self._scope.session), distinct(index.stacks(calls))
        blames = [blame_of(stacks.get(number)) for number in numbers]
        places = np.unique([found.text for found in blames], return_inverse=True)[1]
        groups = Groups(index.call[calls], places[which])
        for group, total in enumerate(groups.sum(times).tolist()):
            own, ns = calls[groups.members(group)], min(total, rest)
            name, when = index.name(own[0]), began_within(*index.start[own[[0, -1]]].tolist())
            rest -= ns
            text = conjoin(f"tid == {thread.tid}", f"name == {name}", when)
            stack, where = blames[which[groups.first[group]]]
            yield Cause("unknown", ns, thread, f"was in {name}{where}", text, stack)
        sampled = min(samples.count(task) * self._scope.session.scheduling.sample_period_ns, rest)
        yield from computing_causes(samples, task, thread, sampled)
        yield self._plain("unknown", "was between recorded calls", task, rest - sampled, pieces)

    def causes(self) -> Iterator[Cause]:
        path, pieces, phases = self._path, self._pieces, self._phases
        running, unscheduled = self._samples()
        yield from self._computing(running)
        yield from self._held_back("queue", "queued for a CPU", phases.queue, running)
        throttled = "was throttled by its cgroup"
        yield from self._held_back("throttled", throttled, phases.throttled, running)
        waited = phases.pause * np.isin(pieces.pause, _WAITS)
        totals = np.bincount(path.stint, waited).astype(np.int64)
        if len(waits := np.flatnonzero(totals)):
            yield from waiting_causes(self._graph, self._threads, waits, totals[waits])
        # A piece has at most a pause of no known kind and, after its stint, a hole.
        blind, hole = phases.pause - waited, path.end - np.clip(pieces.until, path.start, path.end)
        for task, _, own in self._of_tasks(blind + hole):
            left = np.clip(pieces.left[own], path.start[own], path.end[own])
            starts = np.stack((left, path.end[own] - hole[own]), axis=1).ravel()
            ends = np.stack((left + blind[own], path.end[own]), axis=1).ravel()
            holes = Work(starts[starts < ends], ends[starts < ends])
            yield from self._unseen(unscheduled, task, holes, own)


def explain(scope: Scope, subject: Subject) -> Explanation:
    if subject.end_ns <= subject.start_ns:
        return Explanation(subject, [], [])
    account = _Account(scope, subject)
    causes = sorted((c for c in account.causes() if c.ns > 0), key=lambda cause: -cause.ns)
    return Explanation(subject, causes, account.threads())
