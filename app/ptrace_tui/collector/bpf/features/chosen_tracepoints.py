"""Rows for the tracepoints that -e names."""

import resource
import struct

from ptrace_tui.collector.bpf.constants import (
    CHOSEN_TRACEPOINTS_MAX,
    LOCATORS_MAX,
    POINTED_STRINGS_MAX,
)
from ptrace_tui.collector.bpf.feature import Feature
from ptrace_tui.collector.bpf.layouts import LOCATOR, RECORD_PLAN
from ptrace_tui.collector.bpf.tracepoints import attach_through_perf
from ptrace_tui.collector.closing import Closing
from ptrace_tui.collector.tracepoint_catalog import describe, every_tracepoint, matching
from ptrace_tui.errors import TracingError, UsageError
from ptrace_tui.format.tracepoints import FIRST_OWN_BYTE, Tracepoint, record_fields
from ptrace_tui.syscalls.selection import CallSet, parse_call_set
from ptrace_tui.system.bpf import TRACEPOINT_PROGRAM, recursion_misses
from ptrace_tui.system.limits import raise_limit

_FARTHEST_POINTER = 255 * 8  # a payload's field has one byte for its place


def _choose(chosen: CallSet) -> list[Tracepoint]:
    known = every_tracepoint()
    left_out = matching(chosen.tracepoints_left_out, known)
    names = [name for name in matching(chosen.tracepoints, known) if name not in left_out]
    if len(names) > CHOSEN_TRACEPOINTS_MAX:
        raise UsageError(
            f"-e names {len(names):,} tracepoints, and at most {CHOSEN_TRACEPOINTS_MAX:,} can be "
            "traced at once; narrow the globs"
        )
    return list(map(describe, names))


def _plan(tracepoint: Tracepoint) -> bytes:
    fields = record_fields(tracepoint.description)
    locators = [
        LOCATOR.pack(field.offset, field.offset + field.size if field.located == "rel" else 0)
        for field in fields
        if field.located
    ]
    strings = [
        struct.pack("=H", field.offset)
        for field in fields
        if field.points_to_string and field.offset <= _FARTHEST_POINTER
    ]
    return RECORD_PLAN.pack(
        tracepoint.id,
        max((field.offset + field.size for field in fields), default=FIRST_OWN_BYTE),
        b"".join(locators[-LOCATORS_MAX:]),  # their arrays lie in the same order
        b"".join(strings[:POINTED_STRINGS_MAX]),
    )


class ChosenTracepointsFeature(Feature):
    def wanted(self) -> bool:
        """A wrong name is refused before anything is compiled."""
        chosen = parse_call_set(self.recording.calls)
        self._chosen = _choose(chosen) if chosen.tracepoints or chosen.tracepoints_left_out else []
        return bool(self._chosen)

    def load(self) -> None:
        module = self.loaded.module.sibling("chosen_tracepoints.c")
        for index, tracepoint in enumerate(self._chosen):
            module.map("record_plans")[index] = _plan(tracepoint)
        self._program = module.program("on_chosen_tracepoint", TRACEPOINT_PROGRAM)
        self._links: list[int] = []
        self._notes: list[str] = []
        self._closing = Closing()
        self._unrecorded, self._skipped = self._chosen, 0

    def attach(self) -> None:
        raise_limit(resource.RLIMIT_NOFILE)
        for index, tracepoint in enumerate(self._chosen):
            try:
                self._links.append(attach_through_perf(self._program, tracepoint.id, index))
            except OSError as error:
                self._notes.append(f"the kernel refuses {tracepoint.name} ({error.strerror})")
        if not self._links:
            raise TracingError(f"{self._notes[0]}; choose another, or see --doctor")

    def before_pass(self) -> None:
        if self._unrecorded:
            self.recorder.records(self._unrecorded)
            for text in self._notes:
                self.recorder.note(f"{text}, so it has no rows")
            self._unrecorded = []

    def after_pass(self) -> None:
        before, self._skipped = self._skipped, recursion_misses(self._program)
        self.recorder.lost(0, self._skipped - before)
        if self._skipped and not before:
            self.recorder.note(
                "some tracepoints fired within BPF itself, where the kernel runs no program; "
                "they are counted as lost, whichever process they were of"
            )

    def wind_up(self) -> None:
        self.before_pass()
        self._closing.add_all(self._links)

    def stop(self) -> None:
        self._closing.wait()


FEATURE = ChosenTracepointsFeature
