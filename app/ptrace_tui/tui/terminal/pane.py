"""The workload's pty as a widget."""

import itertools
import time
from collections.abc import Callable
from functools import lru_cache

from pyte.graphics import FG_BG_256
from pyte.screens import Char
from rich.color import Color, ColorParseError
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style
from textual import events
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ptrace_tui.tui.terminal.emulator import APPLICATION_CURSOR, BRACKETED_PASTE, Emulator, Line
from ptrace_tui.tui.terminal.keys import encode_key
from ptrace_tui.tui.terminal.link import Link
from ptrace_tui.units import counted, format_size

SCROLLBACK = 10_000
_APP_KEY = "ctrl+t"
_TICK_S = 1 / 30
_SHOWN_BUDGET_S, _HIDDEN_BUDGET_S = 0.012, 0.004  # of each tick, for interpreting output
_BITE = 1024
_BLANK = Char(" ")


def _color(name: str) -> Color | None:
    """pyte gives a name or six hex digits. The sixteen basic colours follow the theme."""
    if name == "default":
        return None
    if name in FG_BG_256[:16]:
        return Color.from_ansi(FG_BG_256.index(name))
    words = name.replace("brown", "yellow").replace("bfight", "bright").replace("bright", "bright_")
    for spelling in (words, f"#{name}"):
        try:
            return Color.parse(spelling)
        except ColorParseError:
            continue
    return None


@lru_cache(maxsize=1024)
def _style(look: Char) -> Style:
    return Style(
        color=_color(look.fg),
        bgcolor=_color(look.bg),
        bold=look.bold,
        italic=look.italics,
        underline=look.underscore,
        strike=look.strikethrough,
        reverse=look.reverse,
    )


def _segments(line: Line, base: Style) -> list[Segment]:
    return [
        Segment("".join(cell.data for cell in cells), base + _style(Char(" ", *look)))
        for look, cells in itertools.groupby(line, lambda cell: cell[1:])
    ]


def _whole_terminal(columns: int, lines: int) -> tuple[int, int]:
    return lines, columns - 1  # the scroll bar has one


