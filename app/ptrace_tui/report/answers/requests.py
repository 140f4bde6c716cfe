"""The slowest requests, with their replies."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ptrace_tui.analysis.requests.conversations import (
    MOST_KEPT,
    Conversations,
    Exchange,
    past_conversations,
)
from ptrace_tui.analysis.requests.turns import Turn
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.why.subjects import of_exchange
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.answers.conversations import connection_spans, exchange_object, turn_spans
from ptrace_tui.report.table import Cell, Entry, TableColumn, show_cell, show_duration
from ptrace_tui.spans import Spans
from ptrace_tui.units import format_duration

_IN_TEXT, _IN_TABLE = 50, 1000
_BYTES_IN_TEXT, _BYTES_IN_TABLE = 48, 160


def _explained(exchange: Exchange) -> list[Spans]:
    pause = "no reply" if exchange.request else ""
    if exchange.latency_ns is not None:
        pause = f"{format_duration(exchange.latency_ns)} later"
    request, reply = turn_spans(exchange.request), turn_spans(exchange.reply)
    return [connection_spans(exchange.connection), [], request, [("slow", pause)], reply]


def _cell(turn: Turn | None) -> Cell:
    if turn is None:
        return Cell(b"", [("muted", "·")])
    return Cell(turn.data, turn_spans(turn, _BYTES_IN_TABLE))


class RequestsAnswer(Answer):
    TITLE = "Talk"
    HELP = "the slowest requests and replies on sockets and pipes; sort by descriptor to read one"
    EMPTY = "Nothing has gone over a socket, a pipe or a terminal."
    SORT = 0
    KEEPERS = (past_conversations,)
    COLUMNS = (
        TableColumn("latency", 8, show_duration, number=True),
        TableColumn("at", 8, lambda ns: [("muted", format_duration(ns).rjust(8))], needs=100),
        TableColumn("descriptor", show=show_cell),
        TableColumn("request", show=show_cell),
        TableColumn("reply", show=show_cell, needs=80),
    )

    def entries(self, scope: Scope) -> Iterator[Entry]:
        for exchange in Conversations(scope).slowest(_IN_TABLE, unpaired=True):
            connection, ts_ns = exchange.connection, exchange.ts_ns
            cells = (
                -1 if exchange.latency_ns is None else exchange.latency_ns,
                ts_ns,
                Cell((connection.first_row, ts_ns), connection_spans(connection)),
                _cell(exchange.request),
                _cell(exchange.reply),
            )
            key, explain = (connection.pid, ts_ns), partial(_explained, exchange)
            subject = partial(of_exchange, exchange)
            yield Entry(key, cells, exchange.filter, explain=explain, subject=subject)

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        return map(exchange_object, Conversations(scope).slowest(MOST_KEPT))

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        conversations = Conversations(scope)
        slowest = conversations.slowest(_IN_TEXT)
        if not slowest:
            yield [("plain", "No request had a reply.")]
            return
        yield [
            ("call", f"The slowest {len(slowest):,} of {conversations.request_count:,} requests")
        ]
        for exchange in slowest:
            latency = format_duration(exchange.latency_ns or 0)
            when = f" at {exchange.ts_ns / 1e6:.3f} ms"
            yield [
                ("plain", f"{latency:>9}  "),
                *connection_spans(exchange.connection),
                ("comment", when),
            ]
            for turn in (exchange.request, exchange.reply):
                yield [("plain", " " * 11), *turn_spans(turn, _BYTES_IN_TEXT)]


ANSWER = RequestsAnswer()
