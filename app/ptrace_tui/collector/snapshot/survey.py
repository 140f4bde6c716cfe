"""Catching each thread: where it rests, or by a sample if it runs."""

import time

from ptrace_tui.collector.snapshot.resting import RestingThreads, Sighting
from ptrace_tui.collector.snapshot.running import Caught, RunningThreads
from ptrace_tui.format.snapshot import TaskState

_EARLY_LOOKS = 5
_PAUSE_S = 0.002
_PATIENCE_S = 0.4  # since a thread was last caught
_IN_KERNEL = "it is in the kernel, for a call or a page fault"


class Survey:
    def __init__(self, resting: RestingThreads, running: RunningThreads) -> None:
        self._resting, self._running = resting, running
        self.sightings: dict[int, Sighting] = {}  # by tid
        self.sampled: dict[int, Caught] = {}

    def _catch(self, pid: int, tid: int, *, early: bool) -> bool:
        """Whether there is no need to look again."""
        if tid not in self.sampled and (caught := self._running.catch(pid, tid)):
            self.sampled[tid] = caught
        # Python's frames cost much less in a thread that rests, so that is worth waiting for.
        if (caught := self.sampled.get(tid)) and not (early and caught.runs_python):
            thread, remark = self.sightings[tid].thread, _IN_KERNEL if caught.in_kernel else ""
            self.sightings[tid] = Sighting(thread, TaskState.RUNNING, tag=caught.tag, remark=remark)
            return True
        if not (seen := self._resting.look(pid, tid)):
            self.sightings.pop(tid, None)
        else:
            self.sightings[tid] = seen
            if seen.state is TaskState.RUNNING or not seen.is_still():
                if not caught and (seen.state is TaskState.RUNNING or not early):
                    self._running.watch(tid)
                return False
        self.sampled.pop(tid, None)
        return True

    def _give_up(self, tid: int) -> None:
        """What was read of a thread that moved meanwhile may be of two moments."""
        seen = self.sightings[tid]
        if refusal := self._running.refusals.get(tid):
            remark = f"perf may not sample it ({refusal.strerror}), so its stack is unknown"
        elif seen.state is TaskState.RUNNING:
            remark = "no sample came: it is kept from every CPU, or stays in the kernel"
        else:
            remark = "it never stayed in one place for long enough to be seen there"
        self.sightings[tid] = Sighting(seen.thread, TaskState.RUNNING, remark=remark)

    def run(self, threads: dict[int, int]) -> None:
        """`threads` has each one's process."""
        left, looks, deadline = list(threads), 0, 0.0
        while left and (looks <= 2 * _EARLY_LOOKS or time.monotonic() < deadline):
            early = looks < _EARLY_LOOKS
            caught = {tid for tid in left if self._catch(threads[tid], tid, early=early)}
            for tid in caught:
                self._running.forget(tid)
            if caught or early:
                deadline = time.monotonic() + _PATIENCE_S
            left, looks = [tid for tid in left if tid not in caught], looks + 1
            time.sleep(_PAUSE_S if left else 0)
        for tid in left:
            self._running.forget(tid)
            self._give_up(tid)
