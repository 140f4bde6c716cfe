"""Files, pipes and sockets."""

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from ptrace_tui.analysis.addresses import is_socket
from ptrace_tui.analysis.tallies.totals import FileStats, FileTally
from ptrace_tui.escape import printable
from ptrace_tui.report.layout import skip, width_of
from ptrace_tui.report.table import (
    Cell,
    Entry,
    TableColumn,
    show_cell,
    show_count,
    show_duration,
    show_errors,
    show_size,
)
from ptrace_tui.spans import Spans
from ptrace_tui.tui.conditions import equals
from ptrace_tui.tui.event_line import thread_spans
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.table import TablePane

_MOST = 20_000


def _draw_name(name: bytes, width: int) -> Spans:
    """The start of a long path gives way to its end."""
    directory, slash, last = printable(name).rpartition("/")
    is_path = name.startswith(b"/")
    spans = (
        [("muted", directory + slash), ("path", last)] if is_path else [("file", printable(name))]
    )
    excess = width_of(spans) - width
    if excess > 0 and b"->" in name:  # the peer matters more, and half an address would mislead
        return [("muted", "…"), ("file", printable(name[name.index(b"->") :]))]
    return skip(spans, excess + 1) if excess > 0 and is_path else spans


class _OfFiles(FileTally):
    def takes(self, file: bytes) -> bool:
        return not is_socket(file)


class _OfSockets(FileTally):
    def takes(self, file: bytes) -> bool:
        return is_socket(file)


def _columns(name: str, read: str, written: str) -> tuple[TableColumn, ...]:
    """In the order of FileStats."""
    return (
        TableColumn(name, draw=_draw_name),
        TableColumn("calls", 8, show_count, number=True),
        TableColumn("errors", 7, show_errors, number=True, needs=90 if name == "socket" else 0),
        TableColumn("time", 7, show_duration, number=True),
        TableColumn(read, 9, show_size, number=True),
        TableColumn(written, 9, show_size, number=True),
        TableColumn("last used by", 16, show_cell, needs=116, most=24),
    )


class FilesPane(TablePane):
    TALLY: ClassVar[type[FileTally]] = _OfFiles
    EMPTY = "No call has used a file or a pipe."
    REMEDY = "Sockets are under {tab_5} Net."
    SORT = 1
    COLUMNS = _columns("file", "read", "written")

    def reset(self) -> None:
        self._tally = self.TALLY()
        self._files = 0

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        scope.tally(self._tally)
        self._files = len(self._tally)
        by = (*FileStats._fields, "calls")[self.sort_column or 0]
        for stats in self._tally.rows(by, _MOST):
            user = self._tally.user_of(scope.session, stats.file)
            cells = *stats, Cell((user.comm, user.tid), thread_spans(user))
            yield Entry(stats.file, cells, partial(equals, "file", stats.file))

    def column_title(self, index: int, width: int) -> str:
        title = super().column_title(index, width)
        cut = self.computed and index == 0 and self._files > _MOST
        return f"{title} (top {_MOST:,} of {self._files:,})" if cut else title


class SocketsPane(FilesPane):
    TALLY = _OfSockets
    EMPTY = "No call has used a socket."
    REMEDY = "Pipes are under {tab_4} Files."
    COLUMNS = _columns("socket", "received", "sent")
