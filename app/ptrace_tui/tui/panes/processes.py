"""The tree of processes and threads, with a waterfall of when each process worked."""

import os
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import cast

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.tallies.totals import Activity, ThreadTally
from ptrace_tui.analysis.time.lives import Life, Program, find_lives, find_programs
from ptrace_tui.analysis.why.subjects import of_process, of_thread
from ptrace_tui.escape import printable
from ptrace_tui.format.records import Thread
from ptrace_tui.format.snapshot import FoundProcess
from ptrace_tui.report.answers.time import life_split
from ptrace_tui.report.table import (
    Entry,
    TableColumn,
    remark,
    show_count,
    show_duration,
    show_errors,
)
from ptrace_tui.report.waterfall import LEGEND, axis, extent, life_bar
from ptrace_tui.spans import Spans
from ptrace_tui.store.processes import Process, ProcessKey, process_key
from ptrace_tui.store.session import Unanswerable
from ptrace_tui.syscalls.signals import signal_name
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import PART_HINTS
from ptrace_tui.tui.panes.table import TablePane
from ptrace_tui.tui.themes import thread_style
from ptrace_tui.units import counted, format_duration

_DEEPEST = 24  # levels that are drawn
_THREADS_SHOWN = 4  # of each process, while there are several processes
_NEAR_THE_START = 0.1  # then the axis begins at 0
_RUNNING, _NO_STATUS = -1, -2
_NO_WATERFALL = -1, -1, None


@dataclass(order=True)
class _Label:
    comm: bytes
    id: int
    stem: str
    process: Process | None = field(compare=False)  # None for a thread


def _show_label(label: _Label) -> Spans:
    stem, name = ("rule", label.stem), printable(label.comm)
    if not label.process:
        return [stem, (thread_style(label.id), f"{{{name}}}")]
    argv = label.process.images[-1].argv if label.process.images else []
    first, *rest = [printable(word) for word in argv] or [name]
    return [stem, (thread_style(label.id), first), ("plain", " " + shlex.join(rest))]


def _show_status(status: int) -> Spans:
    if status < 0:
        return [("accent", "running")] if status == _RUNNING else []
    if os.WIFSIGNALED(status):
        return [("error", signal_name(os.WTERMSIG(status)))]
    code = os.WEXITSTATUS(status)
    return [("error" if code else "good", f"exit {code}")]


def _explained(life: Life, program: Program) -> list[Spans]:
    start, total = map(format_duration, (life.start_ns, life.total_ns))
    facts = f"pid {life.process.pid}, from {start}, for {total}"
    own, whole = map(format_duration, (program.own_ns, program.total_ns))
    count = counted(program.processes, "process", "processes")
    totals = f"{printable(program.name)}: {count}, {whole} in all, {own} of its own"
    split = [[("plain", f"Its threads: {life_split(life)}")]] if life.spent.known_ns else []
    return [[("plain", life.command)], [("muted", facts)], *split, [("muted", totals)]]


def _draw_bar(bar: Callable[[int], Spans] | None, width: int) -> Spans:
    return bar(width) if bar else []


