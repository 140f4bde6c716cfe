"""What the value in a comparison means, and what was meant if it is wrong."""

import difflib
import re
from collections.abc import Iterable

from ptrace_tui.escape import printable
from ptrace_tui.query.tokens import FilterError, Token
from ptrace_tui.syscalls.errnos import NUMBERS
from ptrace_tui.units import parse_duration, parse_size


def unknown(token: Token, what: str, known: Iterable[str], advice: str) -> FilterError:
    spellings = {word.lower(): word for word in known}
    near = difflib.get_close_matches(token.value.lower()[:64], spellings, n=1)
    advice = f"did you mean {spellings[near[0]]}?" if near else advice
    return token.error(f"there is no {what} {printable(token.value[:64])}; {advice}")


def number(token: Token) -> int:
    """Decimal, hexadecimal or a size. One above 2^63 wraps, as results are signed."""
    text = token.value
    try:
        if re.fullmatch(r"[-+]?[0-9][0-9_]*|[-+]?0[xX][0-9a-fA-F_]+", text):
            value = int(text, 16 if "x" in text.lower() else 10)
        elif text[-1:].isalpha():
            value = parse_size(text)
        else:
            raise ValueError
    except ValueError:
        raise token.error("a whole number belongs here, like 3, -1, 0x1f or 4K") from None
    if not -(2**63) <= value < 2**64:
        raise token.error("this number does not fit in 64 bits")
    return value - 2**64 if value >= 2**63 else value


def duration(token: Token) -> int:
    """The parser has given a bare number its field's unit."""
    text = token.value
    try:
        size = min(parse_duration(text.removeprefix("-").replace("µ", "u"), "?"), 2**63 - 1)
    except ValueError:
        raise token.error("a time belongs here, like 250us, 10ms, 5s or 1m30s") from None
    return -size if text.startswith("-") else size


def errno(token: Token) -> int:
    text = token.value.upper()
    if found := re.fullmatch(r"[-E]?([0-9]{1,4})", text):
        return int(found[1])
    if text not in NUMBERS:
        raise unknown(token, "errno", NUMBERS, "give a name like ENOENT, or a number")
    return NUMBERS[text]
