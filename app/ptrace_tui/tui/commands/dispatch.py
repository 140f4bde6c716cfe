"""From an action's id to its method."""

from typing import cast, get_args

from ptrace_tui.tui.commands.code import CodeCommands
from ptrace_tui.tui.commands.filtering import FilterCommands
from ptrace_tui.tui.commands.finding import FindCommands
from ptrace_tui.tui.commands.session import SessionCommands
from ptrace_tui.tui.commands.showing import ShowCommands
from ptrace_tui.tui.commands.views import TabCommands
from ptrace_tui.tui.lines import Canvas, Move

MOVES = get_args(Move)


class Commands(
    FindCommands, FilterCommands, TabCommands, ShowCommands, CodeCommands, SessionCommands
):
    def run(self, action: str) -> None:
        part, (kind, _, which) = self.workspace.current, action.partition("_")
        if action in MOVES:
            if isinstance(part, Canvas):
                part.move(cast(Move, action))
        elif kind == "tab":
            self.tab(int(which))
        elif kind == "view":
            self.workspace.open_pane(which)
        else:
            getattr(self, action)()
