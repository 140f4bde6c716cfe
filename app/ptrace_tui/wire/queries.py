"""How an SQL statement is named: on one line, and by its shape."""

import re
from functools import lru_cache

_LONGEST = 200
PASSWORD = re.compile(
    rb"(password\s*(?:=\s*)?(?:(?:e|u&)?'|\$\w{0,20}\$))"
    rb"((?<=')(?:\\[^\0]|[^'\0]|'')*|(?:(?!\$\w{0,20}\$)[^\0])*)",
    re.IGNORECASE,
)
_VALUE = re.compile(
    rb"""("[^"]*"|\$\d+|[A-Za-z_\x80-\xff][\w$\x80-\xff]+)"""  # these stay
    rb"|(/\*.*?(?:\*/|\Z)|--[^\n]*)"
    rb"|[eE]'(?:[^'\\]|\\.|'')*'?|'(?:[^']|'')*'?|\$(\w{0,20})\$.*?(?:\$\3\$|\Z)"
    rb"|(?<![\w)])-?\.?\d[\d.]*(?:[eE][-+]?\d+)?",
    re.DOTALL,
)
_LIST = re.compile(
    rb"(?i:(?<!\w)|(?<=\bin)|(?<=\bvalues))"  # not a function's arguments
    rb"\( ?(?:\?|\$\d+)(?: ?, ?(?:\?|\$\d+))*+ ?(?:\)|,? ?\Z)"
)
_NUMBER = re.compile(rb" \d+")
_LISTS = re.compile(rb"\(\?\)(?: ?, ?\(\?\))+")


def _placeholder(found: re.Match[bytes]) -> bytes:
    return found[1] or (b" " if found[2] else b"?")


def _one_line(text: bytes, cut: bool) -> bytes:
    text = b" ".join(text.split()).rstrip(b"; ")
    return text[:_LONGEST] + b"..." if cut or len(text) > _LONGEST else text


@lru_cache(4096)
def _shape(query: bytes, cut: bool) -> bytes:
    shape = b" ".join(_VALUE.sub(_placeholder, query).split())
    return _one_line(_LISTS.sub(b"(?)", _LIST.sub(b"(?)", shape)), cut) or b"(empty)"


@lru_cache(4096)
def names_of(query: bytes, cut: bool) -> tuple[bytes, bytes]:
    """Its text, and its shape: no comments, `?` for each value, and `(?)` for lists of them."""
    masked = PASSWORD.sub(rb"\1<masked>", query) if b"password" in query.lower() else query
    # Queries that differ only in numbers then cost one search for values.
    alike = query if b'"' in query else _NUMBER.sub(b" 0", query)
    return _one_line(masked, cut) or b"(empty)", _shape(alike, cut)
