"""Each call's count, errors and latency."""

from collections.abc import Hashable, Iterator, Mapping

from ptrace_tui.analysis.tallies.totals import CallTally
from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import KINDS, Kind
from ptrace_tui.report.layout import sparkline
from ptrace_tui.report.table import (
    Entry,
    TableColumn,
    draw_share,
    show_count,
    show_duration,
    show_errors,
)
from ptrace_tui.spans import Spans
from ptrace_tui.store.session import Session
from ptrace_tui.tui.conditions import equals
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import TablePane

# Doublings, from 128 ns to 2 s; the ends take in what lies beyond them.
_FIRST, _LAST, _SLOW = 7, 30, 20
_AXES = {1: "   1µs       1ms      1s", 2: " 1µs  1ms 1s"}  # by doublings a cell
_HISTOGRAM = 7
_ROOMY, _WIDEST_NAME = 100, 36
_TIMES = "total_ns", "p50_ns", "p99_ns", "max_ns"


def call_is(session: Session, name: str, kind: Kind, *, negated: bool = False) -> str:
    """A condition. It tells the type too where rows of another type have that name."""
    if all(call.kind is kind for call in session.calls[:] if call.name == name):
        return equals("name", name, "!=" if negated else "==")
    both = f"{equals('name', name)} and type == {KINDS[kind].type}"
    return f"not ({both})" if negated else both


def _draw_histogram(counts: list[int], width: int) -> Spans:
    step = 1 if width >= len(_AXES[1]) else 2
    doublings = [sum(counts[: _FIRST + 1]), *counts[_FIRST + 1 : _LAST], sum(counts[_LAST:])]
    cells = {_FIRST + at: sum(doublings[at : at + step]) for at in range(0, len(doublings), step)}
    return [
        ("rule", "·") if bar == " " else ("slow" if power >= _SLOW else "accent", bar)
        for power, bar in zip(cells, sparkline(cells.values()), strict=True)
    ]


class SyscallsPane(TablePane):
    TITLE = "Syscalls"
    HELP = "counts, errors and latency by call"
    EMPTY = "No call has returned."
    SORT = 3
    _calls: Mapping[Hashable, tuple[str, Kind]] = {}
    _longest = 0
    COLUMNS = (
        TableColumn("call", 17, lambda name: [("call", printable(name))]),
        TableColumn("count", 9, show_count, number=True),
        TableColumn("errors", 7, show_errors, number=True),
        TableColumn("total", 7, show_duration, number=True),
        TableColumn("p50", 7, show_duration, number=True),
        TableColumn("p99", 7, show_duration, number=True),
        TableColumn("max", 7, show_duration, number=True, needs=_ROOMY + 20),
        TableColumn("latency", len(_AXES[1]), draw=_draw_histogram, sortable=False),
        TableColumn("share of time", draw=draw_share, sortable=False, needs=_ROOMY + 8),
    )

    def column_width(self, index: int) -> int:
        if index == 0 and self.size.width >= _ROOMY + 30:
            return max(super().column_width(0), min(self._longest, _WIDEST_NAME))
        return len(self.column_title(index)) if index == _HISTOGRAM else super().column_width(index)

    def column_title(self, index: int) -> str:
        step = 1 if self.size.width >= _ROOMY else 2
        return _AXES[step] if index == _HISTOGRAM else super().column_title(index)

    def reset(self) -> None:
        self._tally = CallTally()

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        scope.tally(self._tally)
        rows = self._tally.rows()
        self._calls = {stats.label: (stats.name, stats.kind) for stats in rows}
        self._longest = max((len(stats.label) for stats in rows), default=0)
        whole = sum(stats.latency.total_ns for stats in rows) or 1
        for stats in rows:
            took = stats.latency
            times = [stats.time(name) if took.count else -1 for name in _TIMES]
            shape = took.histogram(), took.total_ns / whole
            cells = stats.label, stats.calls, stats.errors, *times, *shape
            yield Entry(stats.label, cells, call_is(scope.session, stats.name, stats.kind))

    def selected_call(self) -> tuple[str, Kind] | None:
        return self._calls.get(self.selected.key) if self.selected else None
