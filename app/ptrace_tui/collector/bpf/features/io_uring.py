"""Rows for the operations of io_uring."""

import time
from collections.abc import Callable
from functools import partial

from ptrace_tui.collector.bpf.constants import OPERATION_END_STAGE, OPERATION_STAGE
from ptrace_tui.collector.bpf.feature import Feature
from ptrace_tui.collector.bpf.in_flight import InFlight
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.operation_plans import load_operation_plans
from ptrace_tui.collector.bpf.tracepoints import add_stage
from ptrace_tui.syscalls.selection import parse_call_set

_TEARDOWN_S = 1.0


class UringFeature(Feature):
    HEADERS = "uring.h", "uring_stages.h"
    TRACEPOINTS = "io_uring_create", "io_uring_req_failed", "io_uring_cqe_overflow"
    BUSY_TRACEPOINTS = (
        "io_uring:io_uring_complete",
        "io_uring:io_uring_submit_req",
        "io_uring:io_uring_submit_sqe",  # its name before Linux 6.4
    )

    _in_flight: InFlight | None = None
    _give_up_at: float | None = None

    def wanted(self) -> bool:
        operations = parse_call_set(self.recording.calls).operations
        return bool(operations) and not self.recording.no_syscalls

    def loading(self, module: Programs) -> list[Callable[[], object]]:
        if "stage_operation" not in module:
            return []
        wanted, limit = parse_call_set(self.recording.calls), self.recording.string_limit
        return [
            partial(add_stage, module, OPERATION_STAGE, "operation"),
            partial(add_stage, module, OPERATION_END_STAGE, "operation_end"),
            partial(load_operation_plans, module.map("operation_plans"), wanted.operations, limit),
        ]

    def load(self) -> None:
        if "stage_operation" in self.loaded.module:
            attached = [] if self.target.workload else self.target.roots
            self._in_flight = InFlight(self.loaded, attached, self.recorder)
        else:
            self.recorder.cannot_see_rings(
                "this kernel's io_uring is not one that we can read; that takes Linux 6.0 or "
                "later, and may take a newer ptrace-tui"
            )

    def before_pass(self) -> None:
        if self._in_flight:
            self._in_flight.go_on()

    def after_pass(self) -> None:
        """Only now, since the operations may refer to names that were still in the rings."""
        if self._in_flight and not self.recorder.stop_reason:
            for chunk in self._in_flight.take_chunks():
                self.recorder.chunk(chunk)

    def lingers(self) -> bool:
        """The kernel cancels what a process left in flight a little after its exit."""
        if not self._in_flight:
            return False
        self._give_up_at = self._give_up_at or time.monotonic() + _TEARDOWN_S
        self._in_flight.look_at_all()
        return bool(self._in_flight.pending) and time.monotonic() < self._give_up_at

    def wind_up(self) -> None:
        if self._in_flight:
            self._in_flight.look_at_all(last=True)


FEATURE = UringFeature
