"""From the names and sums that a log has to the numbers that they stand for."""

import os
import re
from functools import cache

from ptrace_tui.logs.syntax import NOTE, applied, inside, uncommented
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.errnos import NUMBERS
from ptrace_tui.syscalls.plan import AT_FDCWD
from ptrace_tui.syscalls.signals import SIGNAL_NUMBERS
from ptrace_tui.syscalls.uapi import constants

WORD = (1 << 64) - 1

_SAME = {
    "AF_LOCAL": "AF_UNIX",
    "AF_FILE": "AF_UNIX",
    "FASYNC": "O_ASYNC",
    "MAP_ANON": "MAP_ANONYMOUS",
    "SCHED_OTHER": "SCHED_NORMAL",
}
_MORE = {
    "NULL": 0,
    "AT_FDCWD": AT_FDCWD,
    "AT_STATX_SYNC_AS_STAT": 0,
    "STATX_ALL": 0xFFF,
    "MAP_FILE": 0,
    "SIG_0": 0,
    "SIG_ERR": -1,
    "RLIM_INFINITY": -1,
    "RLIM64_INFINITY": -1,
    "_IOC_NONE": 0,
    "_IOC_WRITE": 1,
    "_IOC_READ": 2,
}
_FUTEX_PRIVATE = 128
_LITERAL = re.compile(r"-?(?:0x[0-9a-fA-F]{1,16}|0[0-7]{0,22}|[1-9][0-9]{0,19})").fullmatch
_NOTED = re.compile(rf"(-?\w+)(?:({NOTE})(\(deleted\))?)?").fullmatch
_WAIT_FIGURE = re.compile(r"(?:WEXITSTATUS|WTERMSIG|WSTOPSIG)\(s\) == (\w+)")
_SIGNALS = 64


@cache
def _values(abi: Abi) -> dict[str, int]:
    known = constants(abi)
    more = {name: known[same] for name, same in _SAME.items()} | _MORE
    for name, value in (known | more).items():
        if name.startswith("AF_"):
            more[f"P{name[1:]}"] = value
        elif name.startswith("FUTEX_"):
            more[f"{name}_PRIVATE"] = value | _FUTEX_PRIVATE
    return more | NUMBERS | SIGNAL_NUMBERS | known


def literal(text: str) -> int | None:
    """As C reads it."""
    if not _LITERAL(text):
        return None
    digits = text.lstrip("-")
    return int(text, 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10)


def _result_of(function: str, given: list[int]) -> int:
    match function, given:
        case "htons" | "htonl", [value] if 0 <= value < 1 << (16 if function == "htons" else 32):
            return int.from_bytes(value.to_bytes(2 if function == "htons" else 4), "little")
        case "makedev", [major, minor] if 0 <= major < 1 << 12 and 0 <= minor < 1 << 20:
            return os.makedev(major, minor)
        case "_IOC", [direction, kind, number, size]:
            return direction << 30 | size << 16 | kind << 8 | number
    raise ValueError(function)


def _term(text: str, abi: Abi) -> int:
    if (value := literal(text)) is not None:
        return value
    if (value := _values(abi).get(text)) is not None:
        return value
    for name in text.split(" or "):  # requests of ioctl that share a number
        if name in _values(abi):
            return _values(abi)[name]
    if (count := literal(text.removesuffix("*1024"))) is not None:
        return count * 1024
    raise ValueError(text)


def number(text: str, abi: Abi) -> int:
    """Raises ValueError unless every name in it is known."""
    text = uncommented(text)
    function, given = applied(text) if text.endswith(")") else ("", [])
    if function:
        return _result_of(function, [number(each, abi) for each in given])
    if text.endswith(">"):
        text = noted(text)[0]
    value = 0
    for term in text.split("|"):
        value |= _term(term, abi)
    return value


def known_bits(text: str, abi: Abi) -> int:
    """Of flags, some of which are newer than our tables."""
    value = 0
    for name in text.split("|"):
        value |= _values(abi).get(name, 0)
    return value


def noted(text: str) -> tuple[str, str]:
    """A number, and what -y or -Y says of it."""
    if "/*" in text:  # -X verbose; a path may look like a comment too
        text = re.sub(r"^(-?\w+) /\*[^*]*\*/", r"\1", text)
    if not (found := _NOTED(text)):
        raise ValueError("no number")
    note = (found[2] or "")[1:-1]
    return found[1], f"{note} (deleted)" if found[3] else note


def bit_set(text: str, abi: Abi, *, of_signals: bool = False) -> int:
    """`[3 4]`, `[INT TERM]` or `~[KILL]`."""
    text = uncommented(text)
    listed, cut = inside(text.removeprefix("~"), "[]")
    bits = 0
    for word in " ".join(listed).split():
        place = literal(word)
        if of_signals:
            place = (SIGNAL_NUMBERS.get(f"SIG{word}") or place or 0) - 1
        if cut or place is None or not 0 <= place < (_SIGNALS if of_signals else 1024):
            raise ValueError(word)
        bits |= 1 << place
    return bits ^ WORD if text.startswith("~") else bits


def wait_status(text: str, abi: Abi) -> int:
    if "WIFCONTINUED" in text:
        return 0xFFFF
    if not text.endswith("}") or not (found := _WAIT_FIGURE.search(text)) or "|" in text:
        raise ValueError("no status")
    figure = _term(found[1], abi)
    if "WIFEXITED" in text:
        return figure << 8
    if "WIFSTOPPED" in text:
        return figure << 8 | 0x7F
    return figure | 0x80 * ("WCOREDUMP" in text)
