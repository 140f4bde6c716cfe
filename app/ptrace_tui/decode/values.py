"""The tree that a decoded argument is. Text, JSON and the detail pane are all drawn from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from ptrace_tui.escape import escape, printable, unicode
from ptrace_tui.spans import Span, plain

DECODED = "_decoded"  # in JSON, after the name of a member: its richer value


class Value:
    __slots__ = ()

    def write(self, out: list[Span], full: bool) -> None:
        """Appends its text, which is safe to print. `full` keeps the prefixes of constants."""
        raise NotImplementedError

    def json(self) -> Any:
        raise NotImplementedError

    def children(self) -> "list[tuple[str, Value]]":
        """Its labelled parts, for a tree."""
        return []

    def is_zero(self) -> bool:
        """Whether a line of text leaves it out as an argument."""
        return False

    def is_cut(self) -> bool:
        """Whether only a part of it was recorded."""
        return False

    def text(self, full: bool = False) -> str:
        """Without styles. The commonest values have a quicker way to it."""
        out: list[Span] = []
        self.write(out, full)
        return plain(out)


@dataclass(slots=True)
class Number(Value):
    value: int
    base: int = 10
    keep_zero: bool = False

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("address" if self.base == 16 and self.value else "number", self.text()))

    def text(self, full: bool = False) -> str:
        value = self.value
        if self.base == 10 or not value:
            return str(value)
        return hex(value) if self.base == 16 else f"0{value:o}"

    def json(self) -> Any:
        return self.value

    def is_zero(self) -> bool:
        return not self.value and not self.keep_zero


@dataclass(slots=True)
class Constant(Value):
    """One name, or flags joined by `|`."""

    full: str
    short: str

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("constant", self.full if full else self.short))

    def json(self) -> Any:
        return self.full


@dataclass(slots=True)
class Text(Value):
    data: bytes
    cut: bool = False
    style: str = "string"

    def write(self, out: list[Span], full: bool) -> None:
        out.append((self.style, f'"{escape(self.data)}"'))
        if self.cut:
            out.append(("comment", "..."))

    def text(self, full: bool = False) -> str:
        return f'"{escape(self.data)}"...' if self.cut else f'"{escape(self.data)}"'

    def json(self) -> Any:
        return unicode(self.data)

    def is_cut(self) -> bool:
        return self.cut


class Notation(Text):
    """An address of a network, as it is written."""

    __slots__ = ()


def is_partial_name(name: bytes) -> bool:
    """Whether a file lay too deep for the start of its path to be kept."""
    return name.startswith(b".../")


@dataclass(slots=True)
class FileName(Value):
    """The path that the kernel has for a file; empty if that is unknown."""

    data: bytes

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("path", f'"{escape(self.data)}"') if self.data else ("comment", "?"))

    def json(self) -> Any:
        return unicode(self.data) or None

    def is_cut(self) -> bool:
        return is_partial_name(self.data)


@lru_cache(4096)
def _file_span(name: bytes, deleted: bool) -> Span:
    return "file", f"<{printable(name)}{' (deleted)' if deleted else ''}>"


def name_text(name: bytes, deleted: bool) -> str:
    """What follows the number of a descriptor."""
    return _file_span(name, deleted)[1] if name else ""


@dataclass(slots=True)
class NamedFd(Value):
    number: int
    name: bytes = b""
    deleted: bool = False

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("descriptor", str(self.number)))
        if self.name:
            out.append(_file_span(self.name, self.deleted))

    def json(self) -> Any:
        return self.number

    def is_cut(self) -> bool:
        return is_partial_name(self.name)


@dataclass(slots=True)
class Items(Value):
    items: list[Value]
    cut: bool = False

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("plain", "["))
        for index, item in enumerate(self.items):
            if index:
                out.append(("plain", ", "))
            item.write(out, full)
        if self.cut:
            out.append(("comment", ", ..." if self.items else "..."))
        out.append(("plain", "]"))

    def text(self, full: bool = False) -> str:
        texts = [item.text(full) for item in self.items]
        return f"[{', '.join([*texts, '...'] if self.cut else texts)}]"

    def json(self) -> Any:
        return [item.json() for item in self.items]

    def children(self) -> list[tuple[str, Value]]:
        return [(f"[{index}]", item) for index, item in enumerate(self.items)]

    def is_cut(self) -> bool:
        return self.cut or any(item.is_cut() for item in self.items)


@dataclass(slots=True)
class Twofold(Value):
    """It reads as `rich`, or is left off the line if there is none. JSON has `plain` under the
    name itself, and `rich` beside it."""

    plain: Value
    rich: Value | None

    def write(self, out: list[Span], full: bool) -> None:
        richest(self).write(out, full)

    def json(self) -> Any:
        return self.plain.json()

    def children(self) -> list[tuple[str, Value]]:
        return richest(self).children()

    def is_zero(self) -> bool:
        return self.rich is None or self.rich.is_zero()

    def is_cut(self) -> bool:
        return richest(self).is_cut()


def richest(value: Value) -> Value:
    """What a value reads as."""
    return (value.rich or value.plain) if isinstance(value, Twofold) else value


def add_member(found: dict[str, Any], name: str, value: Value) -> None:
    found[name] = plain = value.json()
    if type(value) is Twofold and value.rich and (rich := value.rich.json()) not in (None, plain):
        found[name + DECODED] = rich


def json_object(members: Iterable[tuple[str, Value]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in members:
        if type(value) is Twofold:
            add_member(found, name, value)
        else:
            found[name] = value.json()
    return found


@dataclass(slots=True)
class ForeignId(Value):
    """An id from another PID namespace, and the same in that of the recording."""

    there: int
    here: int

    def write(self, out: list[Span], full: bool) -> None:
        out += ("number", str(self.there)), ("comment", f" ({self.here} here)")

    def json(self) -> Any:
        return {"there": self.there, "here": self.here}


class Compound(Value):
    """A value that is its labelled parts."""

    __slots__ = ()

    def json(self) -> Any:
        return json_object(self.children())

    def is_cut(self) -> bool:
        return any(child.is_cut() for _, child in self.children())


@dataclass(slots=True)
class Composite(Compound):
    """A struct. If it is `sparse`, a line leaves out its zeros; if `partial`, there is more to
    show, and if `cut`, there was more to record."""

    members: list[tuple[str, Value]]
    sparse: bool = False
    partial: bool = False
    cut: bool = False

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("plain", "{"))
        separator = ""
        for name, value in self.members:
            if not (self.sparse and value.is_zero()):
                out.append(("label", f"{separator}{name}: "))
                value.write(out, full)
                separator = ", "
        if self.partial or self.cut:
            out.append(("comment", separator + "..."))
        out.append(("plain", "}"))

    def children(self) -> list[tuple[str, Value]]:
        return self.members

    def is_cut(self) -> bool:
        return self.cut or Compound.is_cut(self)


class Framing(NamedTuple):
    """An attribute's own length, and its type with the flags in that."""

    length: int
    type: int