class ProcessesPane(TablePane):
    LEGEND = LEGEND
    HINTS = f"choose:narrow why:why search:search sort_next:sort {PART_HINTS}"
    EMPTY = "No process has made a call."
    CLOCKED = True
    COLUMNS = (
        TableColumn("id", 7, lambda number: [("muted", str(number or ""))], number=True),
        TableColumn("command", show=_show_label),
        TableColumn("status", 8, _show_status, number=True),
        TableColumn("calls", 9, show_count, number=True),
        TableColumn("errors", 7, show_errors, number=True, needs=100),
        TableColumn("in calls", 9, show_duration, number=True, needs=156),
        TableColumn("lived", 7, show_duration, number=True, needs=156),
        TableColumn("working", 8, show_duration, number=True, needs=116),
        TableColumn("waiting", 8, show_duration, number=True, needs=130),
        TableColumn("waterfall", draw=_draw_bar, sortable=False),
    )
    _extent = 0, 0

    def reset(self) -> None:
        self._tally = ThreadTally()

    def column_title(self, index: int, width: int) -> str:
        is_axis = self.COLUMNS[index].is_picture
        return axis(*self._extent, width) if is_axis else super().column_title(index, width)

    def compute(self, scope: PaneScope) -> list[Entry]:
        """The tree comes from the file's digests, and the waterfall takes every row."""
        scope.tally(self._tally)
        tree = list(self._tree(scope))
        if not scope.session.in_memory:
            self.meanwhile(tree)
        try:
            scope.session.require_times()
            lives = find_lives(Scope(scope.session, None, scope.now_ns, scope.check))
        except Unanswerable as error:
            return [*tree, remark(f"There is no waterfall. {error}")] if tree else []
        return list(self._with_waterfall(tree, lives))

    def _with_waterfall(self, tree: list[Entry], lives: list[Life]) -> Iterator[Entry]:
        keys = {entry.key for entry in tree}
        shown = {life.process.key: life for life in lives if life.process.key in keys}
        programs = {program.name: program for program in find_programs(lives)}
        first_ns, last_ns = extent(list(shown.values()))
        self._extent = 0 if first_ns < last_ns * _NEAR_THE_START else first_ns, last_ns
        for entry in tree:
            if life := shown.get(cast(ProcessKey, entry.key)):
                times = life.total_ns, life.working_ns, life.waiting_ns or -1
                cells = *entry.cells[:-4], *times, partial(life_bar, life, *self._extent)
                explain = partial(_explained, life, programs[life.program])
                yield entry._replace(cells=cells, explain=explain)
            else:
                yield entry

    def _tree(self, scope: PaneScope) -> Iterator[Entry]:
        activity = self._tally.rows(scope.session)
        active = {thread.tid for thread in activity}
        waiting = (row.thread for row in scope.blocked() if row.thread.tid not in active)
        activity |= dict.fromkeys(waiting, Activity(0, 0, 0))
        threads: dict[ProcessKey, dict[Thread, Activity]] = defaultdict(dict)
        for thread, sums in activity.items():
            threads[process_key(thread)][thread] = sums
        processes = dict(scope.session.processes)
        parents = {key: process.parent for key, process in processes.items()}
        for found in scope.session.file.records(FoundProcess):  # by --tree
            if (found.pid, 0) in parents:
                parents[found.pid, 0] = found.parent, 0
        wanted = list(threads) if scope.view.text else list(processes)
        children = self._children(processes, parents, wanted)
        pending = [(key, "", "") for key in reversed(children[None])]
        while pending:
            key, stem, below = pending.pop()
            own, offspring = threads.get(key, {}), children[key]
            yield self._process(processes[key], stem, own, scope.now_ns)
            if len(own) > 1:
                most = _THREADS_SHOWN if len(threads) > 1 else len(own)
                yield from self._threads(processes[key], own, most, below, bool(offspring))
            for place, child in enumerate(reversed(offspring)):
                further = (below + ("│ " if place else "  "))[: 2 * _DEEPEST]
                pending.append((child, self._stem(below, not place), further))

    def _threads(
        self, process: Process, own: dict[Thread, Activity], most: int, below: str, more: bool
    ) -> Iterator[Entry]:
        """The busiest. The rest share a line, so that a pool does not bury the tree."""
        ranked = sorted(own, key=lambda thread: -own[thread].calls)
        rest = ranked[most:] if len(ranked) > most + 1 else []
        shown = sorted(ranked[: len(ranked) - len(rest)], key=lambda thread: thread.tid)
        for thread in shown:
            stem = self._stem(below, thread is shown[-1] and not rest and not more)
            label = _Label(thread.comm, thread.tid, stem, None)
            cells = thread.tid, label, _NO_STATUS, *own[thread], -1, *_NO_WATERFALL
            subject = partial(of_thread, thread)
            yield Entry((process.key, thread.tid), cells, f"tid == {thread.tid}", subject=subject)
        if rest:
            label = _Label(b"%d more threads" % len(rest), 0, self._stem(below, not more), None)
            sums = Activity.joined([own[thread] for thread in rest])
            yield Entry(
                (process.key, 0),
                (0, label, _NO_STATUS, *sums, -1, *_NO_WATERFALL),
                f"pid == {process.pid}",
            )

    def _stem(self, below: str, last: bool) -> str:
        return "" if self.sort_column is not None else below + ("└ " if last else "├ ")

    @staticmethod
    def _children(
        processes: dict[ProcessKey, Process],
        parents: dict[ProcessKey, ProcessKey | None],
        wanted: list[ProcessKey],
    ) -> dict[ProcessKey | None, list[ProcessKey]]:
        """Of the wanted processes and their ancestors, in order of birth; None's are the roots."""
        shown: set[ProcessKey] = set()
        for start in wanted:
            key: ProcessKey | None = start
            while key and key in processes and key not in shown:
                shown.add(key)
                key = parents[key]
        children: dict[ProcessKey | None, list[ProcessKey]] = defaultdict(list)
        for key in sorted(shown, key=lambda key: (processes[key].started_ns or 0, key)):
            parent = parents[key]
            children[parent if parent in shown else None].append(key)
        return children

    def _process(
        self, process: Process, stem: str, own: dict[Thread, Activity], now_ns: int
    ) -> Entry:
        sums = Activity.joined(own.values())
        status = _RUNNING if process.wait_status is None else process.wait_status & 0xFFFF
        began = process.images[0].time_ns if process.images else None
        began = process.started_ns or began
        timed = self.session.header.has_times
        lived = (process.ended_ns or now_ns) - began if timed and began is not None else -1
        label = _Label(process.comm, process.pid, stem, process)
        cells = process.pid, label, status, *sums, lived, *_NO_WATERFALL
        subject = partial(of_process, process.key)
        return Entry(process.key, cells, f"pid == {process.pid}", subject=subject)
