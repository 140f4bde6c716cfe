"""Choosing the processes to attach to, when the command line names none."""

import time
from collections.abc import Callable

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.strip import Strip
from textual.widgets import Input

from ptrace_tui.errors import UsageError
from ptrace_tui.report.layout import fit, marked, spread
from ptrace_tui.spans import Span, Spans
from ptrace_tui.tui.driver import TerminalDriver
from ptrace_tui.tui.lines import Canvas, Lines, Move
from ptrace_tui.tui.picker.processes import ListedProcess, descendants_of, list_processes
from ptrace_tui.tui.settings import load_settings
from ptrace_tui.tui.themes import DEFAULT_THEME, Themes, colorless
from ptrace_tui.units import counted

_REFRESH_S = 2.0
_STATES = {"R": "running", "S": "sleeping", "D": "in I/O", "T": "stopped", "t": "traced"}
_STATE_STYLES = {"R": "good", "D": "bad", "T": "warning", "t": "warning"}
_MOVES = {"up": "up", "down": "down", "pageup": "page_up", "pagedown": "page_down"}


def _age(seconds: float) -> str:
    units = (("d", 86400), ("h", 3600), ("m", 60))
    return next((f"{seconds // s:.0f}{u}" for u, s in units if seconds >= s), f"{seconds:.0f}s")


def _columns(*cells: Spans) -> list[Span]:
    mark, pid, user, state, cpu, threads, age, command = cells
    numbers = [span for cell in (cpu, threads, age) for span in fit(cell, 5, right=True)]
    gap = ("plain", "  ")
    left = [*fit(mark, 2), *fit(pid, 7, right=True), gap, *fit(user, 10), *fit(state, 8)]
    return [*left, *numbers, gap, *command]


class ProcessList(Lines, can_focus=False):
    def __init__(self) -> None:
        super().__init__()
        self.processes: list[ListedProcess] = []
        self.shown: list[ListedProcess] = []
        self.marks: set[int] = set()
        self.takes_tree = False
        self.below: set[int] = set()  # the descendants of those that Enter would choose
        self._words: list[str] = []
        self._load: dict[int, float] = {}  # percent of a CPU, since the look before
        self._looked = time.monotonic()

    def update(self, processes: list[ListedProcess]) -> None:
        """The cursor stays on its process."""
        elapsed, self._looked = time.monotonic() - self._looked, time.monotonic()
        used = {process.pid: process.cpu_s for process in self.processes}
        self._load = {
            p.pid: 100 * (p.cpu_s - used[p.pid]) / elapsed for p in processes if p.pid in used
        }
        self.processes = processes
        self.marks &= {process.pid for process in processes}
        current = self.current()
        self._narrow()
        self.place(next((i for i, p in enumerate(self.shown) if [p.pid] == current), self.cursor))

    def search(self, text: str) -> None:
        self._words = text.lower().split()
        self._narrow()
        self.place(0)

    def _narrow(self) -> None:
        """A process whose id or name is the very word comes first."""
        found = [process for process in self.processes if process.matches(self._words)]
        self.shown = sorted(found, key=lambda p: not {str(p.pid), p.name.lower()} & {*self._words})
        self.refresh()

    def current(self) -> list[int]:
        return [process.pid for process in self.shown[self.cursor : self.cursor + 1]]

    def chosen(self) -> list[int]:
        return sorted(self.marks) or self.current()

    def _mark(self, pid: int) -> str:
        return " ●" if pid in self.marks else " ○" if self.takes_tree and pid in self.below else ""

    def count(self) -> int:
        return len(self.shown)

    def placeholder(self) -> str:
        return "No process matches. To trace a new one, leave and run: ptrace-tui COMMAND"

    def heading(self, width: int) -> Spans:
        titles = "", "pid", "user", "state", "cpu%", "thr", "age", "command"
        return _columns(*([("heading", title)] for title in titles))

    def line(self, index: int, width: int) -> Spans:
        process, load = self.shown[index], self._load.get(self.shown[index].pid)
        command: Spans = [("plain", process.command[:width])]
        if process.name not in process.command:
            command = [("strong", f"{process.name}: "), *command]
        for word in self._words:
            command = marked(command, word)
        return _columns(
            [("accent", self._mark(process.pid))],
            [("strong", str(process.pid))],
            [("muted", process.user)],
            [(_STATE_STYLES.get(process.state, "muted"), _STATES.get(process.state, "idle"))],
            [("plain", f"{load:.0f}" if load and load > 0 else "")],
            [("muted", str(process.threads))],
            [("muted", _age(max(process.age_s, 0)))],
            command,
        )

    def render_line(self, y: int) -> Strip:
        index = self.top + y - self.HEADING_LINES
        if (
            index == self.cursor and self.shown
        ):  # the search field has the focus, yet keys move this
            return self.strip(self.line(index, self.size.width), "row-cursor")
        return super().render_line(y)

    def choose(self) -> None:
        if pids := self.chosen():
            self.app.exit(pids)


