"""Tabs, their views, and the focus."""

import functools
from typing import TYPE_CHECKING, cast

from ptrace_tui.errors import Refused
from ptrace_tui.store.processes import process_key
from ptrace_tui.tui.commands.group import CommandGroup
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.panes.timeline import TimelinePane
from ptrace_tui.tui.tabs import HOME, TABS, tab_of

if TYPE_CHECKING:
    from ptrace_tui.tui.panes.flame import FlamePane
    from ptrace_tui.tui.panes.why import WhyPane


class TabCommands(CommandGroup):
    def tab(self, number: int) -> None:
        """The overview always opens on its summary, and another tab on its last view."""
        workspace = self.workspace
        workspace.open_pane(workspace.last_views[list(TABS)[number - 1]] if number > 1 else HOME)

    def next_pane(self, step: int = 1) -> None:
        now = self.workspace.pane_id
        views = [kind.id for kind in TABS[tab_of(now or HOME)]]
        self.workspace.open_pane(views[(views.index(now) + step) % len(views)] if now else HOME)

    def previous_pane(self) -> None:
        self.next_pane(-1)

    def close_pane(self) -> None:
        self.workspace.open_pane(None)

    def next_focus(self) -> None:
        self.workspace.focus_next(1)

    def previous_focus(self) -> None:
        self.workspace.focus_next(-1)

    def zoom(self) -> None:
        self.workspace.zoom()

    def sort_next(self, step: int = 1) -> None:
        if isinstance(pane := self.workspace.current, Pane):
            pane.sort_next(step)
        else:
            self.events.sort_by_duration(self.model.view.slowest is None)

    def sort_previous(self) -> None:
        self.sort_next(-1)

    def sort_reverse(self) -> None:
        if not isinstance(pane := self.workspace.current, Pane):
            raise Refused("The rows go by time, or by duration with the slowest first.")
        pane.sort_reverse()

    def why(self) -> None:
        from ptrace_tui.analysis.why.subjects import of_process, of_row, of_run

        workspace = self.workspace
        pane = workspace.current if isinstance(workspace.current, Pane) else None
        choice = pane and pane.selected_subject()
        if not choice and (not pane or pane.selected_row()) and (row := workspace.subject()):
            if row.unfinished or row.raw.dur_ns > 0:
                choice = functools.partial(of_row, row)
            elif row.thread.tid:
                choice = functools.partial(of_process, process_key(row.thread))
        self.events.freeze()
        workspace.open_pane("why")
        cast("WhyPane", workspace.pane).ask(choice or of_run)
        self._offer_more()

    def mark(self) -> None:
        if not isinstance(self.workspace.current, TimelinePane):
            self.workspace.open_pane("timeline")
        cast(TimelinePane, self.workspace.current).mark()

    def flame(self) -> None:
        workspace = self.workspace
        if workspace.pane_id == "flame" and workspace.current is workspace.pane:
            cast("FlamePane", workspace.pane).switch_side()
        else:
            workspace.open_pane("flame")
        self._offer_more()

    def _need_terminal(self) -> None:
        if not self.workspace.terminal:
            raise Refused("Only a command that ptrace-tui started has a terminal here.")

    def terminal(self) -> None:
        self._need_terminal()
        terminal = self.workspace.terminal
        leaving = self.workspace.current is terminal
        self.workspace.focus_on(terminal if terminal and not leaving else self.events)

    def toggle_terminal(self) -> None:
        self._need_terminal()
        self.workspace.terminal_open = not self.workspace.terminal_open
        self.workspace.lay_out()
