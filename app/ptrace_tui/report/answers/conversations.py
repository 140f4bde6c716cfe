"""What went over each socket, pipe and terminal, in order."""

from collections.abc import Iterator
from typing import Any

from ptrace_tui.analysis.requests.conversations import conversations
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.exchanges import descriptor_spans, exchange_object, turn_spans
from ptrace_tui.spans import Spans
from ptrace_tui.units import format_duration, format_size


class ConversationsAnswer(Answer):
    EMPTY = "Nothing went over a socket, a pipe or a terminal."

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        return map(exchange_object, conversations(scope, with_protocols=True))

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        descriptor = None
        for exchange in conversations(scope, with_protocols=False):
            if exchange.descriptor != descriptor:
                if descriptor:
                    yield []
                descriptor = exchange.descriptor
                sizes = format_size(descriptor.sent), format_size(descriptor.received)
                of = " in plain text" if descriptor.decrypted else ""
                yield [
                    *descriptor_spans(descriptor),
                    ("comment", ": {} sent, {} received".format(*sizes) + of),
                ]
            for turn in filter(None, (exchange.request, exchange.reply)):
                replies = turn is exchange.reply and exchange.latency_ns is not None
                latency = "+" + format_duration(exchange.latency_ns or 0) if replies else ""
                yield [("plain", f"{turn.ts_ns / 1e6:10.3f} {latency:>9}  "), *turn_spans(turn)]
        if not descriptor:
            yield [("plain", self.EMPTY)]


ANSWER = ConversationsAnswer()
