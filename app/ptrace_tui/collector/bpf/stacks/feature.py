"""Starting the helper that turns the snapshots of -k into stacks."""

import mmap
import os
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.rings.all import DEFAULT_RING
from ptrace_tui.collector.helper import Helper
from ptrace_tui.protocol import Recording, Target

if TYPE_CHECKING:
    from ptrace_tui.collector.bpf.stacks.task import StackJob

_INTERVAL_S = 0.05
_SMALLEST_RING = 512 << 10  # holds the largest snapshot


def _ring_bytes(recording: Recording) -> int:
    wanted = 4 * (recording.ring_bytes or DEFAULT_RING)
    return min(max(wanted, _SMALLEST_RING), 1 << 30) if recording.stacks else 0


def stack_settings(recording: Recording) -> dict[str, int]:
    """For the compiler."""
    return {"STACK_RING_PAGES": _ring_bytes(recording) // mmap.PAGESIZE}


class _Starting:
    """Makes the job after the fork, which perf's rings do not survive, then closes `ready`."""

    def __init__(self, make: Callable[[], "StackJob"], ready: int) -> None:
        self._make = make
        self._ready = ready

    @cached_property
    def _job(self) -> "StackJob":
        try:
            return self._make()
        finally:
            os.close(self._ready)

    def run(self, last: bool) -> Iterable[bytes]:
        return self._job.run(last)


def start_stacks(
    module: Programs,
    target: Target,
    recording: Recording,
    clock_offset: int,
    now: Callable[[], int],
) -> Helper:
    """Returns once mappings are followed. `clock_offset` is BPF's clock less ours."""

    def make() -> "StackJob":
        from ptrace_tui.collector.bpf.stacks.task import StackJob, Unwinding

        ring = module.map("snapshots").descriptor, _ring_bytes(recording)
        return StackJob(Unwinding(target, *ring, clock_offset), module.map("stack_counts"), now)

    waiting, ready = os.pipe()
    helper = Helper(_Starting(make, ready), _INTERVAL_S)
    os.close(ready)
    os.read(waiting, 1)
    os.close(waiting)
    return helper
