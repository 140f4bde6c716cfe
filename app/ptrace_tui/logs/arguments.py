"""From the text of one argument to what an engine would have recorded of it.

Where that cannot be made exactly, the text itself is kept, and is what is shown.
"""

import re
import struct
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ptrace_tui.format.payload import CUT, FIELD_HEAD, OUT, Field, pack_fields
from ptrace_tui.format.secrets import mask_payload
from ptrace_tui.logs.layouts import Mention, descriptor, laid_out, struct_bytes
from ptrace_tui.logs.numbers import WORD, known_bits, number
from ptrace_tui.logs.syntax import inside, quoted
from ptrace_tui.logs.vectors import SOMEWHERE, VectorFields
from ptrace_tui.syscalls import memory, types
from ptrace_tui.syscalls.plan import AT_FDCWD, Part, When
from ptrace_tui.syscalls.types import ArgumentSite, Role, Type

MALFORMED = ValueError, KeyError, StopIteration, struct.error  # what odd text may raise

_REMEMBERED, _LONGEST_REMEMBERED = 2048, 512
_CHANGED = re.compile(r"\[([^\[\]]*?)(?:\] => \[| => |->)([^\[\]]*)\]").fullmatch
# What another process wrote to the log's own stream, and then the argument.
_AFTER_OUTPUT = re.compile(r'[^"\[{(~@]+(["\[{].*)').fullmatch
_STRING, _TEXT = int(Part.STRING), int(Part.TEXT)
_SHOWN_IF_SET = "clone_args", "open_how"  # and their flags matter to the answers
_head = FIELD_HEAD.pack


class Encoded(NamedTuple):
    register: int = 0
    payload: bytes = b""
    used: tuple[Mention, ...] = ()
    made: tuple[Mention, ...] = ()
    value: Any = None  # the bytes of a string or an address; the strings of a list


_Encoder = Callable[[str], Encoded]
_piece: Callable[[tuple[Any, ...]], Encoded] = partial(tuple.__new__, Encoded)  # twice as quick


def _field(arg: int, part: int, flags: int, data: bytes) -> bytes:
    return _head(arg, part, flags, 0, len(data)) + data


def text_field(arg: int, text: str) -> bytes:
    """An empty text stands for an argument that the log does not show."""
    return _field(arg, _TEXT, 0, text.encode("utf-8", "surrogateescape"))


def _holds_new(kind: Type) -> bool:
    return kind.role is Role.MADE or any(map(_holds_new, kind.parts()))


def _descriptor(kind: types.Descriptor, site: ArgumentSite) -> _Encoder:
    def encode(text: str) -> Encoded:
        mentions: list[Mention] = []
        fd = descriptor(text, site, mentions)
        return Encoded(fd & WORD, used=tuple(mentions) if fd >= 0 or kind.directory else ())

    return encode


def _string(site: ArgumentSite, part: int, flags: int) -> _Encoder:
    arg = site.arg

    def encode(text: str) -> Encoded:
        if "\\" in text or text.count('"') != 2 or not text[0] == text[-1] == '"':
            data, cut = quoted(text)
        else:
            data, cut = text[1:-1].encode("utf-8", "surrogateescape"), False
        field = _head(arg, part, flags | CUT if cut else flags, 0, len(data)) + data
        return _piece((SOMEWHERE, field, (), (), None if cut else data))

    return encode


def _strings(kind: memory.Strings, site: ArgumentSite) -> _Encoder:
    part = Part.ENVIRONMENT if kind.environment else Part.ARGV

    def encode(text: str) -> Encoded:
        listed, cut = inside(text, "[]")
        strings = [quoted(item) for item in listed]
        whole = not cut and not any(more for _, more in strings)
        data = b"".join(string + (b"...\0" if more else b"\0") for string, more in strings)
        fields = [
            Field(site.arg, part, 0, 0, data),
            *[Field(site.arg, Part.END, 0, 0, b"")] * whole,
        ]
        payload = mask_payload(pack_fields(fields))
        shown = b"" if whole or kind.environment else text_field(site.arg, text)
        return Encoded(SOMEWHERE, payload + shown, value=payload)

    return encode


