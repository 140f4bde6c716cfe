"""Who held up whom: each wait with the thread that ended it, and how far back that one is to blame.

docs/why.md gives the rules and their reasons.
"""

from collections.abc import Callable

import numpy as np

from ptrace_tui.analysis.addresses import is_socket
from ptrace_tui.analysis.locks import may_be_locks
from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.analysis.time.moments import LONG_AGO, Moments, Times, in_order
from ptrace_tui.analysis.time.schedule import schedule_of
from ptrace_tui.analysis.why.calls import NO_CALL, CallIndex
from ptrace_tui.analysis.why.endings import Ending, find_endings
from ptrace_tui.analysis.why.inferred import (
    Holders,
    as_schedule,
    births,
    teardowns,
    unscheduled_waits,
)
from ptrace_tui.format.stints import Pause, Waker
from ptrace_tui.store.columns import Flow, Mask
from ptrace_tui.syscalls.syscall import Awaited

NOBODY = -1
_SHARE, _SHARE_FOR_LOCKS = 0.1, 0.5  # of a thread's past, that must have been waited for
_HARMLESS_NS = 200_000  # to follow a waker so much further than the wait needs no closer look
_GLANCE_NS, _GLANCE_SHARE = 2_000_000, 0.05  # the work between a timeout and the same wait again
_ONE_FUTEX = 64  # a condition variable has two words
_ENDS_OF_A_WAIT = Waker.THREAD, Waker.OUTSIDE, Waker.NETWORK


