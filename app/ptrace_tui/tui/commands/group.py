"""What the groups of commands have in common."""

from ptrace_tui.errors import Refused
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import has_stacks
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.saving import Saving
from ptrace_tui.tui.window import Window


class CommandGroup:
    def __init__(self, app: Window) -> None:
        self.app = app
        self.model = app.model
        self.session = app.model.session
        self.workspace = app.workspace
        self.events = app.workspace.events
        self.saving = Saving(app)
        self._finder = app.model.lane()
        self._orders = app.model.lane()

    def _subject(self) -> Row:
        if row := self.workspace.subject():
            return row
        raise Refused("No call is selected.")

    def _call(self) -> tuple[str, Kind]:
        pane = self.workspace.current
        if isinstance(pane, Pane) and (call := pane.selected_call()):
            return call
        return self._subject().call.name, self._subject().call.kind

    def _frame(self) -> StackFrame:
        self.workspace.aim_details()
        if frame := self.workspace.details.chosen_frame():
            return frame
        remedy = "" if has_stacks(self.session) else " Trace with -k to record stacks."
        raise Refused(f"There is no frame here.{remedy}")

    def reveal(self, row: int) -> None:
        """Goes to a row, lifting the filter if that hides it."""
        view = self.model.view
        if row < self.session.start:
            raise Refused("That row has been dropped.")
        if view.filter and not view.filter.matches(self.session, self.session.row(row)):
            self.model.set_filter("")
            self.app.say("The filter hid that row, and is lifted. Esc puts it back.")
        slowest = self.model.view.slowest
        if slowest is not None and row not in slowest.rows(0, len(slowest)):
            self.events.sort_by_duration(False)
        self.events.reveal(row)

    def _offer_more(self) -> None:
        if self.model.can_record_more:
            key = self.app.keymap.key_of("record_more")
            self.app.say(f"{key} switches on --sched and --sample.")
