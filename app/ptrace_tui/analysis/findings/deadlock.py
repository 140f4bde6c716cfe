"""Threads that wait for each other in a cycle."""

from collections.abc import Iterator

import numpy as np

from ptrace_tui.analysis.findings.finding import Observation
from ptrace_tui.analysis.scope import Groups, Scope
from ptrace_tui.analysis.waits.waiters import find_deadlocks
from ptrace_tui.analysis.wording import listed, one_of


def deadlocks(scope: Scope) -> Iterator[Observation]:
    if not (cycles := find_deadlocks(scope)):
        return
    tids = np.array([thread.tid for thread in scope.threads])[scope.columns.thread]
    threads = Groups(tids)
    group_of = {tid: group for group, tid in enumerate(tids[threads.first].tolist())}
    for cycle in cycles:
        rows = [threads.members(group_of[tid]) for tid in cycle.tids if tid in group_of]
        text = f"from {cycle.began_ns / 1e9:.3f} s: {'; '.join(cycle.sentences[:8])}"
        if len(cycle.sentences) > 8:
            text += f"; so do {listed([str(tid) for tid in cycle.tids[8:]])}"
        yield Observation(
            text + ("" if cycle.lasts else " (since ended)"),
            one_of("tid", cycle.tids),
            np.unique(np.concatenate([np.empty(0, np.intp), *rows])),
            cycle.stack,
        )
