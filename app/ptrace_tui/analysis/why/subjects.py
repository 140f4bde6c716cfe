"""What there is to explain: a stretch of one thread's time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis import families
from ptrace_tui.analysis.requests.exchanges import Exchange
from ptrace_tui.analysis.requests.listing import TIMED, UNANSWERED, Requests
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.schedule import schedule_of
from ptrace_tui.analysis.why.endings import find_endings
from ptrace_tui.analysis.why.inferred import Holders
from ptrace_tui.analysis.wording import command_line
from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import Pause, Waker
from ptrace_tui.store.processes import ProcessKey, process_key
from ptrace_tui.store.row import Row

_AS_BUSY = 0.9  # a main thread that is nearly the busiest stands for its process
_LATE_START_NS = 50_000_000  # a thread that runs at an attach is met within this
_STALE_NS = 1_000_000_000  # the latest look at a running thread is no older than this


class Subject(NamedTuple):
    label: str  # printable
    thread: Thread
    start_ns: int
    end_ns: int


Choice = Callable[[Scope], Subject | None]  # asked again as a live session grows


def given(subject: Subject, scope: Scope) -> Subject:
    return subject


def of_row(row: Row, scope: Scope) -> Subject:
    end_ns = scope.now_ns if row.unfinished else row.raw.end_ns
    if row.unfinished:  # it may have returned since it was chosen
        for place in np.flatnonzero(scope.columns.ts == row.ts_ns):
            end_ns = int(scope.end(place)) if scope.tid(place) == row.thread.tid else end_ns
    who = task_name(row.thread.comm, row.thread.tid)
    label = f"{printable(row.call.name)} of {who} at {row.ts_ns / 1e9:.6f} s"
    return Subject(label, row.thread, row.ts_ns, end_ns)


def of_exchange(exchange: Exchange, scope: Scope) -> Subject | None:
    """Up to the reply's last byte, or for as long as it waited."""
    ns = exchange.waited_ns if exchange.took_ns is None else exchange.took_ns
    if not exchange.request or ns is None:
        return None
    what = printable(exchange.summary).rpartition(" → ")[0][:100] or "the request"
    label = f"{what} of {exchange.descriptor.who} at {exchange.ts_ns / 1e9:.6f} s"
    if exchange.unanswered:
        label += ", unanswered"
    return Subject(label, exchange.thread, exchange.since_ns, exchange.since_ns + ns)


def of_slowest(scope: Scope) -> Subject | None:
    """Among the rows that the filter chooses, or among the requests if it tests those."""
    if scope.chosen and scope.chosen.of_requests:
        worst = list(Requests(scope).worst({UNANSWERED: 1, TIMED: 1}))
        slowest = max(worst, key=lambda exchange: exchange.took_ns or 0, default=None)
        return slowest and of_exchange(slowest, scope)
    durations = np.where(scope.selected, scope.columns.dur, -1)
    rows = [scope.row(durations.argmax())] if durations.max(initial=-1) >= 0 else []
    rows += sorted(scope.selected_blocked, key=lambda row: row.ts_ns)[:1]
    subjects = (of_row(row, scope) for row in rows)
    return max(subjects, key=lambda subject: subject.end_ns - subject.start_ns, default=None)


def _leading_thread(scope: Scope, processes: list[int]) -> int | None:
    """Of processes that go on: the thread with the most time at work or held up by another."""
    schedule, codes = schedule_of(scope), scope.task_threads
    idle = (schedule.waker != Waker.THREAD) & (schedule.waker != Waker.DISK)
    busy = schedule.until - schedule.ran - (schedule.woken - schedule.left) * idle
    times = np.bincount(schedule.task, busy, len(codes))
    tasks = np.flatnonzero(np.isin(scope.process_of(codes), processes)).tolist()
    held = dict(_held_up(scope))

    def weight(task: int) -> tuple[float, bool]:
        thread = scope.threads[codes[task]]
        is_main = thread.tid == thread.pid
        time = times[task] + scope.now_ns - held.get(thread.tid, scope.now_ns)
        return time / _AS_BUSY if is_main else time, is_main

    return int(codes[max(tasks, key=weight)]) if tasks else None


