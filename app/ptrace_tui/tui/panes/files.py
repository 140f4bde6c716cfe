"""Files, pipes and sockets."""

from collections.abc import Iterator
from functools import partial

from ptrace_tui.analysis.tallies.totals import FileStats, FileTally
from ptrace_tui.escape import printable
from ptrace_tui.report.layout import skip, width_of
from ptrace_tui.report.table import (
    Entry,
    TableColumn,
    show_count,
    show_duration,
    show_errors,
    show_size,
)
from ptrace_tui.spans import Spans
from ptrace_tui.tui.conditions import equals
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import TablePane

_MOST = 20_000


def _draw_name(name: bytes, width: int) -> Spans:
    """The start of a long path gives way to its end."""
    directory, slash, last = printable(name).rpartition("/")
    is_path = name.startswith(b"/")
    spans = (
        [("muted", directory + slash), ("path", last)] if is_path else [("file", printable(name))]
    )
    excess = width_of(spans) - width
    return skip(spans, excess + 1) if excess > 0 and is_path else spans


class FilesPane(TablePane):
    TITLE = "Files"
    HELP = "calls, bytes and time by file or socket"
    EMPTY = "No call has used a file or a socket."
    SORT = 1
    COLUMNS = (  # in the order of FileStats
        TableColumn("file", draw=_draw_name),
        TableColumn("calls", 10, show_count, number=True),
        TableColumn("errors", 7, show_errors, number=True),
        TableColumn("time", 7, show_duration, number=True),
        TableColumn("read", 9, show_size, number=True),
        TableColumn("written", 9, show_size, number=True),
    )

    def reset(self) -> None:
        self._tally = FileTally()
        self._files = 0

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        scope.tally(self._tally)
        self._files = len(self._tally)
        for stats in self._tally.rows(FileStats._fields[self.sort_column or 0], _MOST):
            yield Entry(stats.file, stats, partial(equals, "file", stats.file))

    def column_title(self, index: int) -> str:
        cut = self.computed and index == 0 and self._files > _MOST
        return f"file (top {_MOST:,} of {self._files:,})" if cut else super().column_title(index)
