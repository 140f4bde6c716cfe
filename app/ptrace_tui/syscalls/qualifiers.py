"""The sets that strace's other qualifiers of `-e` take: of outcomes, signals and descriptors."""

import re
from collections.abc import Callable, Iterable

from ptrace_tui.errors import UsageError
from ptrace_tui.syscalls.selection import NameSet
from ptrace_tui.syscalls.signals import SIGNAL_NUMBERS, signal_name

STATUSES = "successful", "failed", "unfinished", "unavailable", "detached"
EVERYTHING, NOTHING = NameSet(), NameSet(inverted=False)


def parse_set(qualifier: str, text: str, member: Callable[[str], str | None], like: str) -> NameSet:
    """`[!]A,B`, `all` or `none`. `member` gives a word's one spelling, or None if it is wrong."""
    listed = text.strip().lstrip("!")
    negated = (len(text.strip()) - len(listed)) % 2 == 1
    words = re.findall(r"[^\s,]+", listed.lower())
    if words in (["all"], ["none"]):
        return EVERYTHING if (words == ["all"]) != negated else NOTHING
    members = [member(word) for word in words]
    if not words or None in members:
        wrong = repr(words[members.index(None)]) if words else "nothing"
        raise UsageError(f"-e {qualifier}= was given {wrong}; write it like {qualifier}={like}")
    return NameSet(frozenset(filter(None, members)), negated)


def one_of(words: Iterable[str]) -> Callable[[str], str | None]:
    return {word: word for word in words}.get


def signal_number(word: str) -> int | None:
    """Of `int`, `SIGINT` or `2`."""
    if word in map(str, SIGNAL_NUMBERS.values()):
        return int(word)
    return SIGNAL_NUMBERS.get(f"SIG{word.upper().removeprefix('SIG')}")


def parse_statuses(text: str) -> NameSet:
    return parse_set("status", text, one_of(STATUSES), ",".join(STATUSES))


def parse_signals(text: str) -> NameSet:
    def name(word: str) -> str | None:
        return signal_name(number) if (number := signal_number(word)) else None

    return parse_set("signal", text, name, "INT,TERM or signal='!CHLD'")


def parse_descriptors(qualifier: str, text: str) -> NameSet:
    """Its members are numbers in decimal."""

    def number(word: str) -> str | None:
        return str(int(word)) if re.fullmatch(r"[0-9]{1,10}", word) else None

    return parse_set(qualifier, text, number, f"3,5 or {qualifier}=all")
