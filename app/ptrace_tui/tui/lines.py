"""The widgets that everything is drawn on: only the lines in sight are ever made."""

import re
from collections.abc import Callable, Sequence
from typing import ClassVar, Literal, Protocol, cast

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ptrace_tui.report.layout import fit, marked, width_of, wrap, wrap_within
from ptrace_tui.spans import Span, Spans, plain
from ptrace_tui.tui.keymap import Keymap
from ptrace_tui.tui.themes import Palette

Move = Literal["up", "down", "page_up", "page_down", "first", "last", "left", "right"]
# A stretch of a bar, and what a click on it does.
Button = tuple[Spans, Callable[[], object] | None]

_WHEEL_LINES = 3
_SIDE_STEP = 16


class _Looks(Protocol):
    palette: Palette
    keymap: Keymap


class Canvas(Widget):
    """Draws spans in the theme's styles. Keys reach it through the app's table of actions."""

    ALLOW_SELECT = False
    HINTS: ClassVar[str] = ""  # for the footer while it has the focus, each as `action:word`
    auto_links = False
    highlight = ""  # the word that was searched for, in lower case

    def strip(self, spans: Spans, row: str = "row", edge: Span | None = None) -> Strip:
        """A whole line; `edge` is its last cell."""
        style = cast(_Looks, self.app).palette.style
        width = self.size.width
        fitted = fit(spans, width - bool(edge))
        segments = [Segment(text, style(name, row)) for name, text in fitted if text]
        if edge:
            segments.append(Segment(edge[1], style(edge[0])))
        return Strip(segments, width)

    def centered(self, text: str, y: int, height: int) -> Strip:
        """One line of a message in the middle of an empty space."""
        lines = wrap([("muted", text)], max(min(self.size.width - 4, 72), 8))
        at = y - max(height - len(lines), 0) // 2
        line = lines[at] if 0 <= at < len(lines) else []
        return self.strip([("plain", " " * ((self.size.width - width_of(line)) // 2)), *line])

    def with_keys(self, text: str) -> str:
        """A sentence of ours, in which each `{action}` becomes its key."""
        keymap = cast(_Looks, self.app).keymap
        return re.sub(r"\{(\w+)\}", lambda action: keymap.key_of(action[1]) or action[1], text)

    @property
    def title_style(self) -> str:
        return "strong" if self.app.focused is self else "muted"

    def tick(self) -> None:
        """Called several times a second while it is in sight, and after every key."""

    def move(self, how: Move) -> None:
        """An arrow or a page key."""

    def choose(self) -> None:
        """Enter."""

    def copy_text(self) -> str:
        return ""

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()


class Bar(Canvas):
    """One line, which is drawn again only when it changes."""

    def __init__(self, row: str = "row", id: str | None = None) -> None:
        super().__init__(id=id)
        self._row = row
        self._buttons: Sequence[Button] = []
        self._spans: Spans = []

    def show(self, spans: Spans) -> None:
        self.show_buttons([(spans, None)])

    def show_buttons(self, buttons: Sequence[Button]) -> None:
        self._buttons = buttons
        spans = [span for spans, _ in buttons for span in spans]
        if spans != self._spans:
            self._spans = spans
            self.refresh()

    def render_line(self, y: int) -> Strip:
        return self.strip(self._spans, self._row)

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for spans, press in self._buttons:
            if (x := x - width_of(spans)) < 0:
                if press:
                    press()
                return


class Lines(Canvas, can_focus=True):
    """A list of any length, with a heading, a cursor and a scroll bar."""

    HEADING_LINES = 1
    HAS_CURSOR = True
    FOOT_SHARE = 0.5  # of the page that the selected line may take, to be read whole

    top = 0
    cursor = 0
    shift = 0  # characters scrolled off to the left
    _dragging = False
    _foot: list[list[Span]] = []

    def count(self) -> int:
        raise NotImplementedError

    def line(self, index: int, width: int) -> Spans:
        raise NotImplementedError

    def heading(self, width: int) -> Spans:
        return []

    def uncut(self) -> Spans:
        """What is cut from the selected line, or all of it. It shows at the foot of the list."""
        return []

    def is_selected(self, index: int) -> bool:
        return index == self.cursor and self.HAS_CURSOR

    def row_style(self, index: int) -> str:
        return "row"

    def placeholder(self) -> str:
        """What an empty list says."""
        return ""

    def moved(self) -> None:
        """The user has moved the cursor."""

    def heading_clicked(self, x: int) -> None:
        pass

    @property
    def page(self) -> int:
        return max(self.size.height - self.HEADING_LINES, 1)

    @property
    def _clear(self) -> int:
        """The lines of the page that the foot leaves."""
        return max(self.page - len(self._foot), 1)

    def unfold(self) -> None:
        """Brings the foot up to date."""
        spans = self.uncut() if self.app.focused is self and self.count() else []
        width, most = max(self.size.width - 4, 10), int(self.page * self.FOOT_SHARE)
        foot = wrap_within(spans, width, most) if spans else []
        if foot != self._foot:
            self._foot = foot
            self.place(self.cursor)
            self.refresh()

    def place(self, cursor: int, top: int | None = None) -> None:
        """Puts the cursor somewhere, and scrolls as little as keeps it in sight."""
        count, page = self.count(), self._clear
        cursor = max(min(cursor, count - 1), 0)
        top = self.top if top is None else top
        top = max(min(top, cursor, count - page), cursor - page + 1, 0)
        if top != self.top:
            self.refresh()
        elif cursor != self.cursor:
            ys = (index - top + self.HEADING_LINES for index in (cursor, self.cursor))
            self.refresh(*(Region(0, y, self.size.width, 1) for y in ys))
        self.cursor, self.top = cursor, top

    def scroll_lines(self, lines: int) -> None:
        top = max(min(self.top + lines, self.count() - self._clear), 0)
        self.place(self.cursor + lines if self.HAS_CURSOR else top, top)
        self.moved()

    def move(self, how: Move) -> None:
        if how in ("left", "right"):
            self.shift = max(self.shift + (_SIDE_STEP if how == "right" else -_SIDE_STEP), 0)
            self.refresh()
            return
        sizes = {"up": 1, "down": 1, "page_up": self.page, "page_down": self.page}
        lines = sizes.get(how, self.count()) * (-1 if how in ("up", "page_up", "first") else 1)
        if self.HAS_CURSOR and how in ("up", "down"):
            self.place(self.cursor + lines)
            self.moved()
        else:
            self.scroll_lines(lines)

    def copy_text(self) -> str:
        return plain(self.line(self.cursor, 4096)).strip() if self.count() else ""

    def _scroll_bar(self, y: int, count: int) -> Span:
        page = self._clear
        if count <= page:
            return "plain", " "
        size = max(page * page // count, 1)
        start = round(self.top / (count - page) * (page - size))
        return ("muted", "┃") if start <= y < start + size else ("rule", "│")

    def render_line(self, y: int) -> Strip:
        width, count = self.size.width - 1, self.count()
        if y < self.HEADING_LINES:
            return self.strip(self.heading(width), "row-bar")
        y -= self.HEADING_LINES
        if not count:
            return self.centered(self.placeholder(), y, self.page)
        if (below := y - self._clear) >= 0 and self._foot:
            lead = "accent", "   " if below else " ↳ "
            return self.strip([lead, *self._foot[min(below, len(self._foot) - 1)]], "row-cursor")
        index = self.top + y
        if index >= count:
            return self.strip([])
        row = self.row_style(index)
        if self.is_selected(index):
            row = "row-cursor" if self.app.focused is self else "row-resting"
        spans = self.line(index, width)
        spans = marked(spans, self.highlight) if self.highlight else spans
        return self.strip(spans, row, self._scroll_bar(y, count))

    def on_resize(self) -> None:
        self.place(self.cursor)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_lines(_WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_lines(-_WHEEL_LINES)

    @property
    def _stop(self) -> int:
        """The first line that is not in sight."""
        return min(self.top + self._clear, self.count())

    def on_mouse_down(self, event: events.MouseDown) -> None:
        x, y = event.get_content_offset_capture(self)
        if y < self.HEADING_LINES:
            self.heading_clicked(x)
        elif x == self.size.width - 1:
            self._dragging = True
            self.capture_mouse()
            self.on_mouse_move(event)
        elif self.HAS_CURSOR and (index := self.top + y - self.HEADING_LINES) < self._stop:
            self.place(index)
            self.moved()

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self._dragging:
            y = event.get_content_offset_capture(self).y - self.HEADING_LINES
            top = round(y / max(self._clear - 1, 1) * (self.count() - self._clear))
            self.scroll_lines(top - self.top)

    def on_mouse_up(self) -> None:
        self._dragging = False
        self.release_mouse()

    def on_click(self, event: events.Click) -> None:
        y = event.get_content_offset_capture(self).y - self.HEADING_LINES
        if event.chain == 2 and self.is_selected(self.top + y):
            self.choose()


class Document(Lines):
    """Paragraphs, wrapped to the width. A paragraph's later lines hang under its first word."""

    HAS_CURSOR = False

    _paragraphs: list[Spans] = []
    _wrapped: tuple[int, list[list[Span]]] = 0, []

    def show(self, paragraphs: list[Spans], *, keep_place: bool = False) -> None:
        self._paragraphs, self._wrapped = paragraphs, (0, [])
        self.place(self.top if keep_place else 0)
        self.refresh()

    def _wrap(self, paragraphs: list[Spans], width: int) -> list[list[Span]]:
        lines = []
        for spans in paragraphs:
            text = plain(spans)
            indent = len(text) - len(text.lstrip(" │├└─▸")) + (2 if len(spans) > 1 else 0)
            fits = width_of(spans) <= width
            lines += [list(spans)] if fits else wrap(spans, width, indent)
        return lines

    @property
    def _width(self) -> int:
        return max(self.size.width - 2, 10)

    def _lines(self) -> list[list[Span]]:
        if self._wrapped[0] != self._width:
            self._wrapped = self._width, self._wrap(self._paragraphs, self._width)
        return self._wrapped[1]

    def _line_of(self, paragraph: int) -> int:
        return len(self._wrap(self._paragraphs[:paragraph], self._width))

    def is_in_sight(self, paragraph: int) -> bool:
        return self.top <= self._line_of(paragraph) < self.top + self.page

    def scroll_to_paragraph(self, paragraph: int) -> None:
        self.scroll_lines(self._line_of(paragraph) - self.top)

    def count(self) -> int:
        return len(self._lines())

    def line(self, index: int, width: int) -> Spans:
        return [("plain", " "), *self._lines()[index]]

    def copy_text(self) -> str:
        return "\n".join(map(plain, self._paragraphs))
