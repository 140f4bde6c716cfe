"""pyte's terminal, with what xterm adds and programs count on: scrollback, a second screen."""

import codecs
import contextlib
import re
from collections import deque
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import pyte
from pyte import charsets, modes
from pyte.screens import Char, Margins

Line = tuple[Char, ...]

APPLICATION_CURSOR, BRACKETED_PASTE = 1 << 5, 2004 << 5  # as pyte numbers the private modes
_ALTERNATE_SCREEN = {47, 1047, 1049}
_COLUMN_MODE = 3
_SAVED_CURSORS = 16

# pyte would print these, or take them for others: control strings, and sequences with an
# intermediate byte or a private prefix that it does not know.
_FOREIGN = re.compile(
    r"\x1b[P\]X^_][^\a\x1b]*(?:\a|\x1b\\)?|\x1b\[(?:[<=>][0-?]*[ -/]*|[0-?]*[ -/]+)[@-~]"
    r"|\x1b%.|[\x80-\x9f]"
)
_UNFINISHED = re.compile(r"\x1b(?:[P\]X^_][^\a\x1b]{0,65536}\x1b?|\[[0-?]{0,256}[ -/]?|%)?\Z")
_WITH_COLONS = re.compile(r"\x1b\[([0-9;]*:[0-9:;]*)m")
_SEQUENCE = re.compile(r"(\x1b\[[0-?]*[@-~])")
_RUNS = re.compile(r"([ -~]+)|(.)", re.DOTALL)


def _without_colons(match: re.Match[str]) -> str:
    """`38:2::1:2:3` becomes `38;2;1;2;3`, and every style of underline the plain one."""
    codes = []
    for first, *rest in (group.split(":") for group in match[1].split(";")):
        if first in ("38", "48") and rest:
            codes += [first, rest[0], *rest[1:][-3:]]
        elif first != "58":
            codes.append("24" if (first, rest) == ("4", ["0"]) else first)
    return f"\x1b[{';'.join(codes)}m" if codes else ""


class _Cells(dict[str, Char]):
    """The cells of one look, made once and shared."""

    def __init__(self, look: Char) -> None:
        self._look = look

    def __missing__(self, character: str) -> Char:
        cell = self[character] = self._look._replace(data=character)
        return cell


_cells = lru_cache(maxsize=256)(_Cells)


class _Stream(pyte.Stream):
    csi = pyte.Stream.csi | {
        "S": "scroll_up",
        "T": "scroll_down",
        "b": "repeat",
        "s": "save_cursor",
        "u": "restore_cursor",
    }


