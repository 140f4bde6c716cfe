"""The table of `strace -c`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ptrace_tui.analysis.tallies.totals import CallStats
from ptrace_tui.report.strace_style import StraceStyle

_NEVER_RETURN = "exit", "exit_group"


@dataclass
class _Line:
    name: str
    calls: int = 0
    errors: int = 0
    total_ns: int = 0
    min_ns: int | None = None
    max_ns: int = 0
    share: float = 100

    def add(self, stats: CallStats, overhead_ns: int) -> None:
        self.calls += stats.calls
        self.errors += stats.errors
        if (latency := stats.latency).count:
            self.total_ns += max(latency.total_ns - overhead_ns * latency.count, 0)
            least = max(latency.min_ns - overhead_ns, 0)
            self.min_ns = least if self.min_ns is None else min(self.min_ns, least)
            self.max_ns = max(self.max_ns, latency.max_ns - overhead_ns)


class _Column(NamedTuple):
    heading: str
    width: int
    value: Callable[[_Line], float]
    text: Callable[[float], str]


def _seconds(ns: float) -> str:
    return f"{ns / 1e9:.6f}"


COLUMNS = {
    "time-percent": _Column("% time", 6, lambda line: line.share, "{:.2f}".format),
    "total-time": _Column("seconds", 11, lambda line: line.total_ns, _seconds),
    "min-time": _Column("shortest", 8, lambda line: line.min_ns or 0, _seconds),
    "max-time": _Column("longest", 8, lambda line: line.max_ns, _seconds),
    "avg-time": _Column("usecs/call", 11, lambda n: n.total_ns // max(n.calls, 1) // 1000, str),
    "calls": _Column("calls", 9, lambda line: line.calls, str),
    "errors": _Column("errors", 9, lambda line: line.errors, lambda count: str(count or "")),
}
_NAME_WIDTH = 16


def _cells(columns: Iterable[str], line: _Line | None) -> Iterator[tuple[str, int]]:
    for name in columns:
        if column := COLUMNS.get(name):
            text = column.text(column.value(line)) if line else column.heading
            yield text.rjust(column.width), column.width
        else:
            yield (line.name if line else "syscall").ljust(_NAME_WIDTH), _NAME_WIDTH


def summary_lines(every: Iterable[CallStats], style: StraceStyle) -> list[str]:
    total = _Line("total")
    by_name: dict[str, _Line] = {}
    for stats in every:
        if stats.name not in _NEVER_RETURN:
            by_name.setdefault(stats.name, _Line(stats.name)).add(stats, style.overhead_ns)
            total.add(stats, style.overhead_ns)
    lines = list(by_name.values())
    for line in lines:
        line.share = 100 * line.total_ns / (total.total_ns or 1)
    if column := COLUMNS.get(style.sort_by):
        lines.sort(key=column.value, reverse=True)
    elif style.sort_by == "name":
        lines.sort(key=lambda line: line.name)

    def text(line: _Line | None) -> str:
        return " ".join(cell for cell, _ in _cells(style.columns, line)).rstrip()

    rule = " ".join("-" * width for _, width in _cells(style.columns, None))
    return [text(None), rule, *map(text, lines), rule, text(total)] if lines else []
