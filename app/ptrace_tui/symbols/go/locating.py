"""Finding a Go program's pclntab, and the runtime's `moduledata`, without any symbol."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.symbols.elf import Elf, ElfError

_TABLES = ".gopclntab", ".data.rel.ro.gopclntab"
_SIGNS = *_TABLES, ".go.buildinfo", ".note.go.buildid", ".noptrdata"
# The first byte of the magic number, and the first release of Go with that layout.
_VERSIONS = {0xFA: 16, 0xF0: 18, 0xF1: 20}
_HEADER = re.compile(rb"[\xfa\xf0\xf1]\xff\xff\xff\0\0[\x01\x02\x04][\x04\x08]")
_ANY_HEADER = re.compile(rb".\xff\xff\xff\0\0", re.DOTALL)
_RELATIVE = {"x86_64": 8, "aarch64": 1027}  # 32-bit machines keep the addend in its place
_CANDIDATES_MAX = 64
_MODULE_WORDS = 50


class UnknownGoError(ElfError):
    """The table is of a Go that is too old or too new."""


class Located(NamedTuple):
    version: int
    quantum: int  # of instructions
    module: list[int]  # the first words of `moduledata`


class LoadedFile:
    """The file as it would be in memory at its own addresses. Use it inside `Elf.parsing`."""

    def __init__(self, elf: Elf) -> None:
        self.elf = elf
        self.word = np.dtype(f"<u{elf.word_size}")
        sections = (elf.section(name) for name in (".rela", ".rela.dyn"))
        data = b"".join(s.data for s in sections if s and elf.machine in _RELATIVE)
        table = np.frombuffer(data, "<u8").reshape(-1, 3)
        relative = table[table[:, 1] == _RELATIVE.get(elf.machine, 0)]
        self._places, self._values = relative[:, 0], relative[:, 2]

    def read(self, address: int, size: int) -> bytes:
        """Without relocations."""
        offset = self.elf.offset_of(address)
        if offset is None:
            raise ValueError("a pointer leads out of the file")
        return self.elf.read(offset, size)

    def words(self, address: int, count: int) -> NDArray[Any]:
        size = self.word.itemsize
        words = np.frombuffer(self.read(address, count * size), self.word).copy()
        inside = (self._places >= address) & (self._places < address + count * size)
        words[(self._places[inside] - np.uint64(address)) // np.uint64(size)] = self._values[inside]
        return words

    def pointers_to(self, target: int) -> Iterator[int]:
        yield from self._places[self._values == target].tolist()
        size = self.word.itemsize
        for segment in self.elf.segments:
            if segment.writable:
                skipped = -segment.address % size
                data = self.elf.read(segment.offset, segment.size)[skipped:]
                found = np.flatnonzero(np.frombuffer(data, self.word, len(data) // size) == target)
                yield from (segment.address + skipped + size * index for index in found.tolist())


def is_written_in_go(elf: Elf) -> bool:
    return any(map(elf.has_section, _SIGNS))


def _headers(elf: Elf) -> Iterator[tuple[int, bytes]]:
    """An external linker may have merged the table into another section."""
    for name in _TABLES:
        if (section := elf.section(name)) and section.data:
            if not _HEADER.match(section.data) and _ANY_HEADER.match(section.data):
                raise UnknownGoError("its Go is older than 1.16, or has a table of a newer kind")
            yield section.address, section.data[:8]
            return
    for segment in reversed(elf.segments):
        for found in _HEADER.finditer(elf.read(segment.offset, segment.size)):
            yield segment.address + found.start(), found[0]


def locate(file: LoadedFile) -> Located:
    """`moduledata` begins with a pointer to the header, then one to the names that follow that."""
    for address, header in islice(_headers(file.elf), _CANDIDATES_MAX):
        if not _HEADER.match(header) or header[7] != file.elf.word_size:
            continue
        version = _VERSIONS[header[0]]
        names = address + int(file.words(address + 8, 4)[2 if version < 18 else 3])
        for place in islice(file.pointers_to(address), _CANDIDATES_MAX):
            if file.words(place, 2)[1] == names:
                return Located(version, header[6], file.words(place, _MODULE_WORDS).tolist())
    raise ValueError("Go's table is not to be found")
