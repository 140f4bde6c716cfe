"""The walk back through time, from each wait to the thread that ended it."""

from array import array
from bisect import bisect_left
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.scope import Places
from ptrace_tui.analysis.time.moments import Times
from ptrace_tui.analysis.why.graph import NOBODY, WaitGraph

_MOST_HOPS = 32  # at one instant; past this, threads wait for each other in a cycle


class Path(NamedTuple):
    """Pieces that tile a span, in order. Each is of one stint, or of the hole that follows it."""

    stint: Places
    start: Times
    end: Times


def walk(graph: WaitGraph, task: int, start_ns: int, end_ns: int) -> Path:
    """A waker is followed down to a floor, where the thread that waited takes over again."""
    stints, waits = graph.stints, np.flatnonzero(graph.wakers != NOBODY)
    targets = np.full(len(stints.task), NOBODY)
    targets[waits] = graph.before(graph.wakers[waits], stints.woken[waits])
    columns = stints.ran, stints.left, stints.woken, graph.reaches(), targets
    ran, left, woken, reach, waker = (column.data for column in columns)
    first = graph.firsts[stints.task].data

    pieces, ends = array("q"), array("q")
    waiting: list[tuple[int, int]] = []
    at = int(graph.before(np.array([task]), np.array([end_ns]))[0])
    now, floor, hops = end_ns, start_ns, 0
    while now > start_ns:
        while now <= floor:
            at, floor = waiting.pop()
        if ran[at] >= now:
            at = bisect_left(ran, now, first[at], at) - 1
        other = waker[at]
        if other == NOBODY or now <= left[at] or floor >= woken[at] or hops > _MOST_HOPS:
            pieces.append(at)
            ends.append(now)
            now, hops = ran[at] if ran[at] > floor else floor, 0
            at -= 1
            continue
        hops += 1
        if now > woken[at]:
            pieces.append(at)
            ends.append(now)
            now, hops = woken[at], 0
        if reach[at] > floor:
            waiting.append((at, floor))
            floor = reach[at]
        at = other
    times = np.append(start_ns, np.frombuffer(ends, np.int64)[::-1])
    return Path(np.frombuffer(pieces, np.int64)[::-1].copy(), times[:-1], times[1:])
