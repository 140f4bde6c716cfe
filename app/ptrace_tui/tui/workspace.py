"""The middle of the screen: which parts show, and which has the focus."""

from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.widget import Widget

from ptrace_tui.store.row import Row
from ptrace_tui.tui.code import Code
from ptrace_tui.tui.details import Details
from ptrace_tui.tui.event_list import EventList
from ptrace_tui.tui.lines import Bar, Canvas
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.panes.making import make_pane
from ptrace_tui.tui.panes.overview import OverviewPane
from ptrace_tui.tui.panes.timeline import TimelinePane
from ptrace_tui.tui.sizes import pty_size
from ptrace_tui.tui.tabs import HOME, PANES, TABS, tab_of

if TYPE_CHECKING:
    from ptrace_tui.tui.terminal import TerminalPane

_ONE_BAR = 136  # from here a tab's views stand beside the tabs
_WIDE = 140  # from here the details stand beside the events
_LARGE = 170, 42  # from here the time line and the details are open at first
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
        self.overview = OverviewPane(model)
        self.timeline = TimelinePane(model)  # beside the other panes, where there is room
        self.views = Bar()
        workload = model.source.workload
        master = workload.terminal if workload else None
        self.terminal = None if master is None else _terminal_on(master)
        self.pane_id: str | None = HOME
        self.last_views = {tab: kinds[0].id for tab, kinds in TABS.items()}
        self.details_open = False
        self.details_asked = False  # they were opened by a key of their own
        self.details_since = 0  # how many filters there were to go back from when they opened
        self.terminal_open = True
        self.zoomed = False
        self.current: Widget = self.overview  # it has the focus, unless a prompt has
        self._panes: dict[str, Pane] = {HOME: self.overview}
        self._pane_holder = Container(self.views, self.overview, id="pane")
        self._top = Horizontal(self._pane_holder, self.timeline, id="top")
        self._middle = Container(self.events, self.details, id="middle")
        self._bottom = Container(*filter(None, [self.terminal]), id="bottom")
        self._subject_is_pane = True
        self._had_output = False

    def compose(self) -> ComposeResult:
        yield from (self._top, self._middle, self._bottom)

    def on_mount(self) -> None:
        self._bottom.border_title = "output"
        self.details_open = self._large
        self.focus_on(self.overview)

    @property
    def _large(self) -> bool:
        return self.app.size.width >= _LARGE[0] and self.app.size.height >= _LARGE[1]

    @property
    def has_one_bar(self) -> bool:
        return self.app.size.width >= _ONE_BAR

    @property
    def pane(self) -> Pane | None:
        return self._panes[self.pane_id] if self.pane_id else None

    @property
    def typing(self) -> bool:
        """Whether keys go to the workload."""
        terminal = self.terminal
        return terminal is not None and terminal is self.screen.focused and not terminal.ended

    def parts(self) -> list[Canvas]:
        """Those that are open, in the order in which Tab visits them."""
        beside = self.pane and self._large and self.pane_id != "timeline"
        parts = self.pane, self.events, self.details_open and self.details, beside and self.timeline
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

    def open_pane(self, pane_id: str | None) -> None:
        if pane_id:
            self.last_views[tab_of(pane_id)] = pane_id
        if pane_id and pane_id not in self._panes:
            self._panes[pane_id] = make_pane(PANES[pane_id], self.model)
            self._pane_holder.mount(self._panes[pane_id])
        self.pane_id = pane_id
        self.focus_on(self.pane or self.events)

    def open_details(self, wanted: bool) -> None:
        if wanted != self.details_open:
            self.details_since, self.details_asked = len(self.model.earlier_filters), wanted
        self.details_open = wanted
        self.zoomed &= not wanted
        self.focus_on(self.current)

    def zoom(self) -> None:
        self.zoomed = not self.zoomed
        self.lay_out()

    def focus_on(self, part: Widget) -> None:
        if part is not self.terminal and part not in self.parts():
            part = self.pane if self._subject_is_pane and self.pane else self.events
        self.current = part
        if part is not self.details:
            self._subject_is_pane = part is self.pane
        self.lay_out()
        self.screen.set_focus(part, scroll_visible=False)

    def focus_next(self, step: int) -> None:
        parts: list[Widget] = [*self.parts()]
        at = parts.index(self.current) if self.current in parts else 0
        self.focus_on(parts[(at + step) % len(parts)])

    def on_resize(self) -> None:
        self.lay_out()

    def _shown(self, width: int, height: int) -> list[Widget]:
        if self.zoomed:
            return [self.current]
        shown: list[Widget] = [*self.parts()]
        typing, short = self.current is self.terminal, height < _TALL
        if short and self.details_open and self.pane and width < _WIDE:
            shown.remove(self.events if self._subject_is_pane else self.pane)
        if not self.terminal:
            return shown
        if typing:
            return [self.events, self.terminal] if short else [*shown, self.terminal]
        # In a short window it gives way to the details, and to any view but the overview.
        at_home = shown == [self.overview, self.events] and self._had_output
        has_room = not short or len(shown) == 1 or at_home
        return [*shown, self.terminal] if self.terminal_open and has_room else shown

    def lay_out(self) -> None:
        width, height = self.app.size
        shown, typing = self._shown(width, height), self.current is self.terminal
        for part in (*self._panes.values(), self.timeline, self.events, self.details):
            part.display = part in shown
        self.overview.in_sight = self.overview in shown
        self.events.unfolds = self.details not in shown
        self.views.display = not self.has_one_bar and self.pane_id != HOME
        self._pane_holder.display = self.pane in shown
        self._top.display = self.pane in shown or self.timeline in shown
        self._middle.display = self.events in shown or self.details in shown
        self._bottom.display = self.terminal in shown
        self.set_class(width >= _WIDE, "wide")
        self.set_class(height < _TALL, "short")
        is_below = self.current is self.events or self.details in shown
        self.set_class(height < _TALL and is_below, "below")
        self.set_class(self.zoomed, "zoomed")
        self.set_class(typing, "typing")
        whole_pty = typing and not self.zoomed
        self._bottom.styles.height = pty_size(width, height)[0] + 1 if whole_pty else None

    def tick(self) -> None:
        focused, parts = self.screen.focused, [*self.parts(), self.terminal]
        if focused and focused is not self.current and any(focused is part for part in parts):
            self.focus_on(focused)  # by a click
        if self.terminal and self.terminal.has_output and not self._had_output:
            self._had_output = True
            self.lay_out()
        self.events.tick()
        self.overview.tick()
        for part in self.parts():
            if part is self.details:
                self.aim_details()
            if part.display and part not in (self.events, self.overview):
                part.tick()
