"""Whose time to account for, when nobody has asked."""

import numpy as np

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.why.subjects import Subject, of_run, of_thread
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.syscalls.syscall import Awaited


def of_the_work(scope: Scope) -> Subject | None:
    """The run's. But without --sched that is a main thread, which in a server only idles: then the
    thread with the most rows."""
    subject = of_run(scope)
    if not subject or scope.session.scheduling.since_ns is not None or not len(scope.columns):
        return subject
    own = [row for row in scope.blocked if row.thread.tid == subject.thread.tid]
    idle = parse_filter("idle == true").keep_blocked(scope.session, own)
    if not idle or idle[0].roles.waits is Awaited.CHILD:
        return subject
    busiest = scope.threads[int(np.bincount(scope.columns.thread).argmax())]
    return of_thread(busiest, scope) if busiest.tid else subject
