"""Decoding the entries of a directory."""

import struct
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from ptrace_tui.decode.context import Context, Converter
from ptrace_tui.decode.packed import converter
from ptrace_tui.decode.structs import reads
from ptrace_tui.decode.values import (
    Brief,
    Composite,
    Items,
    Number,
    Text,
    Value,
)
from ptrace_tui.escape import unicode
from ptrace_tui.syscalls import forms
from ptrace_tui.syscalls.types import ArgumentSite, Enum

_NAMES_IN_A_LINE = 4
_ENTRY_TYPES = Enum("DT_")
_Entry = tuple[bytes, int, int, int, int]


def _entries_in(data: bytes, head: struct.Struct, old: bool) -> Iterator[_Entry]:
    """The old kind has its type last, and the new kind before its name."""
    at, size, end = 0, head.size, len(data)
    while at + size <= end:
        inode, offset, length = head.unpack_from(data, at)
        start, at = at + size, at + length
        if at - start < 2 or at > end:
            return
        name, kind = (data[start : at - 1], at - 1) if old else (data[start + 1 : at], start)
        yield name.partition(b"\0")[0], data[kind], inode, offset, length


class _Directory(Brief):
    """There are many, so its JSON is made without the tree."""

    __slots__ = "_entries", "_kinds"

    def __init__(
        self, entries: Callable[[], Iterator[_Entry]], kinds: Converter, cut: bool
    ) -> None:
        first = list(islice(entries(), _NAMES_IN_A_LINE + 1))
        names: list[Value] = [Text(entry[0], False, "path") for entry in first[:_NAMES_IN_A_LINE]]
        line = Items(names, cut or len(first) > len(names))
        Brief.__init__(self, line, partial(_directory_tree, entries, kinds, cut), cut)
        self._entries, self._kinds = entries, kinds

    def json(self) -> Any:
        return [
            {
                "d_name": unicode(name),
                "d_type": self._kinds(kind).json(),
                "d_ino": inode,
                "d_off": offset,
                "d_reclen": length,
            }
            for name, kind, inode, offset, length in self._entries()
        ]


def _directory_tree(entries: Callable[[], Iterator[_Entry]], kinds: Converter, cut: bool) -> Value:
    labels = "d_name", "d_type", "d_ino", "d_off", "d_reclen"
    rows = [
        (Text(n, style="path"), kinds(kind), *map(Number, rest)) for n, kind, *rest in entries()
    ]
    return Items([Composite(list(zip(labels, row, strict=True))) for row in rows], cut)


def _directory(site: ArgumentSite, data: bytes, cut: bool, head: struct.Struct, old: bool) -> Value:
    return _Directory(partial(_entries_in, data, head, old), converter(_ENTRY_TYPES, site.abi), cut)


_ENTRY, _NARROW_ENTRY = struct.Struct("<QqH"), struct.Struct("<IIH")


@reads(forms.Dirents)
def _entries(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return _directory(site, data, cut, _ENTRY, old=False)


@reads(forms.OldDirents)
def _old_entries(site: ArgumentSite, data: bytes, cut: bool, context: Context) -> Value:
    return _directory(site, data, cut, _ENTRY if site.abi.word == 8 else _NARROW_ENTRY, old=True)
