"""A request and its reply, as text and as JSON."""

from typing import Any

from ptrace_tui.analysis.requests.exchanges import ConnectionFacts, Exchange, Turn
from ptrace_tui.escape import escape, printable, unicode
from ptrace_tui.requests.table import ENDING_NAMES, UNFINISHED_WORDS
from ptrace_tui.spans import Span, plain
from ptrace_tui.wire.request import Doubt, Fate

_BYTES_IN_TEXT = 48
DOUBTS = {
    Doubt.LOST: "rows were lost meanwhile",
    Doubt.CUT: "the framing was lost in bytes that were not recorded",
    Doubt.GARBLED: "the bytes stopped following the protocol",
    Doubt.OUT_OF_STEP: "replies were out of step with the requests seen",
    Doubt.CROWDED: "too many requests were waiting on its connection",
    Doubt.ENCRYPTED: "what came may be no more than the end of the handshake",
    Doubt.UNREAD: "rows were dropped before they were read",
    Doubt.LEFT_OUT: "calls were left out of the recording",
}


def turn_spans(turn: Turn | None, most: int | None = None) -> list[Span]:
    """`> "data"` for what was sent, `<` for what was received. A cut is always marked."""
    if turn is None:
        return []
    data = turn.data[:most]
    spans: list[Span] = [("call", "> " if turn.sent else "< "), ("string", f'"{escape(data)}"')]
    if turn.size is None:
        spans.append(("comment", " (there may be more)"))
    elif len(data) < turn.size:
        spans.append(("comment", f"... ({len(data):,} of {turn.size:,} bytes)"))
    return spans


def descriptor_spans(descriptor: ConnectionFacts) -> list[Span]:
    name = f"{descriptor.fd}<{printable(descriptor.file)}>"
    if descriptor.decrypted and not descriptor.file:
        name = "an unknown socket"
    return [("plain", f"{descriptor.who} "), ("descriptor", name)]


def summary_spans(exchange: Exchange, most: int = _BYTES_IN_TEXT) -> list[Span]:
    """One line. With no protocol to tell, the bytes themselves."""
    style = "error" if exchange.is_error or exchange.unanswered else "plain"
    if exchange.summary:
        asked, arrow, outcome = printable(exchange.summary).rpartition(" → ")
        return [("strong", asked), ("muted", arrow), (style, outcome)]
    spans = turn_spans(exchange.request, most)
    if exchange.reply:
        return [*spans, ("plain", "  " if spans else ""), *turn_spans(exchange.reply, most)]
    if exchange.unanswered:
        how = UNFINISHED_WORDS[exchange.ending].decode()
        return [*spans, ("muted", " → "), (style, f"no reply, {how}")]
    return spans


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
    descriptor = exchange.descriptor
    return {
        "type": "exchange",
        "pid": descriptor.pid,
        "fd": descriptor.fd,
        "file": unicode(descriptor.file),
        "latency_ns": exchange.latency_ns,
        "request": _turn_object(exchange.request),
        "reply": _turn_object(exchange.reply),
        "filter": exchange.filter,
        "ts_ns": exchange.ts_ns,
        "tid": exchange.thread.tid,
        "comm": unicode(exchange.thread.comm),
        "peer": exchange.peer or None,
        "protocol": exchange.protocol or None,
        "role": exchange.role or None,
        "tls": descriptor.decrypted,
        "summary": unicode(exchange.summary) or None,
        "group": unicode(exchange.group) or None,
        "status": unicode(exchange.status) or None,
        "error": exchange.is_error,
        "complete_ns": exchange.complete_ns,
        "sending_ns": exchange.sending_ns,
        "unanswered": exchange.unanswered,
        "waited_ns": exchange.waited_ns,
        "ended": ENDING_NAMES.get(exchange.ending),
        "doubt": DOUBTS.get(exchange.doubt) if exchange.ending is Fate.UNKNOWN else None,
        "framing_lost": exchange.inferred,
        "pairing_assumed": exchange.assumed,
        "text": plain(summary_spans(exchange)),
    }
