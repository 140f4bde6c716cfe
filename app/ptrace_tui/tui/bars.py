"""The lines around the lists: status, pane tabs, notices and key hints."""

from collections.abc import Callable, Sequence

from textual import events
from textual.strip import Strip

from ptrace_tui.escape import printable
from ptrace_tui.report.layout import format_rate, spread, width_of
from ptrace_tui.spans import Span, Spans
from ptrace_tui.tui.event_list import EventList
from ptrace_tui.tui.lines import Canvas
from ptrace_tui.tui.model.model import Model
from ptrace_tui.units import format_duration, format_size

# A stretch of a bar, and what a click on it does.
Button = tuple[Spans, Callable[[], object] | None]


class Bar(Canvas):
    """One line, which is drawn again only when it changes."""

    def __init__(self, row: str = "row", id: str | None = None) -> None:
        super().__init__(id=id)
        self._row = row
        self._buttons: Sequence[Button] = []
        self._spans: Spans = []

    def show(self, spans: Spans) -> None:
        self.show_buttons([(spans, None)])

    def show_buttons(self, buttons: Sequence[Button]) -> None:
        self._buttons = buttons
        spans = [span for spans, _ in buttons for span in spans]
        if spans != self._spans:
            self._spans = spans
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return self.strip(self._spans, self._row)

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for spans, press in self._buttons:
            if (x := x - width_of(spans)) < 0:
                if press:
                    press()
                return


def _state(model: Model, events: EventList) -> Span:
    source = model.source
    if model.fault:
        return "lost", " FAILED "
    if model.finished:
        return "ended", " ENDED " if source.live else " SAVED "
    if source.growing() and source.at_rest:
        return "held", " READING "
    if not source.growing():
        return "held", f" READING {format_size(model.session.file.unread)} "
    return ("live", " LIVE ") if events.following else ("held", " PAUSED ")


def status_line(model: Model, events: EventList, width: int) -> Spans:
    session, workload = model.session, model.source.workload
    header = session.header
    left = [_state(model, events), ("strong", " " + printable(header.target or session.file.label))]
    if header.restrictions:
        left.append(("muted", "  " + printable(" ".join(header.restrictions))))
    figures: list[Spans] = []
    if header.options.get("tls"):
        kept = header.options.get("keep_secrets")
        figures.append(
            [("lost", " TLS text + secrets ") if kept else ("held", " TLS text, masked ")]
        )
    if header.injections:
        figures.append([("lost", " INJECTING " if model.source.growing() else " INJECTED ")])
    if workload and (status := workload.poll()) is not None:
        figures.append([("error" if status else "good", f"exit {status}")])
    if workload and workload.stop_signal:
        figures.append([("warning", "stopped")])
    if header.engine and (width >= 100 or header.engine != "bpf"):
        figures.append([("accent", printable(header.engine[:12]))])
    if more := list(session.scheduling.switched_on):
        figures.append([("accent", printable(" ".join(sorted(more))[:24]))])
    if width >= 100 and header.has_times:
        figures.append([("plain", format_duration(model.source.now_ns()))])
    if model.source.arriving():
        figures.append([("strong", format_rate(model.rate()))])
    figures.append([("strong", f"{session.totals.syscalls:,}"), ("muted", " calls")])
    lost = session.totals.lost_calls + session.totals.lost_other
    figures.append([("lost", f" {lost:,} lost ")] if lost else [("muted", "0 lost")])
    right = [span for figure in figures for span in (("plain", "  "), *figure)]
    return spread(left, [*right, ("plain", " ")], width)


def position(model: Model, events: EventList) -> Spans:
    """For the end of the filter bar."""
    view, start = model.view, model.session.start
    rows = model.session.stop - start
    spans: list[Span] = []
    if new := events.new_rows:
        spans += [("held", f" ↓ {new:,} new "), ("plain", " ")]
    if view.behind > rows // 50:
        spans.append(("warning", f"{100 * (view.scanned - start) // rows}% "))
    if view.text:
        spans += [("strong", f"{len(view.selection):,}"), ("muted", f" of {rows:,}")]
    elif events.count():
        spans.append(("muted", f"row {events.cursor + 1:,} of {events.count():,}"))
    return [*spans, ("plain", " ")]


def tabs(
    titles: Sequence[tuple[str, str]],
    active: int | None,
    width: int,
    press: Callable[[int], object],
) -> list[Button]:
    """From each pane's key and title. Where they do not fit, those round the active one show."""

    def tab(index: int) -> Button:
        key, title = titles[index]
        styles = ("badge", "badge") if index == active else ("key", "muted")
        spans = [(styles[0], f" {key}" if key else ""), (styles[1], f" {title} ")]
        return spans, lambda: press(index)

    def fits(start: int, stop: int) -> bool:
        return sum(width_of(tab(index)[0]) for index in range(start, stop)) <= width - 4

    start, stop = 0, (active or 0) + 1
    while start < stop - 1 and not fits(start, stop):
        start += 1
    while stop < len(titles) and fits(start, stop + 1):
        stop += 1
    buttons = [tab(index) for index in range(start, stop)]
    if start:
        buttons.insert(0, ([("key", " ‹")], lambda: press(start - 1)))
    if stop < len(titles):
        buttons.append(([("key", " ›")], lambda: press(stop)))
    return buttons


def hints(
    items: Sequence[tuple[str, str, Callable[[], object] | None]], width: int
) -> list[Button]:
    """From each key and word. The last two always show; the others as far as they fit."""
    buttons: list[Button] = [
        ([("key", f" {key} "), ("muted", f"{word} ")], press) for key, word, press in items if key
    ]
    while len(buttons) > 2 and sum(width_of(spans) for spans, _ in buttons) > width:
        del buttons[-3]
    return buttons
