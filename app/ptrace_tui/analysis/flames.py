"""Stacks with the time that they stand for, on a CPU or off it, as a tree."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.stacks import LOST_TAG
from ptrace_tui.store.calls import Call
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.code.outline import Elision, Outline
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import NO_STACK, Stack, has_stacks, ids_of_tags, stack_for

Weights = Mapping[tuple[bytes, int], int]  # by a thread's name and a stack's id

_CUT, _LOST = "[unknown callers]", "[lost stack]"


def waited_ns(session: Session, durations: Any, sleeps: Any, disks: Any) -> NDArray[np.int64]:
    """The time off a CPU that the stacks of some calls stand for.

    Without --sched all of a call counts. Without -k only some short waits have a stack, and each
    of those stands for a sample's time.
    """
    waits = np.where(sleeps < 0, durations, sleeps + disks)
    found: NDArray[np.int64] = np.maximum(
        waits, 0 if has_stacks(session) else session.scheduling.sample_period_ns
    )
    return found


def takes_its_threads_time(call: Call) -> bool:
    return call.about.timed and not call.about.overlaps


class StackTally:
    """Takes in rows as they come. Their stacks come later, so it keeps their tags."""

    def __init__(self, *, off_cpu: bool) -> None:
        self.off_cpu = off_cpu
        self._rows = np.empty((3, 0), np.int64)  # a thread, a tag and a time in each column

    def add(self, scope: Scope, places: Places) -> None:
        columns = scope.columns
        if self.off_cpu:
            places = places[scope.calls_that(takes_its_threads_time, places)]
            tags, *split = scope.raw(places, "tag", "sleep_ns", "disk_ns").view(np.int64)
            times = waited_ns(scope.session, columns.dur[places], *split)
        else:
            places = places[scope.calls_that(lambda call: call.kind is Kind.SAMPLE, places)]
            tags = columns.result[places]
            times = np.full(len(places), scope.session.scheduling.sample_period_ns)
        rows = np.stack((columns.thread[places], tags, times))
        self._rows = np.hstack((self._rows, rows[:, tags != 0]))

    def weights(self, scope: Scope, blocked: list[Row], *, settled: bool) -> Weights:
        """Once it is settled, a stack that has not come is lost."""
        threads, tags, times = self._rows
        ids, found = ids_of_tags(scope.session, tags), Counter[tuple[bytes, int]]()
        times = times * (settled | (ids != NO_STACK) | (tags == LOST_TAG))
        groups = Groups(threads, ids)
        for at, ns in zip(groups.first.tolist(), groups.sum(times).tolist(), strict=True):
            found[scope.threads[threads[at]].comm, int(ids[at])] += ns
        for row in blocked if self.off_cpu else ():
            if takes_its_threads_time(row.call) and (number := stack_for(scope.session, row).id):
                found[row.thread.comm, number] += scope.now_ns - row.ts_ns
        return +found


def labels(comm: bytes, stack: Stack | None, lines: Outline) -> list[tuple[str, StackFrame | None]]:
    """The thread's name, then the stack's functions from the outermost on."""
    if not stack:
        return [(printable(comm), None), (_LOST, None)]
    cut = [(_CUT, None)] if stack.remark else []
    return [(printable(comm), None), *cut, *map(_label, reversed(lines))]


def _label(line: StackFrame | Elision) -> tuple[str, StackFrame | None]:
    if isinstance(line, Elision):
        return "[recursion]" if line.cycle else "[more frames]", None
    return line.function, line


@dataclass
class Flame:
    name: str
    frame: StackFrame | None = None
    ns: int = 0
    stacks: set[int] = field(default_factory=set)
    comm: bytes = b""
    children: dict[str, "Flame"] = field(default_factory=dict)  # by their titles

    @property
    def title(self) -> str:
        return _title(self.name, self.frame)

    def ranked(self) -> list["Flame"]:
        return sorted(self.children.values(), key=lambda child: (-child.ns, child.name))


def _title(name: str, frame: StackFrame | None) -> str:
    """Interpreted functions of one name are told apart by their files."""
    return (
        f"{name} ({printable(frame.file)})" if frame and frame.interpreted and frame.file else name
    )


def grow_flame(weights: Weights, stacks: Mapping[int, Stack], every_frame: bool = False) -> Flame:
    root = Flame("all", ns=sum(weights.values()))
    for (comm, number), ns in sorted(weights.items(), key=lambda item: -item[1]):
        node, stack = root, stacks.get(number)
        lines = (stack.outline(True) if every_frame else stack.functions) if stack else ()
        for name, frame in labels(comm, stack, lines):
            title = _title(name, frame)
            node = node.children.get(title) or node.children.setdefault(
                title, Flame(name, frame, comm=comm)
            )
            node.ns += ns
            node.stacks.add(number)
    return root
