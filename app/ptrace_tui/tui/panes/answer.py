"""The pane that shows any answer."""

from ptrace_tui.report.answers.registry import answer_named
from ptrace_tui.report.table import Entry
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.table import TablePane


def pane_of(name: str) -> type[TablePane]:
    answer = answer_named(name)

    class AnswerPane(TablePane):
        EMPTY, REMEDY = answer.EMPTY, answer.REMEDY
        COLUMNS, SORT, CLOCKED = answer.COLUMNS, answer.SORT, answer.CLOCKED

        def compute(self, scope: PaneScope) -> list[Entry]:
            answer.check(scope.session)
            entries = []
            for entry in answer.entries(scope.whole()):
                scope.check()
                entries.append(entry)
            return entries

    return AnswerPane
