"""What is wrong, at a glance. It works while it is out of sight too, for the badge."""

import time
from typing import TYPE_CHECKING, Any

from ptrace_tui.report.layout import fit, width_of, wrap_within
from ptrace_tui.report.table import Entry
from ptrace_tui.spans import Span, Spans, plain
from ptrace_tui.tui.lines import Move
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.model.view import PaneScope
from ptrace_tui.tui.panes.entries import EntryPane
from ptrace_tui.tui.summary.line import Statement

if TYPE_CHECKING:
    from ptrace_tui.tui.summary.review import Review

_QUIET_REST = 30  # as REST, while only the clock moves
_TOPIC, _FIGURE = 9, 8  # cells


def _statement(entry: Entry) -> Statement:
    statement: Statement = entry.cells[0]
    return statement


class OverviewPane(EntryPane):
    """The filter does not apply, so that the lines stay while each leads to its evidence."""

    HINTS = (
        "choose:evidence next_focus:rows terminal:terminal filter:filter why:why "
        "next_pane:findings failures:failures search:search zoom:zoom save:save commands:commands"
    )
    HEADING_LINES = 0
    CLOCKED = True
    REST = 9

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._review: Review | None = None
        self._chosen = 0
        self._lines: list[tuple[int, Spans]] = []  # each with the index of its entry
        self.in_sight = True  # if not, only the findings are looked for
        self._round, self._stale_at = 0, 0.0

    def _state(self) -> tuple[Any, ...]:
        session, model = self.session, self.model
        read = session.stop, len(session.file.side_frames), len(session.scheduling.frames)
        return session, read, model.finished, self._round, self.in_sight

    def tick(self) -> None:
        if self.model.source.arriving() and time.monotonic() >= self._stale_at:
            self._round += 1
        super().tick()

    @property
    def findings(self) -> int:
        return len(self._review.findings) if self._review else 0

    def reset(self) -> None:
        """The answers load here, once the first rows are on the screen."""
        from ptrace_tui.tui.summary.review import Review

        self._review = self._review or Review(self.model)

    def compute(self, scope: PaneScope) -> list[Entry] | None:
        assert self._review
        if not self.model.finished and not self.model.source.arriving():
            return None  # half a file would mislead
        began = time.monotonic()
        entries = self._review.look(scope.check, self.meanwhile, only_findings=not self.in_sight)
        self._stale_at = began + (time.monotonic() - began) * _QUIET_REST
        return entries

    def present(self, result: list[Entry] | None) -> None:
        if result is not None:
            selected = self.selected if self._chosen else None  # the first line stays the first
            self.entries = result
            self.select(self.index_of(selected.key) if selected else 0)

    def on_resize(self) -> None:
        self.select(self._chosen)

    def on_focus(self) -> None:
        self.select(self._chosen)

    def on_blur(self) -> None:
        self.select(self._chosen)

    @property
    def selected_index(self) -> int:
        return self._chosen

    def select(self, index: int) -> None:
        self._chosen = max(min(index, len(self.entries) - 1), 0)
        self._lines = [(at, line) for at in range(len(self.entries)) for line in self._lines_of(at)]
        own = [at for at, (index, _) in enumerate(self._lines) if index == self._chosen] or [0]
        self.place(own[-1])
        self.place(own[0])
        self.refresh()

    def _text(self, statement: Statement) -> Spans:
        return [
            ("muted", self.with_keys(text)) if style == "advice" else (style, text)
            for style, text in statement.text
        ]

    def _lines_of(self, index: int) -> list[Spans]:
        statement = _statement(self.entries[index])
        repeats = index and _statement(self.entries[index - 1]).topic == statement.topic
        lead: list[Span] = [("plain", " "), *fit([] if repeats else [statement.topic], _TOPIC)]
        if statement.figure:
            lead += *fit(statement.figure, _FIGURE, right=True), ("plain", "  ")
        width = max(self.size.width - 1 - width_of(lead), 10)
        is_read = index == self._chosen and self.app.focused is self
        most = self.page if is_read else statement.lines
        lines = wrap_within(self._text(statement), width, most)
        indent = [("plain", " " * width_of(lead))]
        return [[*(indent if at else lead), *line] for at, line in enumerate(lines)]

    def count(self) -> int:
        return len(self._lines)

    def line(self, index: int, width: int) -> Spans:
        return self._lines[index][1]

    def is_selected(self, index: int) -> bool:
        return index < len(self._lines) and self._lines[index][0] == self._chosen

    def move(self, how: Move) -> None:
        if how in ("up", "down"):
            self.select(self._chosen + (1 if how == "down" else -1))
        elif how not in ("left", "right"):
            super().move(how)

    def moved(self) -> None:
        if self._lines:
            self.select(self._lines[self.cursor][0])

    def text_of(self, entry: Entry) -> str:
        statement = _statement(entry)
        parts = statement.topic[1], plain(statement.figure), plain(self._text(statement))
        return " ".join(filter(None, parts))

    def placeholder(self) -> str:
        return "Looking…"

    def choose(self) -> None:
        if entry := self.selected:
            action, view = _statement(entry).action, _statement(entry).view
            self.post_message(self.Perform(action) if action else self.Evidence(entry, view))
