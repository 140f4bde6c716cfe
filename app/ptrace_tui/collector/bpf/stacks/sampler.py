"""Holding the programs of bpf/sampler.c, and a timer for them on each CPU."""

import errno
import mmap
import os
from collections.abc import Callable, Iterator
from functools import cached_property

from ptrace_tui.collector.bpf.constants import WAIT_STACK_STAGE
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.loader.maps import PERF_EVENT_PROGRAM, attach_perf_event
from ptrace_tui.collector.bpf.tracepoints import add_stage
from ptrace_tui.collector.perf_events import CPU_CLOCK, EXCLUDE_IDLE, PerfEvent
from ptrace_tui.errors import TracingError
from ptrace_tui.format.stints import SwitchedOn
from ptrace_tui.format.writer import encode_records
from ptrace_tui.system.cpus import cpus_that_are


class Sampler:
    def __init__(self, tracer: Programs, ring_bytes: int, rate: int, now: Callable[[], int]):
        self._tracer, self._now = tracer, now
        self._pages = ring_bytes // mmap.PAGESIZE
        self._period_ns = 10**9 // rate
        self._links: dict[int, int] = {}  # by CPU
        self._news: list[SwitchedOn] = []

    @cached_property
    def module(self) -> Programs:
        late = {"SAMPLE_PERIOD_NS": self._period_ns}
        return self._tracer.sibling("sampler.c", late, STACK_RING_PAGES=self._pages)

    def start(self) -> None:
        if self._links:
            return
        add_stage(self.module, WAIT_STACK_STAGE, "wait_stack")
        self._follow_cpus()
        self._news.append(SwitchedOn(self._now(), "sample", self._period_ns))

    def _follow_cpus(self) -> None:
        """Going offline ends a CPU's timer for good."""
        online = set(cpus_that_are("online"))
        for cpu in self._links.keys() - online:
            os.close(self._links.pop(cpu))
        program = self.module.program("on_sample", PERF_EVENT_PROGRAM)
        timer = PerfEvent(config=CPU_CLOCK, period=self._period_ns, flags=EXCLUDE_IDLE)
        for cpu in online - self._links.keys():
            try:
                event = timer.open(cpu=cpu)
            except OSError as error:
                if error.errno == errno.ENODEV:
                    continue
                raise TracingError(
                    f"cannot start a timer for samples ({error.strerror}); see --doctor"
                ) from None
            self._links[cpu] = attach_perf_event(program, event, 0)
            os.close(event)

    def run(self) -> Iterator[bytes]:
        if self._links:
            self._follow_cpus()
        news, self._news = self._news, []
        return encode_records(news)
