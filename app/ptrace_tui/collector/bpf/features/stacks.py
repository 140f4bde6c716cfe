"""For -k, --sample and -F: a worker turns the snapshots of bpf/stacks.h into stacks.

The order `{"order": "sample"}` switches sampling on later.
"""

from collections.abc import Iterator
from multiprocessing.connection import Connection

from ptrace_tui.collector.bpf.rings.all import DEFAULT_RING
from ptrace_tui.collector.bpf.rounds import REST, RoundsFeature, await_order, run_rounds
from ptrace_tui.collector.bpf.stacks.python import load_layouts, stack_settings

_INTERVAL_S, _UNHURRIED_INTERVAL_S = 0.05, 0.3
_SMALLEST_RING = 512 << 10  # holds the largest snapshot


class StacksFeature(RoundsFeature):
    ORDER = "sample"

    def wanted(self) -> bool:
        return self._at_once() or self.recording.on_demand

    def _at_once(self) -> bool:
        return self.recording.stacks or self.recording.sample or bool(self.recording.faults)

    def _ring_bytes(self) -> int:
        wanted = 4 * (self.recording.ring_bytes or DEFAULT_RING)
        return min(max(wanted, _SMALLEST_RING), 1 << 30)

    def settings(self) -> dict[str, int]:
        if self.recording.stacks:
            return stack_settings(self._ring_bytes())
        return {"STACK_RING_PAGES": 0}

    def _work(self, collector: Connection) -> None:
        """The job is made after the fork, which perf's rings do not survive."""
        if not self._at_once() and not await_order(collector):
            return
        from ptrace_tui.collector.bpf.stacks.faults import Faults
        from ptrace_tui.collector.bpf.stacks.sampler import Sampler
        from ptrace_tui.collector.bpf.stacks.task import StackJob, Unwinding

        loaded, size = self.loaded, self._ring_bytes()
        recording, module, faults = self.recording, loaded.module, None
        if recording.faults:
            faults = Faults(module, size, recording)
            module = faults.module
        sampler = Sampler(module, size, recording.sample_rate, self.recorder.now)
        if samples := recording.sample or not self._at_once():
            module = sampler.module
        load_layouts(module)
        ring = module.map("snapshots").descriptor, size
        pids = loaded.targets.current(loaded.module) if loaded.is_on() else self.target.roots
        unwinding = Unwinding(self.target, pids, *ring, loaded.clock_offset)
        unwinding.unhurried = not self.recording.stacks
        job = StackJob(unwinding, module.map("stack_counts"), self.recorder.now)
        if samples:
            sampler.start()
        if faults:
            faults.start()
        collector.send(b"")

        def one_round(last: bool) -> Iterator[bytes]:
            if faults:
                faults.run(last)
            yield from sampler.run()
            yield from job.run(last)

        pace = (_UNHURRIED_INTERVAL_S, 0) if unwinding.unhurried else (_INTERVAL_S, REST)
        run_rounds(collector, one_round, *pace, on_order=sampler.start)

    def prepare(self) -> None:
        """Returns once mappings are followed."""
        self.fork("the unwinding of stacks", self._work)
        if self._at_once():
            self.await_worker()


FEATURE = StacksFeature
