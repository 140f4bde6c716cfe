"""What each blocked call waits for."""

from collections.abc import Iterator

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.waits.dropped import all_waiters
from ptrace_tui.store.row import Row
from ptrace_tui.tui.panes.answer import AnswerPane, Cell, show_cell
from ptrace_tui.tui.panes.base import Column, Entry
from ptrace_tui.units import format_duration


class WaitsPane(AnswerPane):
    TITLE = "Waits"
    HELP = "who is at the other end of each blocked call, and of the long waits that ended"
    EMPTY = "No call has been blocked for long."
    CLOCKED = True
    COLUMNS = (
        Column("thread", 24),
        Column("for", 9, show_cell, number=True),
        Column("call", 12, lambda name: [("call", name)], needs=100),
        Column("waiting", show=show_cell),
    )

    def answer(self, scope: Scope) -> Iterator[Entry]:
        for waiter in all_waiters(scope):
            row = waiter.row
            waited = format_duration(waiter.waited_ns)
            if row.began_before_attach:
                waited = f"> {waited}"
            time = Cell(waiter.waited_ns, [("slow" if row.unfinished else "muted", waited)])
            style = "bad" if waiter.deadlocked else "muted" if waiter.idle else "plain"
            spans = [("muted", "" if row.unfinished else "ended: "), (style, waiter.text)]
            cells = waiter.who, time, row.call.name, Cell(waiter.text, spans)
            yield Entry(row, cells, waiter.filter)

    def selected_row(self) -> Row | None:
        return key if self.selected and isinstance(key := self.selected.key, Row) else None
