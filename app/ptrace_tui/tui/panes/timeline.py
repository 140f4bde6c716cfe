"""Calls and failures over time. A range of it can be selected."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from textual import events
from textual.strip import Strip

from ptrace_tui.analysis.tallies.timeline import SpanTally, TimeTally
from ptrace_tui.query.times import has_an_end
from ptrace_tui.report.layout import LEVELS, format_rate, spread
from ptrace_tui.spans import Span, Spans, plain
from ptrace_tui.tui.conditions import between
from ptrace_tui.tui.lines import Move
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import PART_HINTS, Pane
from ptrace_tui.units import format_duration

_MARGIN = 9  # for the scale
_LABEL_EVERY = 10
_PAGE = 10


class Series(NamedTuple):
    width_ns: int  # of a bin
    calls: NDArray[np.int64]
    errors: NDArray[np.int64]


def _bin_width(span_ns: int, bins: int) -> int:
    """A round one, so that the axis and the filter read well."""
    steps = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
    widths = (step * 10**power for power in range(20) for step in steps)
    return int(next(width for width in widths if width * (bins - 1) > span_ns))


class TimelinePane(Pane):
    HINTS = f"right:move mark:range choose:narrow {PART_HINTS}"
    CLOCKED = True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._start = 0
        self._series = Series(1, np.zeros(0, np.int64), np.zeros(0, np.int64))
        self._bins = 2
        self._cursor_ns = 0
        self._mark_ns: int | None = None

    def on_resize(self) -> None:
        self._bins = max(self.size.width - _MARGIN - 1, 2)
        self.recompute()

    def reset(self) -> None:
        self._span, self._tally = SpanTally(), TimeTally()

    def compute(self, scope: PaneScope) -> tuple[int, Series]:
        scope.session.require_times(exact=False)
        scope.tally(self._span)
        first, last = self._span.span or (0, 0)
        if not has_an_end(scope.view.text):  # a quiet stretch at the end is news too
            last = max(last, scope.now_ns)
        width = _bin_width(last - first, self._bins)
        grid = start, _, _ = first // width * width, width, self._bins
        if grid == self._tally.grid:
            scope.tally(self._tally)
        else:
            self._tally = TimeTally(*grid)
            scope.tally(self._tally, start=0)
        used = (last - start) // width + 1 if self._tally.counts.any() else 0
        return start, Series(width, *self._tally.counts[:, :used].copy())

    def present(self, result: tuple[int, Series]) -> None:
        self._start, self._series = result

    def _bin_of(self, ns: int) -> int:
        return max(min((ns - self._start) // self._series.width_ns, len(self._series.calls) - 1), 0)

    def _time_of(self, place: int) -> int:
        return self._start + place * self._series.width_ns

    def _range(self) -> range:
        ends = self._cursor_ns, self._cursor_ns if self._mark_ns is None else self._mark_ns
        return range(self._bin_of(min(ends)), self._bin_of(max(ends)) + 1)

    def _go(self, place: int) -> None:
        self._cursor_ns = self._time_of(self._bin_of(self._time_of(place)))
        self.refresh()

    def move(self, how: Move) -> None:
        steps = {"left": -1, "up": -1, "right": 1, "down": 1, "page_up": -_PAGE, "page_down": _PAGE}
        step = steps.get(how, self._bins * (1 if how == "last" else -1))
        self._go(self._bin_of(self._cursor_ns) + step)

    def mark(self) -> None:
        here = self._time_of(self._bin_of(self._cursor_ns))
        self._cursor_ns, self._mark_ns = here, here if self._mark_ns is None else None
        self.refresh()

    def choose(self) -> None:
        if len(self._series.calls):
            chosen, self._mark_ns = self._range(), None
            times = self._time_of(chosen.start), self._time_of(chosen.stop)
            self.post_message(self.Narrow(between(*times)))

    def copy_text(self) -> str:
        return plain(self._summary()).strip()

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self._go(event.get_content_offset_capture(self).x - _MARGIN)
        self._mark_ns = self._cursor_ns
        self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._go(event.get_content_offset_capture(self).x - _MARGIN)

    def on_mouse_up(self, event: events.MouseUp) -> None:
        if self.app.mouse_captured is self:
            self.release_mouse()
            self._go(event.get_content_offset_capture(self).x - _MARGIN)
            if len(self._range()) > 1:
                self.choose()
            self._mark_ns = None

    def _summary(self) -> Spans:
        chosen = self._range()
        calls, errors = (
            int(counts[chosen.start : chosen.stop].sum()) for counts in self._series[1:]
        )
        length = format_duration(len(chosen) * self._series.width_ns)
        return [
            ("strong", f" {length} from {self._label(chosen.start)}: {calls:,} calls"),
            ("error", f", {errors:,} failed" if errors else ""),
        ]

    def _label(self, place: int) -> str:
        digits = max(9 - len(step := str(self._series.width_ns)) + len(step.rstrip("0")), 0)
        return f"{self._time_of(place) / 1e9:.{digits}f}s"

    def _axis(self) -> Spans:
        bins = len(self._series.calls)
        every = _LABEL_EVERY * (1 + (len(self._label(bins)) + 2) // _LABEL_EVERY)
        places = range(0, min(bins, self._bins - every + 3), every)
        return [
            ("muted", " " * _MARGIN + "".join(f"╵{self._label(p)}".ljust(every) for p in places))
        ]

    def _chart_line(self, failures: bool, line: int, lines: int) -> Spans:
        counts = self._series.errors if failures else self._series.calls
        top = int(counts.max())
        eighths = np.ceil(counts * (8 * lines / max(top, 1))).astype(int) - 8 * (lines - 1 - line)
        cells = "".join(LEVELS[level] for level in eighths.clip(0, 8).tolist())
        if line == lines - 1:
            cells = cells.replace(" ", "·") if not failures else cells
        peak = format_rate(top * 1e9 / self._series.width_ns)
        scale = "failed" if failures and line == lines - 1 else peak if line == 0 else ""
        style, chosen = "bad" if failures else "accent", self._range()
        spans: list[Span] = [("muted", f"{scale:>{_MARGIN - 1}} ")]
        if self.app.focused is not self:
            return [*spans, (style, cells)]
        picked = "picked", cells[chosen.start : chosen.stop]
        return [*spans, (style, cells[: chosen.start]), picked, (style, cells[chosen.stop :])]

    def render_line(self, y: int) -> Strip:
        height, empty = self.size.height, not len(self._series.calls)
        if y == 0:
            focused = self.app.focused is self and not empty
            left = self._summary() if focused else [("muted", " calls and failures over time")]
            step = "" if empty else f"{format_duration(self._series.width_ns)} a column "
            return self.strip(spread(left, [("muted", step)], self.size.width), "row-bar")
        if empty:
            text = self.when_empty("No call has returned.")
            return self.centered(text, y - 1, height - 1)
        if y == height - 1:
            return self.strip(self._axis())
        failure_lines = max((height - 2) // 4, 1) if self._series.errors.any() else 0
        call_lines = height - 2 - failure_lines
        if y <= call_lines:
            return self.strip(self._chart_line(False, y - 1, call_lines))
        return self.strip(self._chart_line(True, y - 1 - call_lines, failure_lines))
