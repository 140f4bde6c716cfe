"""The programs once they are loaded: their switch, their clock and what they lost."""

import time
from typing import NamedTuple

from ptrace_tui.collector.bpf.layouts import RUN
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.targets import Targets
from ptrace_tui.collector.clock import Clock
from ptrace_tui.system.bpf import run_once


class RunState(NamedTuple):
    enabled: int
    calibration_ns: int
    lost_calls: int
    lost_other: int
    scheduling_ns: int


class Loaded:
    def __init__(self, module: Programs, targets: Targets, clock: Clock) -> None:
        self.module, self.targets, self._clock = module, targets, clock
        self._toggle, self._runs = module.program("toggle"), module.map("runs")
        before = time.monotonic_ns()
        self.switch(on=False)
        after, kernel = time.monotonic_ns(), self.state().calibration_ns
        # BPF's clock less ours. They differ in a time namespace.
        self.clock_offset = 0 if before <= kernel <= after else kernel - after

    def switch(self, *, on: bool) -> None:
        run_once(self._toggle, int(on))

    def switch_scheduling(self, *, on: bool) -> None:
        run_once(self.module.program("toggle_scheduling"), int(on))

    def renew_names(self) -> None:
        run_once(self.module.program("renew_names"))

    def is_on(self) -> bool:
        return bool(self.state().enabled)

    def state(self) -> RunState:
        return RunState(*RUN.unpack_from(self._runs.get(0) or b""))

    @property
    def origin_ns(self) -> int:
        """BPF's clock when the session's read 0."""
        return self._clock.origin_ns + self.clock_offset
