"""From the text of a call to its registers and payload. Nothing here depends on other lines."""

import contextlib
import dataclasses
import errno
import os
import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from operator import getitem
from typing import Any, NamedTuple

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.logs.arguments import MALFORMED, Encoded, Encodings
from ptrace_tui.logs.differences import FORMER_NAMES, OUTPUTS, REARRANGED
from ptrace_tui.logs.layouts import Mention
from ptrace_tui.logs.numbers import literal
from ptrace_tui.logs.results import LoggedResult, outcome
from ptrace_tui.logs.rows import WHAT
from ptrace_tui.logs.syntax import items, labelled, quoted
from ptrace_tui.syscalls import memory
from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.plan import AT_FDCWD, CWD_ARG, RESULT_ARG
from ptrace_tui.syscalls.shown import inputs_of, settled
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.syscalls.types import ArgumentSite, Role, Switch, Type, Wide, plain_of

UNRETURNED = ") = ?"
FORKS, EXECS = ("clone", "clone3", "fork", "vfork"), ("execve", "execveat")
OF_TASKS = frozenset((*FORKS, *EXECS, "prctl", "set_tid_address", "gettid", "getpid"))
# Besides the calls that make descriptors, these tell of tasks, tables and names.
TELLING = OF_TASKS | {
    *("close", "close_range", "chdir", "fchdir", "getcwd", "unshare", "bind", "getsockname"),
    *("connect", "unlink", "unlinkat", "rename", "renameat", "renameat2"),
}
_BAD_DESCRIPTOR = -errno.EBADF
_LOGGED = int(EventFlag.LOGGED)
_NUMBERED = re.compile(r"(?:syscall|SYS)_(\w+)").fullmatch
_CWD = CWD_ARG, AT_FDCWD, ""
_NOTHING = [Encoded()] * 6


class LoggedCall(NamedTuple):
    entry: "CallEntry"
    outcome: LoggedResult
    args: tuple[int, ...]
    packed: bytes  # its part of the row
    own: Mention | None  # the descriptor that is named in the row itself
    used: tuple[Mention, ...]  # the others
    made: tuple[Mention, ...]
    is_plain: bool  # it changes nothing that later calls depend on, and names one file at most
    payload: bytes
    values: tuple[Any, ...]  # Encoded.value of each argument


logged_call: Callable[[tuple[Any, ...]], LoggedCall] = partial(tuple.__new__, LoggedCall)


class _Switched:
    """The Encodings of an argument whose type depends on another."""

    def __init__(self, kind: Type, site: ArgumentSite, succeeded: bool) -> None:
        self._kind, self._inner = kind, _inner_switch(kind)
        self._site, self._succeeded = site, succeeded
        self._by_case: dict[Type, Encodings] = {}

    def given(self, registers: Sequence[int]) -> Encodings:
        case = plain_of(settled(self._inner or self._kind, self._site, registers))
        if case not in self._by_case:
            kind = _with_content(self._kind, case) if self._inner else case
            self._by_case[case] = Encodings(kind, self._site, self._succeeded)
        return self._by_case[case]


def _inner_switch(kind: Type) -> Switch | None:
    """One that a sized pointer leads to, as for a socket's option."""
    sized = isinstance(kind, memory.Pointer) and isinstance(kind.content, memory.Sized)
    inner = kind.parts()[0].parts()[0] if sized else None
    return inner if isinstance(inner, Switch) else None


def _with_content(kind: Any, content: Type) -> Type:
    pointer: Type = dataclasses.replace(
        kind, content=dataclasses.replace(kind.content, content=content)
    )
    return pointer


