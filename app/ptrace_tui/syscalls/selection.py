"""The sets that `-e` takes: of syscalls, of io_uring's operations and of tracepoints."""

import difflib
import fnmatch
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ptrace_tui.errors import UsageError
from ptrace_tui.syscalls.abi import machine_abis
from ptrace_tui.syscalls.operations import BY_NAME
from ptrace_tui.syscalls.syscall import Class
from ptrace_tui.syscalls.table import all_names, lookup, names_in_class

CLASSES = {str(member.name).lower(): member for member in Class} | {"network": Class.NET}
_IN_THE_VDSO = ("clock_gettime", "clock_getres", "gettimeofday", "time", "getcpu")

# strace's groups that are no class of ours. To it, %stat is only the calls named stat.
_STATFS, _FSTATFS = ("statfs", "statfs64"), ("fstatfs", "fstatfs64")
_STAT, _LSTAT = ("stat", "stat64", "oldstat"), ("lstat", "lstat64", "oldlstat")
_FSTAT = "fstat", "fstat64", "oldfstat", "newfstatat", "fstatat64", "statx"
_IDS = (f"get{who}id{width}" for width in ("", "32") for who in ("u", "eu", "g", "eg"))
GROUPS = {
    "%lstat": _LSTAT,
    "%fstat": _FSTAT,
    "%%stat": (*_STAT, *_LSTAT, *_FSTAT),
    "%statfs": _STATFS,
    "%fstatfs": _FSTATFS,
    "%%statfs": (*_STATFS, *_FSTATFS, "ustat"),
    "%pure": ("getpid", "getppid", "gettid", "getpgrp", *_IDS),
}

EVERY_OPERATION = "io_uring"


@dataclass(frozen=True)
class NameSet:
    """`names`, or with `inverted` every other, those with unknown numbers too."""

    names: frozenset[str] = frozenset()
    inverted: bool = True

    def __contains__(self, name: str) -> bool:
        return (name in self.names) != self.inverted

    def __bool__(self) -> bool:
        return self.inverted or bool(self.names)


@dataclass(frozen=True)
class CallSet(NameSet):
    """The syscalls, and what else was chosen. Tracepoints stay globs, for the kernel to match."""

    operations: NameSet = field(default_factory=NameSet)
    tracepoints: tuple[str, ...] = ()
    tracepoints_left_out: tuple[str, ...] = ()


class _Chosen(NamedTuple):
    calls: set[str]
    operations: set[str]
    tracepoints: list[str]

    def add(self, word: str) -> None:
        if is_tracepoint(word):
            self.tracepoints.append(_tracepoint(word))
            return
        calls, operations = _expand(word)
        self.calls.update(calls)
        self.operations.update(operations)


def is_tracepoint(word: str) -> bool:
    return ":" in word and not word.startswith(("/", "?/"))


def _matching(word: str, names: Iterable[str]) -> list[str]:
    """A glob, or after a slash a regular expression."""
    if not word.startswith("/"):
        return fnmatch.filter(names, word)
    try:
        with warnings.catch_warnings(action="error"):  # as for POSIX's [[:alpha:]]
            return list(filter(re.compile(word[1:]).search, names))
    except (re.error, FutureWarning, OverflowError, RecursionError) as error:
        raise UsageError(f"-e: {word!r} is no regular expression ({error}); try /^open") from None


def _tracepoint(word: str) -> str:
    if not re.fullmatch(r"[^:/]+:[^:/]+", word):
        raise UsageError(f"-e: write {word!r} as SYSTEM:NAME, like sched:sched_switch or 'sched:*'")
    return word


def _expand(word: str) -> tuple[Iterable[str], Iterable[str]]:
    """Syscalls, and operations: those of that name, and those that stand for one of the calls."""
    if word == EVERY_OPERATION:
        return (), BY_NAME
    if word in GROUPS:
        return GROUPS[word], ()
    if re.fullmatch(r"[0-9]{1,9}", word):
        return [lookup(machine_abis()[0], int(word)).name], ()
    if "@" in word:
        raise UsageError(f"-e: {word!r}: a call is chosen in every ABI; leave out its @")
    if (wanted := CLASSES.get(word.removeprefix("%"))) and word not in all_names():
        operations = [name for name, entry in BY_NAME.items() if entry.syscall.classes & wanted]
        return names_in_class(wanted), operations
    calls, operations = (_matching(word.removeprefix("?"), n) for n in (all_names(), BY_NAME))
    operations += [name for name, entry in BY_NAME.items() if entry.stands_for in calls]
    may_not_exist = word.startswith("?")  # as strace writes it
    if calls or operations or may_not_exist:
        return calls, operations
    known = [*all_names(), *BY_NAME, EVERY_OPERATION, *(f"%{name}" for name in CLASSES)]
    near = difflib.get_close_matches(word, known, n=1)
    advice = f"did you mean {near[0]}?" if near else "give names, globs or classes such as %file"
    raise UsageError(f"-e: no syscall matches {word!r}; {advice}")


def vdso_hint(options: Iterable[str]) -> str:
    """A warning for a selection that asks for calls which programs seldom really make."""
    chosen = parse_call_set(options)
    names = [] if chosen.inverted else [name for name in _IN_THE_VDSO if name in chosen]
    if not names:
        return ""
    return f"{', '.join(names)}: the vDSO answers most such calls, which then have no rows"


def parse_call_set(options: Iterable[str]) -> CallSet:
    """What any option names, less what is negated. `!` holds to the end of its option."""
    included, excluded = _Chosen(set(), set(), []), _Chosen(set(), set(), [])
    everything = names_calls = False
    for option in options:
        text = re.sub(r"^\s*(trace|t)\s*=", "", option.lower())
        words = re.findall(r"!|\??/[^\s,]*|[^\s,!]+", text)
        if "=" in text or not set(words) - {"!"}:
            raise UsageError(f"-e: {option!r} is not a set of calls; write it like openat,close")
        negated = False
        for word in words:
            if word == "!":
                negated = True
            elif negated:
                excluded.add(word)
            elif word in ("all", "*"):
                everything = True
            else:
                names_calls |= not is_tracepoint(word)
                if word != "none":
                    included.add(word)
    only_tracepoints = included.tracepoints and not (excluded.calls or excluded.operations)
    inverted = everything or not (names_calls or only_tracepoints)
    calls = excluded.calls if inverted else included.calls - excluded.calls
    operations = excluded.operations if inverted else included.operations - excluded.operations
    if len(operations) == len(BY_NAME):  # then those that the table lacks are meant too
        of_rings = NameSet(inverted=not inverted)
    else:
        of_rings = NameSet(frozenset(operations), inverted)
    tracepoints = tuple(included.tracepoints), tuple(excluded.tracepoints)
    return CallSet(frozenset(calls), inverted, of_rings, *tracepoints)
