"""From strace's options to the look of its lines."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ptrace_tui.cli.options.strace_parser import StraceOption
from ptrace_tui.errors import UsageError
from ptrace_tui.report.strace_style import StraceStyle
from ptrace_tui.syscalls.qualifiers import EVERYTHING, NOTHING, one_of, parse_set
from ptrace_tui.syscalls.selection import NameSet, parse_call_set
from ptrace_tui.units import parse_duration

_DIGITS = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_CLASSES = "file", "process", "network", "signal", "ipc", "desc", "memory"  # that need no %
_MESSAGES = (
    "attach",
    "exit",
    "exits",
    "path-resolution",
    "personality",
    "thread-execve",
    "superseded",
)
_DETAILS = "path", "socket", "dev", "eventfd", "pidfd", "signalfd"
_COLUMNS = {
    "time-percent": "time-percent",
    **dict.fromkeys(("total-time", "time-total"), "total-time"),
    **dict.fromkeys(("min-time", "time-min", "shortest"), "min-time"),
    **dict.fromkeys(("max-time", "time-max", "longest"), "max-time"),
    **dict.fromkeys(("avg-time", "time-avg"), "avg-time"),
    **dict.fromkeys(("calls", "count"), "calls"),
    **dict.fromkeys(("errors", "error"), "errors"),
    **dict.fromkeys(("name", "syscall", "syscall-name"), "name"),
    "time": "time-percent",
}


def chosen(option: StraceOption, words: Iterable[str], word: str | None = None) -> str:
    """Its value, or a word of that, which has to be one of these."""
    word = (option.value if word is None else word).lower().replace("_", "-")
    if word not in (words := list(words)):
        raise UsageError(f"{option.typed} was given {word!r}; it takes {', '.join(words)}")
    return word


def whole_number(option: StraceOption, least: int = 0) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", option.value) or int(option.value) < least:
        raise UsageError(
            f"{option.typed} was given {option.value!r}; give a number from {least} up"
        )
    return int(option.value)


def call_set(text: str) -> str:
    """In our words. To strace, %stat is only the calls named stat."""
    listed = text.lstrip("!")
    words = (f"%{word}" if word in _CLASSES else word for word in listed.split(","))
    ours = ",".join("stat,stat64,oldstat" if word == "%stat" else word for word in words)
    if (len(text) - len(listed)) % 2 == 0:
        return ours
    return {"all": "none", "none": "all"}.get(ours, f"!{ours}")


def _calls(option: StraceOption) -> NameSet:
    return parse_call_set([call_set(option.value)])


def _clock(style: StraceStyle, option: StraceOption) -> StraceStyle:
    style = replace(style, clock_digits=style.clock_digits or 0)
    for part in filter(None, option.value.split(",")):
        word = chosen(option, ("none", "time", "unix", *_DIGITS), part.rpartition(":")[2])
        if word == "none":
            return replace(style, clock_digits=None)
        if word in _DIGITS:
            style = replace(style, clock_digits=_DIGITS[word])
        else:
            style = replace(style, unix_time=word == "unix")
    return style


def _overhead(option: StraceOption) -> int:
    try:
        return parse_duration(option.value, "us")
    except ValueError as error:
        raise UsageError(f"{option.typed}: {error}") from None


def _columns(option: StraceOption) -> tuple[str, ...]:
    names = [_COLUMNS[chosen(option, _COLUMNS, word)] for word in option.value.split(",")]
    return tuple(dict.fromkeys([*names, "name"]))


def _members(option: StraceOption, words: tuple[str, ...]) -> NameSet:
    found = parse_set(option.name, option.value, one_of(words), ",".join(words[:2]))
    return replace(found, names=frozenset(name.removesuffix("s") for name in found.names))


def _with(style: StraceStyle, option: StraceOption, times: int) -> StraceStyle:
    """`times` counts how often its letter has been given so far."""
    match option.name:
        case "t":
            return replace(style, clock_digits=6 * (times > 1), unix_time=times > 2)
        case "absolute-timestamps":
            return _clock(style, option)
        case "r" | "relative-timestamps":
            return replace(
                style, step_digits=_DIGITS[chosen(option, _DIGITS, option.value or "us")]
            )
        case "T" | "syscall-times":
            digits = _DIGITS[chosen(option, _DIGITS, option.value or "us")]
            return replace(style, duration_digits=digits)
        case "n":
            return replace(style, numbers=True)
        case "Y" | "decode-pids":
            kinds = parse_set(
                option.name, option.value or "comm", one_of(("comm", "pidns")), "comm"
            )
            return replace(style, comms="comm" in kinds, translates="pidns" in kinds)
        case "pidns-translation":
            return replace(style, translates=True)
        case "always-show-pid":
            return replace(style, always_pid=True)
        case "a":
            return replace(style, column=min(whole_number(option), 1000))
        case "s":
            return replace(style, string_limit=whole_number(option))
        case "x":
            return replace(style, hex="all" if times > 1 else "non-ascii")
        case "strings-in-hex":
            return replace(
                style, hex=chosen(option, ("none", "non-ascii-chars", "non-ascii", "all"))
            )
        case "X":
            return replace(style, constants=chosen(option, ("raw", "abbrev", "verbose")))
        case "y":
            return replace(
                style, descriptors=EVERYTHING if times > 1 else NameSet(frozenset({"path"}), False)
            )
        case "decode-fds":
            return replace(style, descriptors=_members(option, _DETAILS))
        case "q":
            return replace(
                style, quiet=EVERYTHING if times > 1 else NameSet(frozenset({"attach"}), False)
            )
        case "quiet":
            return replace(style, quiet=_members(option, _MESSAGES))
        case "v":
            return replace(style, abbreviated=NOTHING)
        case "abbrev":
            return replace(style, abbreviated=_calls(option))
        case "verbose":
            return replace(style, followed=_calls(option))
        case "raw":
            return replace(style, raw=_calls(option))
        case "S":
            keys = _COLUMNS | {"nothing": "nothing", "none": "nothing"}
            return replace(style, sort_by=keys[chosen(option, keys)])
        case "U":
            return replace(style, columns=_columns(option))
        case "O":
            return replace(style, overhead_ns=_overhead(option))
    return style


def style_of(options: list[StraceOption]) -> StraceStyle:
    style = StraceStyle()
    for place, option in enumerate(options, 1):
        style = _with(style, option, sum(each.name == option.name for each in options[:place]))
    return style