class WaitGraph:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.calls = CallIndex(scope)
        recorded, holders, endings = schedule_of(scope), Holders(scope), find_endings(scope)
        inferred = [*births(scope, recorded), *teardowns(scope, endings, recorded)]
        inferred += unscheduled_waits(self.calls, holders, endings, recorded)
        both = as_schedule(scope, inferred).plus(recorded)
        self.stints = both.where(in_order(both.task, both.ran)).without_overlaps()
        self._moments = Moments(self.stints.task, self.stints.ran)
        self.firsts = np.flatnonzero(np.diff(self.stints.task, prepend=-1))  # each task's birth
        self._name_holders(holders)
        self._name_timeouts()
        self._see_through_timeouts()
        self._pass_over_those_cut_short(endings)

    def amid(self, waits: Places) -> tuple[Places, Times]:
        """The task of each of these stints, and a time within its pause."""
        stints = self.stints
        return stints.task[waits], (stints.left[waits] + stints.woken[waits]) // 2

    def calls_of(self, waits: Places) -> Places:
        """The call in which each of these stints paused."""
        return self.calls.at(*self.amid(waits))

    def before(self, tasks: Places, times: Times) -> Places:
        """The last stint of each task that began before the time."""
        return np.maximum(self._moments.last(tasks, times - 1), self.firsts[tasks])

    def _name_holders(self, holders: Holders) -> None:
        """Nothing has ended a wait that goes on, but it may be known who will."""
        stints = self.stints
        waits = np.flatnonzero(
            stints.open & (stints.waker == Waker.NONE) & (stints.left < stints.woken)
        )
        for at, row in self.calls.blocked(self.calls_of(waits)).items():
            if holder := holders.of(row.thread.tid, row.ts_ns):
                stints.waker[waits[at]], stints.woken_by[waits[at]] = Waker.THREAD, holder

    def _ended_unseen(self) -> Places:
        stints = self.stints
        return np.flatnonzero(
            (stints.pause == Pause.SLEEP) & (stints.waker == Waker.NONE) & ~stints.open
        )

    def _name_timeouts(self) -> None:
        """Where the wake-up was missed, the call's result may tell of it."""
        waits = self._ended_unseen()
        self.stints.waker[waits[self.calls.timed_out(self.calls_of(waits))]] = Waker.TIMER

    def _waker_tasks(self) -> Places:
        stints = self.stints
        codes = self.scope.thread_codes(stints.woken_by)
        tasks = self.scope.task_of(codes)
        followed = (stints.waker == Waker.THREAD) & (codes > 0) & (tasks != stints.task)
        return np.where(followed, tasks, NOBODY)

    def _transfers(self, test: Callable[[bytes], object]) -> tuple[Moments, Mask]:
        """Those on some files, and which of them are sent."""
        scope = self.scope
        places = np.flatnonzero(scope.columns.flow) if any(map(test, scope.files)) else np.arange(0)
        places = places[scope.files_that(test, places) & scope.ok(places)]
        tasks, sent = scope.task(places), scope.columns.flow[places] & Flow.OUT.value != 0
        times = np.where(sent, scope.columns.ts[places], scope.end(places))  # not a read that waits
        order = in_order(tasks, times)
        return Moments(tasks[order], times[order]), sent[order]

    def _stirred_others(self, tasks: Places, starts: Times, ends: Times) -> Mask:
        """Whether each task woke a thread, or sent something, between two times."""
        wakers = self._waker_tasks()
        woken = np.flatnonzero(wakers != NOBODY)
        woken = woken[in_order(wakers[woken], self.stints.woken[woken])]
        wakes = Moments(wakers[woken], self.stints.woken[woken])
        messages, sent = self._transfers(lambda file: not file.startswith(b"/"))
        sent_so_far = np.append(0, np.cumsum(sent))
        sent_before, sent_after = (sent_so_far[messages.count(tasks, t)] for t in (starts, ends))
        found: Mask = wakes.count(tasks, starts) < wakes.count(tasks, ends)
        return found | (sent_before < sent_after)

    def _waits_again(self, timed: Places, nexts: Places) -> Mask:
        """Which threads only glanced round after a timeout, and went back to the same wait."""
        stints, calls = self.stints, self.calls
        ran_so_far = np.cumsum(stints.left - stints.ran)
        glance = np.maximum((stints.woken[timed] - stints.left[timed]) * _GLANCE_SHARE, _GLANCE_NS)
        first, second = self.calls_of(timed), self.calls_of(nexts)
        again: Mask = (first != NO_CALL) & (second != NO_CALL)
        again &= (calls.call[first] == calls.call[second]) & ~calls.awaiting(first, Awaited.TIME)
        again &= ran_so_far[nexts] - ran_so_far[timed] <= glance
        if len(some := np.flatnonzero(again)):
            first, second, timed, nexts = first[some], second[some], timed[some], nexts[some]
            before, after = calls.args(np.append(first, second), 1).reshape(2, -1)
            near = np.where(calls.awaiting(first, Awaited.FUTEX), _ONE_FUTEX, 1)
            stirred = self._stirred_others(
                stints.task[timed], stints.woken[timed], stints.left[nexts]
            )
            again[some] = (np.abs(after - before) < near) & ~stirred & ~calls.sleeps(first)
        return again

    def _see_through_timeouts(self) -> None:
        """A wait that a timer or an unseen signal broke up belongs to whoever ended it at last."""
        stints, unseen = self.stints, self._ended_unseen()
        in_vain = stints.waker == Waker.TIMER
        in_vain[unseen] = self.calls.interrupted(self.calls_of(unseen))
        waits = np.flatnonzero(stints.pause != Pause.NONE)
        timed = np.flatnonzero(in_vain[waits[:-1]])
        timed = timed[stints.task[waits[timed]] == stints.task[waits[timed + 1]]]
        broken = timed[self._waits_again(waits[timed], waits[timed + 1])]
        whole = np.delete(np.arange(len(waits)), broken)
        finals = waits[whole[np.searchsorted(whole, broken)]]
        ended = np.isin(stints.waker[finals], _ENDS_OF_A_WAIT)
        stints.waker[waits[broken[ended]]] = stints.waker[finals[ended]]
        stints.woken_by[waits[broken[ended]]] = stints.woken_by[finals[ended]]

    def _pass_over_those_cut_short(self, endings: dict[int, Ending]) -> None:
        """Any thread of a process may be the one that tells others of its end. It does so for the
        thread that ended it."""
        stints, wakers = self.stints, self._waker_tasks()
        enders = np.full(len(self.firsts) + 1, NOBODY)  # by task; the last is for NOBODY
        ended_ns = np.zeros(len(enders), np.int64)
        for ending in endings.values():
            enders[ending.tasks] = self.scope.task_of(ending.thread)
            ended_ns[ending.tasks] = ending.time_ns
        waits = np.flatnonzero(enders[wakers] != NOBODY)
        waits = waits[stints.woken[waits] >= ended_ns[wakers[waits]]]
        waits = waits[enders[stints.task[waits]] != enders[wakers[waits]]]
        wakers[waits] = enders[wakers[waits]]
        self.wakers = wakers  # a task for each stint, or NOBODY

    def _awaits_reply(self, waits: Places) -> Mask:
        messages, sent = self._transfers(is_socket)
        last = messages.last(self.stints.task[waits], self.stints.left[waits])
        found: Mask = np.append(sent, False)[last]
        return found

    def _is_lock(self, waits: Places) -> Mask:
        calls = self.calls_of(waits)
        is_futex = self.calls.awaiting(calls, Awaited.FUTEX)
        found = self.calls.awaiting(calls, Awaited.LOCK, Awaited.SEMAPHORE)
        found[is_futex] = may_be_locks(*self.calls.args(calls[is_futex], 3)[1:])
        return found | np.equal(self.stints.pause[waits], Pause.DEEP_SLEEP)

    def reaches(self) -> Times:
        """For each stint, the time back to which its waker is followed."""
        stints, count = self.stints, len(self.firsts)
        waits = np.flatnonzero(self.wakers != NOBODY)
        pairs = stints.task[waits] * count + self.wakers[waits]
        order = in_order(pairs, stints.woken[waits])
        waits, pairs = waits[order], pairs[order]
        wakers, left, woken = self.wakers[waits], stints.left[waits], stints.woken[waits]
        wakes = Moments(pairs, woken)
        # The waker's past goes back to when the waiter last set it going, or else to its birth.
        started = wakes.last(wakers * count + stints.task[waits], woken)
        since = np.maximum(np.append(woken, 0)[started], stints.woken[self.firsts[wakers]])
        waited_so_far = np.append(0, np.cumsum(np.where(left == LONG_AGO, 0, woken - left)))
        waited = (
            waited_so_far[1:] - waited_so_far[np.minimum(wakes.count(pairs, since), len(waits))]
        )
        share = waited / np.maximum(woken - since, 1)
        further = (share >= _SHARE) & (stints.pause[waits] != Pause.NONE)
        doubtful = np.flatnonzero(further & (left - since > _HARMLESS_NS))
        if len(doubtful):
            further[doubtful[self._awaits_reply(waits[doubtful])]] = False
            doubtful = doubtful[share[doubtful] < _SHARE_FOR_LOCKS]
            further[doubtful[self._is_lock(waits[doubtful])]] = False
        found = stints.left.copy()
        found[waits[further]] = np.minimum(left, since)[further]
        return found
