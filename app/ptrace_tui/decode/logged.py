"""The arguments that a session has only as the text of a log."""

import contextlib
import re

from ptrace_tui.decode.values import (
    NULL,
    UNREAD,
    Changed,
    Composite,
    Constant,
    Items,
    Number,
    Shown,
    Text,
    Value,
    word,
)
from ptrace_tui.escape import printable
from ptrace_tui.format.payload import Field
from ptrace_tui.logs.numbers import literal
from ptrace_tui.logs.syntax import DEEPEST, inside, items, labelled, quoted
from ptrace_tui.syscalls.plan import Part

_COMMENTED = re.compile(r"(?:\[|(\S*) ?)/\* (.*) \*/\]?").fullmatch
_DEVICE = re.compile(r"makedev\((\w{1,10}), (\w{1,10})\)").fullmatch
_FLAGS = re.compile(r"[A-Z_]\w*(?:\|\w+)*").fullmatch
_PREFIX = re.compile(r"\b[A-Z]+_(?=\w)")
_CHANGED = re.compile(r"(?<=[\]}]) => (?=[\[{])")


def _number(text: str) -> Value | None:
    if (value := literal(text)) is None:
        return None
    base = 16 if "x" in text else 8 if text.startswith("0") and text != "0" else 10
    return Number(value, base, keep_zero=True)


def _struct(text: str, depth: int) -> Value:
    listed, cut = inside(text, "{}")
    named = enumerate(map(labelled, listed))
    return Composite([(name or str(at), _value(v, depth + 1)) for at, (name, v) in named], cut=cut)


def _compound(text: str, depth: int) -> Value:
    if text.startswith('"'):
        return Text(*quoted(text))
    if len(both := _CHANGED.split(text, 1)) == 2 and items(both[0] + ", x")[-1] == "x":
        return Changed(*(_value(each, depth + 1) for each in both))
    if text.startswith("{"):
        return _struct(text, depth)
    listed, cut = inside(text, "[]")
    return Items([_value(item, depth + 1) for item in listed], cut)


def _value(text: str, depth: int = 0) -> Value:
    if text in ("", "?", "NULL"):
        return NULL if text == "NULL" else UNREAD
    if number := _number(text):
        return number
    if found := _COMMENTED(text):
        if re.fullmatch(r"\d+\+? (vars?|entries)", found[2]):
            return Shown(("comment", f"[{found[2]}]"), None)
        if _FLAGS(found[2]):  # -X verbose
            return _value(found[2], depth + 1)
        return _number(found[1] or "") or word(printable(text))
    if found := _DEVICE(text):
        return word(f"{literal(found[1])}:{literal(found[2])}")
    if _FLAGS(text):
        return Constant(printable(text), printable(_PREFIX.sub("", text)))
    if depth <= DEEPEST:
        with contextlib.suppress(ValueError):
            return _compound(text, depth)
    return Shown(("plain", printable(text)), printable(text))


def logged_values(fields: list[Field]) -> dict[int, Value]:
    """By argument."""
    texts = (field for field in fields if field.part == Part.TEXT)
    return {field.arg: _value(field.data.decode("utf-8", "surrogateescape")) for field in texts}
