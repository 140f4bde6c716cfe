"""The content of a str or a bytes of another Python's."""

from collections.abc import Callable
from typing import NamedTuple

from ptrace_tui.symbols.python.layouts import ASCII, COMPACT, OBJECT_MAX, PythonLayout

Read = Callable[[int, int], bytes | None]  # so many bytes at an address, or none

_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}


class Content(NamedTuple):
    data: bytes
    width: int  # of a character; 0 for bytes
    whole: bool

    def text(self) -> bytes:
        """As UTF-8, and with the bytes of a path that Python could not decode. Empty if unknown."""
        if not self.whole or self.width not in _ENCODINGS:
            return b""
        try:
            text = self.data.decode(_ENCODINGS[self.width], "surrogatepass")
            return text.encode("utf-8", "surrogateescape")
        except UnicodeError:
            return b""


UNREAD = Content(b"", 0, False)


def number_in(data: bytes, offset: int, size: int = 8, *, signed: bool = False) -> int:
    return int.from_bytes(data[offset : offset + size], "little", signed=signed)


def read_object(read: Read, layout: PythonLayout, address: int, *, text: bool) -> Content:
    start, width = layout.ascii_text if text else layout.bytes, 0
    if not (header := read(address, start)):
        return UNREAD
    size = number_in(header, layout.length)
    if text:
        state = number_in(header, layout.state, 4) >> layout.state_shift
        if not state & COMPACT:
            return UNREAD
        start, width = start if state & ASCII else layout.wide_text, state & 7
        size *= width
    data = read(address + start, min(size, OBJECT_MAX))
    return UNREAD if data is None else Content(data, width, size < OBJECT_MAX)
