"""A pane whose lines are entries, of which one is selected."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ptrace_tui.report.table import Entry
from ptrace_tui.spans import Spans
from ptrace_tui.store.row import Row
from ptrace_tui.tui.code import Code
from ptrace_tui.tui.lines import Lines
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.panes.base import Pane

if TYPE_CHECKING:
    from ptrace_tui.analysis.why.subjects import Choice


class EntryPane(Pane, Lines):
    SEARCHED = True

    entries: list[Entry] = []

    @property
    def selected_index(self) -> int:
        return self.cursor

    def select(self, index: int) -> None:
        self.place(index)

    def text_of(self, entry: Entry) -> str:
        """All of it, whatever the width."""
        raise NotImplementedError

    @property
    def selected(self) -> Entry | None:
        index = self.selected_index
        return self.entries[index] if index < len(self.entries) else None

    def index_of(self, key: Hashable) -> int:
        return next((at for at, entry in enumerate(self.entries) if entry.key == key), 0)

    def selected_row(self) -> Row | None:
        return self.selected.call if self.selected else None

    def selected_subject(self) -> "Choice | None":
        return self.selected.subject if self.selected else None

    def explain(self) -> Sequence[Spans]:
        return self.selected.explain() if self.selected else []

    def selected_code(self) -> Code:
        return Code(self.selected.stack, self.selected.frame) if self.selected else Code()

    def copy_text(self) -> str:
        return self.text_of(self.selected) if self.selected else ""

    def find(self, word: str, back: bool, check: Check) -> Callable[[], None] | None:
        entries, at = self.entries, self.selected_index + (not back)
        for entry in (entries[at:] + entries[:at])[:: -1 if back else 1]:
            check()
            if word in self.text_of(entry).lower():
                return partial(lambda key: self.select(self.index_of(key)), entry.key)
        return None
