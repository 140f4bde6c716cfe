"""The middle of the screen: which parts show, and which has the focus."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.widget import Widget

from ptrace_tui.store.row import Row
from ptrace_tui.tui.code import Code
from ptrace_tui.tui.details import Details
from ptrace_tui.tui.event_list import EventList
from ptrace_tui.tui.lines import Canvas
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.panes.registry import PANES
from ptrace_tui.tui.panes.timeline import TimelinePane
from ptrace_tui.tui.sizes import pty_size

if TYPE_CHECKING:
    from ptrace_tui.tui.terminal import TerminalPane

_WIDE = 140  # from here the details stand beside the events
_LARGE = 170, 42  # from here a pane and the details are open at first
_TALL = 32  # below this, parts take turns


def _terminal_on(master: int) -> "TerminalPane":
    from ptrace_tui.tui.terminal import TerminalPane  # which takes a while, and a file needs none

    return TerminalPane(master, pty_size=pty_size)


class Workspace(Vertical):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.events = EventList(model)
        self.details = Details(model)
        self.overview = TimelinePane(model)  # beside the other panes, where there is room
        workload = model.source.workload
        master = workload.terminal if workload else None
        self.terminal = None if master is None else _terminal_on(master)
        self.pane_index: int | None = None
        self.details_open = False
        self.terminal_open = True
        self.zoomed = False
        self.current: Widget = self.events  # it has the focus, unless a prompt has
        self._panes: dict[int, Pane] = {}
        self._pane_holder = Container(id="pane")
        self._top = Horizontal(self._pane_holder, self.overview, id="top")
        self._middle = Container(self.events, self.details, id="middle")
        self._bottom = Container(*filter(None, [self.terminal]), id="bottom")
        self._subject_is_pane = False

    def compose(self) -> ComposeResult:
        yield from (self._top, self._middle, self._bottom)

    def on_mount(self) -> None:
        self._bottom.border_title = "output"
        if self._large:
            self.details_open = True
            self.open_pane(0)
        self.focus_on(self.events)

    @property
    def _large(self) -> bool:
        return self.app.size.width >= _LARGE[0] and self.app.size.height >= _LARGE[1]

    @property
    def pane(self) -> Pane | None:
        return None if self.pane_index is None else self._panes[self.pane_index]

    @property
    def typing(self) -> bool:
        """Whether keys go to the workload."""
        terminal = self.terminal
        return terminal is not None and terminal is self.screen.focused and not terminal.ended

    def parts(self) -> list[Canvas]:
        """Those that are open, in the order in which Tab visits them."""
        beside = self.pane and self._large and not isinstance(self.pane, TimelinePane)
        parts = self.pane, beside and self.overview, self.events, self.details_open and self.details
        return [part for part in parts if isinstance(part, Canvas)]

    def subject(self) -> Row | None:
        """The call that the details show and that keys act on."""
        if self._subject_is_pane and self.pane and (row := self.pane.selected_row()):
            return row
        return found[0] if (found := self.events.selected) else None

    def aim_details(self) -> None:
        pane, details = self.pane if self._subject_is_pane else None, self.details
        details.row = self.subject()
        details.text, details.code = (
            ([*pane.explain()], pane.selected_code()) if pane else ([], Code())
        )

    def open_pane(self, index: int | None) -> None:
        if index is not None and index not in self._panes:
            self._panes[index] = PANES[index](self.model)
            self._pane_holder.mount(self._panes[index])
        self.pane_index = index
        self.focus_on(self.pane or self.events)

    def open_details(self, wanted: bool) -> None:
        self.details_open = wanted
        self.zoomed &= not wanted
        self.focus_on(self.current)

    def focus_on(self, part: Widget) -> None:
        self.current = part if part is self.terminal or part in self.parts() else self.events
        if self.current is not self.details:
            self._subject_is_pane = self.current is self.pane
        self.lay_out()
        self.screen.set_focus(self.current, scroll_visible=False)

    def focus_next(self, step: int) -> None:
        parts: list[Widget] = [*self.parts()]
        at = parts.index(self.current) if self.current in parts else 0
        self.focus_on(parts[(at + step) % len(parts)])

    def on_resize(self) -> None:
        self.lay_out()

    def lay_out(self) -> None:
        width, height = self.app.size
        shown: list[Widget] = [*self.parts()]
        typing = self.current is self.terminal
        if height < _TALL and self.details_open and self.pane and width < _WIDE:
            shown.remove(self.events if self._subject_is_pane else self.pane)
        crowded = height < _TALL and len(shown) > 1
        if self.terminal and (typing or (self.terminal_open and not crowded)):
            shown = [self.events] if typing and height < _TALL else shown
            shown.append(self.terminal)
        if self.zoomed:
            shown = [self.current]
        for part in (*self._panes.values(), self.overview, self.events, self.details):
            part.display = part in shown
        self._pane_holder.display = self.pane in shown
        self._top.display = self.pane in shown or self.overview in shown
        self._middle.display = self.events in shown or self.details in shown
        self._bottom.display = self.terminal in shown
        self.set_class(width >= _WIDE, "wide")
        self.set_class(self.zoomed, "zoomed")
        self.set_class(typing, "typing")
        whole_pty = typing and not self.zoomed
        self._bottom.styles.height = pty_size(width, height)[0] + 1 if whole_pty else None

    def tick(self) -> None:
        focused, parts = self.screen.focused, [*self.parts(), self.terminal]
        if focused and focused is not self.current and any(focused is part for part in parts):
            self.focus_on(focused)  # by a click
        self.events.tick()
        for part in self.parts():
            if part is self.details:
                self.aim_details()
            if part.display and part is not self.events:
                part.tick()