@dataclass(slots=True)
class Attributes(Composite):
    """Of netlink. Each member but a malformed rest has its framing."""

    framing: list[Framing] = field(default_factory=list)


class Labelled(Composite):
    """An array whose places have names."""

    __slots__ = ()


@dataclass(slots=True)
class Brief(Value):
    """Too much for a line, which shows `line`. The whole is made only if it is asked for."""

    line: Value
    whole: Callable[[], Value]
    cut: bool = False

    def write(self, out: list[Span], full: bool) -> None:
        self.line.write(out, full)

    def text(self, full: bool = False) -> str:
        return self.line.text(full)

    def json(self) -> Any:
        return self.whole().json()

    def children(self) -> list[tuple[str, Value]]:
        return self.whole().children()

    def is_cut(self) -> bool:
        return self.cut


@dataclass(slots=True)
class Remark(Value):
    """Our own words, in place of a value."""

    words: str

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("comment", self.words))

    def json(self) -> Any:
        return self.words


@dataclass(slots=True)
class Changed(Compound):
    """What the call was given, and what it left there. Either may be unknown."""

    before: Value | None
    after: Value | None

    def write(self, out: list[Span], full: bool) -> None:
        (self.before or Remark("?")).write(out, full)
        if self.after and self.after != self.before:
            out.append(("plain", " => "))
            self.after.write(out, full)

    def children(self) -> list[tuple[str, Value]]:
        return [(n, value) for n, value in (("in", self.before), ("out", self.after)) if value]


@dataclass(slots=True)
class Null(Value):
    """A null pointer."""

    def write(self, out: list[Span], full: bool) -> None:
        out.append(("constant", "NULL"))

    def json(self) -> Any:
        return None

    def is_zero(self) -> bool:
        return True


NULL = Null()


@dataclass(slots=True)
class Shown(Value):
    """A value whose text is not made from its JSON."""

    span: Span
    value: Any
    on_the_line: bool = True

    def write(self, out: list[Span], full: bool) -> None:
        out.append(self.span)

    def json(self) -> Any:
        return self.value

    def is_zero(self) -> bool:
        return not self.on_the_line


UNREAD = Shown(("comment", "?"), None)


def pointer(address: int) -> Value:
    """A pointer whose memory is not known."""
    return Number(address, 16) if address else NULL


def word(name: str) -> Constant:
    """A constant with no prefix to lose."""
    return Constant(name, name)
