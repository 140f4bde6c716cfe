"""For -k: a worker turns the snapshots of bpf/stacks.h into stacks."""

import mmap
from multiprocessing.connection import Connection

from ptrace_tui.collector.bpf.rings.all import DEFAULT_RING
from ptrace_tui.collector.bpf.rounds import RoundsFeature, run_rounds

_INTERVAL_S = 0.05
_SMALLEST_RING = 512 << 10  # holds the largest snapshot


class StacksFeature(RoundsFeature):
    def wanted(self) -> bool:
        return self.recording.stacks

    def _ring_bytes(self) -> int:
        wanted = 4 * (self.recording.ring_bytes or DEFAULT_RING)
        return min(max(wanted, _SMALLEST_RING), 1 << 30)

    def settings(self) -> dict[str, int]:
        return {"STACK_RING_PAGES": self._ring_bytes() // mmap.PAGESIZE if self.wanted() else 0}

    def _work(self, collector: Connection) -> None:
        """The job is made after the fork, which perf's rings do not survive."""
        from ptrace_tui.collector.bpf.stacks.task import StackJob, Unwinding

        module = self.loaded.module
        ring = module.map("snapshots").descriptor, self._ring_bytes()
        unwinding = Unwinding(self.target, *ring, self.loaded.clock_offset)
        job = StackJob(unwinding, module.map("stack_counts"), self.recorder.now)
        collector.send(b"")
        run_rounds(collector, job.run, _INTERVAL_S)

    def prepare(self) -> None:
        """Returns once mappings are followed, which the first, empty chunk tells."""
        self.fork("the unwinding of stacks", self._work)
        self._worker.wait()


FEATURE = StacksFeature
