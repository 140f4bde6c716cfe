"""The fields that are times, and the unit of a number that is written without one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.query.tokens import Token, tokenize

_IN_MILLISECONDS = "dur", "time", "blocked", "request"  # as the columns of a printed row
_COMPARING = "==", "!=", "<", "<=", ">", ">=", "in"
_BARE = re.compile(r"-?(\d[\d_]*\.?\d*|\.\d+)")


class Compared(NamedTuple):
    field: str
    operator: str
    value: Token


def unit_of(field: str) -> str:
    """Empty for a field that is no time."""
    if field.endswith("_ns") and not field.startswith("args."):
        return "ns"
    return "ms" if field in _IN_MILLISECONDS else ""


def with_unit(value: Token, unit: str) -> Token:
    bare = _BARE.fullmatch(value.text.strip("\"'"))
    return value._replace(shape="word", text=bare[0] + unit) if bare and unit else value


def comparisons(text: str) -> Iterator[Compared]:
    """Each value that a valid filter compares by size or equality."""
    tokens = tokenize(text)
    for at, token in enumerate(tokens):
        if token.key not in _COMPARING or not at:
            continue
        field = tokens[at - 1 - (tokens[at - 1].key == "not")].key
        if token.key != "in":
            yield Compared(field, token.key, tokens[at + 1])
            continue
        for value in tokens[at + 2 :]:
            if value.key == ")":
                break
            if value.key not in ("(", ","):
                yield Compared(field, token.key, value)


def with_units(text: str, time_unit: str = "ms") -> str:
    """A valid filter, with every unit written out. `time_unit` is for the field `time`."""
    for field, _, value in reversed(list(comparisons(text))):
        written = with_unit(value, time_unit if field == "time" else unit_of(field)).text
        text = text[: value.start] + written + text[value.stop :]
    return text


def has_an_end(text: str) -> bool:
    """Whether a valid filter names the last time or row that it takes."""
    bounds = (found for found in comparisons(text) if found.field in ("time", "row"))
    return any(found.operator not in (">", ">=", "!=") for found in bounds)
