"""The requests that got no reply, and the slowest."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ptrace_tui.analysis.requests.exchanges import Exchange
from ptrace_tui.analysis.requests.listing import (
    MOST_KEPT,
    NO_REQUEST,
    TIMED,
    UNANSWERED,
    UNKNOWN,
    Requests,
    past_requests,
)
from ptrace_tui.analysis.requests.meanwhile import Meanwhile, RequestsByThread
from ptrace_tui.analysis.requests.shortcomings import shortcomings
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.analysis.why.subjects import of_exchange
from ptrace_tui.escape import printable, unicode
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.answers.endpoints import EndpointsAnswer, group_entries, still_reading
from ptrace_tui.report.exchanges import (
    DOUBTS,
    descriptor_spans,
    exchange_object,
    summary_spans,
    turn_spans,
)
from ptrace_tui.report.table import (
    Cell,
    Entry,
    TableColumn,
    remark,
    show_cell,
    show_duration,
    table_lines,
)
from ptrace_tui.spans import Span, Spans
from ptrace_tui.units import counted, format_duration
from ptrace_tui.wire.request import Fate

_IN_TEXT = {UNANSWERED: 20, TIMED: 50, UNKNOWN: 5}
_IN_TABLE = {UNANSWERED: 1000, TIMED: 1000, UNKNOWN: 100, NO_REQUEST: 200}
_IN_JSON = dict.fromkeys((UNANSWERED, TIMED, UNKNOWN), MOST_KEPT)
_GROUPS_IN_TEXT, _MADE_IN_TEXT = 20, 3
_BYTES_IN_TEXT, _BYTES_IN_TABLE = 48, 160
_IN_FLIGHT_NS = 50_000_000
_NOT_OVER = Fate.WAITING, Fate.UNKNOWN
_INDENT = "plain", " " * 11
_SHARED = "it served others too, so some may be theirs"


def _where(exchange: Exchange) -> list[Span]:
    speaks = f"{exchange.protocol} over TLS" if exchange.descriptor.decrypted else exchange.protocol
    words = f"{speaks} {exchange.role}".strip()
    return [
        ("muted", f"{words}: " if words else ""),
        *descriptor_spans(exchange.descriptor),
        ("plain", f" with {exchange.peer}" if exchange.peer else ""),
        ("comment", f" at {exchange.ts_ns / 1e6:.3f} ms"),
    ]


def _facts(exchange: Exchange) -> Iterator[str]:
    """Those that its time alone does not tell."""
    if exchange.sending_ns and exchange.since_ns == exchange.ts_ns:
        yield f"the request itself took {format_duration(exchange.sending_ns)}"
    if exchange.latency_ns is not None:
        first = format_duration(exchange.latency_ns)
        if first != format_duration(exchange.took_ns or 0):
            yield f"first byte after {first}"
    if exchange.ending is Fate.UNKNOWN and exchange.doubt:
        yield DOUBTS[exchange.doubt]
    elif exchange.inferred and exchange.ending is Fate.COMPLETE:
        yield "its end was not recorded, and is taken to be the last bytes that came"


def _meanwhile_lines(meanwhile: Meanwhile, most: int) -> Iterator[Spans]:
    if meanwhile.made:
        caveat = f" ({_SHARED})" if meanwhile.shared else ""
        count = ("at least " if meanwhile.partial else "") + counted(meanwhile.made, "request")
        yield [("muted", f"meanwhile its thread made {count}{caveat}")]
    slowest = sorted(meanwhile.slowest, key=lambda made: -(made.took_ns or 0))[:most]
    for made in sorted(slowest, key=lambda made: made.ts_ns):
        took = "?" if made.took_ns is None else format_duration(made.took_ns)
        yield [("slow", f"{took:>9}  "), ("plain", printable(made.summary or made.file))]


def explained(exchange: Exchange, threads: RequestsByThread) -> list[Spans]:
    times = {
        "first byte after": exchange.latency_ns,
        "last byte after": exchange.complete_ns,
        "unknown after" if exchange.ending is Fate.UNKNOWN else "waited": exchange.waited_ns,
    }
    took = ", ".join(
        f"{what} {format_duration(ns)}" for what, ns in times.items() if ns is not None
    )
    facts = (fact for fact in _facts(exchange) if not fact.startswith("first byte"))
    return [
        *([summary_spans(exchange)] if exchange.summary or exchange.unanswered else []),
        _where(exchange),
        [("slow", took)],
        *([("warning", fact)] for fact in facts),
        *_meanwhile_lines(threads.during(exchange), MOST_KEPT),
        [],
        turn_spans(exchange.request),
        turn_spans(exchange.reply),
    ]


def time_cell(exchange: Exchange) -> Cell:
    """The unanswered sort above the slowest."""
    took_ns = -1 if exchange.took_ns is None else exchange.took_ns
    shown = AtLeast(took_ns) if took_ns >= 0 and exchange.ending in _NOT_OVER else took_ns
    spans = show_duration(shown)
    if exchange.unanswered:
        spans = [("error", spans[0][1])]
    return Cell((exchange.unanswered, took_ns, exchange.ending is Fate.UNKNOWN), spans)


def _show_moment(ns: int) -> Spans:
    return [("muted", f"{ns / 1e9:.3f} s")] if ns >= 0 else []


def _exchange_lines(exchange: Exchange, threads: RequestsByThread) -> Iterator[Spans]:
    ns = exchange.waited_ns if exchange.took_ns is None else exchange.took_ns
    time: Span = "plain", f"{format_duration(ns or 0):>9}  "
    facts: Span = "comment", "".join(f"; {fact}" for fact in _facts(exchange))
    if exchange.summary or exchange.unanswered:
        yield [time, *summary_spans(exchange)]
        yield [_INDENT, *_where(exchange), facts]
    else:
        yield [time, *_where(exchange), facts]
        for turn in filter(None, (exchange.request, exchange.reply)):
            yield [_INDENT, *turn_spans(turn, _BYTES_IN_TEXT)]
    for line in _meanwhile_lines(threads.during(exchange), _MADE_IN_TEXT):
        yield [_INDENT, *line]


def _was_in_flight(exchange: Exchange) -> bool:
    """As a busy program's last requests are when tracing stops."""
    return exchange.ending is Fate.WAITING and (exchange.waited_ns or 0) < _IN_FLIGHT_NS


