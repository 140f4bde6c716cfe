"""For --sched, which the order `{"order": "sched"}` switches on later."""

import mmap
from multiprocessing.connection import Connection

from ptrace_tui.collector.bpf.rings.all import DEFAULT_RING
from ptrace_tui.collector.bpf.rounds import RoundsFeature, await_order, run_rounds
from ptrace_tui.collector.priority import raise_priority
from ptrace_tui.format.stints import SwitchedOn
from ptrace_tui.format.writer import encode_records

_INTERVAL_S = 0.05
_SMALLEST_RING = max(16 << 10, mmap.PAGESIZE)


class SchedulerFeature(RoundsFeature):
    ORDER = "sched"

    def wanted(self) -> bool:
        return self.recording.sched or self.recording.on_demand

    def _work(self, collector: Connection) -> None:
        if not self.recording.sched and not await_order(collector):
            return
        from ptrace_tui.collector.bpf.scheduler import SchedulerJob

        ring_bytes = max(self.recording.ring_bytes or DEFAULT_RING, _SMALLEST_RING)
        job = SchedulerJob(self.loaded, ring_bytes, self.recorder.now)
        raise_priority()
        collector.send(b"")
        self.recorder.clock.wait_for_start()
        collector.send(b"".join(encode_records([SwitchedOn(job.begin(), "sched")])))
        run_rounds(collector, job.run, _INTERVAL_S, rest=0)

    def prepare(self) -> None:
        self.fork("the recording of the scheduler", self._work)
        if self.recording.sched:
            self.await_worker()

    def before_pass(self) -> None:
        """Without the worker's programs, every call would seem to stay on its CPU."""
        if self._worker.alive:
            super().before_pass()
            if not self._worker.alive:
                self.loaded.switch_scheduling(on=False)


FEATURE = SchedulerFeature
