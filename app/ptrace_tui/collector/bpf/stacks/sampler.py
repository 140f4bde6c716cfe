"""Holding the programs of bpf/sampler.c, and a timer for them on each CPU."""

from collections.abc import Callable, Iterator
from functools import cached_property

from ptrace_tui.collector.bpf.constants import WAIT_STACK_STAGE
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.stacks.every_cpu import OnEveryCpu
from ptrace_tui.collector.bpf.stacks.python import stack_settings
from ptrace_tui.collector.bpf.tracepoints import add_stage
from ptrace_tui.collector.perf_events import CPU_CLOCK, EXCLUDE_IDLE, PerfEvent
from ptrace_tui.format.stints import SwitchedOn
from ptrace_tui.format.writer import encode_records
from ptrace_tui.system.bpf import PERF_EVENT_PROGRAM


class Sampler:
    def __init__(self, tracer: Programs, ring_bytes: int, rate: int, now: Callable[[], int]):
        self._tracer, self._now = tracer, now
        self._ring_bytes = ring_bytes
        self._period_ns = 10**9 // rate
        self._timers: OnEveryCpu | None = None
        self._news: list[SwitchedOn] = []

    @cached_property
    def module(self) -> Programs:
        late = {"SAMPLE_PERIOD_NS": self._period_ns}
        return self._tracer.sibling("sampler.c", late, **stack_settings(self._ring_bytes))

    def start(self) -> None:
        if self._timers:
            return
        add_stage(self.module, WAIT_STACK_STAGE, "wait_stack")
        program = self.module.program("on_sample", PERF_EVENT_PROGRAM)
        timer = PerfEvent(config=CPU_CLOCK, period=self._period_ns, flags=EXCLUDE_IDLE)
        self._timers = OnEveryCpu(timer, program, "start a timer for samples")
        self._news.append(SwitchedOn(self._now(), "sample", self._period_ns))

    def run(self) -> Iterator[bytes]:
        if self._timers:
            self._timers.follow_cpus()
        news, self._news = self._news, []
        return encode_records(news)