def _pointer(kind: memory.Pointer, site: ArgumentSite, succeeded: bool) -> _Encoder:
    content, arg, part = kind.content, site.arg, int(kind.slot(site, When.ENTRY).part)
    flags, makes = OUT if isinstance(kind, memory.Out) else 0, _holds_new(content)
    if isinstance(content, memory.Bytes):
        return _string(site, part, flags)
    inner = content.content if isinstance(content, memory.Sized) else content

    def of_both_ways(text: str) -> Encoded:
        found = _CHANGED(text)
        texts = [f"[{value}]" for value in found.groups()] if found else [text] * (1 + succeeded)
        copies = zip((0, OUT), (laid_out(content, each, site, []) for each in texts), strict=False)
        return Encoded(SOMEWHERE, b"".join(_field(arg, part, *copy) for copy in copies))

    def of_flags(text: str) -> Encoded:
        assert isinstance(inner, memory.Struct)
        plain = memory.Struct(inner.name)
        data = struct_bytes(plain, text.partition(" => ")[0], site, [], whole=False)
        return Encoded(SOMEWHERE, _field(arg, part, 0, data) + text_field(arg, text), value=data)

    def encode(text: str) -> Encoded:
        if text.endswith("...}"):  # as most are: be quick
            return _piece((SOMEWHERE, text_field(arg, text), (), (), None))
        mentions: list[Mention] = []
        data = laid_out(content, text, site, mentions)
        if part == Part.ADDRESS and not flags and data[:2] == b"\1\0" and data[2:3] not in b"/\0":
            mentions.append((arg, AT_FDCWD, ""))
        used, made = ((), tuple(mentions)) if makes else (tuple(mentions), ())
        return Encoded(SOMEWHERE, _field(arg, part, flags, data), used, made, data)

    if isinstance(kind, memory.InOut) and isinstance(content, types.Scalar):
        return of_both_ways
    return of_flags if isinstance(inner, memory.Struct) and inner.name in _SHOWN_IF_SET else encode


def _scattered(kind: memory.Scattered, site: ArgumentSite) -> _Encoder:
    def encode(text: str) -> Encoded:
        found = VectorFields(kind, text, site)
        payload = pack_fields(found.fields) + (b"" if found.exact else text_field(site.arg, text))
        used, made = ((), tuple(found.mentions)) if kind.out else (tuple(found.mentions), ())
        return Encoded(SOMEWHERE, payload, used, made)

    return encode


def _either(first: _Encoder, second: _Encoder) -> _Encoder:
    def encode(text: str) -> Encoded:
        try:
            return first(text)
        except MALFORMED:
            return second(text)

    return encode


def _encoder(kind: Type, site: ArgumentSite, succeeded: bool) -> _Encoder:
    match kind:
        case types.Descriptor():
            return _descriptor(kind, site)
        case memory.String():
            return _string(site, _STRING, 0)
        case memory.Strings():
            return _strings(kind, site)
        case memory.Scattered():
            return _scattered(kind, site)
        case memory.Pointer():
            return _pointer(kind, site, succeeded)
        case memory.Filled():
            before, after = (_pointer(each, site, succeeded) for each in (kind.before, kind.after))
            return _either(after, before) if succeeded else before
        case memory.Alongside() | memory.Naming():
            return _encoder(kind.parts()[0], site, succeeded)
    return lambda text: _piece((number(text, site.abi) & WORD, b"", (), (), None))


class Encodings(dict[str, Encoded]):
    """Of one argument, by its text. The empty text stands for one that the log leaves out."""

    def __init__(self, kind: Type, site: ArgumentSite, succeeded: bool) -> None:
        kind = types.plain_of(kind)
        self.unused = kind is types.Unused
        self._site, self.encode = site, _encoder(kind, site, succeeded)
        self._is_number = isinstance(kind, types.Scalar | types.Wide) or self.unused
        content = kind.content if isinstance(kind, memory.Pointer) else kind
        self.is_text = isinstance(content, memory.String | memory.Bytes | memory.Struct)
        self._is_secret = isinstance(kind, memory.Strings) and kind.environment

    def __missing__(self, text: str) -> Encoded:
        try:
            piece = self.encode(text)
        except MALFORMED:
            piece = self._otherwise(text)
        if len(text) <= _LONGEST_REMEMBERED:
            if len(self) >= _REMEMBERED:
                self.clear()
            self[text] = piece
        return piece

    def _otherwise(self, text: str) -> Encoded:
        site = self._site
        if self.unused:
            return Encoded()
        if self._is_number:
            return Encoded(known_bits(text, site.abi) & WORD, text_field(site.arg, text))
        try:
            address = number(text, site.abi) & WORD
        except MALFORMED:
            if found := _AFTER_OUTPUT(text):
                return self[found[1]]
            hidden = self._is_secret and '"' in text
            return Encoded(SOMEWHERE, text_field(site.arg, "" if hidden else text))
        return Encoded(address, text_field(site.arg, text) if "/*" in text else b"")
