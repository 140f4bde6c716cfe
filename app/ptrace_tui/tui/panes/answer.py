"""The pane that shows any answer."""

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.table import Entry
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.base import TablePane


def pane_of(answer: Answer) -> type[TablePane]:
    class AnswerPane(TablePane):
        TITLE, HELP, EMPTY = answer.TITLE, answer.HELP, answer.EMPTY
        COLUMNS, SORT, CLOCKED = answer.COLUMNS, answer.SORT, answer.CLOCKED

        def compute(self, scope: PaneScope) -> list[Entry]:
            answer.check(scope.session)
            entries = []
            whole = Scope(scope.session, scope.view.filter, scope.now_ns, scope.check)
            for entry in answer.entries(whole):
                scope.check()
                entries.append(entry)
            return entries

    return AnswerPane
