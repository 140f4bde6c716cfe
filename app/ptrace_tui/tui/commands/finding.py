"""Going to a row or a line."""

import functools
from collections.abc import Callable

from ptrace_tui.errors import Refused
from ptrace_tui.tui.commands.group import CommandGroup
from ptrace_tui.tui.model import finding
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.panes.base import Pane


class FindCommands(CommandGroup):
    _searched = ""

    def pause(self) -> None:
        if self.model.finished:
            self.events.move("page_down")
        elif self.events.following:
            self.events.freeze()
        else:
            self.events.follow()

    def _find(self, look: Callable[[Check], int | None], failure: str) -> None:
        def arrive(row: int | None) -> None:
            if row is None:
                self.app.say(failure, "warning")
            else:
                self.app.say("")
                self.reveal(row)
                if self.workspace.current is not self.workspace.details:
                    self.workspace.focus_on(self.events)

        self.events.freeze()
        self.app.say("Searching… Esc stops.")
        self._finder.submit(lambda check: self.app.soon(functools.partial(arrive, look(check))))

    def go_to_trigger(self) -> None:
        """To the first row that fired, or after a trace the last, unless the user has gone
        elsewhere by then. If that call has not returned, or none fired, to the moment."""
        session, view = self.session, self.model.view
        mark = session.marks[-1 if self.model.source.live else 0]
        is_blocked = any(session.mark_of(row) is mark for row in session.unfinished())

        def arrive(row: int | None) -> None:
            if self.events.untouched:
                self.events.reveal(session.stop - 1 if row is None else row)
                if is_blocked:
                    self.workspace.open_pane("waits")
                elif self.workspace.current is self.workspace.overview:
                    self.workspace.focus_on(self.events)

        def look(check: Check) -> None:
            row = finding.row_of_mark(session, mark, view.effort(check))
            self.app.soon(functools.partial(arrive, row))

        self._finder.submit(look)

    def search(self) -> None:
        def start(text: str) -> None:
            self._searched = text or self._searched
            self.next_match()

        hint = "text in this view" if self._searched_pane else "text, an errno or a condition"
        self.app.ask("search", hint, "", start)

    @property
    def _searched_pane(self) -> Pane | None:
        part = self.workspace.current
        return part if isinstance(part, Pane) and part.SEARCHED else None

    def _search_pane(self, pane: Pane, back: bool) -> None:
        text, pane.highlight = self._searched, self._searched.lower()

        def missing() -> None:
            if pane is self.workspace.overview:  # the screen opens there, so the rows are meant
                pane.highlight = ""
                self._search_rows(back)
            else:
                self.app.say(f"No line of this view has {text}.", "warning")

        pane.refresh()
        self._finder.submit(
            lambda check: self.app.soon(pane.find(text.lower(), back, check) or missing)
        )

    def _search_rows(self, back: bool) -> None:
        wanted = finding.search_filter(self.session, self._searched)
        self.events.highlight = self._searched.lower()
        look = functools.partial(finding.search, self.model.view, wanted, self.events.number or 0)
        self._find(lambda check: look(back, check), f"No listed row has {self._searched}.")

    def next_match(self, back: bool = False) -> None:
        if not self._searched:
            raise Refused(f"There is no search yet: {self.app.keymap.key_of('search')} starts one.")
        if pane := self._searched_pane:
            self._search_pane(pane, back)
        else:
            self._search_rows(back)

    def previous_match(self) -> None:
        self.next_match(back=True)

    def go_to_time(self) -> None:
        def go(text: str) -> None:
            try:
                ns = finding.parse_time(self.session, text)
            except ValueError:
                raise Refused(f"{text!r} is not a time; write 1.5s, 250ms or 14:02:11.") from None
            look = functools.partial(finding.row_at_time, self.model.view, ns)
            self._find(look, f"No listed row began at {text} or later.")

        self.app.ask("go to", "1.5s, 250ms or 14:02:11", "", go)

    def origin(self) -> None:
        row = self._subject()
        if (fd := finding.descriptor_of(self.session, row)) is None:
            raise Refused(f"{row.call.name} was given no descriptor.")

        def look(check: Check) -> int | None:
            origin = finding.origin_of(self.session, row, self.model.view.effort(check))
            return origin.number if origin else None

        self._find(look, f"The call that made descriptor {fd} was not recorded.")
