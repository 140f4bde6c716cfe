"""Calls grouped by the stack that made them."""

import heapq
import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.escape import printable
from ptrace_tui.report.table import (
    Entry,
    TableColumn,
    remark,
    show_count,
    show_duration,
    show_errors,
)
from ptrace_tui.spans import Spans
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.code.outline import Elision
from ptrace_tui.store.columns import Columns, Mask, Status
from ptrace_tui.store.stacks import (
    NO_STACK,
    Stack,
    all_stacks,
    has_stacks,
    settled_stop,
    stack_ids,
)
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.table import TablePane
from ptrace_tui.units import counted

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

    @property
    def figures(self) -> tuple[int, int, int]:
        return self.calls, self.errors, AtLeast(self.total_ns) if self.early else self.total_ns

    def plus(self, other: "_StackTotals") -> "_StackTotals":
        return _StackTotals(
            self.calls + other.calls,
            self.errors + other.errors,
            self.total_ns + other.total_ns,
            self.early or other.early,
            self.names + other.names,
        )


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
    """A few frames, from the user's innermost."""
    return " ← ".join(frame.name for frame in islice(stack.own_callers(), _CALLERS))


class StacksPane(TablePane):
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
        self._first_alike: dict[int, int] = {}
        self._first_by_look: dict[Hashable, int] = {}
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
            if stack or self.session.calls[call].about.stacked:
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
        stacks = all_stacks(self.session)
        groups = self._groups if self.model.all_frames else self._alike(stacks)
        leading = {
            number
            for index in range(3)
            for number in heapq.nlargest(_SHOWN, groups, lambda n: groups[n].figures[index])  # noqa: B023
        }
        for number in sorted(leading):
            yield from self._lines(number, groups[number], stacks.get(number, _WITHOUT))
        if rest := len(groups) - len(leading):
            text = f"{rest:,} lesser stacks are left out; a filter brings them in"
            yield remark(text)

    def _alike(self, stacks: dict[int, Stack]) -> dict[int, _StackTotals]:
        """The totals of the stacks that look the same once folded, under the id of the first."""
        for number in sorted(self._groups.keys() - self._first_alike.keys()):
            look = stacks[number].look if number in stacks else number
            self._first_alike[number] = self._first_by_look.setdefault(look, number)
        found: dict[int, _StackTotals] = {}
        for number, totals in self._groups.items():
            first = self._first_alike[number]
            found[first] = found[first].plus(totals) if first in found else totals
        return found

    def _lines(self, number: int, group: _StackTotals, stack: Stack) -> Iterator[Entry]:
        every_frame, calls = self.model.all_frames, group.names.most_common()
        names = ", ".join(printable(self.session.calls[call].name) for call, _ in calls)
        head = [("strong", names), ("muted", f"  {_callers(stack)}")]
        field = "stack.like" if any(stack.folded) and not every_frame else "stack"
        title: list[Spans] = [[("strong", names), ("plain", f"  {counted(group.calls, 'time')}")]]
        entry = partial(Entry, explain=title.copy, stack=stack)
        yield entry(number, (*group.figures, head), f"{field} == {number}")
        echoes = tuple(map(_Echo, group.figures))
        for depth, line in enumerate(stack.outline(every_frame)):
            if isinstance(line, Elision):
                yield entry((number, depth), (*echoes, [("comment", f"  {line.text}")]))
            else:
                yield entry((number, depth), (*echoes, line), frame=line)
        if stack.remark:
            yield entry((number, None), (*echoes, [("warning", f"  {stack.remark}")]))

    def placeholder(self) -> str:
        if has_stacks(self.session):
            return super().placeholder()
        return "Stacks were not recorded. Trace with -k to see which code makes each call."

    def choose(self) -> None:
        if self.selected and self.selected.frame:
            self.post_message(self.Perform("edit"))
        else:
            super().choose()
