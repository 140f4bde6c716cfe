"""What a line has before its call and after it: whose it is, when it began, how long it took."""

import re
from typing import NamedTuple

from ptrace_tui.format.columns import UNKNOWN
from ptrace_tui.logs.clock import nanoseconds
from ptrace_tui.logs.syntax import ESCAPE

_WHO = rf"(?:(?:\[pid +)?(\d{{1,7}})(?:<((?:[^>\\]|{ESCAPE}){{0,64}})>)?\]? )?"
_WHEN = r"(?: {0,9}((?:\d\d:\d\d:\d\d|\d{1,10})(?:\.\d{1,9})?) (?:\(\+ *[\d.]+\) )?)?"
_WHERE = r"(?:\[ {0,3}(\d{1,4})\] )?(?:\[[0-9a-f?]{8,16}\] )?"
PREFIX = rf"{_WHO} {{0,4}}{_WHEN}{_WHERE}"
# Its groups are the id, the name, the time, the call's number, and the rest.
LINE = re.compile(
    rf"{PREFIX}((?:\w{{1,32}}\(|<\.\.\. |--- |\+\+\+ |\[ Process ).*)", re.ASCII
).fullmatch

_DURATION = re.compile(r"[0-9]{1,9}(?:\.[0-9]{1,9})?>").fullmatch
_REMEMBERED = 1 << 16


class Durations(dict[str, int]):
    """By what follows the last ` <` of a line."""

    def __missing__(self, text: str) -> int:
        if not _DURATION(text):
            return UNKNOWN
        if len(self) >= _REMEMBERED:
            self.clear()
        ns = self[text] = nanoseconds(text[:-1])
        return ns


class LinePlaces(NamedTuple):
    """Where the parts of a line are. What lies before the fraction of a second seldom changes."""

    fraction: int = 0
    fraction_end: int = 0
    body: int = 0
    scale: int = 0  # nanoseconds in a unit of the fraction; 0 if there is none

    @classmethod
    def of(cls, found: re.Match[str]) -> "LinePlaces":
        digits = len((found[3] or "").partition(".")[2])
        end = found.end(3) if found[3] else max(found.end(1), found.end(2)) + 1
        return cls(end - digits, end, found.start(5), 10 ** (9 - digits) if digits else 0)
