"""Holding the programs of bpf/faults.c. They are here since every fault has a stack."""

from ptrace_tui.collector.bpf.layouts import SEEN
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.stacks.every_cpu import OnEveryCpu
from ptrace_tui.collector.bpf.stacks.python import stack_settings
from ptrace_tui.collector.perf_events import MAJOR_FAULTS, MINOR_FAULTS, PAGE_FAULTS, PerfEvent
from ptrace_tui.protocol import Recording
from ptrace_tui.system.bpf import PERF_EVENT_PROGRAM, run_once
from ptrace_tui.system.cpus import cpus_that_are

_ENDS = {"maj": ("on_major_fault", MAJOR_FAULTS), "min": ("on_minor_fault", MINOR_FAULTS)}


class Faults:
    def __init__(self, tracer: Programs, ring_bytes: int, recording: Recording) -> None:
        self._wanted = [end for name, end in _ENDS.items() if recording.faults in (name, "all")]
        late = {"ALL_STACKS": int(recording.stacks)}
        self.module = tracer.sibling("faults.c", late, **stack_settings(ring_bytes))

    def _follow(self, name: str, config: int) -> OnEveryCpu:
        program = self.module.program(name, PERF_EVENT_PROGRAM)
        return OnEveryCpu(PerfEvent(config=config, period=1), program, "follow page faults")

    def start(self) -> None:
        self._starts = self._follow("on_fault", PAGE_FAULTS)
        self._ends = [self._follow(*end) for end in self._wanted]

    def run(self, last: bool) -> None:
        if not last:
            for events in (self._starts, *self._ends):
                events.follow_cpus()
            return
        counted = sum(events.stop() for events in self._ends)
        counts = map(self.module.map("seen_faults").get, cpus_that_are("possible"))
        seen = sum(SEEN.unpack_from(count or b"")[0] for count in counts)
        run_once(self.module.program("count_skipped_faults"), max(counted - seen, 0))
