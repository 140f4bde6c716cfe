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


def _visits(graph: WaitGraph, task: int, start_ns: int, end_ns: int) -> tuple[Places, Times]:
    """The last stint and the end of each stay with one thread, from the end of the span back.

    A waker is followed down to a floor, where the thread that waited takes over again.
    """
    stints, waits = graph.stints, np.flatnonzero(graph.wakers != NOBODY)
    targets, latest = np.full((2, len(stints.task)), NOBODY)
    targets[waits], latest[waits] = graph.before(graph.wakers[waits], stints.woken[waits]), waits
    firsts = graph.firsts[stints.task]
    # For each stint, the last before it whose waker is followed; or its thread's birth.
    earlier = np.maximum(np.append(0, np.maximum.accumulate(latest)[:-1]), firsts)
    columns = stints.ran, stints.left, stints.woken, graph.reaches(), targets, earlier, firsts
    ran, left, woken, reach, waker, previous, first = (column.data for column in columns)

    lasts, ends = array("q"), array("q")
    waiting: list[tuple[int, int]] = []
    at = int(graph.before(np.array([task]), np.array([end_ns]))[0])
    now, floor, hops = end_ns, start_ns, 0
    while now > start_ns:
        while now <= floor:
            at, floor = waiting.pop()
        if ran[at] >= now:
            at = bisect_left(ran, now, first[at], at) - 1
        wait = at if now > left[at] and waker[at] != NOBODY else previous[at]
        since = woken[wait] if hops < _MOST_HOPS else left[wait]
        follows = waker[wait] != NOBODY and since > floor
        if not follows or now > since:
            lasts.append(at)
            ends.append(now)
            now, hops = since if follows else floor, 0
        if follows and now > left[wait]:
            if reach[wait] > floor:
                waiting.append((wait, floor))
                floor = reach[wait]
            at, hops = waker[wait], hops + 1
    return np.frombuffer(lasts, np.int64), np.frombuffer(ends, np.int64)


def walk(graph: WaitGraph, task: int, start_ns: int, end_ns: int) -> Path:
    stints = graph.stints
    lasts, ends = (column[::-1] for column in _visits(graph, task, start_ns, end_ns))
    starts = np.append(start_ns, ends[:-1])
    counts = lasts + 1 - graph.before(stints.task[lasts], starts + 1)
    so_far = np.cumsum(counts)
    pieces = np.arange(so_far[-1]) + np.repeat(lasts + 1 - so_far, counts)
    times = np.append(stints.ran[pieces], end_ns)
    times[so_far - counts] = starts
    return Path(pieces, times[:-1], times[1:])
