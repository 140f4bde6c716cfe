"""The calls that are blocked and whom each waits on, and then the long waits that have ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.waits.dropped import all_waiters
from ptrace_tui.analysis.waits.waiters import Waiter, waiting_for_work
from ptrace_tui.decode.rows import decode
from ptrace_tui.escape import printable
from ptrace_tui.report.table import Cell, Entry, TableColumn, remark, show_cell
from ptrace_tui.spans import Spans
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session, TooLarge
from ptrace_tui.tui.event_line import fitted_head, thread_spans
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.table import TablePane
from ptrace_tui.units import format_duration

_CALL, _ROOMY = 2, 120  # from this width a call has its arguments
_NAME_ONLY = 11  # cells


@dataclass(order=True)
class _WaitingCall:
    """Only those in sight are decoded."""

    name: str
    session: Session = field(compare=False)
    row: Row = field(compare=False)


def _draw_call(call: _WaitingCall, width: int) -> Spans:
    fired: Spans = [("lost", "▶"), ("plain", " ")] if call.session.mark_of(call.row) else []
    if width <= _NAME_ONLY:
        return [*fired, ("call", printable(call.name))]
    return [*fired, *fitted_head(decode(call.session, call.row), width - len(fired))]


def _entry(session: Session, waiter: Waiter) -> Entry:
    row, others = waiter.row, len(waiter.tids) - 1
    who = [*thread_spans(row.thread), ("strong", f" +{others:,}" if others else "")]
    waited = "> " * row.began_before_attach + format_duration(waiter.waited_ns)
    time = [("slow" if row.unfinished else "muted", waited if session.header.has_times else "")]
    style = "bad" if waiter.deadlocked else "muted" if waiter.idle else "plain"
    text = [("muted", "" if row.unfinished else "ended: "), (style, waiter.text)]
    cells = (
        Cell(row.thread.tid, who),
        Cell(waiter.waited_ns, time),
        _WaitingCall(row.call.label, session, row),
        Cell(waiter.text, text),
    )
    is_thread = row.unfinished and not row.call.about.overlaps
    key = row.thread.tid if is_thread else (row.thread.tid, row.ts_ns)
    return Entry(key, cells, waiter.filter, call=row)


class WaitsPane(TablePane):
    """Threads that wait alike share a line, until a filter is on."""

    EMPTY = "No thread is waiting in a call, and none has for long."
    REMEDY = "{tab_6} Time says what they do instead."
    CLOCKED = True
    COLUMNS = (
        TableColumn("thread", 16, show_cell, most=30),
        TableColumn("for", 9, show_cell, number=True),
        TableColumn("call", _NAME_ONLY, draw=_draw_call),
        TableColumn("waiting", show=show_cell),
    )

    def _entries(self, scope: Scope) -> Iterator[Entry]:
        apart = bool(scope.chosen or scope.session.marks)
        waiters = all_waiters(scope, apart=apart)
        idle = waiting_for_work(scope, waiters)
        waiters.sort(key=lambda waiter: (not waiter.row.unfinished, waiter.row in idle))
        return (_entry(scope.session, waiter) for waiter in waiters)

    def compute(self, scope: PaneScope) -> list[Entry]:
        if scope.session.in_memory:
            return list(self._entries(scope.whole()))
        recent = list(self._entries(scope.whole(recent=True)))
        self.meanwhile(recent)
        try:
            return list(self._entries(scope.whole()))
        except TooLarge as error:
            return [*recent, remark(f"Only the latest waits that ended are here. {error}")]

    def present(self, result: Any) -> None:
        """In a catch, it begins on the call that fired."""
        first = not self.entries
        super().present(result)
        calls = (entry.call for entry in self.entries)
        fired = (at for at, row in enumerate(calls) if row and self.session.mark_of(row))
        if first and (at := next(fired, None)):
            self.place(at)

    def column_width(self, index: int) -> int:
        """Whom a call waits for matters more than its arguments."""
        roomy = self.size.width >= _ROOMY
        return (
            self.size.width * 3 // 10 if index == _CALL and roomy else super().column_width(index)
        )