def exchange_entry(exchange: Exchange, cells: Sequence[Any], requests: Requests) -> Entry:
    return Entry(
        (exchange.descriptor.first_row, exchange.first_row, exchange.offset),
        cells,
        exchange.filter,
        explain=partial(explained, exchange, requests.by_thread),
        subject=partial(of_exchange, exchange),
    )


class RequestsAnswer(Answer):
    EMPTY = "Nothing has gone over a socket, a pipe or a terminal."
    REMEDY = "Encrypted requests need --tls."
    SORT = 0
    KEEPERS = (past_requests,)
    CLOCKED = True
    COLUMNS = (
        TableColumn("time", 8, show_cell, number=True),
        TableColumn("first", 8, show_duration, number=True, needs=90),
        TableColumn("at", 10, _show_moment, needs=140),
        TableColumn("role", 6, needs=60),
        TableColumn("request", show=show_cell),
        TableColumn("descriptor", 36, show_cell, needs=110, most=80),
    )

    def entries(self, scope: Scope) -> Iterator[Entry]:
        requests = Requests(scope)
        if requests.unread:
            yield remark(still_reading(requests))
        for exchange in requests.worst(_IN_TABLE):
            descriptor, ts_ns = exchange.descriptor, exchange.ts_ns
            turns = filter(None, (exchange.request, exchange.reply))
            said = exchange.summary or b"".join(turn.data for turn in turns)
            cells = (
                time_cell(exchange),
                -1 if exchange.latency_ns is None else exchange.latency_ns,
                ts_ns,
                exchange.role,
                Cell(said, summary_spans(exchange, _BYTES_IN_TABLE)),
                Cell((descriptor.first_row, ts_ns), descriptor_spans(descriptor)),
            )
            yield exchange_entry(exchange, cells, requests)
        yield from map(remark, self.remarks(scope))

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        requests = Requests(scope)
        for exchange in requests.worst(_IN_JSON):
            meanwhile = requests.by_thread.during(exchange)
            slowest = [
                {
                    "summary": unicode(made.summary) or None,
                    "file": unicode(made.file),
                    "ts_ns": made.ts_ns,
                    "dur_ns": made.took_ns,
                }
                for made in meanwhile.slowest
            ]
            made: dict[str, Any] = {"count": meanwhile.made, "at_least": meanwhile.partial}
            made |= {"shared": meanwhile.shared, "slowest": slowest}
            yield exchange_object(exchange) | {"meanwhile": made if meanwhile.made else None}

    def remarks(self, scope: Scope) -> Iterator[str]:
        return shortcomings(scope.session)

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        requests = Requests(scope)
        total, threads = sum(requests.counts), requests.by_thread
        if not total:
            yield [("plain", "No request had a reply.")]
            return
        worst = list(requests.worst(_IN_TEXT))
        unanswered = [one for one in worst if one.unanswered]
        timed = [one for one in worst if not one.unanswered and one.took_ns is not None]
        unknown = [one for one in worst if one.took_ns is None]
        stuck = [one for one in unanswered if not _was_in_flight(one)]
        all_of = counted(total, "request")
        if stuck:
            yield [("call", f"Unanswered: {requests.counts[UNANSWERED]:,} of {all_of}")]
            for exchange in stuck:
                yield from _exchange_lines(exchange, threads)
            if rest := requests.counts[UNANSWERED] - len(stuck):
                yield [("comment", f"{'':11}and {rest:,} that waited less")]
            yield []
        elif unanswered:
            longest = format_duration(unanswered[0].waited_ns or 0)
            in_flight = f"{requests.counts[UNANSWERED]:,} had been in flight for up to {longest}"
            yield [("comment", f"Unanswered: {in_flight} when the trace ended")]
            yield []
        if timed:
            yield [("call", f"The slowest {len(timed):,} of {total:,} requests")]
            for exchange in timed:
                yield from _exchange_lines(exchange, threads)
            yield []
        if unknown:
            yield [("call", f"Outcome unknown: {requests.counts[UNKNOWN]:,} of {all_of}")]
            for exchange in unknown:
                yield from _exchange_lines(exchange, threads)
            yield []
        groups = itertools.islice(group_entries(requests), _GROUPS_IN_TEXT)
        yield from table_lines(EndpointsAnswer.COLUMNS, groups)
        if (rest := len(requests.groups) - _GROUPS_IN_TEXT) > 0:
            yield [("comment", f"and {rest:,} more, which --report endpoints lists")]


ANSWER = RequestsAnswer()
