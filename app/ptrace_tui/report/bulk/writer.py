"""A writer that takes like calls by groups, and the other rows one by one. The text is the same."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.report.bulk.groups import CallGroup, groups_of
from ptrace_tui.report.writer import Writer
from ptrace_tui.startup import collecting_later
from ptrace_tui.store.batch import RowBatch
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import has_stacks
from ptrace_tui.system.allocator import keep_freed_memory

_FEWEST, _AT_ONCE, _JOINED = 256, 16384, 64  # rows
_SHORT = 512  # bytes of a buffer


class BulkWriter(Writer):
    independent_batches = True
    shows_files = True  # each row's own, which takes long to work out from a path

    @property
    def rows_at_once(self) -> int:  # type: ignore[override]
        """A worker holds the text of them all."""
        is_short = self.session.header.options.get("string_limit", 0) in range(_SHORT + 1)
        return _AT_ONCE if is_short and self.takes_groups() else Writer.rows_at_once

    def takes_groups(self) -> bool:
        """Whether usual calls have nothing more to them, in this session and this look."""
        session = self.session
        return session.header.has_times and not (has_stacks(session) or session.marked)

    def group_lines(self, rows: CallGroup) -> list[str]:
        raise NotImplementedError

    def row_lines(self, rows: Iterable[Row]) -> list[str]:
        """The text of each row, with its newline. That may be of several lines, or none."""
        raise NotImplementedError

    def write_lines(self, lines: list[str]) -> None:
        """A few are joined at a time, since one wide character widens all that it is joined to."""
        parts = ("".join(lines[at : at + _JOINED]) for at in range(0, len(lines), _JOINED))
        if data := b"".join(map(str.encode, parts)):
            self.out.write(data)

    def rows(self, rows: Iterable[Row]) -> None:
        self.write_lines(self.row_lines(rows))

    def numbered(self, numbers: NDArray[Any]) -> None:
        if len(numbers) < _FEWEST or not self.takes_groups():
            super().numbered(numbers)
            return
        keep_freed_memory(64 << 20)  # each batch needs the same few megabytes
        with collecting_later():
            for batch in self.session.batches(numbers, paths=self.shows_files):
                self.write_lines(self._lines_of(batch))

    def _lines_of(self, batch: RowBatch) -> list[str]:
        lines, left = np.empty(len(batch), object), np.ones(len(batch), bool)
        for rows in groups_of(self.session, batch):
            lines[rows.places] = np.array(self.group_lines(rows), object)
            left[rows.places] = False
        if len(places := np.flatnonzero(left)):
            lines[places] = np.array(self.row_lines(batch.rows(places)), object)
        found: list[str] = lines.tolist()
        return found
