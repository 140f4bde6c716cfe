"""What went over each socket, pipe and terminal, in order. It has no tab."""

from collections.abc import Iterator
from typing import Any

from ptrace_tui.analysis.requests.conversations import (
    Connection,
    Conversations,
    Exchange,
    past_conversations,
)
from ptrace_tui.analysis.requests.turns import Turn
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.escape import escape, printable, unicode
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.spans import Span, Spans
from ptrace_tui.units import format_duration, format_size


def _turn_object(turn: Turn | None) -> dict[str, Any] | None:
    if turn is None:
        return None
    return {
        "direction": "sent" if turn.sent else "received",
        "ts_ns": turn.ts_ns,
        "calls": turn.calls,
        "bytes": turn.size,
        "data": unicode(turn.data),
        "truncated": turn.cut,
    }


def exchange_object(exchange: Exchange) -> dict[str, Any]:
    connection = exchange.connection
    return {
        "type": "exchange",
        "pid": connection.pid,
        "fd": connection.fd,
        "file": unicode(connection.file),
        "latency_ns": exchange.latency_ns,
        "request": _turn_object(exchange.request),
        "reply": _turn_object(exchange.reply),
        "filter": exchange.filter,
    }


def turn_spans(turn: Turn | None, most: int | None = None) -> list[Span]:
    """`> "data"` for what was sent, `<` for what was received. A cut is always marked."""
    if turn is None:
        return []
    data = turn.data[:most]
    spans: list[Span] = [("call", "> " if turn.sent else "< "), ("string", f'"{escape(data)}"')]
    if turn.size is None:
        spans.append(("comment", " (several messages; there may be more)"))
    elif len(data) < turn.size:
        spans.append(("comment", f"... ({len(data):,} of {turn.size:,} bytes)"))
    return spans


def connection_spans(connection: Connection) -> list[Span]:
    name = f"{connection.fd}<{printable(connection.file)}>"
    return [("plain", f"{connection.who} "), ("descriptor", name)]


class ConversationsAnswer(Answer):
    EMPTY = "Nothing went over a socket, a pipe or a terminal."
    KEEPERS = (past_conversations,)

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        return map(exchange_object, Conversations(scope).in_order())

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        connection = None
        for exchange in Conversations(scope).in_order():
            if exchange.connection is not connection:
                if connection:
                    yield []
                connection = exchange.connection
                sizes = format_size(connection.sent), format_size(connection.received)
                yield [
                    *connection_spans(connection),
                    ("comment", ": {} sent, {} received".format(*sizes)),
                ]
            for turn in filter(None, (exchange.request, exchange.reply)):
                replies = turn is exchange.reply and exchange.latency_ns is not None
                latency = "+" + format_duration(exchange.latency_ns or 0) if replies else ""
                yield [("plain", f"{turn.ts_ns / 1e6:10.3f} {latency:>9}  "), *turn_spans(turn)]
        if not connection:
            yield [("plain", self.EMPTY)]


ANSWER = ConversationsAnswer()
