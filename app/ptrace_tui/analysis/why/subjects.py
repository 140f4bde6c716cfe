"""What there is to explain: a stretch of one thread's time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.schedule import schedule_of
from ptrace_tui.analysis.why.endings import find_endings
from ptrace_tui.analysis.why.inferred import Holders
from ptrace_tui.analysis.wording import command_line
from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import Waker
from ptrace_tui.store.columns import Mask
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
    if row.unfinished and (own := _of_thread(scope, row.thread, scope.columns.ts == row.ts_ns)):
        end_ns = int(scope.end(np.array(own))[0])  # it has returned since it was chosen
    who = task_name(row.thread.comm, row.thread.tid)
    label = f"{printable(row.call.name)} of {who} at {row.ts_ns / 1e9:.6f} s"
    return Subject(label, row.thread, row.ts_ns, end_ns)


def _of_thread(scope: Scope, thread: Thread, rows: Mask) -> list[int]:
    return [place for place in np.flatnonzero(rows).tolist() if scope.tid(place) == thread.tid]


def of_slowest(scope: Scope) -> Subject | None:
    """Among the rows that the filter chooses."""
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


def _first_ns(scope: Scope, process: int) -> int:
    """A workload begins with its execve. Dropped rows are left out."""
    found, columns = scope.processes[process], scope.columns
    start_ns = found.started_ns or 0
    if found.started_ns is None and scope.session.header.command and found.images:
        own = np.flatnonzero(scope.process(slice(0, 8)) == process)
        start_ns = int(columns.ts[own].min(initial=found.images[0].time_ns))
    if scope.session.trimmer.has_dropped:
        frames = scope.session.scheduling.frames[:1]
        start_ns = max(
            start_ns,
            *(frame.last_ns for frame in frames),
            *scope.end(np.arange(len(columns))[:1]).tolist(),
            0,
        )
    return start_ns


def _going_on(scope: Scope, processes: list[int]) -> Subject | None:
    if (code := _leading_thread(scope, processes)) is None:
        return None
    thread, schedule = scope.threads[code], schedule_of(scope)
    own = np.flatnonzero(schedule.task == scope.task_of(code))
    start_ns, end_ns = _first_ns(scope, int(scope.process_of(code))), scope.now_ns
    if len(own):
        first_ns, last_ns = int(schedule.ran[own[0]]), int(schedule.until[own[-1]])
        since_ns = scope.session.scheduling.since_ns or 0
        if start_ns < since_ns or first_ns - start_ns < _LATE_START_NS:
            start_ns = max(start_ns, first_ns)
        if (
            not schedule.open[own[-1]] and _has_exited(scope, code)
        ) or end_ns - last_ns < _STALE_NS:
            end_ns = last_ns
    label = f"{task_name(thread.comm, thread.tid)} from {start_ns / 1e9:.3f} s on"
    return Subject(label, thread, start_ns, end_ns)


def _has_exited(scope: Scope, code: int) -> bool:
    return bool(np.any(scope.task(scope.of_kind(Kind.EXIT)) == scope.task_of(code)))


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
