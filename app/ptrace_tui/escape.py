"""Making traced bytes safe to show. Whatever a traced program controls passes through here."""

import re

_SHORT = {"\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\", '"': '\\"'}
_ASCII = [_SHORT.get(chr(c), chr(c) if 32 <= c < 127 else f"\\x{c:02x}") for c in range(256)]
_REMEMBERED = 1 << 14
_NEEDS_WORK = re.compile(rb"[^ !#-\[\]-~]")


def _escape_character(character: str) -> str:
    if character < "\x80":
        return _ASCII[ord(character)]
    if character.isprintable():
        return character
    return "".join(_ASCII[byte] for byte in character.encode("utf-8", "surrogateescape"))


class _Escapes(dict[int, str]):
    """For `str.translate`."""

    def __missing__(self, code: int) -> str:
        if len(self) >= _REMEMBERED:
            self.clear()
        return self.setdefault(code, _escape_character(chr(code)))


_ESCAPES = _Escapes()


def escape(data: bytes) -> str:
    """The bytes as printable text from which they can be read back.

    Printable UTF-8 stays as it is. Controls, bidi marks, quotes, backslashes and invalid bytes
    become C escapes. Data with a NUL in it is binary, and is escaped byte by byte.
    """
    if not _NEEDS_WORK.search(data):
        return data.decode("ascii")
    if data.isascii() or b"\0" in data:
        return data.decode("latin-1").encode("unicode_escape").replace(b'"', b'\\"').decode()
    return data.decode("utf-8", "surrogateescape").translate(_ESCAPES)


def printable(text: str | bytes) -> str:
    """For prose and labels: as `escape`, but quotes and backslashes stay as they are."""
    if isinstance(text, bytes):
        text = text.decode("utf-8", "surrogateescape")
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() else "\ufffd" if _is_stray_surrogate(c) else _escape_character(c)
        for c in text
    )


def _is_stray_surrogate(character: str) -> bool:
    return "\ud800" <= character <= "\udfff" and not "\udc80" <= character <= "\udcff"


def unicode(data: bytes) -> str:
    """For JSON and other typed outputs, which escape controls themselves: valid Unicode."""
    return data.decode("utf-8", "backslashreplace")


def task_name(comm: bytes, number: int) -> str:
    """`nginx/4211`. A log may show neither."""
    return f"{printable(comm) or '?'}/{number or '?'}"
