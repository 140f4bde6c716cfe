"""Tests on bytes, many values at a time. RE2 runs them, so none can take exponential time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

from ptrace_tui.query.tokens import ESCAPE, Token, unescape
from ptrace_tui.store.columns import Mask

_CHARACTER = r"(?:[^\xc0-\xff]|[\xc0-\xff][\x80-\xbf]*)"
_GLOB_PART = re.compile(ESCAPE + rb"|\[[!^]?+\]?+[^\]]*\]|.", re.DOTALL)
_PLAIN_START = re.compile(rb"\^?([\w/ :@=-]+)(?=[\w/ :@=.$\[-]|\\\.|\Z)")


@dataclass(frozen=True)
class Pattern:
    regex: str
    needles: tuple[bytes, ...] = (b"",)  # every match has one, which rules out much quickly
    ignore_case: bool = False

    def test(self, values: pa.BinaryArray) -> Mask:
        import pyarrow.compute as pc  # slow to import

        found = pc.match_substring_regex(values, self.regex, ignore_case=self.ignore_case)
        return found.to_numpy(zero_copy_only=False)

    def test_list(self, values: Sequence[bytes]) -> Mask:
        return self.test(pa.array(values, pa.binary()))


def _literal(data: bytes) -> str:
    return "".join(f"\\x{byte:02x}" for byte in data)


def _bytewise(regex: bytes) -> str:
    return "".join(chr(byte) if byte < 128 else f"\\x{byte:02x}" for byte in regex)


def _glob(raw: bytes) -> Pattern:
    regex, runs = "", [b""]
    for part in _GLOB_PART.findall(raw):
        if part in (b"*", b"?"):
            regex += ".*" if part == b"*" else _CHARACTER
            runs.append(b"")
        elif part.startswith(b"[") and len(part) > 1:
            regex += _bytewise(b"[^" + part[2:] if part.startswith(b"[!") else part)
            runs.append(b"")
        else:
            meant = part[1:] if part in (rb"\*", rb"\?", rb"\[", rb"\]") else part
            meant = unescape(meant) if len(meant) > 1 else meant
            regex += _literal(meant)
            runs[-1] += meant
    return Pattern(rf"(?s)\A{regex}\z", (max(runs, key=len),))


def _regex(raw: bytes) -> Pattern:
    """A needle is taken only from the plain text that it begins with."""
    plain = _PLAIN_START.match(raw) if b"|" not in raw else None
    return Pattern(_bytewise(raw), (plain[1] if plain else b"",))


def pattern_of(operator: str, values: Sequence[Token]) -> Pattern:
    """For `==` with any number of values, or `contains`, `~` or `=~` with one."""
    first = values[0]
    if operator == "==":
        choices = "|".join(_literal(value.data) for value in values)
        return Pattern(rf"\A(?:{choices})\z", tuple(value.data for value in values))
    if operator == "contains":
        return Pattern(_literal(first.data), (first.data,))
    pattern = _glob(first.raw) if operator == "~" else _regex(first.raw)
    try:
        pattern.test_list([b""])
    except pa.ArrowInvalid as error:
        what = "glob" if operator == "~" else "regular expression (RE2)"
        why = str(error).removeprefix("Invalid regular expression: ")
        raise first.error(f"this is not a valid {what}: {why}") from None
    return pattern
