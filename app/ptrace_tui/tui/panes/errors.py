"""Failures by errno."""

from collections.abc import Iterator

from ptrace_tui.analysis.tallies.totals import ErrorTally
from ptrace_tui.escape import printable
from ptrace_tui.report.table import Entry, TableColumn, draw_share, show_count
from ptrace_tui.spans import Spans
from ptrace_tui.syscalls.errnos import NAMES, errno_meaning, errno_name
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.table import TablePane


def _show_calls(calls: list[tuple[str, int]]) -> Spans:
    pairs = ((("call", printable(name)), ("muted", f" {count:,}  ")) for name, count in calls)
    return [span for pair in pairs for span in pair]


class ErrorsPane(TablePane):
    EMPTY = "No call has failed."
    SORT = 1
    COLUMNS = (
        TableColumn("errno", 13, lambda name: [("error", name)], most=22),
        TableColumn("count", 10, show_count, number=True),
        TableColumn("share", 20, draw=draw_share, sortable=False, needs=120),
        TableColumn("meaning", 26, most=50),
        TableColumn("calls", show=_show_calls),
    )

    def reset(self) -> None:
        self._tally = ErrorTally()

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        scope.tally(self._tally)
        rows = self._tally.rows()
        whole = sum(stats.count for stats in rows)
        for stats in rows:
            code, name = stats.errno, errno_name(stats.errno)
            cells = name, stats.count, stats.count / whole, errno_meaning(code)
            condition = f"errno == {name if code in NAMES else code}"
            yield Entry(code, (*cells, stats.names.most_common()), condition)
