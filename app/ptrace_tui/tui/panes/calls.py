"""Each call's count, errors and latency."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from typing import ClassVar

from ptrace_tui.analysis.tallies.totals import CallTally
from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import Kind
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
from ptrace_tui.tui.conditions import call_is
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.table import TablePane

# Doublings, from 128 ns to 2 s; the ends take in what lies beyond them.
_FIRST, _LAST, _SLOW = 7, 30, 20
_AXES = {1: "   1µs       1ms      1s", 2: " 1µs  1ms 1s"}  # by doublings a cell
_HISTOGRAM = 7
_ROOMY = 100
_TIMES = "total_ns", "p50_ns", "p99_ns", "max_ns"


def _draw_histogram(counts: list[int], width: int) -> Spans:
    step = 1 if width >= len(_AXES[1]) else 2
    doublings = [sum(counts[: _FIRST + 1]), *counts[_FIRST + 1 : _LAST], sum(counts[_LAST:])]
    cells = {_FIRST + at: sum(doublings[at : at + step]) for at in range(0, len(doublings), step)}
    return [
        ("rule", "·") if bar == " " else ("slow" if power >= _SLOW else "accent", bar)
        for power, bar in zip(cells, sparkline(cells.values()), strict=True)
    ]


class CallsPane(TablePane):
    KINDS: ClassVar[Collection[Kind]] = tuple(Kind)
    EMPTY = "No call has returned."
    SORT = 3
    _calls: Mapping[Hashable, tuple[str, Kind]] = {}
    COLUMNS = (
        TableColumn("call", 14, lambda name: [("call", printable(name))], most=48),
        TableColumn("count", 9, show_count, number=True),
        TableColumn("errors", 7, show_errors, number=True),
        TableColumn("total", 7, show_duration, number=True),
        TableColumn("p50", 7, show_duration, number=True),
        TableColumn("p99", 7, show_duration, number=True),
        TableColumn("max", 7, show_duration, number=True, needs=80),
        TableColumn("latency", len(_AXES[1]), draw=_draw_histogram, sortable=False),
        TableColumn("share of time", draw=draw_share, sortable=False, needs=_ROOMY + 24),
    )

    @property
    def _axis(self) -> str:
        return _AXES[1 if self.size.width >= _ROOMY else 2]

    def column_width(self, index: int) -> int:
        return len(self._axis) if index == _HISTOGRAM else super().column_width(index)

    def column_title(self, index: int, width: int) -> str:
        return self._axis if index == _HISTOGRAM else super().column_title(index, width)

    def reset(self) -> None:
        self._tally = CallTally()

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        scope.tally(self._tally)
        rows = [stats for stats in self._tally.rows() if stats.kind in self.KINDS]
        self._calls = {stats.label: (stats.name, stats.kind) for stats in rows}
        whole = sum(stats.latency.total_ns for stats in rows) or 1
        for stats in rows:
            took = stats.latency
            times = [stats.time(name) if took.count else -1 for name in _TIMES]
            shape = took.histogram(), took.total_ns / whole
            shown = stats.label if len(self.KINDS) > 1 else stats.name
            cells = shown, stats.calls, stats.errors, *times, *shape
            yield Entry(stats.label, cells, call_is(scope.session, stats.name, stats.kind))

    def selected_call(self) -> tuple[str, Kind] | None:
        return self._calls.get(self.selected.key) if self.selected else None


class OperationsPane(CallsPane):
    KINDS = (Kind.IO_URING,)
    EMPTY = "No operation of io_uring has completed."
    REMEDY = "--engine bpf records them unasked, when a program uses a ring."


class ProbesPane(CallsPane):
    KINDS = Kind.PROBE, Kind.TRACEPOINT, Kind.TLS
    HINTS = f"probes:add/remove {CallsPane.HINTS}"
    EMPTY = "No probe or tracepoint has fired."
    REMEDY = "{probes} adds a probe while tracing; or trace with --probe, or -e SYSTEM:NAME."
