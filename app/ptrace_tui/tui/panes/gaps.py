"""The longest times in which a thread made no call."""

from collections.abc import Iterator
from functools import partial

from ptrace_tui.analysis.time.gaps import MOST_GAPS, Gap, find_gaps
from ptrace_tui.analysis.why.subjects import Subject, given
from ptrace_tui.escape import task_name
from ptrace_tui.report.answers.time import gap_split
from ptrace_tui.report.table import Cell, Entry, TableColumn, show_cell, show_duration
from ptrace_tui.report.waterfall import axis, span_bar
from ptrace_tui.spans import Spans
from ptrace_tui.tui.event_line import thread_spans
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import PART_HINTS
from ptrace_tui.tui.panes.table import TablePane
from ptrace_tui.units import format_duration

_BARS = 3


def _entry(gap: Gap, last_ns: int) -> Entry:
    who, spent = task_name(gap.thread.comm, gap.thread.tid), gap_split(gap)
    told: list[Spans] = [
        [("strong", f"{who} made no call for {format_duration(gap.length_ns)}")],
        [("muted", "after "), ("plain", gap.before + gap.ends[0].text)],
        [("muted", "before "), ("plain", gap.after + gap.ends[1].text)],
    ]
    what = [("warning", f"{spent}; " if spent else ""), *told[1], ("plain", " "), *told[2]]
    cells = (
        gap.length_ns,
        Cell(gap.thread.tid, thread_spans(gap.thread)),
        gap.start_ns,
        partial(span_bar, gap.start_ns, gap.length_ns, 0, last_ns),
        Cell(gap.before, what),
    )
    span = Subject(f"a gap in {who}", gap.thread, gap.start_ns, gap.start_ns + gap.length_ns)
    return Entry(
        (gap.thread, gap.start_ns),
        cells,
        gap.filter,
        explain=([*told, [("plain", spent)]] if spent else told).copy,
        subject=partial(given, span),
        stack=(gap.hot or gap.ends[0]).stack,
    )


class GapsPane(TablePane):
    HINTS = f"choose:narrow why:why search:search sort_next:sort {PART_HINTS}"
    EMPTY = "No thread has gone 1 ms between two calls."
    REMEDY = "The time went in calls, which {tab_2} Calls has."
    SORT = 0
    CLOCKED = True
    COLUMNS = (
        TableColumn("gap", 8, show_duration, number=True),
        TableColumn("thread", 14, show_cell, most=24),
        TableColumn("from", 10, lambda ns: [("muted", f"{ns / 1e9:.3f} s")], needs=100),
        TableColumn("when", 36, draw=lambda bar, width: bar(width), sortable=False, needs=130),
        TableColumn("between", show=show_cell),
    )
    _last_ns = 0

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        scope.session.require_times()
        self._last_ns = scope.now_ns
        return (_entry(gap, scope.now_ns) for gap in find_gaps(scope.whole(), MOST_GAPS))

    def column_title(self, index: int, width: int) -> str:
        return (
            axis(0, self._last_ns, width) if index == _BARS else super().column_title(index, width)
        )
