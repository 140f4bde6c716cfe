"""What the topics of the overview have in common."""

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import duration_of
from ptrace_tui.decode.rows import decode
from ptrace_tui.report.table import Entry
from ptrace_tui.spans import Span, Spans
from ptrace_tui.store.row import Row
from ptrace_tui.syscalls.errnos import errno_name
from ptrace_tui.tui.event_line import thread_spans, without_plain_labels
from ptrace_tui.tui.summary.line import Statement

MOST = 3  # lines of a topic
SPACE = "plain", " "


def took(ns: int, style: str = "plain") -> Spans:
    return [(style, duration_of(ns))]


def call_entry(scope: Scope, row: Row, topic: Span, figure: Spans) -> Entry:
    event = decode(scope.session, row)
    spans = event.spans() if figure else [("error", errno_name(event.errno)), SPACE, *event.head()]
    text = [*without_plain_labels(spans), SPACE, SPACE, *thread_spans(row.thread)]
    statement = Statement(topic, figure, text, 1 if figure else 2)
    return Entry((topic, row.number), [statement], row=row.number, call=row)


def more(topic: Span, what: str, view: str) -> Entry:
    return Entry((topic, view), [Statement(topic, [], [("muted", what)], view=view)])
