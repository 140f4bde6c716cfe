"""The causes behind the run, or behind whatever was last asked about."""

from collections.abc import Iterator

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.why.explanation import explain
from ptrace_tui.analysis.why.subjects import Choice, of_run
from ptrace_tui.report.answers.why import ANSWER, cause_entries, shortcomings
from ptrace_tui.report.table import Entry, remark
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import PART_HINTS
from ptrace_tui.tui.panes.table import TablePane
from ptrace_tui.units import format_duration


class WhyPane(TablePane):
    """The filter does not apply, so that the causes stay while each leads to its rows."""

    HINTS = f"choose:rows why:whole-run record_more:record-more search:search {PART_HINTS}"
    COLUMNS, CLOCKED = ANSWER.COLUMNS, True

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._choice: Choice = of_run
        self._label = ""

    def ask(self, choice: Choice) -> None:
        self._choice, self._label = choice, ""
        self.entries, self.computed = [], False
        self.place(0)
        self.recompute()
        self.refresh()

    def compute(self, scope: PaneScope) -> Iterator[Entry]:
        ANSWER.check(scope.session)
        whole = Scope(scope.session, None, scope.now_ns)
        if subject := self._choice(whole):
            found = explain(whole, subject)
            scope.check()
            length = format_duration(max(subject.end_ns - subject.start_ns, 0))
            self._label = f"{length} of {subject.label}"
            yield from cause_entries(found)
            yield from map(remark, shortcomings(scope.session))

    def column_title(self, index: int, width: int) -> str:
        title = super().column_title(index, width)
        return self._label if title == "cause" and self._label else title

    def placeholder(self) -> str:
        return (
            self.instead_of_result()
            or f"{ANSWER.EMPTY} Trace with --sched --sample to see what does."
        )

    def choose(self) -> None:
        """In place of the filter, which might hide every row of another thread."""
        if self.selected and self.selected.filter:
            self.model.set_filter(str(self.selected.filter))