def _held_up(scope: Scope) -> list[tuple[int, int]]:
    """The blocked calls that wait for a thread which is known, by tid and start."""
    holders = Holders(scope)
    calls = ((row.thread.tid, row.ts_ns) for row in scope.blocked)
    return [call for call in calls if holders.of(*call)]


def _kept_from_ns(scope: Scope) -> int:
    """What came before has been dropped, or is left out."""
    if not scope.session.trimmer.has_dropped and not scope.left_out:
        return 0
    firsts = scope.columns.ts[:1] + np.maximum(scope.columns.dur[:1], 0)
    return max([0, *firsts.tolist(), *(f.last_ns for f in scope.session.scheduling.frames[:1])])


def _first_ns(scope: Scope, process: int) -> int:
    """A workload begins with its execve."""
    found = scope.processes[process]
    start_ns = found.started_ns or 0
    if found.started_ns is None and scope.session.header.command and found.images:
        execs = scope.find(families.EXECS)
        own = execs[scope.process(execs) == process]
        start_ns = int(scope.columns.ts[own].min(initial=found.images[0].time_ns))
    return max(start_ns, _kept_from_ns(scope))


def of_thread(thread: Thread, scope: Scope) -> Subject:
    """For as long as it was seen, and if --sched came on later, from then."""
    task, schedule = scope.task_of_thread(thread), schedule_of(scope)
    own = np.flatnonzero(schedule.task == task)
    start_ns, end_ns = _first_ns(scope, scope.process_codes[process_key(thread)]), scope.now_ns
    exits = scope.of_kind(Kind.EXIT)
    for place in exits[scope.task(exits) == task]:
        end_ns = int(scope.columns.ts[place])
    if len(own):
        first_ns, last_ns = int(schedule.ran[own[0]]), int(schedule.until[own[-1]])
        is_new = schedule.pause[own[0]] == Pause.BIRTH
        if is_new or first_ns - (scope.session.scheduling.since_ns or 0) < _LATE_START_NS:
            start_ns = max(start_ns, first_ns)
        if end_ns - _STALE_NS < last_ns < end_ns and schedule.open[own[-1]]:
            end_ns = last_ns
    label = f"{task_name(thread.comm, thread.tid)} from {start_ns / 1e9:.3f} s on"
    return Subject(label, thread, start_ns, end_ns)


def _going_on(scope: Scope, processes: list[int]) -> Subject | None:
    code = _leading_thread(scope, processes)
    return None if code is None else of_thread(scope.threads[code], scope)


def _of_processes(scope: Scope, processes: list[int]) -> Subject | None:
    endings = find_endings(scope)
    if not processes or not all(process in endings for process in processes):
        return _going_on(scope, processes)
    last = max(processes, key=lambda process: endings[process].time_ns)
    process, ending = scope.processes[last], endings[last]
    name = command_line(process.images[-1].argv) if process.images else printable(process.comm)
    label = f"{name[:100]} (pid {process.pid}), to its end"
    return Subject(label, scope.threads[ending.thread], _first_ns(scope, last), ending.time_ns)


def of_process(key: ProcessKey, scope: Scope) -> Subject | None:
    return _of_processes(scope, [scope.process_codes[key]])


def of_run(scope: Scope) -> Subject | None:
    """A command up to its exit. While that goes on, or after an attach, any target may lead."""
    header = scope.session.header
    everything = list(range(1, len(scope.processes)))
    threads = (thread for thread in scope.threads if thread.tid in header.pids)
    roots = list({scope.process_codes[process_key(thread)]: None for thread in threads})
    roots = [code for code in roots if scope.processes[code].parent is None]
    if roots and all(scope.processes[code].ended_ns is not None for code in roots):
        return _of_processes(scope, roots)
    return _going_on(scope, everything)
