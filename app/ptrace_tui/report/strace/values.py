"""A decoded value as strace writes it."""

import contextlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import zip_longest

from ptrace_tui.decode.values import (
    Attributes,
    Brief,
    Changed,
    Composite,
    Compound,
    Constant,
    ForeignId,
    Items,
    Labelled,
    NamedFd,
    Notation,
    Null,
    Number,
    Text,
    Twofold,
    Value,
    richest,
)
from ptrace_tui.report.strace.constants import constant
from ptrace_tui.report.strace.strings import escaped
from ptrace_tui.report.strace_style import StraceStyle
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.qualifiers import signal_number
from ptrace_tui.syscalls.signals import signal_name

Members = dict[str, Value]
# How a struct is written, by the name of its first member. structs.py fills it.
STRUCTS: dict[str, Callable[["Speller", Members], str]] = {}


def _notation(address: str) -> str:
    if re.fullmatch(r"(\w\w:)*\w\w", address):
        return address
    return f'inet_pton(AF_INET6, "{address}")' if ":" in address else f'inet_addr("{address}")'


@dataclass
class Speller:
    """For the values of one call."""

    style: StraceStyle
    abi: Abi
    abbreviates: bool = True
    inodes: Callable[[bytes], int] = lambda name: 0

    def constant(self, name: str) -> str:
        return constant(name, self.abi, self.style.constants)

    def string(self, data: bytes, *, cut: bool = False, limit: int | None = None) -> str:
        cut = cut or (limit is not None and len(data) > limit)
        return f'"{escaped(data[:limit], self.style.hex)}"{"..." * cut}'

    def file(self, name: bytes, *, deleted: bool = False) -> str:
        """What -y puts after a descriptor."""
        kind, bracket, _ = name.partition(b":[")
        is_socket = bracket and kind[:1].isupper() and b"/" not in kind
        if is_socket and "socket" in self.style.descriptors:
            ends, comma, path = name[:-1].partition(b",")
            at = "@" * path.startswith(b"@")
            bound = f",{at}{self.string(path.removeprefix(b'@'))}" if comma else ""
            return f"<{escaped(ends, 'none')}{bound}]>"
        if is_socket:
            name = b"socket:[%d]" % inode if (inode := self.inodes(name)) else b""
        if not name or "path" not in self.style.descriptors:
            return ""
        gone = deleted or name.startswith(b"/memfd:")
        return f"<{escaped(name, self.style.hex, in_angles=True)}>{'(deleted)' * gone}"

    def listed(self, texts: Iterable[str], *, cut: bool = False, between: str = ", ") -> str:
        items, most = list(texts), self.style.string_limit
        if self.abbreviates and len(items) > most:
            items, cut = items[:most], True
        return f"[{between.join([*items, *['...'] * cut])}]"

    def struct(self, members: Members, only: str = "", **spelled: str | None) -> str:
        """`only` lists the members to show. One that is `spelled` as None is left out."""
        names = only.split() if only else list(members)
        texts = (
            (name, spelled[name] if name in spelled else self(members[name]))
            for name in names
            if name in members or name in spelled
        )
        return "{" + ", ".join(f"{name}={text}" for name, text in texts if text is not None) + "}"

    def brief(self, members: Members, only: str, **spelled: str | None) -> str:
        return self.struct(members, only, **spelled)[:-1] + ", ...}"

    def address(self, value: Value) -> str:
        return self(value) if value.json() else "NULL"

    def signals(self, value: Value) -> str:
        """A set that is mostly full is written by what it lacks."""
        held = {signal_number(str(name)) for name in value.json()}
        inverted = len(held) >= 64 * 2 // 3
        numbers = [n for n in range(1, 65) if (n in held) != inverted]
        form = {"abbrev": "{1}", "raw": "{0}", "verbose": "{0} /* {1} */"}[self.style.constants]
        names = (form.format(n, signal_name(n)[3:].replace("RT_0", "RTMIN")) for n in numbers)
        return f"{'~' * inverted}[{' '.join(names)}]"

    def ordered(self, data: bytes, written: str) -> str:
        """A number in network order."""
        raw = f'"{escaped(data, "all")}"'
        return {"abbrev": written, "raw": raw}.get(self.style.constants, f"{raw} /* {written} */")

    def _attributes(self, attributes: Attributes) -> str:
        texts = []
        for (name, value), framing in zip_longest(attributes.members, attributes.framing):
            if not framing:
                texts.append(self(value))
                continue
            kind = "NLA_F_NESTED|" * (framing.type >> 15) + name.partition("#")[0]
            head = f"{{nla_len={framing.length}, nla_type={kind}}}"
            texts.append(f"[{head}, {self(value)}]" if framing.length > 4 else head)
        alone = len(texts) == 1 and not attributes.cut
        return texts[0] if alone else self.listed(texts, cut=attributes.cut)

    def __call__(self, value: Value) -> str:
        match value:
            case Number(base=8):
                return f"0{value.value:o}".zfill(3)
            case Number() | Null():
                return value.text()
            case Constant():
                return self.constant(value.full)
            case NamedFd():
                return f"{value.number}{self.file(value.name, deleted=value.deleted)}"
            case Twofold():
                return self(richest(value))
            case ForeignId():
                ours = f" /* {abs(value.here)} in strace's PID NS */"
                return f"{value.there}{ours if self.style.translates else ''}"
            case Notation():
                return _notation(value.json())
            case Text():
                limit = None if value.style == "path" else self.style.string_limit
                return self.string(value.data, cut=value.cut, limit=limit)
            case Items(items=[Composite(members=[("nlmsg_len", _), *_]) as alone], cut=False):
                return self(alone)
            case Attributes():
                return self._attributes(value)
            case Labelled():
                return self.listed((f"[{n}]={self(v)}" for n, v in value.members), cut=value.cut)
            case Items():
                return self.listed(map(self, value.items), cut=value.cut)
            case Brief():
                return self(value.whole())
            case Changed():
                return self(value.before or value.after or Composite([]))
            case Compound():
                members = dict(value.children())
                special = STRUCTS.get(next(iter(members), ""))
                with contextlib.suppress(KeyError):  # it was not recorded whole
                    return special(self, members) if special else self.struct(members)
                return self.brief(members, "")
        return value.text()
