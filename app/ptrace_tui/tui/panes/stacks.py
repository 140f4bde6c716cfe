"""Calls grouped by the stack that made them."""

import heapq
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from textual.app import SuspendNotSupported

from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.errors import UsageError
from ptrace_tui.escape import printable
from ptrace_tui.report.table import Entry, TableColumn, show_count, show_duration, show_errors
from ptrace_tui.spans import Spans
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.columns import Columns, Mask, Status
from ptrace_tui.store.stacks import (
    NO_STACK,
    Stack,
    all_stacks,
    has_stacks,
    settled_stop,
    stack_ids,
)
from ptrace_tui.tui.editor import editor_command, run_editor
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import TablePane

_SHOWN = 300  # the stacks that lead by each figure
_CALLERS = 4
_WITHOUT = Stack(NO_STACK, [], "no stack: it was lost, or the call began the program")


@dataclass
class _StackTotals:
    calls: int = 0
    errors: int = 0
    total_ns: int = 0
    early: bool = False  # one of the calls began before tracing did
    names: Counter[int] = field(default_factory=Counter)


class _Echo(int):
    """A group's figure on a frame's line. It is not shown, but it sorts the line with its group."""


def _on_heads(show: Callable[[int], Spans]) -> Callable[[int], Spans]:
    return lambda value: [] if isinstance(value, _Echo) else show(value)


def _show_line(line: StackFrame | Spans) -> Spans:
    if not isinstance(line, StackFrame):
        return line
    place = os.path.basename(line.place) + (" inlined" if line.inlined else "")
    return [("plain" if line.symbol else "muted", f"  {line.name}"), ("muted", f"  {place}")]


def _callers(stack: Stack) -> str:
    """A few frames, from the first outside the library that made the call."""
    outside = [frame for frame in stack.frames if frame.module != stack.frames[0].module]
    return " ← ".join(frame.name for frame in (outside or stack.frames)[:_CALLERS])


class StacksPane(TablePane):
    TITLE = "Stacks"
    HELP = "Calls grouped by stack (-k). Enter narrows to a group, or opens a frame in $EDITOR."
    EMPTY = "No call has a stack."
    SORT = 0
    COLUMNS = (
        TableColumn("calls", 9, _on_heads(show_count), number=True),
        TableColumn("errors", 7, _on_heads(show_errors), number=True, needs=70),
        TableColumn("total", 9, _on_heads(show_duration), number=True, needs=50),
        TableColumn("stack", 0, _show_line, sortable=False),
    )

    def reset(self) -> None:
        self._groups: dict[int, _StackTotals] = {}
        self._tallied = 0

    def _add(self, columns: Columns, mask: Mask) -> None:
        ids = stack_ids(self.session, columns.start, columns.stop).astype(np.int64)
        pairs, place, calls = np.unique(
            ids[mask] << 16 | columns.call[mask], return_inverse=True, return_counts=True
        )
        errors = np.bincount(place, columns.status[mask] == Status.FAILED)
        totals = np.bincount(place, np.maximum(columns.dur[mask], 0))
        for pair, count, failed, total in zip(pairs.tolist(), calls, errors, totals, strict=True):
            stack, call = divmod(pair, 1 << 16)
            if self.session.calls[call].about.stacked:
                group = self._groups.setdefault(stack, _StackTotals())
                group.calls += int(count)
                group.errors += int(failed)
                group.total_ns += int(total)
                group.names[call] += int(count)
        early = self.session.early_calls.among(columns)
        for stack in ids[early[mask[early]]].tolist():
            self._groups[stack].early = True

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        if not has_stacks(self.session):
            return
        settled = scope.stop if self.model.finished else settled_stop(self.session, self._tallied)
        stop = max(min(settled, scope.stop), self._tallied)
        for columns, mask in scope.view.slices(self._tallied, stop, scope.check):
            self._add(columns, mask)
        self._tallied = stop
        stacks, figures = all_stacks(self.session), self._figures
        leading = {
            number
            for index in range(3)
            for number in heapq.nlargest(_SHOWN, self._groups, lambda n: figures(n)[index])  # noqa: B023
        }
        for number in sorted(leading):
            yield from self._lines(number, stacks.get(number, _WITHOUT))
        if rest := len(self._groups) - len(leading):
            text = f"{rest:,} lesser stacks are left out; a filter brings them in"
            yield Entry("rest", (*[_Echo(-1)] * 3, [("muted", text)]))

    def _figures(self, number: int) -> tuple[int, int, int]:
        group = self._groups[number]
        return group.calls, group.errors, AtLeast(group.total_ns) if group.early else group.total_ns

    def _lines(self, number: int, stack: Stack) -> Iterator[Entry]:
        figures, calls = self._figures(number), self._groups[number].names.most_common()
        names = ", ".join(printable(self.session.calls[call].name) for call, _ in calls)
        head = [("strong", names), ("muted", f"  {_callers(stack)}")]
        yield Entry(number, (*figures, head), f"stack == {number}")
        echoes = tuple(map(_Echo, figures))
        for depth, frame in enumerate(stack.shown(self.model.all_frames)):
            yield Entry((number, depth), (*echoes, frame))
        if stack.remark:
            yield Entry((number, None), (*echoes, [("warning", f"  {stack.remark}")]))

    def placeholder(self) -> str:
        if has_stacks(self.session):
            return super().placeholder()
        return "Stacks were not recorded. Trace with -k to see which code makes each call."

    def choose(self) -> None:
        line = self.selected and self.selected.cells[-1]
        if not isinstance(line, StackFrame):
            super().choose()
        elif problem := self._edit(line):
            self.app.say(problem)  # type: ignore[attr-defined]

    def _edit(self, frame: StackFrame) -> str:
        """Says why not, if it cannot."""
        if not frame.file:
            return f"no source is known for {frame.name}: build with -g, or install its debug file"
        try:
            command = editor_command(frame.file, frame.line)
            with self.app.suspend():
                try:
                    run_editor(command)
                except OSError as error:  # leaving `suspend` by an exception would not resume
                    return f"cannot run {printable(command[0])}: {error.strerror}; check $EDITOR"
        except (UsageError, SuspendNotSupported) as error:
            return str(error)
        return ""
