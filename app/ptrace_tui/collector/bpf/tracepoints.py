"""Attaching the programs so that the kernel runs them for every event, and counting when it won't.

A raw tracepoint is the cheapest way. But from Linux 7.0 on its program can be preempted, and until
it resumes the kernel skips it for all other tasks on that CPU: most calls of a busy target. perf
runs a tracepoint's programs with preemption off, so on such a kernel we attach through perf.
"""

import os
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from ptrace_tui.collector.bpf.constants import Stage
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.closing import Closing
from ptrace_tui.collector.kernel_files import read_kernel_file
from ptrace_tui.collector.perf_events import DISABLED, TRACEPOINT, PerfEvent
from ptrace_tui.system.bpf import (
    RAW_TRACEPOINT_PROGRAM,
    TRACEPOINT_PROGRAM,
    attach_perf_event,
    attach_raw_tracepoint,
    recursion_misses,
)
from ptrace_tui.system.linux import kernel_version

# In the order of attaching, each with its group if it can go through perf. An exec needs its raw
# arguments, and sys_exit makes up for a skipped one. Signals are traced with interrupts off.
_TRACEPOINTS = {
    "sched_process_exit": "sched",
    "sched_process_fork": "sched",
    "sched_process_exec": None,
    "sys_exit": "raw_syscalls",
    "sys_enter": "raw_syscalls",
}
# Another program gives the row of what these miss.
_MADE_UP_FOR = (
    "sched_process_exec",
    "io_uring_submit_req",
    "io_uring_submit_sqe",
    "io_uring_req_failed",
)
_PREEMPTIBLE_SINCE = 7, 0


def preempts_programs(release: str, version: str, modes: str | None, command_line: str) -> bool:
    """From `uname -r`, `uname -v`, debugfs's sched/preempt and /proc/cmdline."""
    if kernel_version(release) < _PREEMPTIBLE_SINCE or "PREEMPT" not in version:
        return False
    if "PREEMPT_DYNAMIC" not in version:
        return True
    chosen = re.findall(r"\((\w+)\)", modes or "") or re.findall(r"\bpreempt=(\w+)", command_line)
    return not chosen or chosen[-1] not in ("none", "voluntary")


def kernel_preempts_programs() -> bool:
    system = os.uname()
    modes = read_kernel_file("debugfs", "sched/preempt")
    command_line = Path("/proc/cmdline").read_text(errors="replace")
    return preempts_programs(system.release, system.version, modes, command_line)


def perf_number(group: str, name: str) -> int:
    """What perf calls a tracepoint; 0 if tracefs is closed to us."""
    return int(read_kernel_file("tracefs", f"events/{group}/{name}/id") or 0)


def perf_numbers() -> dict[str, int]:
    """All or none."""
    numbers = {name: perf_number(group, name) for name, group in _TRACEPOINTS.items() if group}
    return numbers if all(numbers.values()) else {}


def attach_through_perf(program: int, number: int, cookie: int = 0) -> int:
    """The program runs for every task and CPU, though the event itself never counts."""
    event = PerfEvent(TRACEPOINT, number, flags=DISABLED).open(tid=0)
    try:
        return attach_perf_event(program, event, cookie)
    finally:
        os.close(event)


def add_stage(module: Programs, slot: int, name: str) -> None:
    """A tail call must be of the same kind as the programs on the syscall tracepoints."""
    kind = TRACEPOINT_PROGRAM if module.settings["THROUGH_PERF"] else RAW_TRACEPOINT_PROGRAM
    module.map("stages")[slot] = module.program(f"stage_{name}", kind)


def attach_beside_exit(module: Programs, name: str) -> int:
    """A further program for the exit of every syscall."""
    if not module.settings["THROUGH_PERF"]:
        return attach_raw_tracepoint(module.program(name), "sys_exit")
    number = perf_number("raw_syscalls", "sys_exit")
    return attach_through_perf(module.program(name, TRACEPOINT_PROGRAM), number)


class Tracepoints:
    def __init__(self) -> None:
        preempts = kernel_preempts_programs()
        self._numbers = perf_numbers() if preempts else {}
        self._may_skip = preempts and not self._numbers
        self._programs: dict[str, int] = {}
        self._added: list[str] = []
        self._links: list[int] = []
        self._closing = Closing()

    def settings(self) -> dict[str, int]:
        """For the compiler."""
        return {"THROUGH_PERF": int(bool(self._numbers)), "MAY_SKIP": int(self._may_skip)}

    def _kind(self, name: str) -> int:
        return TRACEPOINT_PROGRAM if name in self._numbers else RAW_TRACEPOINT_PROGRAM

    def add(self, module: Programs, raw: Sequence[str], busy: Sequence[str]) -> None:
        """Those of a feature, of which the ones with no program for this kernel are passed over."""
        for group, _, name in (text.rpartition(":") for text in (*raw, *busy)):
            if f"on_{name}" in module:
                if group and self._numbers:
                    self._numbers[name] = perf_number(group, name)
                self._added.append(name)

    def loading(self, module: Programs) -> list[Callable[[], object]]:
        """Jobs that any thread may do. The longest come first."""

        def load(name: str) -> None:
            self._programs[name] = module.program(f"on_{name}", self._kind(name))

        stages = [partial(add_stage, module, stage.value, stage.name.lower()) for stage in Stage]
        return [*(partial(load, name) for name in self._names()[::-1]), *stages]

    def _names(self) -> list[str]:
        return [*self._added, *_TRACEPOINTS]

    def _link(self, name: str, program: int) -> int:
        if name in self._numbers:
            return attach_through_perf(program, self._numbers[name])
        return attach_raw_tracepoint(program, name)

    def attach(self) -> None:
        self._links = [self._link(name, self._programs[name]) for name in self._names()]

    def begin_detaching(self) -> None:
        while self._links:
            self._closing.add(self._links.pop())

    def finish_detaching(self) -> None:
        self._closing.wait()

    def skipped(self) -> int:
        """The events, of any process, that were kept from us and are counted in no other way.

        A call that misses only its entry is still a row, and the programs count one that misses
        only its exit.
        """
        misses = {name: recursion_misses(program) for name, program in self._programs.items()}
        for name in _MADE_UP_FOR:
            misses.pop(name, None)
        return min(misses.pop("sys_enter"), misses.pop("sys_exit")) + sum(misses.values())

    def explain_skips(self) -> str:
        cause = "the kernel skipped the BPF programs for some events, which are counted as lost"
        if self._numbers:
            return f"{cause}; it does so while a process that it preempted is using a BPF map"
        return f"{cause}; to avoid it, trace as root, with no preempt= among the boot options"