class TerminalPane(ScrollView, can_focus=True):
    """Reads the pty from the moment it is mounted, shown or not. While it has the focus and the
    workload has its terminal open, every key but Ctrl+T goes to the workload."""

    DEFAULT_CSS = """
    TerminalPane { overflow: hidden scroll; scrollbar-size-vertical: 1; }
    """

    def __init__(
        self,
        master_fd: int,
        *,
        pty_size: Callable[[int, int], tuple[int, int]] = _whole_terminal,
        id: str | None = None,
    ) -> None:
        """`pty_size` gives the pty's lines and columns from the user's columns and lines.

        A pane with fewer lines shows the last that are in use.
        """
        super().__init__(id=id)
        self._pty_size = pty_size
        self._link = Link(master_fd, SCROLLBACK)
        self._emulator = Emulator(80, 24, SCROLLBACK, self._link.send)  # until it is mounted
        self._size_given = 0, 0
        self._following = True
        self._top = 0  # the first line shown while following
        self.has_output = False
        self.ended = False  # the pty has been closed, and all its output is shown

    @property
    def text(self) -> str:
        """The scrollback and the screen."""
        lines = map(self._line, range(len(self._emulator.history) + self._emulator.lines))
        return "\n".join("".join(cell.data for cell in line).rstrip() for line in lines).rstrip()

    def on_mount(self) -> None:
        self._fit()
        self._link.open()
        self._ticker = self.set_interval(_TICK_S, self._interpret)

    def on_unmount(self) -> None:
        self._link.close()

    def on_resize(self) -> None:
        self._fit()
        self._show(0)

    def _fit(self) -> None:
        size = self._pty_size(*self.app.size)
        if size != self._size_given:
            self._size_given = size
            self._emulator.resize(*size)
            self._link.resize(*size)
            self._show(0)

    def _feed(self) -> bool:
        """False if no output was waiting."""
        skipped, data = self._link.take(_BITE)
        if skipped:
            self._emulator.announce(f"[{format_size(skipped)} of output came too fast to show]")
        self._emulator.feed(data)
        return bool(data)

    def print_output(self) -> None:
        """Once the screen has closed: leaves in the user's terminal what a bare run would have."""
        emulator = self._emulator
        while self._feed():
            pass
        emulator.leave_alternate_screen()
        lines = [*emulator.history, *map(emulator.line, range(emulator.used_lines()))]
        while lines and not lines[-1]:
            lines.pop()
        if (gone := emulator.scrolled - len(emulator.history)) > 0:
            lines.insert(0, tuple(map(Char, f"[{counted(gone, 'earlier line')} not kept]")))
        segments = (one for line in lines for one in (*_segments(line, Style()), Segment.line()))
        Console().print(Segments(segments), end="", crop=False)

    def _interpret(self) -> None:
        self._fit()  # a hidden pane is told of no resizing
        emulator = self._emulator
        deadline = time.monotonic() + (_SHOWN_BUDGET_S if self.size else _HIDDEN_BUDGET_S)
        forgotten = emulator.scrolled - len(emulator.history)
        changed = False
        while time.monotonic() < deadline:
            hung_up = self._link.hung_up
            if not self._feed():
                self.ended = hung_up
                break
            changed = self.has_output = True
        if self.ended:
            self._ticker.stop()
        if changed or self.ended:
            self._show(emulator.scrolled - len(emulator.history) - forgotten)

    def _show(self, forgotten: int) -> None:
        """`forgotten` lines have left the top of the scrollback since the last time."""
        if not self.size:
            return
        following, emulator = self._following, self._emulator
        above = min(max(emulator.used_lines() - self.size.height, 0), emulator.cursor.y)
        self._top = len(emulator.history) + above
        self.virtual_size = Size(emulator.columns, self._top + self.size.height)
        y = self._top if following else self.scroll_y - forgotten
        self.scroll_to(y=y, animate=False, immediate=True, force=True)
        self._following = following
        self.refresh()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._following = new_value >= self.max_scroll_y

    def _line(self, index: int) -> Line:
        history = self._emulator.history
        if index < len(history):
            return history[index]
        y = index - len(history)
        return self._emulator.line(y) if y < self._emulator.lines else ()

    def render_line(self, y: int) -> Strip:
        emulator = self._emulator
        index = y + (self._top if self._following else self.scroll_offset.y)
        line, cursor = self._line(index), emulator.cursor
        has_cursor = self.has_focus and not cursor.hidden and not self.ended
        if has_cursor and index == len(emulator.history) + cursor.y:
            x = min(cursor.x, emulator.columns - 1)
            line += (_BLANK,) * (x + 1 - len(line))
            line = (*line[:x], line[x]._replace(reverse=not line[x].reverse), *line[x + 1 :])
        strip = Strip(_segments(line, self.rich_style))
        return strip.adjust_cell_length(self.size.width, self.rich_style)

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return key != _APP_KEY and not self.ended

    def on_key(self, event: events.Key) -> None:
        if event.key == "shift+pageup":
            self.scroll_page_up(animate=False)
        elif event.key == "shift+pagedown":
            self.scroll_page_down(animate=False)
        elif self.check_consume_key(event.key, event.character):
            application = APPLICATION_CURSOR in self._emulator.mode
            self._type(encode_key(event.key, event.character, application_cursor=application))
        else:
            return
        event.stop()
        event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        # With its escapes removed, pasted text cannot end the bracket and pass for typing.
        text = event.text.replace("\r\n", "\r").replace("\n", "\r").replace("\x1b", "")
        self._type(f"\x1b[200~{text}\x1b[201~" if BRACKETED_PASTE in self._emulator.mode else text)
        event.stop()

    def _type(self, text: str) -> None:
        if not text:  # Shift by itself, on its way to scrolling back
            return
        self._link.send(text.encode(errors="replace"))
        self._following = True
        self._show(0)
