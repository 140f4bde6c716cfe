"""Cycles of threads in which nobody who could end a wait is free to."""

from collections.abc import Callable, Mapping
from functools import cache

from ptrace_tui.collector.blocked.waits.call import Blocked
from ptrace_tui.collector.blocked.waits.futexes import has_timeout, only_siblings_wake
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.graphs import reachable


def find_deadlocks(
    waiting: Mapping[Blocked, list[Wait]], threads_of: Callable[[int], list[int]]
) -> dict[int, int]:
    """For each tid on a cycle, the lowest tid of that cycle.

    Any thread of a holder can release what it holds, so all of them have to be stuck. An event
    loop never is, since signals and timers reach it. A thread idle on a futex of its process is
    stuck if its siblings are, but forms no cycle: it may be waiting for a signal handler.
    """
    threads = cache(lambda pid: set(threads_of(pid)))
    named: dict[int, set[int]] = {}
    idle: dict[int, int] = {}
    for call, waits in waiting.items():
        certain = all(w.holder and not w.omitted and w.reason != Reason.WATCH for w in waits)
        if waits and certain and not has_timeout(call):
            releasers = [{w.holder_tid} if w.holder_tid else threads(w.holder) for w in waits]
            if all(releasers):
                named[call.tid] = set().union(*releasers)
        elif only_siblings_wake(call):
            idle[call.tid] = call.pid
    while named:
        stuck = named.keys() | idle.keys()
        hopeful = {pid for pid in set(idle.values()) if not threads(pid) <= stuck}
        still = {tid: releasers for tid, releasers in named.items() if releasers <= stuck}
        if len(still) == len(named) and not hopeful:
            break
        named, idle = still, {tid: pid for tid, pid in idle.items() if pid not in hopeful}
    awaited = set().union(*named.values())
    reach = {
        tid: set(reachable(named[tid], lambda other: named.get(other, ())))
        for tid in named.keys() & awaited
    }
    return {
        tid: min(other for other in reached if tid in reach.get(other, ()))
        for tid, reached in reach.items()
        if tid in reached
    }
