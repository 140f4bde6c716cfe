"""What `-e inject=` and `-e fault=` ask for."""

import errno
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ptrace_tui.errors import UsageError
from ptrace_tui.syscalls.errnos import MAX_ERRNO, NUMBERS
from ptrace_tui.syscalls.qualifiers import signal_number
from ptrace_tui.syscalls.selection import GROUPS, CallSet, parse_call_set
from ptrace_tui.units import parse_duration

_WHEN = re.compile(r"([0-9]{1,18})(?:\.\.([0-9]{1,18}))?(\+([0-9]{1,18})?)?").fullmatch
_OF_A_FAULT = "error", "when"
_LONGEST_DELAY_NS = 86400 * 10**9


class Occasions(NamedTuple):
    """Which of a thread's calls of one name, counted from 1."""

    first: int = 1
    last: int | None = None
    step: int = 1

    def has(self, turn: int) -> bool:
        within = turn >= self.first and (self.last is None or turn <= self.last)
        return within and (turn - self.first) % self.step == 0


@dataclass(frozen=True)
class Injection:
    calls: CallSet
    result: int | None = None  # if there is one, the call is not made
    signal: int = 0
    delay_enter_ns: int = 0
    delay_exit_ns: int = 0
    stand_in: str = ""  # the call to make in its place
    turns: Occasions = Occasions()  # noqa: RUF009


def _error(text: str) -> int:
    code = int(text[:9]) if text.isdecimal() else NUMBERS.get(text.upper(), 0)
    if not 0 < code <= MAX_ERRNO:
        raise ValueError(f"give an error's name, like ENOENT, or a number from 1 to {MAX_ERRNO}")
    return -code


def _retval(text: str) -> int:
    if not re.fullmatch(r"-?(0x[0-9a-f]{1,16}|0[0-7]{0,21}|[1-9][0-9]{0,18})", text.lower()):
        raise ValueError("give a number, like 0")
    value = int(text, 8 if re.match(r"-?0[0-7]", text) else 0)
    return (value + (1 << 63)) % (1 << 64) - (1 << 63)


def _signal(text: str) -> int:
    if not (number := signal_number(text)):
        raise ValueError("give a signal's name, like SIGUSR1, or a number from 1 to 64")
    return number


def _delay(text: str) -> int:
    if (ns := parse_duration(text, "us")) > _LONGEST_DELAY_NS:
        raise ValueError("a delay can last a day at most")
    return ns


def _stand_in(text: str) -> str:
    if text not in GROUPS["%pure"]:
        raise ValueError(f"give a call that does nothing: {', '.join(GROUPS['%pure'][:4])}")
    return text


def _turns(text: str) -> Occasions:
    if found := _WHEN(text):
        first, step = int(found[1]), int(found[4] or 1)
        last = int(found[2]) if found[2] else None if found[3] else first
        if first and step and (last is None or last >= first):
            return Occasions(first, last, step)
    raise ValueError("write FIRST[..LAST][+[STEP]], counting from 1: 3, 3+, 3..9 or 3+2")


def _poke(text: str) -> None:
    raise ValueError("ptrace-tui never writes to a target's memory; use strace for that")


_SETTINGS: dict[str, tuple[str, Callable[[str], Any]]] = {
    "error": ("result", _error),
    "retval": ("result", _retval),
    "signal": ("signal", _signal),
    "delay_enter": ("delay_enter_ns", _delay),
    "delay_exit": ("delay_exit_ns", _delay),
    "syscall": ("stand_in", _stand_in),
    "when": ("turns", _turns),
    "poke_enter": ("", _poke),
    "poke_exit": ("", _poke),
}


def parse_injection(text: str) -> Injection:
    """Of `inject=CALLS:error=ERRNO` or `fault=CALLS`. Raises UsageError."""
    qualifier, _, rest = text.partition("=")
    calls, *settings = rest.split(":")
    allowed = _OF_A_FAULT if qualifier == "fault" else list(_SETTINGS)[:-2]
    chosen: dict[str, Any] = {}
    for setting in filter(None, settings):
        key, _, value = setting.strip().partition("=")
        key = key.lower()
        if key not in allowed and not (qualifier == "inject" and key in _SETTINGS):
            raise UsageError(f"-e {qualifier}= has no {key!r}; it takes {', '.join(allowed)}")
        member, parse = _SETTINGS[key]
        if member in chosen and key != "when":
            which = "error= or retval=" if member == "result" else f"{key}="
            raise UsageError(f"-e {qualifier}= takes one {which}; leave out the other")
        try:
            chosen[member] = parse(value)
        except ValueError as error:
            raise UsageError(f"-e {qualifier}=: {setting}: {error}") from None
    if qualifier == "fault":
        chosen.setdefault("result", -errno.ENOSYS)
    if not calls.strip() or not chosen.keys() - {"turns", "stand_in"}:
        raise UsageError(
            f"-e {text} does not say what to do to which calls; write it like "
            "inject=openat:error=ENOENT:when=3"
        )
    return Injection(parse_call_set([calls]), **chosen)