class _Keys(Canvas):
    def render_line(self, y: int) -> Strip:
        listing = self.app.query_one(ProcessList)
        attach = f"attach to {len(listing.marks)} marked" if listing.marks else "attach"
        below = counted(len(listing.below), "descendant")
        tree = f"{'with' if listing.takes_tree else 'without'} {below}"
        keys = ("Enter", attach), ("^T", tree), ("Tab", "mark"), ("Esc", "leave")
        left = [span for key, does in keys for span in (("key", f" {key} "), ("plain", f"{does} "))]
        right = [("muted", f"{len(listing.shown)} of {len(listing.processes)} processes ")]
        return self.strip(spread(left, right, self.size.width), "row-bar")


class Picker(App[list[int]]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Input, Input:focus { border: round $accent; background: $background; }
    ProcessList { height: 1fr; }
    _Keys { height: 1; }
    """
    BINDINGS = [
        Binding("escape,ctrl+c", "quit", priority=True),
        Binding("tab", "mark", priority=True),
        Binding("ctrl+t", "toggle_tree", priority=True),
        *(Binding(key, f"move('{how}')", priority=True) for key, how in _MOVES.items()),
    ]

    def __init__(
        self, theme: str | None = None, look: Callable[[], list[ListedProcess]] = list_processes
    ) -> None:
        super().__init__(driver_class=TerminalDriver)
        themes = Themes()
        if theme and (fault := themes.fault_of(theme.lower())):
            raise UsageError(fault)
        chosen = themes.get((theme or load_settings().theme).lower(), themes[DEFAULT_THEME])
        self.palette = colorless() if self.no_color else chosen
        self.register_theme(self.palette.textual)
        self.theme = self.palette.textual.name
        self._look = look
        self.listing = ProcessList()
        self._keys = _Keys()

    def compose(self) -> ComposeResult:
        search = Input(placeholder="type a name, a pid, a user or part of a command line")
        search.border_title = "ptrace-tui: attach to a process"
        yield from (search, self.listing, self._keys)

    def on_mount(self) -> None:
        self._update()
        self.set_interval(_REFRESH_S, self._update)

    def _update(self) -> None:
        self.listing.update(self._look())
        self._show_choice()

    def _show_choice(self) -> None:
        listing = self.listing
        listing.below = descendants_of(listing.chosen(), listing.processes)
        listing.refresh()
        self._keys.refresh()

    def on_input_changed(self, event: Input.Changed) -> None:
        self.listing.search(event.value)
        self._show_choice()

    def on_input_submitted(self) -> None:
        self.listing.choose()

    def action_move(self, how: Move) -> None:
        self.listing.move(how)
        self._show_choice()

    def action_toggle_tree(self) -> None:
        self.listing.takes_tree = not self.listing.takes_tree
        self._show_choice()

    def action_mark(self) -> None:
        self.listing.marks ^= set(self.listing.current())
        self.listing.move("down")
        self._show_choice()


def pick_process(theme: str | None, *, tree: bool) -> tuple[list[int], bool]:
    """The ids chosen, none if the user left, and whether with their descendants."""
    picker = Picker(theme)
    picker.listing.takes_tree = tree
    return picker.run() or [], picker.listing.takes_tree
