"""Threads that were ready to run, and were throttled or had to queue. It takes --sched."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np

from ptrace_tui.analysis.findings.finding import Observation
from ptrace_tui.analysis.samples import Samples
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.schedule import Spent, schedule_of
from ptrace_tui.analysis.wording import one_of
from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.units import format_duration

_LEAST_THROTTLED_NS, _THROTTLED_SHARE = 100_000_000, 0.1  # of its time on a CPU
_LEAST_QUEUED_NS, _QUEUED_SHARE = 200_000_000, 0.75  # an equal rival makes it 1
_SHARE_OF_LIFE = 0.25  # a thread that hardly ever wants a CPU loses little in the queue


def _by_name(scope: Scope, test: Callable[[Spent], object]) -> list[tuple[list[Thread], Spent]]:
    """The threads that pass, with those of one name together."""
    schedule = schedule_of(scope)
    spent = schedule.spent(schedule.task, len(scope.task_threads), 0, scope.now_ns)
    alike: dict[bytes, dict[Thread, Spent]] = defaultdict(dict)
    for last in np.flatnonzero(np.diff(schedule.task, append=-1)).tolist():
        thread, own = scope.threads[schedule.thread[last]], spent[schedule.task[last]]
        if test(own):
            alike[thread.comm][thread] = own
    return [(list(some), reduce(Spent.plus, some.values())) for some in alike.values()]


def _observation(scope: Scope, threads: list[Thread], what: str, spent: Spent) -> Observation:
    first = threads[0]
    who = task_name(first.comm, first.tid)
    if len(threads) > 1:
        who = f"{len(threads):,} threads named {printable(first.comm)}"
    tids = [thread.tid for thread in threads]
    own = np.isin([thread.tid for thread in scope.threads], tids)
    text = f"{who} {what}, and had {format_duration(spent.run_ns)} of CPU"
    rows = one_of("tid", tids) or one_of("comm", [first.comm])
    places = np.flatnonzero(own[scope.columns.thread])
    samples = places[scope.calls_that(lambda call: call.kind is Kind.SAMPLE, places)]
    if not (hot := Samples(scope, samples).hottest()):
        return Observation(text, rows, places)
    return Observation(text, rows, places, hot.stack, f", most of it in {hot.text}")


def throttled(scope: Scope) -> Iterator[Observation]:
    found = _by_name(scope, lambda spent: spent.throttled_ns > spent.run_ns * _THROTTLED_SHARE)
    for threads, spent in sorted(found, key=lambda pair: -pair[1].throttled_ns):
        if spent.throttled_ns >= _LEAST_THROTTLED_NS:
            what = f"waited {format_duration(spent.throttled_ns)} on a cgroup's CPU quota"
            yield _observation(scope, threads, what, spent)


def _queued_ns(spent: Spent) -> int:
    return spent.queue_ns - spent.throttled_ns


def _is_starved(spent: Spent) -> bool:
    least = _LEAST_QUEUED_NS, spent.run_ns * _QUEUED_SHARE, spent.known_ns * _SHARE_OF_LIFE
    return _queued_ns(spent) >= max(least)


def starved(scope: Scope) -> Iterator[Observation]:
    found = _by_name(scope, _is_starved)
    for threads, spent in sorted(found, key=lambda pair: -_queued_ns(pair[1])):
        what = f"queued for {format_duration(_queued_ns(spent))} behind other threads"
        yield _observation(scope, threads, what, spent)
