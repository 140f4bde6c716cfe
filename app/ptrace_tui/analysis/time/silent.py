"""The threads that are in no call, and have made none for a long time."""

from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.blame import Blame
from ptrace_tui.analysis.samples import Samples
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread

SILENT_NS = 1_000_000_000  # well above the time that it takes to learn of a blocked call


class Silent(NamedTuple):
    thread: Thread
    last: int  # the place of its last call
    ns: int
    hot: Blame | None  # where most of its samples have been since


def sees_every_call(scope: Scope) -> bool:
    """A log does not tell what it left out."""
    header, totals = scope.session.header, scope.session.totals
    whole = not header.restrictions and not totals.lost_calls and not scope.session.counts
    return whole and header.engine in ("bpf", "ptrace")


def silent_threads(scope: Scope) -> list[Silent]:
    """The longest silent first."""
    if not sees_every_call(scope):
        return []
    columns, calls = scope.columns, scope.of_kind(Kind.SYSCALL)
    lasts = np.full(len(scope.task_threads), -1)
    lasts[scope.task(calls)] = calls
    lasts[scope.task(scope.of_kind(Kind.EXIT))] = -1
    lasts = lasts[lasts >= 0]
    lasts = lasts[scope.now_ns - scope.end(lasts) >= SILENT_NS]
    blocked, samples = {row.thread.tid for row in scope.blocked}, scope.of_kind(Kind.SAMPLE)
    found = []
    for last in lasts.tolist():
        thread, process = scope.threads[columns.thread[last]], scope.processes[scope.process(last)]
        if thread.tid in blocked or process.ended_ns is not None:
            continue
        if process.images and process.images[-1].time_ns > scope.end(last):
            continue  # another thread's exec has ended it, or taken its id
        since = samples[(samples > last) & (scope.task(samples) == scope.task(last))]
        ns = scope.now_ns - int(scope.end(last))
        found.append(Silent(thread, last, ns, Samples(scope, since).hottest()))
    return sorted(found, key=lambda silent: -silent.ns)
