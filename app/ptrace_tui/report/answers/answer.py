"""What an answer is: a table, and objects for JSON."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from ptrace_tui.analysis.past import Keeper
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.report.table import Entry, TableColumn, table_lines
from ptrace_tui.spans import Spans
from ptrace_tui.store.session import Session


class Answer:
    EMPTY: ClassVar[str]  # said when there is no entry
    REMEDY: ClassVar[str] = ""  # what would fill its pane
    COLUMNS: ClassVar[Sequence[TableColumn]]
    SORT: ClassVar[int | None] = None  # the column by which its pane is sorted at first
    CLOCKED: ClassVar[bool] = False  # it changes with time alone
    TIMED: ClassVar[bool] = True  # it is made of when calls began and ended
    KEEPERS: ClassVar[Sequence[Keeper]] = ()  # without one, it forgets the rows that are dropped

    def check(self, session: Session) -> None:
        """Raises Unanswerable if the session cannot tell."""
        if self.TIMED:
            session.require_times()

    def entries(self, scope: Scope) -> Iterator[Entry]:
        raise NotImplementedError

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        """Their members are promised, so they do not follow the table."""
        raise NotImplementedError

    def remarks(self, scope: Scope) -> Iterator[str]:
        """What this session lacks for a full answer, and how to get it."""
        return iter(())

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        """Its text, for a terminal of this width: the table, unless it reads better otherwise."""
        if entries := list(self.entries(scope)):
            yield from table_lines(self.COLUMNS, entries)
        else:
            yield [("plain", self.EMPTY)]
