"""The threads that are inside a call, and the operations of io_uring that are in flight."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ptrace_tui.analysis.waits.waiters import waits_on
from ptrace_tui.decode.rows import decode
from ptrace_tui.report.table import Entry, TableColumn
from ptrace_tui.spans import Spans
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.tui.event_line import fitted_head, thread_spans
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import TablePane
from ptrace_tui.units import format_duration


@dataclass(order=True)
class _Blocked:
    """Only those in sight are decoded."""

    order: object
    session: Session = field(compare=False)
    row: Row = field(compare=False)


def _show_wait(wait: tuple[int, bool]) -> Spans:
    ns, before_attach = wait
    return [
        ("muted", "> " if before_attach else ""),
        ("slow", format_duration(ns) if ns >= 0 else ""),
    ]


def _draw_call(blocked: _Blocked, width: int) -> Spans:
    fired: Spans = [("lost", "▶"), ("plain", " ")] if blocked.session.mark_of(blocked.row) else []
    return [*fired, *fitted_head(decode(blocked.session, blocked.row), width - len(fired))]


def _show_cause(blocked: _Blocked) -> Spans:
    return [("warning", waits_on(blocked.session, blocked.row).text)]


class BlockedPane(TablePane):
    TITLE = "Blocked"
    HELP = "each thread that is inside a call now, and each operation in flight"
    EMPTY = "No thread is waiting in a call."
    CLOCKED = True
    SORT = 1
    COLUMNS = (
        TableColumn(
            "thread", 20, draw=lambda blocked, width: thread_spans(blocked.row.thread, width)
        ),
        TableColumn("for", 9, _show_wait, number=True),
        TableColumn("call", draw=_draw_call),
        TableColumn("waiting for", show=_show_cause, sortable=False, needs=100),
    )

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        for row in scope.blocked():
            tid = row.thread.tid
            waited_ns = max(scope.now_ns - row.ts_ns, 0) if scope.session.header.has_times else -1
            wait = waited_ns, row.began_before_attach
            thread, call = (_Blocked(key, scope.session, row) for key in (tid, row.call.name))
            key = (tid, row.ts_ns) if row.call.about.overlaps else tid
            yield Entry(key, (thread, wait, call, call), f"tid == {tid}", call=row)

    def present(self, result: list[Entry]) -> None:
        """In a catch, it begins on the call that fired."""
        first = not self.entries
        super().present(result)
        fired = (at for at, e in enumerate(result) if e.call and self.session.mark_of(e.call))
        if first and (at := next(fired, None)):
            self.place(at)

    def column_width(self, index: int) -> int:
        """Whom a call waits for matters more than its last arguments."""
        roomy = self.size.width >= self.COLUMNS[-1].needs
        return self.size.width // 3 if index == 2 and roomy else super().column_width(index)