class Emulator(pyte.Screen):
    def __init__(self, columns: int, lines: int, kept: int, reply: Callable[[bytes], None]) -> None:
        self.history: deque[Line] = deque(maxlen=kept)
        self.scrolled = 0  # lines that have ever gone into the history
        self._reply = reply
        self._main_screen: dict[int, Any] | None = None  # while the alternate one is shown
        self._last_drawn = " "
        self._unfinished = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        super().__init__(columns, lines)
        self._stream = _Stream(self)
        self._stream.use_utf8 = False  # we decode; in its UTF-8 mode it ignores line drawing

    def feed(self, data: bytes) -> None:
        text = self._unfinished + self._decoder.decode(data)
        tail = _UNFINISHED.search(text)
        text, self._unfinished = (text[: tail.start()], tail[0]) if tail else (text, "")
        text = _WITH_COLONS.sub(_without_colons, _FOREIGN.sub("", text))
        for piece in _SEQUENCE.split(text):
            # pyte raises on a sequence with parameters that it does not expect.
            with contextlib.suppress(TypeError, ValueError, LookupError, NameError, AssertionError):
                self._stream.feed(piece)

    def announce(self, text: str) -> None:
        """Writes a line of our own, whatever state the output had left things in."""
        self._unfinished = ""
        new_line = "\r\n" if self.cursor.x else ""
        self.feed(f"\x1b[m{new_line}\x1b[7m{text}\x1b[m\r\n".encode())

    def line(self, y: int) -> Line:
        cells = self.buffer[y]
        return tuple(map(cells.__getitem__, range(max(cells, default=-1) + 1)))

    def used_lines(self) -> int:
        """Down to the cursor, or to the last with anything on it."""
        return max([self.cursor.y, *(y for y, cells in self.buffer.items() if cells)]) + 1

    def write_process_input(self, data: str) -> None:
        self._reply(data.encode())

    def reset(self) -> None:
        super().reset()
        self.g1_charset = charsets.LAT1_MAP  # or a stray ^N would turn text into line drawing
        self._main_screen = None

    def save_cursor(self) -> None:
        super().save_cursor()
        del self.savepoints[:-_SAVED_CURSORS]

    def restore_cursor(self) -> None:
        """A saved position can be returned to many times."""
        saved = bool(self.savepoints)
        super().restore_cursor()
        if saved:
            self.save_cursor()

    def draw(self, data: str) -> None:
        """Plain text goes in a stretch at a time; pyte takes microseconds for each character."""
        self._last_drawn = data[-1:]
        plain = (self.g1_charset if self.charset else self.g0_charset) is charsets.LAT1_MAP
        plain = plain and modes.DECAWM in self.mode and modes.IRM not in self.mode
        for ascii_text, other in _RUNS.findall(data):
            if ascii_text and plain:
                self._draw_ascii(ascii_text)
            else:
                super().draw(ascii_text or other)

    def _draw_ascii(self, text: str) -> None:
        cursor, cells = self.cursor, _cells(self.cursor.attrs)
        while text:
            if cursor.x >= self.columns:
                self.carriage_return()
                self.linefeed()
            fitting, text = text[: self.columns - cursor.x], text[self.columns - cursor.x :]
            self.buffer[cursor.y].update(enumerate(map(cells.__getitem__, fitting), cursor.x))
            cursor.x += len(fitting)

    def repeat(self, count: int = 0) -> None:
        self.draw(self._last_drawn * min(count or 1, self.columns))

    def _region(self) -> Margins:
        return self.margins or Margins(0, self.lines - 1)

    def index(self) -> None:
        top, bottom = self._region()
        if self.cursor.y == bottom and not top and self._main_screen is None:
            self.history.append(self.line(0))
            self.scrolled += 1
        super().index()

    def _scroll(self, step: Callable[[], None], edge: int, count: int) -> None:
        y, self.cursor.y = self.cursor.y, edge
        for _ in range(min(count or 1, self.lines)):
            step()
        self.cursor.y = y

    def scroll_up(self, count: int = 0) -> None:
        self._scroll(self.index, self._region().bottom, count)

    def scroll_down(self, count: int = 0) -> None:
        self._scroll(self.reverse_index, self._region().top, count)

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        """Erased cells take the background alone, and with the usual one they take no room."""
        cells, x = self.buffer[self.cursor.y], self.cursor.x
        for at in range(x if how == 0 else 0, x + 1 if how == 1 else self.columns):
            cells.pop(at, None)
            if self.cursor.attrs.bg != "default":
                cells[at] = Char(" ", bg=self.cursor.attrs.bg)

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how == 3:
            self.history.clear()
            return
        y = self.cursor.y
        for at in range(y if how == 0 else 0, y + 1 if how == 1 else self.lines):
            self.cursor.y = at
            self.erase_in_line(how if at == y else 2)
        self.cursor.y = y

    def set_mode(self, *numbers: int, **kwargs: Any) -> None:
        if kwargs.get("private") and _ALTERNATE_SCREEN & {*numbers} and self._main_screen is None:
            self._main_cursor = self.cursor.x, self.cursor.y
            self._main_screen = dict(self.buffer)
            self.buffer.clear()
        super().set_mode(*(n for n in numbers if n != _COLUMN_MODE), **kwargs)

    def reset_mode(self, *numbers: int, **kwargs: Any) -> None:
        if kwargs.get("private") and _ALTERNATE_SCREEN & {*numbers}:
            self.leave_alternate_screen()
        super().reset_mode(*(n for n in numbers if n != _COLUMN_MODE), **kwargs)

    def leave_alternate_screen(self) -> None:
        if self._main_screen is not None:
            self.buffer.clear()
            self.buffer.update(self._main_screen)
            self._main_screen = None
            self.cursor.x, self.cursor.y = self._main_cursor
            self._fit()

    def resize(self, lines: int | None = None, columns: int | None = None) -> None:
        size = lines or self.lines, columns or self.columns
        if size == (self.lines, self.columns):
            return
        self.lines, self.columns = size
        self.margins = None
        self.tabstops = set(range(8, self.columns, 8))
        if self._main_screen is None:
            self._fit()
        self.cursor.x = min(self.cursor.x, self.columns)
        self.ensure_vbounds()

    def _fit(self) -> None:
        """Loses no text: long lines are folded, and the top ones move into the history."""
        width, cursor = self.columns, self.cursor
        shown = [self.line(y) for y in range(self.used_lines())]
        above = _folded([*self.history, *shown[: cursor.y]], width)
        current = _folded(shown[cursor.y : cursor.y + 1], width)
        down = min(cursor.x // width, len(current) - 1)
        lines = [*above, *current, *_folded(shown[cursor.y + 1 :], width)]
        at = len(above) + down
        top = min(max(len(_folded(list(self.history), width)), len(lines) - self.lines), at)
        cursor.x, cursor.y = min(cursor.x - down * width, width), at - top
        self.history.clear()
        self.history.extend(lines[:top])
        self.buffer.clear()
        for y, line in enumerate(lines[top : top + self.lines]):
            self.buffer[y].update(enumerate(line))


def _folded(lines: list[Line], width: int) -> list[Line]:
    return [line[at : at + width] for line in lines for at in range(0, len(line) or 1, width)]
