"""A lock on which threads lost much time, and who held it. It takes --sched."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.blame import blame
from ptrace_tui.analysis.findings.calls import by_roles, can
from ptrace_tui.analysis.findings.finding import Observation, rows_filter
from ptrace_tui.analysis.locks import are_locks, are_waits
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.wording import listed
from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.cells import distinct
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.units import counted, format_duration

_LEAST_NS = 100_000_000
_SHARE_OF_TIME = 0.1  # of that from its first wait to its last
_AMONG_THEMSELVES = 0.9
_FEWEST_TURNS = 4


def _take_turns(scope: Scope, waits: Places, wakers: NDArray[Any], values: NDArray[Any]) -> bool:
    """Python's locks look like any semaphore. But only at a lock do the waiters wake each other,
    and unlike a barrier's its word is always the same."""
    wakers = scope.task_of(scope.thread_codes(wakers[wakers != 0]))
    own = np.isin(wakers, scope.task(waits))
    steady = bool((values == values[0]).all())
    return steady and len(own) >= _FEWEST_TURNS and bool(own.mean() >= _AMONG_THEMSELVES)


def _futex_locks(scope: Scope) -> Iterator[tuple[str, Places]]:
    places = scope.find({"futex", "futex_time64"})
    if scope.columns.dur[places].sum() < _LEAST_NS:
        return
    stored = scope.raw(places, 0, 1, 2, "woken_by", "sleep_ns")
    slept = are_waits(stored[1]) & (stored[4].view(np.int64) > 0)
    places, (addresses, operations, values, wakers, times) = places[slept], stored[:, slept]
    groups = Groups(scope.process(places), distinct(addresses)[1])
    for group in np.flatnonzero(groups.sum(times) >= _LEAST_NS).tolist():
        own = groups.members(group)
        surely = are_locks(operations[own], values[own]).all()
        if surely or _take_turns(scope, places[own], wakers[own], values[own]):
            yield f"the lock at {addresses[own[0]]:#x}", places[own]


def _file_locks(scope: Scope) -> Iterator[tuple[str, Places]]:
    maybe = np.flatnonzero(can(scope, lambda found: found.waits is Awaited.LOCK))
    waits = [some for found, some in by_roles(scope, maybe) if found.waits is Awaited.LOCK]
    places = np.sort(np.concatenate([maybe[:0], *waits]))
    places = places[scope.raw(places, "sleep_ns")[0].view(np.int64) > 0]
    groups = Groups(scope.columns.file[places])
    for group in range(len(groups)):
        own = places[groups.members(group)]
        yield f"the lock on {printable(scope.file(own[0]))}", own


def _holders(scope: Scope, wakers: NDArray[Any], times: NDArray[Any]) -> str:
    """Whoever ends a wait for a lock has just let go of it."""
    held: Counter[str] = Counter()
    ids, which = distinct(wakers)
    for identity, ns in zip(ids, np.bincount(which, times).tolist(), strict=True):
        if who := scope.session.waker_of(identity):
            held[task_name(who.comm, who.tid)] += int(ns)
    names = [f"{name} ({format_duration(ns)})" for name, ns in held.most_common()]
    return f"; held by {listed(names)}" if names else "; its holder was not seen"


def contended_locks(scope: Scope) -> Iterator[Observation]:
    if scope.session.scheduling.since_ns is None:
        return
    found = []
    for lock, waits in (*_futex_locks(scope), *_file_locks(scope)):
        wakers, times = scope.raw(waits, "woken_by", "sleep_ns")
        total_ns, span_ns = int(times.sum()), scope.end(waits).max() - scope.columns.ts[waits].min()
        if total_ns < max(_LEAST_NS, span_ns * _SHARE_OF_TIME):
            continue
        waiters = Groups(scope.task(waits))
        worst = np.argsort(-waiters.sum(times))
        who = listed([scope.who(waits[last]) for last in waiters.last[worst]])
        stack, where = blame(scope, waits, times)
        text = (
            f"{who} waited {format_duration(total_ns)} for {lock}{where}, "
            f"in {counted(len(waits), 'wait')}{_holders(scope, wakers, times)}"
        )
        found.append((total_ns, Observation(text, rows_filter(scope, waits), waits, stack)))
    yield from (seen for _, seen in sorted(found, key=lambda pair: -pair[0]))