class CallEntry:
    """One call of the table, in one ABI."""

    def __init__(self, abi: Abi, number: int) -> None:
        self.syscall = syscall = lookup(abi, number)
        self.name, self.abi, self.number = syscall.name, int(abi), number
        *self._sites, (self._result_site, result) = syscall.sites(abi)
        self._may_make = result.role is Role.MADE or isinstance(result, Switch)
        self._file_arg, self._count = syscall.file_arg, len(self._sites)
        self._is_plain = self.name not in TELLING
        self.path_arg = syscall.path_arg or 0
        kinds = [kind for _, kind in self._sites]
        self._switches = [
            a for a, k in enumerate(kinds) if isinstance(k, Switch) or _inner_switch(k)
        ]
        self._wide = [a for a, k in enumerate(kinds) if isinstance(k, Wide) and abi.word == 4]
        self._rearrange, self._outputs = REARRANGED.get(self.name), OUTPUTS.get(self.name)
        self.inputs = inputs_of(syscall)
        self._tables: dict[bool, list[Any]] = {}

    def _table(self, succeeded: bool) -> list[Any]:
        self._tables[succeeded] = table = [
            (_Switched if site.arg in self._switches else Encodings)(kind, site, succeeded)
            for site, kind in self._sites
        ]
        return table

    def independent(self, *, succeeded: bool) -> list[Encodings]:
        """For its first arguments, as far as each goes into the row whatever the others are."""
        if self._rearrange or self._wide:
            return []
        return self._tables[succeeded][: min(self._switches, default=self._count)]

    def _one_by_one(self, table: list[Any], texts: list[str]) -> list[Encoded]:
        """strace leaves out most arguments that the kernel ignores, but not all."""
        pieces: list[Encoded] = []
        registers = [0] * 6
        spare, later = self._count - len(texts), []
        remaining = iter(texts)
        for arg, each in enumerate(table):
            chosen = each.given(registers) if arg in self._switches else each
            if chosen.unused and spare > 0:
                spare -= 1
                pieces.append(_NOTHING[0])
                continue
            text = next(remaining, "")
            pieces.append(chosen[text])
            registers[arg] = pieces[-1].register
            if chosen is not each:
                later.append((arg, text))
        for arg, text in later:  # the argument that decides may come after
            pieces[arg] = table[arg].given(registers)[text]
        for arg in self._wide:
            pieces[arg + 1] = Encoded(registers[arg] >> 32)
            pieces[arg] = pieces[arg]._replace(register=registers[arg] & 0xFFFFFFFF)
        return pieces

    def call(self, texts: list[str], result: LoggedResult) -> LoggedCall:
        table = self._tables.get(result.succeeded) or self._table(result.succeeded)
        if texts and "=" in texts[0] and self.name != "clone" and labelled(texts[0])[0]:  # -N
            texts = [labelled(text)[1] for text in texts]
        if self._rearrange:
            with contextlib.suppress(IndexError, *MALFORMED):
                texts = self._rearrange(texts, self._result_site)
        if self._switches or self._wide or len(texts) < self._count:
            pieces = self._one_by_one(table, texts)
        else:
            pieces = list(map(getitem, table, texts))
        args, payloads, used, made, values = zip(*pieces, *_NOTHING[self._count :], strict=True)
        payload, file_arg, own = b"".join(payloads), self._file_arg, None
        if file_arg == CWD_ARG:
            own = _CWD
        elif file_arg < RESULT_ARG and used[file_arg]:
            own, used = used[file_arg][0], used[:file_arg] + used[file_arg + 1 :]
        new = sum(made, ())
        if self._may_make and result.succeeded and result.value < 1 << 31:
            if settled(self.syscall.returns, self._result_site, args).role is Role.MADE:
                new += ((RESULT_ARG, result.value, result.note),)
        elif self._outputs and result.value > 0:
            with contextlib.suppress(*MALFORMED):
                payload += self._outputs(values, result.remark, self._result_site)
        packed = WHAT.pack(self.abi, self.number, result.flags | _LOGGED, result.value, *args)
        others = sum(used, ())
        plain = self._is_plain and not others and not new and result.value != _BAD_DESCRIPTOR
        return logged_call((self, result, args, packed, own, others, new, plain, payload, values))


def usual_abi() -> Abi:
    """A log seldom says. Names mean the same in all, so this matters only for -X raw."""
    return Abi.AARCH64 if os.uname().machine == "aarch64" else Abi.X86_64


@lru_cache(4096)
def entry_named(name: str, abi: Abi) -> CallEntry | None:
    """In that ABI, or in the first that has the name."""
    name = FORMER_NAMES.get(name, name)
    for each in (abi, *Abi):
        if name in numbers(each):
            return CallEntry(each, numbers(each)[name])
    number = literal(found[1]) if (found := _NUMBERED(name)) else None
    return CallEntry(abi, number) if number is not None and 0 <= number < 1 << 31 else None


def written_count(buffer: str, count: str) -> str:
    """What a program writes to the log's own stream lands right after the count. `?` if the two
    cannot be told apart."""
    try:
        data, cut = quoted(buffer)
    except ValueError:
        return "?"
    if not cut:
        return str(len(data))
    digits, own = (len(t) - len(t.lstrip("0123456789")) for t in (count, data.decode("latin-1")))
    return count[: digits - own] if own < min(len(data), digits) else "?"


def _unmixed(texts: list[str], call: LoggedCall) -> LoggedCall:
    data, count = call.values[1], call.args[2]
    clean = len(data) == count if data is not None else count or not texts[1].endswith("...")
    if clean and len(texts) == 3:
        return call
    return call.entry.call([*texts[:2], written_count(texts[1], texts[2])], call.outcome)


def parse_call(text: str, abi: Abi) -> LoggedCall | None:
    """Of `name(arguments) = result`. None if it is not that."""
    name, _, rest = text.partition("(")
    entry, texts = entry_named(name, abi), items(rest)
    if not entry or not texts or not (result := outcome(texts.pop())):
        return None
    call = entry.call(texts, result)
    return _unmixed(texts, call) if name == "write" and len(texts) > 2 else call
