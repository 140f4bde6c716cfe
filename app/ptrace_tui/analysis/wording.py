"""Pieces of sentences and of filter texts."""

import re
import shlex
from collections.abc import Iterable, Sequence

from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.escape import printable
from ptrace_tui.query.filter import quote
from ptrace_tui.store.stacks import Stack, source_line
from ptrace_tui.units import format_duration

_LONGEST_FILTER = 8192


def listed(items: Sequence[str], most: int = 3, more: int = 0) -> str:
    """`a, b and c`, or `a, b, c and 2 more`. `more` counts items that are not even given."""
    rest = more + max(len(items) - most, 0)
    *others, last = [*items[:most], *([f"{rest:,} more"] if rest else [])] or [""]
    return f"{', '.join(others)} and {last}" if others else last


def duration_of(ns: float) -> str:
    """A lower bound is marked, and is no wider for it."""
    text = format_duration(ns)
    return ">" + text.replace(" ", "") if isinstance(ns, AtLeast) else text


def command_line(argv: Iterable[bytes]) -> str:
    return printable(shlex.join(word.decode("utf-8", "surrogateescape") for word in argv))


def shell_word(text: str) -> str:
    return printable(shlex.quote(text))


def one_of(field: str, values: Iterable[bytes | str | int]) -> str:
    """A filter, or nothing if that would be too long. Bytes are quoted, and a `str` is a bare
    word such as a call's name."""
    words = [quote(v) if isinstance(v, bytes) else str(v) for v in dict.fromkeys(values)]
    text = f"{field} == {words[0]}" if len(words) == 1 else f"{field} in ({', '.join(words)})"
    return text if len(text) <= _LONGEST_FILTER else ""


def _as_glob(name: bytes) -> bytes:
    return re.sub(rb"[][*?\\]", b"?", name)


def ending_in(name: bytes) -> str:
    """A filter for the files of one name, in whatever directory."""
    return "file ~ " + quote(b"*/" + _as_glob(name))


def rows_between(first: int, last: int) -> str:
    return f"row == {first}" if first == last else f"row >= {first} and row <= {last}"


def time_literal(ns: int) -> str:
    unit, scale = next(
        u for u in (("s", 10**9), ("ms", 10**6), ("us", 1000), ("ns", 1)) if ns % u[1] == 0
    )
    return f"{ns // scale}{unit}"


def began_within(first_ns: int, last_ns: int) -> str:
    if first_ns == last_ns:
        return f"time == {time_literal(first_ns)}"
    return f"time >= {time_literal(first_ns)} and time <= {time_literal(last_ns)}"


def in_function(symbol: bytes) -> str:
    """A filter for the rows that have it anywhere in their stack."""
    return "stack ~ " + quote(_as_glob(symbol))


def code_place(stack: Stack | None, words: str = "from") -> str:
    """`, from backoff (retry.c:41)` for the user's innermost frame, or nothing."""
    frame = stack.own_frame if stack and not stack.only_system else None
    if not frame or not (frame.symbol or frame.line):
        return ""
    return f", {words} {frame.name}{source_line([frame])}"
