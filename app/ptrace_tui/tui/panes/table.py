"""A pane that is a table: some columns and a `compute`. All sort, search and give way alike."""

from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import Any, ClassVar, NamedTuple

from ptrace_tui.report.layout import fit, skip, width_of
from ptrace_tui.report.table import Entry, TableColumn
from ptrace_tui.spans import Span, Spans, plain
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import PART_HINTS
from ptrace_tui.tui.panes.entries import EntryPane

_ROOMY = 90  # below this width, columns stand closer
_LEAST_SHARED, _LEAST_DRAWN = 48, 14  # cells that a sharing column keeps before another widens
_MEASURED = 2000  # entries, for the width of a column
_ENDLESS = 1 << 16


class _Arranged(NamedTuple):
    entries: list[Entry]
    widest: dict[int, int]  # for the columns that may widen


def _whole(column: TableColumn, cell: Any) -> Spans:
    return [] if column.is_picture else column.spans(cell, _ENDLESS)


class TablePane(EntryPane):
    HINTS = f"choose:narrow search:search sort_next:sort sort_reverse:reverse {PART_HINTS}"
    FOOT_SHARE = 0.7
    COLUMNS: ClassVar[Sequence[TableColumn]]
    SORT: ClassVar[int | None] = None  # the column to sort by at first; None keeps compute's order
    EMPTY: ClassVar[str]
    REMEDY: ClassVar[str] = ""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.sort_column = self.SORT
        self.sort_reversed = False
        self._widest: dict[int, int] = {}

    def compute(self, scope: PaneScope) -> Iterable[Entry]:
        raise NotImplementedError

    def _descending(self, column: int) -> bool:
        return self.COLUMNS[column].number != self.sort_reversed

    def _arranged(self, entries: Iterable[Entry]) -> _Arranged:
        every, column = list(entries), self.sort_column
        lines = [entry for entry in every if entry.cells]
        if column is not None:
            lines.sort(key=lambda entry: entry.cells[column], reverse=self._descending(column))
            above = list(takewhile(lambda entry: not entry.cells, every))
            every = above + lines + [entry for entry in every[len(above) :] if not entry.cells]
        widest = {
            index: max(width_of(_whole(one, entry.cells[index])) for entry in lines[:_MEASURED])
            for index, one in enumerate(self.COLUMNS)
            if one.most and lines
        }
        return _Arranged(every, widest)

    def _compute(self, scope: PaneScope) -> _Arranged:
        return self._arranged(self.compute(scope))

    def meanwhile(self, result: Iterable[Entry]) -> None:
        super().meanwhile(self._arranged(result))

    def present(self, result: _Arranged) -> None:
        selected = self.selected if self.cursor else None  # the first line stays the first
        self.entries, self._widest = result
        cursor = self.index_of(selected.key) if selected else 0
        self.place(cursor, cursor - (self.cursor - self.top))

    def tick(self) -> None:
        super().tick()
        self.unfold()

    def choose(self) -> None:
        if entry := self.selected:
            if condition := entry.filter_text():
                self.post_message(self.Narrow(condition))
            if entry.row is not None:
                self.post_message(self.Reveal(entry.row))

    def sort_by(self, column: int | None, reverse: bool = False) -> None:
        self.sort_column, self.sort_reversed = column, reverse
        self.place(0)
        self.recompute()
        self.tick()

    def sort_next(self, step: int) -> None:
        shown = [i for i, _ in self._layout(self.size.width - 1) if self.COLUMNS[i].sortable]
        choices: list[int | None] = [None, *shown] if self.SORT is None else [*shown]
        at = choices.index(self.sort_column) if self.sort_column in choices else 0
        self.sort_by(choices[(at + step) % len(choices)])

    def sort_reverse(self) -> None:
        """A table that is in an order of its own is first sorted by its first column."""
        if self.sort_column is None:
            self.sort_next(1)
        self.sort_by(self.sort_column, not self.sort_reversed)

    def heading_clicked(self, x: int) -> None:
        for index, width in self._layout(self.size.width - 1):
            if (x := x - width - self._gap) < 0:
                if self.COLUMNS[index].sortable:
                    self.sort_by(index, index == self.sort_column and not self.sort_reversed)
                return

    @property
    def _gap(self) -> int:
        return 2 if self.size.width >= _ROOMY else 1

    def _layout(self, width: int) -> list[tuple[int, int]]:
        """The index and width of each column that there is room for."""
        fitting = (i for i, column in enumerate(self.COLUMNS) if column.needs <= width + 1)
        shown = {index: self.column_width(index) for index in fitting}
        spare = width - sum(shown.values()) - self._gap * (len(shown) - 1) - 1
        sharing = [self.COLUMNS[index] for index, fixed in shown.items() if not fixed]
        kept = sum(_LEAST_DRAWN if column.is_picture else _LEAST_SHARED for column in sharing)
        for index in sorted(shown.keys() & self._widest.keys()):
            wanted = min(self._widest[index], self.COLUMNS[index].most) - shown[index]
            more = max(min(wanted, spare - kept), 0)
            shown[index], spare = shown[index] + more, spare - more
        share = max(spare // max(len(sharing), 1), 4)
        return [(index, fixed or share) for index, fixed in shown.items()]

    def _joined(self, width: int, cell: Callable[[int, int], Spans]) -> Spans:
        spans: list[Span] = []
        for index, size in self._layout(width):
            spans.append(("plain", " " * (self._gap if spans else 1)))
            spans += fit(cell(index, size), size, right=self.COLUMNS[index].number)
        return spans

    def column_width(self, index: int) -> int:
        return self.COLUMNS[index].width

    def column_title(self, index: int, width: int) -> str:
        return self.COLUMNS[index].title

    def heading(self, width: int) -> Spans:
        def title(index: int, size: int) -> Spans:
            text = self.column_title(index, size)
            if index == self.sort_column:
                return [("heading", text + ("▾" if self._descending(index) else "▴"))]
            return [(self.title_style, text)]

        return self._joined(width, title)

    def line(self, index: int, width: int) -> Spans:
        entry = self.entries[index]

        def cell(place: int, size: int) -> Spans:
            column = self.COLUMNS[place]
            scrolls = not column.width and not column.draw
            return skip(column.spans(entry.cells[place], size), self.shift if scrolls else 0)

        return self._joined(width, cell) if entry.cells else [("comment", f" ({entry.key})")]

    def uncut(self) -> Spans:
        """The cells that are cut, and then those that there is no room for."""
        entry, sizes = self.entries[self.cursor], dict(self._layout(self.size.width - 1))
        if not entry.cells:
            text = str(entry.key)
            return [("comment", text)] if len(text) + 4 > self.size.width else []
        spans: list[Span] = []
        ranks = {i: (i not in sizes, bool(c.width), c.needs) for i, c in enumerate(self.COLUMNS)}
        for index in sorted(ranks, key=ranks.__getitem__):
            whole = _whole(self.COLUMNS[index], entry.cells[index])
            if width_of(whole) > sizes.get(index, 0) and plain(whole).strip(" ·"):
                name = "" if index in sizes else f"{self.COLUMNS[index].title} "
                spans += ("plain", "   " if spans else ""), ("label", name), *whole
        return spans

    def text_of(self, entry: Entry) -> str:
        cells = (
            plain(_whole(*pair)).strip() for pair in zip(self.COLUMNS, entry.cells, strict=False)
        )
        return "  ".join(filter(None, cells)) or str(entry.key)

    def count(self) -> int:
        return len(self.entries)

    def placeholder(self) -> str:
        return self.when_empty(self.EMPTY, self.REMEDY)
