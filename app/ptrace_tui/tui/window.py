"""The screen's parts and its clock: what actions work on."""

import functools
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from textual.app import App, ComposeResult
from textual.containers import Horizontal
from textual.message import Message

from ptrace_tui.errors import UserError
from ptrace_tui.escape import printable
from ptrace_tui.format.frames import Damaged
from ptrace_tui.live import Workload
from ptrace_tui.report.layout import spread, width_of
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.spans import Span
from ptrace_tui.tui import bars
from ptrace_tui.tui.driver import TerminalDriver
from ptrace_tui.tui.inputs import FilterInput, Prompt
from ptrace_tui.tui.keymap import Keymap
from ptrace_tui.tui.lines import Bar, Canvas
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.notices import notices_of
from ptrace_tui.tui.settings import remember_theme, settings_path
from ptrace_tui.tui.themes import Preferences
from ptrace_tui.tui.workspace import Workspace

_TICK_S = 0.15
_STORM = 100_000  # calls a second
_MESSAGE_S = 6

_CODE_HINTS = "outer_frame:caller only_function:function all_frames:all-frames edit:edit"


class Window(App[None], inherit_bindings=False):
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False  # it is in the table of actions instead
    AUTO_FOCUS = None

    @dataclass
    class Soon(Message):
        call: Callable[[], object]

    def __init__(self, model: Model, look: Preferences) -> None:
        super().__init__(driver_class=TerminalDriver, ansi_color=look.no_color or None)
        self.model = model
        self.themes = look.themes
        self.keymap = Keymap(look.settings)
        self._look = look
        self.palette = look.first
        self.register_theme(self.palette.textual)
        self.theme = self.palette.textual.name
        self.animation_level = "none"
        self.workspace = Workspace(model)
        self.filter_input = FilterInput(model, self._leave_input)
        self.prompt = Prompt(self._leave_input)
        self._status, self._tabs, self._notice = Bar("row-bar"), Bar(), Bar("row-failed")
        self._filter_label, self._position = Bar("row-bar", "filter-label"), Bar("row-bar")
        self._prompt_label, self._footer = Bar(id="prompt-label"), Bar()
        self._prompt_bar = Horizontal(self._prompt_label, self.prompt, id="prompt-bar")
        self._message: tuple[float, Span] = 0, ("plain", "")
        self._tick_asked = self._skipped = False
        self.bugs: dict[str, str] = {}  # with their tracebacks

    def compose(self) -> ComposeResult:
        yield from (self._status, self._tabs, self.workspace, self._notice)
        yield Horizontal(self._filter_label, self.filter_input, self._position, id="filter-bar")
        yield from (self._prompt_bar, self._footer)

    def on_mount(self) -> None:
        self._prompt_bar.display = self._notice.display = False
        self.model.wake = lambda: self.soon(lambda: None)
        self.set_interval(_TICK_S, self._tick_on_time)
        self.call_after_refresh(self.tick)

    def soon(self, call: Callable[[], object]) -> None:
        """From any thread: calls this on the UI thread."""
        self.post_message(self.Soon(call))

    def on_window_soon(self, message: Soon) -> None:
        self._attempt(message.call)

    def key_came(self) -> None:
        """From the thread that reads the terminal."""
        self.model.precedence.key_came()

    def on_resize(self) -> None:
        self.call_after_refresh(self.tick)

    def _stopped(self) -> Workload | None:
        workload = self.model.source.workload
        return workload if workload and workload.stop_signal else None

    def perform(self, action: str) -> None:
        raise NotImplementedError

    def _attempt(self, call: Callable[[], object]) -> None:
        try:
            call()
        except Exception as error:
            self._report(error)
        self.workspace.events.tick()
        self._tick_soon()

    def _report(self, error: Exception) -> None:
        """A bug in one pane or key must not cost the user a trace that is not saved yet."""
        if why := shortage_behind(error):
            self.say(why, "warning")
        elif isinstance(error, UserError | Damaged | OSError):
            self.say(str(error), "warning")
        else:
            self.bugs[repr(error)] = "".join(traceback.format_exception(error))

    def say(self, text: str, style: str = "plain") -> None:
        """Shows a line in place of the key hints, until the next key."""
        until = time.monotonic() + _MESSAGE_S if text else 0
        self._message = until, (style, f" {printable(text)}")

    def ask(self, label: str, hint: str, text: str, answer: Callable[[str], None]) -> None:
        self.prompt.ask(hint, text, lambda reply: self._attempt(lambda: answer(reply)))
        self._prompt_label.show([("badge", f" {label:<7} ")])
        self._prompt_bar.display, self._footer.display = True, False
        self.screen.set_focus(self.prompt)

    def _leave_input(self) -> None:
        self.workspace.focus_on(self.workspace.current)

    def choose_theme(self, name: str) -> None:
        if self._look.no_color:
            self.say("NO_COLOR is set, so themes are off.", "warning")
            return
        self.palette = self.themes[name]
        self.register_theme(self.palette.textual)
        self.theme = name
        for canvas in self.screen_stack[0].query(Canvas):
            canvas.refresh()
        try:
            remember_theme(name)
            self.say(f"Theme: {name}")
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            self.say(f"Theme: {name}; not remembered in {settings_path()}: {why}", "warning")

    def notices(self) -> list[Span]:
        faults = [*self._look.settings.faults, *self.themes.faults.values()]
        faults += [f"a bug in ptrace-tui, of which more is printed on exit: {b}" for b in self.bugs]
        return notices_of(self.model) + [("warning", printable(fault)) for fault in faults]

    def _tick_on_time(self) -> None:
        """A key has a tick of its own, and would wait for this one's frame. Bytes that were no key
        of ours cost one tick. In a storm no row can be read, so half of the frames do."""
        if self.model.precedence.key_waits:
            self.call_after_refresh(self.model.precedence.key_shows)
        elif self.model.rate() < _STORM or self._skipped:
            self._skipped = False
            self.tick()
        else:
            self._skipped = True

    def _tick_soon(self) -> None:
        """Once, after the keys that are already waiting."""
        if not self._tick_asked:
            self._tick_asked = self.call_later(self.tick)

    def tick(self) -> None:
        if self._tick_asked:
            self.call_after_refresh(self.model.precedence.key_shows)
        self._tick_asked = False
        if not self.workspace.is_attached or not self.screen_stack:
            return
        while not self.model.failures.empty():
            failure = self.model.failures.get()
            self._report(failure)
        self.model.catch_up()
        self.workspace.tick()
        self.filter_input.tick()
        self._draw_bars(self.size.width)

    def _draw_bars(self, width: int) -> None:
        model, workspace, key_of = self.model, self.workspace, self.keymap.key_of
        focused = self.screen_stack[0].focused
        self._status.show(bars.status_line(model, workspace.events, width))
        self._draw_tabs()
        notices = self.notices()
        self._notice.display = bool(notices)
        if notices:
            more = f"+{len(notices) - 1} more " if len(notices) > 1 else "more "
            right = [("key", f" {key_of('about')} "), ("muted", more)]
            line = spread([(notices[0][0], f" ! {notices[0][1]}")], right, width)
            self._notice.show_buttons([(line, functools.partial(self.perform, "about"))])
        editing = focused is self.filter_input
        label = ("badge" if editing else "heading" if model.view.text else "muted", " filter  ")
        self._filter_label.show_buttons([([label], functools.partial(self.perform, "filter"))])
        position = bars.position(model, workspace.events)
        cells = -(-width_of(position) // 12) * 12  # in steps, since a new width is a new layout
        self._position.styles.width = cells
        self._position.show(spread([], position, cells))
        self._prompt_bar.display = focused is self.prompt
        self._footer.display = focused is not self.prompt
        if editing:
            self._footer.show(self.filter_input.advice())
        elif time.monotonic() < self._message[0]:
            self._footer.show([self._message[1]])
        else:
            self._footer.show_buttons(bars.hints(self._hints(), width))

    def _draw_tabs(self) -> None:
        workspace, session = self.workspace, self.model.session
        findings = workspace.overview.findings
        tabs = bars.tabs(workspace.pane_id, findings, self.keymap.key_of, self.perform)
        if workspace.pane_id and workspace.pane:
            blocked = len(session.blocked) + len(session.in_flight)
            views = bars.views(workspace.pane_id, blocked, workspace.pane.LEGEND, self.perform)
            workspace.views.show_buttons(views)
            tabs += [([("rule", " │")], None), *views] if workspace.has_one_bar else []
        self._tabs.show_buttons(tabs)

    def _hints(self) -> list[tuple[str, str, Callable[[], object] | None]]:
        workspace = self.workspace
        part = workspace.current
        if workspace.typing:
            back = functools.partial(self.perform, "terminal")
            others = "other keys go to the workload"
            if self._stopped():
                others = "the workload is stopped, and Enter continues it"
            return [(self.keymap.key_of("terminal"), f"back; {others}", back)]
        text = part.HINTS if isinstance(part, Canvas) else "next_focus:focus"
        if workspace.details_open and workspace.details.has_frame:
            first, _, rest = text.partition(" ")
            text = f"{first} {_CODE_HINTS} {rest}"
        hints = dict(hint.split(":") for hint in f"back:back {text} help:help quit:quit".split())
        if not workspace.events.following and "pause" in hints:
            hints["pause"] = "follow"
        useless = {
            "back": not self.model.earlier_filters and not self.model.excursion,
            "record_more": not self.model.can_record_more,
            "pause": self.model.finished,
            "terminal": not workspace.terminal,
        }
        return [
            (self.keymap.key_of(action), word, functools.partial(self.perform, action))
            for action, word in hints.items()
            if not useless.get(action)
        ]
