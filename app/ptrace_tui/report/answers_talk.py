"""Conversations and their requests, as text and as JSON."""

from collections.abc import Iterator
from typing import Any

from ptrace_tui.analysis.requests.conversations import (
    MOST_KEPT,
    Connection,
    Conversations,
    Exchange,
)
from ptrace_tui.analysis.requests.turns import Turn
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.decode.values import Span
from ptrace_tui.escape import escape, printable, unicode
from ptrace_tui.units import format_duration, format_size

_REQUESTS_LISTED, _REQUESTS_IN_JSON = 50, MOST_KEPT
_GLIMPSE = 48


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


def _exchange_object(exchange: Exchange) -> dict[str, Any]:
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


def conversation_objects(scope: Scope) -> Iterator[dict[str, Any]]:
    return map(_exchange_object, Conversations(scope).in_order())


def request_objects(scope: Scope) -> Iterator[dict[str, Any]]:
    return map(_exchange_object, Conversations(scope).slowest(_REQUESTS_IN_JSON))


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


def conversation_lines(scope: Scope, _width: int) -> Iterator[list[Span]]:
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
        yield [("plain", "Nothing went over a socket, a pipe or a terminal.")]


def request_lines(scope: Scope, _width: int) -> Iterator[list[Span]]:
    conversations = Conversations(scope)
    slowest = conversations.slowest(_REQUESTS_LISTED)
    if not slowest:
        yield [("plain", "No request had a reply.")]
        return
    yield [("call", f"The slowest {len(slowest):,} of {conversations.request_count:,} requests")]
    for exchange in slowest:
        latency = format_duration(exchange.latency_ns or 0)
        when = f" at {exchange.ts_ns / 1e6:.3f} ms"
        yield [
            ("plain", f"{latency:>9}  "),
            *connection_spans(exchange.connection),
            ("comment", when),
        ]
        for turn in (exchange.request, exchange.reply):
            yield [("plain", " " * 11), *turn_spans(turn, _GLIMPSE)]
