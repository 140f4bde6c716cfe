"""The processes on a time line, then the longest gaps between calls."""

from collections.abc import Callable, Iterator
from functools import partial

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.gaps import MOST_GAPS, find_gaps
from ptrace_tui.analysis.time.lives import Life, Program, find_lives, find_programs
from ptrace_tui.analysis.wording import counted
from ptrace_tui.escape import printable
from ptrace_tui.report.answers_time import WAITING, WORKING, extent, gap_bar, time_bar
from ptrace_tui.tui.panes.answer import AnswerPane, Cell, show_cell
from ptrace_tui.tui.panes.base import Column, Entry, show_duration
from ptrace_tui.tui.spans import Spans
from ptrace_tui.units import format_duration


def _draw(bar: Callable[[int], Spans], width: int) -> Spans:
    return bar(width)


def _explained(life: Life, program: Program) -> list[Spans]:
    start, total = map(format_duration, (life.start_ns, life.total_ns))
    facts = f"pid {life.process.pid}, from {start}, for {total}"
    own, whole = map(format_duration, (program.own_ns, program.total_ns))
    count = counted(program.processes, "process", "processes")
    totals = f"{printable(program.name)}: {count}, {whole} in all, {own} of its own"
    return [[("plain", life.command)], [("muted", facts)], [("muted", totals)]]


class WaterfallPane(AnswerPane):
    TITLE = "Waterfall"
    HELP = "where the time went: each process, working or waiting, and the longest gaps in calls"
    EMPTY = "No process has made a call."
    CLOCKED = True
    COLUMNS = (
        Column("working", 8, show_duration, number=True),
        Column("waiting", 8, show_duration, number=True),
        Column(f"{WORKING} working {WAITING} waiting", draw=_draw, sortable=False),
        Column("process", show=show_cell),
    )

    def answer(self, scope: Scope) -> Iterator[Entry]:
        lives = find_lives(scope)
        times = extent(lives)
        programs = {program.name: program for program in find_programs(lives)}
        for life in lives:
            lead = "  " * min(life.depth, 12) + f"{life.process.pid} "
            spans = [("muted", lead), ("plain", life.command[:400])]
            process = Cell(life.command, spans, partial(_explained, life, programs[life.program]))
            cells = life.working_ns, life.waiting_ns or -1, partial(time_bar, life, *times), process
            yield Entry(life.process.key, cells, life.filter)
        for gap in find_gaps(scope, MOST_GAPS):
            who = f"{printable(gap.thread.comm)}/{gap.thread.tid}"
            calls: list[Spans] = [
                [("strong", f"{who} made no call for {format_duration(gap.length_ns)}")],
                [("muted", "after "), ("plain", gap.before)],
                [("muted", "before "), ("plain", gap.after)],
            ]
            text = Cell(who, [("warning", f"gap in {who} "), *calls[1]], calls.copy)
            yield Entry(gap, (gap.length_ns, -1, partial(gap_bar, gap, *times), text), gap.filter)
