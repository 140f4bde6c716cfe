"""What took long: requests, calls, and the causes on the critical path."""

from collections.abc import Iterator
from itertools import islice

from ptrace_tui.analysis.overview.main_thread import of_the_work
from ptrace_tui.analysis.overview.slowest import slowest_calls
from ptrace_tui.analysis.requests.exchanges import Exchange
from ptrace_tui.analysis.requests.listing import TIMED, UNANSWERED, Requests
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.analysis.why.explanation import explain
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.report.answers.endpoints import still_reading
from ptrace_tui.report.answers.requests import exchange_entry, time_cell
from ptrace_tui.report.answers.why import cause_entries
from ptrace_tui.report.exchanges import descriptor_spans, summary_spans
from ptrace_tui.report.table import Entry
from ptrace_tui.spans import Span, plain
from ptrace_tui.tui.summary.line import Statement
from ptrace_tui.tui.summary.pieces import MOST, call_entry, more, took

_LATE_NS = 500_000_000  # a request that has waited less is only under way
_LOOKED_AT = 40  # requests
_LEAST_SHARE = 0.05


def requests(found: Requests) -> tuple[list[Entry], list[Entry]]:
    """The unanswered, and the slowest, each text once. Bytes of no protocol may be no request."""

    def entry(exchange: Exchange, topic: Span) -> Entry:
        is_late = exchange.unanswered
        role = "muted", f"  {exchange.role} "
        text = [*summary_spans(exchange), role, *descriptor_spans(exchange.descriptor)]
        said = Statement(topic, time_cell(exchange).spans, text, 1 + is_late, alarming=is_late)
        return exchange_entry(exchange, [said], found)._replace(row=exchange.first_row)

    late: dict[object, Exchange] = {}
    slow: dict[object, Exchange] = {}
    for exchange in found.worst({UNANSWERED: _LOOKED_AT, TIMED: _LOOKED_AT}):
        if not exchange.unanswered and exchange.protocol:
            slow.setdefault((exchange.group, exchange.status), exchange)
        elif exchange.unanswered and exchange.role and (exchange.waited_ns or 0) >= _LATE_NS:
            late.setdefault(plain(summary_spans(exchange)), exchange)
    topic = "warning", "no reply"
    unanswered = [entry(one, topic) for one in islice(late.values(), MOST)]
    unanswered += [more(topic, "and more", "requests")] if len(late) > MOST else []
    topic = "heading", "requests"
    slowest = [entry(one, topic) for one in islice(slow.values(), MOST)]
    behind = [more(topic, still_reading(found), "requests")] if found.unread and slow else []
    return unanswered, slowest + behind


def slowest(scope: Scope, served: set[int]) -> Iterator[Entry]:
    for row in slowest_calls(scope, served, MOST):
        ns = AtLeast(row.raw.dur_ns) if row.began_before_attach else row.raw.dur_ns
        yield call_entry(scope, row, ("heading", "slowest"), took(ns))


def time_spent(scope: Scope) -> Iterator[Entry]:
    """The largest causes on the critical path."""
    if not scope.session.header.is_timed or not (subject := of_the_work(scope)):
        return
    for entry in islice(cause_entries(explain(scope, subject)), MOST):
        ns, share, _, who, what = entry.cells
        if share >= _LEAST_SHARE:
            text = [("accent", f"{share:.0%} "), ("strong", who), ("plain", f" {what}")]
            statement = Statement(("heading", "time"), took(ns), text)
            blocked = parse_filter(str(entry.filter), None).keep_blocked(
                scope.session, scope.blocked
            )
            if len(blocked) == 1:  # it may have no row
                yield Entry(entry.key, [statement], entry.filter, call=blocked[0])
            else:
                yield entry._replace(cells=[statement], row=scope.columns.stop - 1)


def offer() -> Entry:
    text = "{record_more} records scheduling, to tell CPU, queues and throttling apart."
    return Entry(
        "offer", [Statement(("heading", "time"), [], [("advice", text)], 2, action="record_more")]
    )
