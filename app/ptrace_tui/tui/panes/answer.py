"""What the panes of answers share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.tui.model import view
from ptrace_tui.tui.panes.base import Entry, TablePane
from ptrace_tui.tui.spans import Spans


@dataclass(order=True)
class Cell:
    """Sorts by one thing and shows another. The last cell of a line carries its explanation."""

    order: Any
    spans: Spans = field(compare=False)
    explain: Callable[[], Sequence[Spans]] = field(compare=False, default=list)


def show_cell(cell: Cell) -> Spans:
    return cell.spans


class AnswerPane(TablePane):
    def answer(self, scope: Scope) -> Iterable[Entry]:
        """Off the UI thread."""
        raise NotImplementedError

    def compute(self, scope: view.PaneScope) -> Iterable[Entry]:
        whole = Scope(scope.session, scope.view.filter, scope.now_ns)
        entries = []
        try:
            for entry in self.answer(whole):
                scope.check()
                entries.append(entry)
        except (IndexError, ValueError):
            if whole.columns.start == scope.session.columns.start:
                raise
            return self.entries  # rows were dropped meanwhile, and that asks for another round
        return entries

    def explain(self) -> list[Spans]:
        return list(self.selected.cells[-1].explain()) if self.selected else []
