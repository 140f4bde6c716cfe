"""The lines around the lists: status, tabs, views and key hints."""

from collections.abc import Callable, Sequence
from functools import partial

from ptrace_tui.escape import printable
from ptrace_tui.report.layout import format_rate, spread, width_of
from ptrace_tui.spans import Span, Spans
from ptrace_tui.tui.actions import TAB_ACTIONS
from ptrace_tui.tui.event_list import EventList
from ptrace_tui.tui.lines import Button
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.tabs import HOME, TABS, tab_of
from ptrace_tui.units import counted, format_duration, format_size

_FAR_BEHIND = 8 << 20  # bytes of the session that have yet to be read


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
    if model.source.arriving() and session.file.unread > _FAR_BEHIND:
        figures.append([("warning", f"{format_size(session.file.unread)} behind")])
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
    pane_id: str | None,
    findings: int,
    key_of: Callable[[str], str],
    perform: Callable[[str], object],
) -> list[Button]:
    buttons: list[Button] = []
    for action in TAB_ACTIONS:
        key, is_open = key_of(action.id), pane_id and action.help == tab_of(pane_id)
        styles = ("badge", "badge") if is_open else ("key", "muted")
        spans = [(styles[0], f" {key}" if key else ""), (styles[1], f" {action.help} ")]
        if findings and action.help == tab_of(HOME):
            spans.append(("lost", f" {counted(findings, 'problem')} "))
        buttons.append((spans, partial(perform, action.id)))
    return buttons


def views(
    pane_id: str, blocked: int, legend: str, perform: Callable[[str], object]
) -> list[Button]:
    """Those of the open tab."""
    buttons: list[Button] = []
    for kind in TABS[tab_of(pane_id)]:
        count = f" {blocked:,}" if blocked and kind.id == "waits" else ""
        mark, style = ("▸", "heading") if kind.id == pane_id else (" ", "muted")
        buttons.append(
            ([(style, f" {mark}{kind.title}{count} ")], partial(perform, f"view_{kind.id}"))
        )
    return [*buttons, ([("muted", f"   {legend}")], None)]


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
