"""Each thread's stints in order, and what they add up to."""

from itertools import pairwise, starmap
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.moments import Times, in_order
from ptrace_tui.format.stints import Pause
from ptrace_tui.store.columns import Mask


class Spent(NamedTuple):
    """Under their names in JSON."""

    run_ns: int = 0
    queue_ns: int = 0
    throttled_ns: int = 0  # part of the queue
    disk_ns: int = 0
    sleep_ns: int = 0

    @property
    def known_ns(self) -> int:
        return sum(self) - self.throttled_ns

    def members(self, total_ns: int) -> dict[str, int]:
        """As a call has them, for one thread's time."""
        unknown = {"unknown_ns": rest} if (rest := total_ns - self.known_ns) > 0 else {}
        return self._asdict() | unknown

    def plus(self, other: "Spent") -> "Spent":
        return Spent._make(map(sum, zip(self, other, strict=True)))


class Phases(NamedTuple):
    """For each of some stints, the time of each part."""

    run: Times
    pause: Times
    throttled: Times
    queue: Times  # but for the throttled


class Schedule(NamedTuple):
    """Stints as columns; see format/stints.py."""

    task: NDArray[np.intp]
    thread: NDArray[np.uint32]  # an index into the scope's threads
    ran: Times
    left: Times
    woken: Times
    until: Times
    throttled: Times
    pause: NDArray[np.uint8]
    waker: NDArray[np.uint8]
    woken_by: NDArray[np.uint64]
    open: Mask

    def where(self, chosen: NDArray[Any] | slice) -> "Schedule":
        return Schedule._make(column[chosen] for column in self)

    def plus(self, other: "Schedule") -> "Schedule":
        return Schedule._make(np.append(getattr(self, n), getattr(other, n)) for n in self._fields)

    def without_overlaps(self) -> Self:
        """Of sorted stints. Each ends where the next of its thread begins, at the latest."""
        nexts = np.where(np.diff(self.task, append=-1), self.until, np.roll(self.ran, -1))
        until = np.minimum(self.until, nexts)
        woken = np.minimum(self.woken, until)
        throttled = np.minimum(self.throttled, until - woken)
        left = np.minimum(self.left, until)
        return self._replace(left=left, woken=woken, until=until, throttled=throttled)

    def phases(self, starts: Times | int, ends: Times | int) -> Phases:
        """Of what lies between these times."""

        def within(begins: Times, stops: Times) -> Times:
            times: Times = np.minimum(stops, ends)
            times -= np.maximum(begins, starts)
            return times.clip(0, out=times)

        let_go = self.woken + self.throttled
        edges = self.ran, self.left, self.woken, let_go, self.until
        return Phases._make(starmap(within, pairwise(edges)))

    def spent(self, owners: NDArray[Any], count: int, start_ns: int, end_ns: int) -> list[Spent]:
        """By each of so many owners of the stints, between two times."""
        run, pause, throttled, queue = self.phases(start_ns, max(end_ns, start_ns))
        disk = pause * (self.pause == Pause.DISK)
        sleep = pause * (self.pause != Pause.UNKNOWN) - disk
        parts = run, queue + throttled, throttled, disk, sleep
        sums = np.array([np.bincount(owners, part, count) for part in parts], np.int64)
        return list(map(Spent._make, sums.T.tolist()))

    def spent_by(self, task: int, start_ns: int, end_ns: int) -> Spent:
        own = self.where(slice(*np.searchsorted(self.task, (task, task + 1))))
        return own.spent(np.zeros(len(own.task), np.intp), 1, start_ns, end_ns)[0]


def _read(scope: Scope) -> Schedule:
    """A look at a stint in progress gives way to a later one, and to the stint once it ends."""
    stints = scope.session.scheduling.stints()
    threads = scope.thread_codes(np.ascontiguousarray(stints["thread"]))
    tasks, ran = scope.task_of(threads), stints["ran_ns"]
    order = np.flatnonzero(threads)
    order = order[in_order(tasks[order], (2 * ran + (stints["open"] == 0))[order])]
    order = order[(np.diff(tasks[order], append=-1) | np.diff(ran[order], append=-1)) != 0]
    names = "ran_ns", "left_ns", "woken_ns", "until_ns", "throttled_ns", "pause", "waker"
    columns = [stints[name][order] for name in (*names, "woken_by")]
    found = Schedule._make((tasks[order], threads[order], *columns, stints["open"][order] != 0))
    found = found.without_overlaps()
    # A sleep is told of once, and lasts until something else is. A lost record might have been.
    if not scope.session.totals.lost_other:
        asleep = found.open & (found.left < found.woken) & (found.woken == found.until)
        asleep &= np.diff(found.task, append=-1) != 0
        found.woken[asleep] = found.until[asleep] = np.maximum(found.until[asleep], scope.now_ns)
    return found


_by_scope: WeakKeyDictionary[Scope, Schedule] = WeakKeyDictionary()


def schedule_of(scope: Scope) -> Schedule:
    """Sorted by task, then by time. It is empty without --sched."""
    if scope not in _by_scope:
        _by_scope[scope] = _read(scope)
    return _by_scope[scope]
