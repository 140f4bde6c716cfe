"""How rows are shown, and what goes with one."""

from ptrace_tui.errors import Refused
from ptrace_tui.format.kinds import Kind
from ptrace_tui.tui.commands.group import CommandGroup
from ptrace_tui.tui.dialogs import Dialog, man_page
from ptrace_tui.tui.lines import Canvas
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.notices import about


class ShowCommands(CommandGroup):
    def choose(self) -> None:
        part, workspace = self.workspace.current, self.workspace
        if part is self.events or part is workspace.details:
            self.events.freeze()
            workspace.open_details(not workspace.details_open)
        elif isinstance(part, Canvas):
            part.choose()

    def slowest(self) -> None:
        self.events.sort_by_duration(self.model.view.slowest is None)

    def wall_clock(self) -> None:
        self.model.wall_clock = not self.model.wall_clock

    def prefixes(self) -> None:
        self.model.full_constants = not self.model.full_constants

    def hex(self) -> None:
        details = self.workspace.details
        details.as_hex = not details.as_hex or not self.workspace.details_open
        self.workspace.open_details(True)

    def man(self) -> None:
        is_signal = (row := self.workspace.subject()) and row.call.kind is Kind.SIGNAL
        name = "signal" if is_signal else self._call()[0]
        width = min(self.app.size.width - 8, 92)

        def show(_: Check) -> None:
            if page := man_page(name, width):
                self.app.soon(lambda: self.app.push_screen(Dialog(f"man {name}", page)))
            else:
                raise Refused(f"No man page for {name}; the packages are man-db and manpages-dev.")

        self._finder.submit(show)

    def about(self) -> None:
        self.app.push_screen(Dialog("This session", about(self.model, self.app.notices())))

    def next_theme(self) -> None:
        names = list(self.app.themes)
        at = names.index(self.app.theme) if self.app.theme in names else -1
        self.app.choose_theme(names[(at + 1) % len(names)])
