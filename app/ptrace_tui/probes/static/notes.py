"""The stapsdt notes of a file. pyelftools knows neither their contents nor when one is cut."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.probes.spec import STATIC_NOTES
from ptrace_tui.symbols.elf import Elf

_HEAD = struct.Struct("<III")
_OWNER, _VERSION = b"stapsdt\0", 3
_ADDRESSES = {4: struct.Struct("<III"), 8: struct.Struct("<QQQ")}


class SiteNote(NamedTuple):
    """One site of a probe."""

    provider: str
    name: str
    operands: str
    address: int
    base: int  # where .stapsdt.base lay when the file was linked
    semaphore: int  # 0 for none

    @property
    def title(self) -> str:
        return f"{self.provider}:{self.name}"


def _padded(size: int) -> int:
    return size + -size % 4


def _bodies(data: bytes) -> Iterator[bytes]:
    at = 0
    while at + _HEAD.size <= len(data):
        owner_size, size, version = _HEAD.unpack_from(data, at)
        owner_at = at + _HEAD.size
        start = owner_at + _padded(owner_size)
        if start + size > len(data):
            raise ValueError("a static probe's note runs past its section")
        if (data[owner_at : owner_at + owner_size], version) == (_OWNER, _VERSION):
            yield data[start : start + size]
        at = start + _padded(size)
    if any(data[at:]):
        raise ValueError("a static probe's note is cut short")


def parse_notes(data: bytes, word_size: int) -> Iterator[SiteNote]:
    """Raises ValueError if they are damaged."""
    addresses = _ADDRESSES[word_size]
    for body in _bodies(data):
        texts = body[addresses.size :].decode("utf-8", "surrogateescape").split("\0")[:-1]
        if len(texts) < 3 or not all(texts[:2]):
            raise ValueError("a static probe's note lacks its provider, name or arguments")
        yield SiteNote(texts[0], texts[1], texts[2], *addresses.unpack_from(body))


def _moved(note: SiteNote, base: int) -> SiteNote:
    """prelink moves a file's sections, and leaves its notes as they were."""
    distance = base - note.base if base and note.base else 0
    semaphore = note.semaphore and note.semaphore + distance
    return note._replace(address=note.address + distance, semaphore=semaphore)


def read_notes(file: Elf) -> list[SiteNote]:
    """With the addresses that the file has now, and without the sites that the linker dropped.

    A linker leaves those at 0, at their distance into the dropped section, or at all ones.
    """
    section, base = file.section(STATIC_NOTES), file.section(".stapsdt.base")
    with file.parsing():
        notes = list(parse_notes(section.data if section else b"", file.word_size))
    linked = (note for note in notes if 0 < note.address < 256**file.word_size - 1)
    moved = (_moved(note, base.address if base else 0) for note in linked)
    first = file.code_start
    return [note for note in moved if note.address >= first]
