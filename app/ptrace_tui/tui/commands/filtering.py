"""Narrowing the rows, and coming back."""

from ptrace_tui.errors import Refused
from ptrace_tui.query.filter import conjoin
from ptrace_tui.report.table import Entry
from ptrace_tui.tui.commands.group import CommandGroup
from ptrace_tui.tui.conditions import call_is, equals, in_frame, on_line
from ptrace_tui.tui.lines import Canvas
from ptrace_tui.tui.model.model import Excursion
from ptrace_tui.tui.tabs import HOME


class FilterCommands(CommandGroup):
    def filter(self) -> None:
        self.app.filter_input.begin()
        self.app.screen.set_focus(self.app.filter_input)

    def narrow(self, condition: str) -> None:
        text = self.model.view.text
        if not f" and {text}".endswith(f" and {condition}"):
            self.model.set_filter(conjoin(text, condition))

    def show_evidence(self, entry: Entry, view: str) -> None:
        """Its rows take the place of the filter's. If it is one call, or has no row, the details
        open."""
        model, workspace = self.model, self.workspace
        self._come_back()
        row = None if self.events.following else self.events.number
        excursion = Excursion(
            model.view.text, len(model.earlier_filters), row, workspace.details_open
        )
        condition = entry.filter_text()
        if condition or view:
            model.set_filter(condition)
        model.excursion, workspace.zoomed = excursion, False
        if view:
            workspace.open_pane(view)
            return
        if entry.row is not None and entry.row >= self.session.start:
            self.events.sort_by_duration(False)
            (self.events.reveal if condition else self.reveal)(entry.row)
            workspace.focus_on(self.events)
        if entry.call or workspace.current is not self.events:
            workspace.open_details(True)
            workspace.focus_on(self.events if entry.row is not None else workspace.details)
        workspace.details_asked = False

    def _come_back(self) -> None:
        model, workspace = self.model, self.workspace
        if excursion := model.excursion:
            model.excursion = None
            model.preview_filter(excursion.filter)
            del model.earlier_filters[excursion.depth :]
            if excursion.row is not None:
                self.events.reveal(excursion.row)
            elif not model.finished:
                self.events.follow()
            workspace.open_details(excursion.details_open)
            workspace.details_since = min(workspace.details_since, excursion.depth)
            workspace.open_pane(HOME)

    def back(self) -> None:
        """Undoes what came last. With nothing left, it goes to the overview."""
        model, workspace, part = self.model, self.workspace, self.workspace.current
        depth, excursion = len(model.earlier_filters), model.excursion
        details_are_new = workspace.details_open and depth <= workspace.details_since
        if self._finder.busy:
            self._finder.submit(None)
        elif excursion and depth <= excursion.depth + 1 and not workspace.details_asked:
            self._come_back()
        elif details_are_new:
            workspace.open_details(False)
        elif model.step_back():
            pass
        elif isinstance(part, Canvas) and part.highlight:
            part.highlight = ""
            part.refresh()
        elif workspace.zoomed:
            workspace.zoom()
        else:
            workspace.open_pane(HOME)

    def failures(self) -> None:
        text = self.model.view.text
        if f" and {text}".endswith(" and failed"):
            self.model.set_filter(text.removesuffix("failed").removesuffix(" and "))
        else:
            self.narrow("failed")

    def hide_call(self) -> None:
        self.narrow(call_is(self.model.session, *self._call(), negated=True))

    def only_call(self) -> None:
        self.narrow(call_is(self.model.session, *self._call()))

    def only_process(self) -> None:
        self.narrow(f"pid == {self._subject().thread.pid}")

    def only_file(self) -> None:
        row = self._subject()
        if not row.file:
            raise Refused(f"This {row.call.name} has no file.")
        self.narrow(equals("file", row.file))

    def only_function(self) -> None:
        self.narrow(in_frame(self._frame()))

    def only_line(self) -> None:
        if not ((frame := self._frame()).file and frame.line):
            raise Refused(f"No line is known for {frame.name}.")
        self.narrow(on_line(frame))

    def clear_filter(self) -> None:
        self.model.set_filter("")
