"""What each blocked call waits for."""

from collections.abc import Iterator
from typing import Any

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.waits.dropped import all_waiters, past_waits
from ptrace_tui.escape import unicode
from ptrace_tui.format.kinds import Kind
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.frames import code_members
from ptrace_tui.spans import Spans
from ptrace_tui.store.session import Session
from ptrace_tui.units import format_duration


class WaitsAnswer(Answer):
    KEEPERS = (past_waits,)

    def check(self, session: Session) -> None:
        session.require_times(exact=False)

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for waiter in all_waiters(scope):
            row = waiter.row
            yield {
                "type": "wait",
                "ts_ns": row.ts_ns,
                "waited_ns": waiter.waited_ns,
                "unfinished": row.unfinished,
                "began_before_attach": row.began_before_attach,
                "pid": row.thread.pid,
                "tids": waiter.tids,
                "comm": unicode(row.thread.comm),
                "name": row.call.name,
                **({"io_uring": True} if row.call.kind is Kind.IO_URING else {}),
                "reason": waiter.reason,
                "waits_on": waiter.pids,
                "deadlock": waiter.deadlocked,
                "text": waiter.text,
                "filter": waiter.filter,
                **code_members(waiter.stack),
            }

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        waiters = all_waiters(scope)
        if not any(waiter.row.unfinished for waiter in waiters):
            yield [("plain", "No call was blocked at the end.")]
        for title, unfinished in (("Blocked at the end", True), ("Waits that ended", False)):
            some = [waiter for waiter in waiters if waiter.row.unfinished == unfinished]
            if some:
                yield [("call", title)]
            for waiter in some:
                waited = format_duration(waiter.waited_ns)
                if waiter.row.began_before_attach:
                    waited = f">{waited}"
                yield [
                    ("plain", f"{waited:>10}  {waiter.who} "),
                    ("call", waiter.row.call.label),
                    ("error" if waiter.deadlocked else "plain", f": {waiter.text}"),
                ]


ANSWER = WaitsAnswer()
