"""What a pane is. Most are a `TablePane`: some columns and a `compute`."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from textual.message import Message

from ptrace_tui.format.frames import Damaged
from ptrace_tui.report.layout import fit, skip
from ptrace_tui.report.table import Entry, TableColumn
from ptrace_tui.spans import Span, Spans
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Unanswerable
from ptrace_tui.tui.code import Code
from ptrace_tui.tui.lines import Canvas, Lines
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import PaneScope, View, was_dropped

_PERIOD_S = 0.5  # between two computations while rows arrive
_REST = 3  # a pane rests this many times as long as it worked
_ROOMY = 90  # below this width, columns stand closer


class Pane(Canvas, can_focus=True):
    """Computed off the UI thread, only while in sight, and only when something has changed."""

    TITLE: ClassVar[str]
    HELP: ClassVar[str]  # one sentence, for the help and the command palette
    CLOCKED: ClassVar[bool] = False  # it changes with time alone

    @dataclass
    class Narrow(Message):
        """Adds a condition to the filter."""

        condition: str

    @dataclass
    class Reveal(Message):
        """Puts the event list's cursor on a row."""

        row: int

    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.session = model.session
        self.computed = False
        self._lane = model.lane()
        self._asked: tuple[Any, ...] = (None,)
        self._due = 0.0
        self._basis: tuple[View, int] | None = None
        self._seen = 0
        self._results: list[Any] = []
        self._scope: PaneScope | None = None  # of the latest computation
        self._refusal = self._said = ""

    def reset(self) -> None:
        """Off the UI thread: forget what was tallied. It comes before the first `compute` too."""

    def compute(self, scope: PaneScope) -> Any:
        """Off the UI thread: what to show. It must not touch the widget."""
        raise NotImplementedError

    def present(self, result: Any) -> None:
        """On the UI thread: takes what `compute` gave."""
        raise NotImplementedError

    def selected_row(self) -> Row | None:
        """The call that the details should show while this pane has the focus."""
        return None

    def explain(self) -> Sequence[Spans]:
        """Paragraphs that the details should show instead of a call."""
        return []

    def selected_code(self) -> Code:
        """What they should show with those paragraphs."""
        return Code()

    def instead_of_result(self) -> str:
        """Why there is nothing to show yet, if that is so."""
        if self.computed or self._refusal:
            return self._refusal
        share = self._scope.share if self._scope else 0
        return f"Working… {share:.0%}" if 0 < share < 1 else "Working…"

    def recompute(self) -> None:
        """Asks for a `compute` at once, though no row is new."""
        self._asked = (None,)

    def _state(self) -> tuple[Any, ...]:
        model, session = self.model, self.session
        clock = model.source.now_ns() if self.CLOCKED else 0
        rows = session.start, model.view.selection.scanned
        others = len(session.file.side_frames), len(session.scheduling.frames)
        return model.view, rows, others, model.finished, clock, model.all_frames

    @property
    def current(self) -> bool:
        """Whether it shows everything that has been read."""
        return not self._lane.busy and not self._results and self._asked == self._state()

    def tick(self) -> None:
        idle = not self._lane.busy
        while self._results:
            self.computed = True
            self.present(self._results.pop(0))
            self.refresh()
        if self._said != (said := self.instead_of_result()):
            self._said = said
            self.refresh()
        state = self._state()
        settled = self.model.finished and not self.model.view.behind
        due = idle and state != self._asked and (settled or time.monotonic() >= self._due)
        if due or state[0] is not self._asked[0]:
            self._asked = state
            self._lane.submit(self._work)

    def _work(self, check: Check) -> None:
        began, view = time.monotonic(), self.model.view
        basis = view, self.session.start
        if basis != self._basis:
            self._seen = 0
            self.reset()
        self._basis = None  # a tally that is cancelled half way starts again
        scope = self._scope = PaneScope(view, self._seen, self.model.source.now_ns(), check)
        try:
            result = self._compute(scope)
        except Unanswerable as error:
            self._refusal = str(error)
            return
        except (LookupError, ValueError, Damaged):
            if was_dropped(self.session, basis[1]):
                return  # which calls for another round
            raise
        self._basis, self._seen = basis, scope.stop
        self._results.append(result)
        now = time.monotonic()
        self._due = now + (max(_PERIOD_S, _REST * (now - began)) if scope.stop else 0)

    def _compute(self, scope: PaneScope) -> Any:
        return self.compute(scope)


class TablePane(Pane, Lines):
    COLUMNS: ClassVar[Sequence[TableColumn]]
    SORT: ClassVar[int | None] = None  # the column to sort by at first; None keeps compute's order
    EMPTY: ClassVar[str] = "Nothing to show."

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.entries: list[Entry] = []
        self.sort_column = self.SORT
        self.sort_reversed = False

    def compute(self, scope: PaneScope) -> Iterable[Entry]:
        raise NotImplementedError

    def _descending(self, column: int) -> bool:
        return self.COLUMNS[column].number != self.sort_reversed

    def _compute(self, scope: PaneScope) -> list[Entry]:
        entries, column = list(self.compute(scope)), self.sort_column
        if column is not None:
            entries.sort(key=lambda entry: entry.cells[column], reverse=self._descending(column))
        return entries

    def present(self, result: list[Entry]) -> None:
        selected = self.selected if self.cursor else None  # the first line stays the first
        self.entries = result
        places = (i for i, entry in enumerate(result) if selected and entry.key == selected.key)
        cursor = next(places, 0) if selected else 0
        self.place(cursor, cursor - (self.cursor - self.top))

    @property
    def selected(self) -> Entry | None:
        return self.entries[self.cursor] if self.cursor < len(self.entries) else None

    def selected_row(self) -> Row | None:
        return self.selected.call if self.selected else None

    def explain(self) -> Sequence[Spans]:
        return self.selected.explain() if self.selected else []

    def selected_code(self) -> Code:
        return Code(self.selected.stack, self.selected.frame) if self.selected else Code()

    def choose(self) -> None:
        if entry := self.selected:
            if condition := entry.filter() if callable(entry.filter) else entry.filter:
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
        share = max(spare // max(list(shown.values()).count(0), 1), 4)
        return [(index, fixed or share) for index, fixed in shown.items()]

    def _joined(self, width: int, cell: Callable[[int, int], Spans]) -> Spans:
        spans: list[Span] = []
        for index, size in self._layout(width):
            spans.append(("plain", " " * (self._gap if spans else 1)))
            spans += fit(cell(index, size), size, right=self.COLUMNS[index].number)
        return spans

    def column_width(self, index: int) -> int:
        return self.COLUMNS[index].width

    def column_title(self, index: int) -> str:
        return self.COLUMNS[index].title

    def heading(self, width: int) -> Spans:
        def title(index: int, _: int) -> Spans:
            text = self.column_title(index)
            if index == self.sort_column:
                return [("heading", text + ("▾" if self._descending(index) else "▴"))]
            return [(self.title_style, text)]

        return self._joined(width, title)

    def line(self, index: int, width: int) -> Spans:
        def cell(place: int, size: int) -> Spans:
            column, value = self.COLUMNS[place], self.entries[index].cells[place]
            scrolls = not column.width and not column.draw
            return skip(column.spans(value, size), self.shift if scrolls else 0)

        return self._joined(width, cell)

    def count(self) -> int:
        return len(self.entries)

    def placeholder(self) -> str:
        filtered = " The filter applies here too." if self.model.view.text else ""
        return self.instead_of_result() or self.EMPTY + filtered
