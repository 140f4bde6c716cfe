"""The engine of --snapshot. It reads /proc in one step, and is finished.

Unlike a drain it keeps the usual priority: a higher one would starve a thread on the same CPU.
"""

import os
import resource
import select
import threading
import time
from collections.abc import Iterator

from ptrace_tui.collector import unreadable
from ptrace_tui.collector.blocked.sleeping_stacks import SleepingStacks
from ptrace_tui.collector.descendants import Descendants, found_process
from ptrace_tui.collector.left_out import find_left_out
from ptrace_tui.collector.privileges import may_use_bpf
from ptrace_tui.collector.ptrace.refusals import yama_scope
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.collector.snapshot.rehearsal import find_unreadable
from ptrace_tui.collector.snapshot.resting import HIDDEN, RestingThreads, Sighting, Unreadable
from ptrace_tui.collector.snapshot.running import RunningThreads
from ptrace_tui.collector.snapshot.survey import Survey
from ptrace_tui.collector.snapshot.waits import find_waits
from ptrace_tui.errors import TracingError, UsageError
from ptrace_tui.format.events import BLOCKED, Events
from ptrace_tui.format.snapshot import TaskState, ThreadState
from ptrace_tui.format.writer import encode_events
from ptrace_tui.protocol import Message, Recording, Target, joined
from ptrace_tui.system import procfs
from ptrace_tui.system.limits import raise_limit
from ptrace_tui.system.sleeping import time_on_cpu
from ptrace_tui.units import counted

_ASLEEP = TaskState.SLEEPING, TaskState.UNINTERRUPTIBLE
_PIDS_NAMED = 8
_WITHOUT_BPF = (
    "without the privileges for BPF, a stack may end early, and that of a running thread has no "
    "Python frames; run it as root for more"
)


def _hidden_note(pids: list[int]) -> str:
    stat = procfs.thread_stat(procfs.living_thread(pids[0]))
    by_yama = yama_scope() and not (stat and unreadable.is_closed(stat))
    why = f"Yama (ptrace_scope {yama_scope()}) forbids it" if by_yama else unreadable.WHY
    which = joined(pids[:_PIDS_NAMED]) + (",..." if pids[_PIDS_NAMED:] else "")
    return (
        f"cannot read the calls or stacks of process {which}, since {why}; run it as root, or with "
        "CAP_SYS_PTRACE"
    )


def _state_of(seen: Sighting, since_ns: int, cpu_then_ns: int | None) -> ThreadState:
    cpu_ns, span_ns = time_on_cpu(seen.thread.tid), time.monotonic_ns() - since_ns
    used_ns = -1 if cpu_ns is None or cpu_then_ns is None else min(cpu_ns - cpu_then_ns, span_ns)
    facts = seen.state, seen.tag, b"\n".join(seen.kernel), seen.remark, seen.is_still()
    return ThreadState(seen.thread.id, *facts, used_ns, span_ns)


def _end_with(orders: int) -> None:
    """A read can hang on what the target hangs on, and only our exit would end it."""
    poller = select.poll()
    poller.register(orders, select.POLLRDHUP)
    poller.poll()
    os._exit(0)


class SnapshotEngine:
    def __init__(self, target: Target, recording: Recording, recorder: Recorder) -> None:
        self._target, self._recording, self._recorder = target, recording, recorder
        self._finished = False

    def start(self) -> list[str]:
        raise_limit(resource.RLIMIT_NOFILE)
        self._recorder.clock.start(time.monotonic_ns())
        target = self._target
        self.descendants = Descendants(target).all() if target.tree else find_left_out(target)
        return []

    def _threads(self) -> dict[int, int]:
        """Each one's process."""
        target = self._target
        lone = {tid: int(s["Tgid"]) for tid in target.tids if (s := procfs.status_of(tid))}
        pids = target.pids + (self.descendants if target.tree else [])
        return lone | {tid: pid for pid in pids for tid in procfs.threads_of(pid)}

    def step(self, orders: int) -> bool:
        threading.Thread(target=_end_with, args=[orders], daemon=True).start()
        recorder, threads = self._recorder, self._threads()
        before = {tid: (time.monotonic_ns(), time_on_cpu(tid)) for tid in threads}
        stuck = find_unreadable(threads, self._recording)
        stacks = SleepingStacks()
        resting = RestingThreads(self._recording, stuck, stacks)
        survey = Survey(resting, RunningThreads(stacks))
        survey.run(threads)
        sightings = list(survey.sightings.values())
        if not sightings:
            raise TracingError(f"{self._target.label} has exited; check the id with ps")
        recorder.records([seen.thread for seen in sightings])
        recorder.records(resting.names.take_new())
        self._record_calls(sightings, stuck)
        for chunk in stacks.chunks():
            recorder.chunk(chunk)
        recorder.records([_state_of(seen, *before[seen.thread.tid]) for seen in sightings])
        for text in self._notes(sightings):
            recorder.note(text)
        if gone := len(threads) - len(sightings):
            recorder.note(f"{counted(gone, 'thread')} exited during the snapshot, unseen")
        if interpreting := [tid for tid, caught in survey.sampled.items() if caught.runs_python]:
            self._sample(interpreting, orders)
        self._finished = True
        return False

    def _record_calls(self, sightings: list[Sighting], stuck: Unreadable) -> None:
        recorder = self._recorder
        pids = sorted({seen.thread.pid for seen in sightings})
        recorder.records([found_process(pid, readable=pid not in stuck.processes) for pid in pids])
        calls = Events.from_rows([s.call._replace(tag=s.tag) for s in sightings if s.call])
        for part in recorder.mask(calls).split():
            recorder.chunk(encode_events(BLOCKED, part))
        sleepers = [
            seen
            for seen in sightings
            if seen.state in _ASLEEP
            and seen.thread.pid not in stuck.processes
            and seen.thread.tid not in stuck.arguments
        ]
        recorder.records(find_waits(sleepers, pids, scan=self._recording.scan))

    def _notes(self, sightings: list[Sighting]) -> Iterator[str]:
        if hidden := sorted({seen.thread.pid for seen in sightings if seen.remark == HIDDEN}):
            yield _hidden_note(hidden)
        if any(seen.tag for seen in sightings) and not may_use_bpf():
            yield _WITHOUT_BPF

    def _sample(self, tids: list[int], orders: int) -> None:
        if self._recording.engine != "bpf" or not may_use_bpf():
            return
        from ptrace_tui.collector.snapshot.interpreted import record_samples  # seldom needed

        try:
            record_samples(tids, self._target, self._recorder, orders)
        except TracingError as error:
            self._recorder.note(f"running threads have no Python frames: {error}")

    def renew_names(self) -> None:
        """A snapshot names each file once."""

    def finished(self) -> bool:
        return self._finished

    def has_orphans(self) -> bool:
        return False

    def obey(self, order: Message) -> Message:
        raise UsageError("a snapshot takes no orders")

    def stop(self) -> None:
        self._recorder.clock.stop()
