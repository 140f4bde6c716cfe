"""One row as a line of the event list, fitted to the width."""

import itertools
import re
import time
from dataclasses import dataclass

from ptrace_tui.decode.decoded import Decoded
from ptrace_tui.escape import printable
from ptrace_tui.format.records import Thread
from ptrace_tui.report.layout import clip, fit, skip, width_of
from ptrace_tui.spans import Span, Spans
from ptrace_tui.store.columns import Status
from ptrace_tui.store.row import Row
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.themes import thread_style
from ptrace_tui.units import format_duration

SLOW_NS = 1_000_000
SLOWER_NS = 100_000_000
_ROOMY = 110  # below this width, columns stand closer
_DURATION_WIDTH = 7
_RESULT_COLUMN = 120
_SHORTEST = {"file": 20, "path": 32}
_LABEL = re.compile(r"\w+: $")


def clock_time(wall_ns: int, pattern: str = "%H:%M:%S") -> str:
    seconds, ns = divmod(wall_ns, 10**9)
    return f"{time.strftime(pattern, time.localtime(seconds))}.{ns // 1000:06}"


def thread_spans(thread: Thread, width: int = 64) -> list[Span]:
    """The name gives way to the id."""
    if not thread.tid:
        return []
    style, tid = thread_style(thread.tid), f"/{thread.tid}"
    if width - len(tid) < 2:
        return [(style, tid[1:])]
    return [*clip([(style, printable(thread.comm) or "?")], width - len(tid)), ("muted", tid)]


def without_plain_labels(spans: Spans) -> list[Span]:
    """Arguments that speak for themselves lose their names."""
    out: list[Span] = []
    depth = 0
    for (style, text), (after, _) in itertools.pairwise([*spans, ("plain", "")]):
        if style in ("plain", "label"):
            depth += text.count("{") - text.count("}")
        needless = style == "label" and not depth and after not in ("number", "address")
        out.append((style, _LABEL.sub("", text) if needless else text))
    return out


def fitted_head(event: Decoded, width: int, full: bool = False) -> Spans:
    """Where `name(args)` is too long it loses labels, and then the beginnings of file names."""
    spans: Spans = event.head(full)
    if not event.is_call or width_of(spans) <= width:
        return spans
    out = without_plain_labels(spans)
    for kind, least in _SHORTEST.items():
        for index, (style, text) in enumerate(out):
            if style == kind and (cut := min(width_of(out) - width, len(text) - least)) > 0:
                start = max(cut + 2, text.find("->"))  # half an address would mislead
                out[index] = style, f"{text[0]}…{text[start:]}"  # after its < or "
    return out


def call_spans(event: Decoded, width: int, longest: int, *, full: bool, shift: int) -> list[Span]:
    """`name(args) = result`. The arguments give way, so that results line up and always show."""
    mark = event.mark()
    if not event.is_call:
        return [*clip(skip(event.head(full), shift), width - width_of(mark)), *mark]
    room = 12 if width < 70 else max(18, (width - 50) // 2 - 8, width - _RESULT_COLUMN)
    room = max(room, width - longest)
    tail: Spans = event.outcome(full) or [("plain", "")]
    if width_of(tail) + width_of(mark) > room and (event.errno or tail[-1][0] == "file"):
        tail = tail[:-1]  # the errno's meaning, or the name of the file just opened
    tail = [*clip(tail, width // 2 if event.errno or tail[-1][0] == "number" else room), *mark]
    column = width - max(room, width_of(tail))
    return [*fit(skip(fitted_head(event, column, full), shift), column), *tail]


@dataclass(frozen=True)
class LineWidths:
    width: int
    time_width: int
    thread_width: int
    wall_ns: int | None  # None shows seconds since the start
    full: bool
    shift: int
    longest_call: int  # results line up after it, if there is room
    has_times: bool = True

    @classmethod
    def of(
        cls, model: Model, width: int, longest_thread: int, longest_call: int, shift: int
    ) -> "LineWidths":
        session = model.session
        wall = session.header.clock_ns if model.wall_clock else None
        time_width = 15 if model.wall_clock else len(str(session.last_ns // 10**9)) + 7
        time_width += bool(session.marks) and not model.wall_clock  # a catch has negative times
        thread_width = max(min(longest_thread, 22 if width >= _ROOMY else 12), 6)
        look = model.full_constants, shift, longest_call, session.header.has_times
        return cls(width, time_width, thread_width, wall, *look)

    @property
    def _gap(self) -> Span:
        return "plain", "  " if self.width >= _ROOMY else " "

    def _columns(self, mark: Span, when: Span, duration: Span, thread: Spans) -> list[Span]:
        return [
            mark,
            *fit([when], self.time_width, right=True),
            self._gap,
            *fit([duration], _DURATION_WIDTH, right=True),
            self._gap,
            *fit(thread, self.thread_width),
            self._gap,
        ]

    def heading(self, style: str, by_duration: bool) -> list[Span]:
        duration = ("heading", "took▾") if by_duration else (style, "took")
        columns = self._columns(("plain", " "), (style, "time"), duration, [(style, "thread")])
        return [*columns, (style, "call")]

    def column_at(self, x: int) -> str:
        edges = self.time_width + 2, self.time_width + _DURATION_WIDTH + 4
        return "time" if x < edges[0] else "duration" if x < edges[1] else "call"

    def line(self, row: Row, event: Decoded, fired: bool = False) -> list[Span]:
        ts, dur = row.ts_ns, row.raw.dur_ns
        when = f"{ts / 1e9:.6f}" if self.wall_ns is None else clock_time(self.wall_ns + ts)
        style = "slower" if dur >= SLOWER_NS else "slow" if dur >= SLOW_NS else "muted"
        took = format_duration(dur) if dur >= 0 else ""
        if took and row.began_before_attach:
            took = ">" + took.replace(" ", "")
        edge: Span = ("error", "▌") if row.status == Status.FAILED else ("plain", " ")
        spans = self._columns(
            ("lost", "▶") if fired else edge,
            ("lost" if fired else "muted", when if self.has_times else ""),
            (style, took),
            thread_spans(row.thread, self.thread_width),
        )
        room = max(self.width - width_of(spans), 16)
        return spans + call_spans(event, room, self.longest_call, full=self.full, shift=self.shift)
