"""Requests and their replies."""

from collections.abc import Iterator
from functools import partial

from ptrace_tui.analysis.requests.conversations import Conversations, Exchange
from ptrace_tui.analysis.requests.turns import Turn
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.report.answers_talk import connection_spans, turn_spans
from ptrace_tui.tui.panes.answer import AnswerPane, Cell, show_cell
from ptrace_tui.tui.panes.base import Column, Entry, show_duration
from ptrace_tui.tui.spans import Spans
from ptrace_tui.units import format_duration

_MOST = 1000
_GLIMPSE = 160


def _explained(exchange: Exchange) -> list[Spans]:
    pause = "no reply" if exchange.request else ""
    if exchange.latency_ns is not None:
        pause = f"{format_duration(exchange.latency_ns)} later"
    request, reply = turn_spans(exchange.request), turn_spans(exchange.reply)
    return [connection_spans(exchange.connection), [], request, [("slow", pause)], reply]


def _cell(exchange: Exchange, turn: Turn | None) -> Cell:
    spans: Spans = turn_spans(turn, _GLIMPSE) if turn else [("muted", "·")]
    return Cell(turn.data if turn else b"", spans, partial(_explained, exchange))


class TalkPane(AnswerPane):
    TITLE = "Talk"
    HELP = "the slowest requests and replies on sockets and pipes; sort by descriptor to read one"
    EMPTY = "Nothing has gone over a socket, a pipe or a terminal."
    SORT = 0
    COLUMNS = (
        Column("latency", 8, show_duration, number=True),
        Column("at", 8, lambda ns: [("muted", format_duration(ns).rjust(8))], needs=100),
        Column("descriptor", show=show_cell),
        Column("request", show=show_cell),
        Column("reply", show=show_cell, needs=80),
    )

    def answer(self, scope: Scope) -> Iterator[Entry]:
        for exchange in Conversations(scope).slowest(_MOST, unpaired=True):
            place = exchange.connection.first_row, exchange.ts_ns
            cells = (
                -1 if exchange.latency_ns is None else exchange.latency_ns,
                exchange.ts_ns,
                Cell(place, connection_spans(exchange.connection)),
                _cell(exchange, exchange.request),
                _cell(exchange, exchange.reply),
            )
            yield Entry((exchange.connection.pid, exchange.ts_ns), cells, exchange.filter)
