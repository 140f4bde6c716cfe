"""ELF files: their segments, sections, symbols and DWARF, with those of their debug files."""

import contextlib
import io
import lzma
import os
import re
import stat
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile

from ptrace_tui.errors import UsageError
from ptrace_tui.escape import printable
from ptrace_tui.symbols import debug_files
from ptrace_tui.symbols.debug_files import DEBUG_PATH_VARIABLE, Location, SupplementLink
from ptrace_tui.symbols.dwarf_sections import make_dwarf
from ptrace_tui.symbols.roots import real_path
from ptrace_tui.symbols.symtab import SymbolTable, read_symbols, version_names

if TYPE_CHECKING:
    from elftools.dwarf.dwarfinfo import DWARFInfo

_MACHINES = {"EM_X86_64": "x86_64", "EM_386": "i386", "EM_AARCH64": "aarch64", "EM_ARM": "arm"}
_SECTION_MAX = 2 << 30  # expanded
_EXECUTABLE, _WRITABLE = 1, 2  # of a segment
_CODE = 4  # of a section
_ZDEBUG = ".zdebug_"  # an older way to compress: "ZLIB", the size in big-endian, then the stream
_ZLIB, _ZSTD = 1, 2
_UNREAD = "SHT_NOBITS", "SHT_HASH", "SHT_GNU_HASH"  # pyelftools would parse every entry of a hash


class ElfError(UsageError):
    """A file that cannot be opened, is no ELF file, or is damaged."""


class Segment(NamedTuple):
    address: int
    offset: int
    size: int  # in the file
    executable: bool
    writable: bool = False


class Section(NamedTuple):
    address: int
    data: bytes


def open_regular(path: str) -> BinaryIO:
    """Opens nothing but a regular file: a FIFO would block, and a device may act on an open."""
    handle = os.open(path, os.O_PATH | os.O_CLOEXEC)
    try:
        if not stat.S_ISREG(os.fstat(handle).st_mode):
            raise OSError(0, "it is not a regular file")
        return open(f"/proc/self/fd/{handle}", "rb")
    finally:
        os.close(handle)


def _expand(data: bytes, size: int, method: int) -> bytes:
    if size > _SECTION_MAX:
        raise ValueError("a section is too large")
    if method == _ZLIB:
        return zlib.decompressobj().decompress(data, size) if size else b""
    if method != _ZSTD:
        raise ValueError(f"a section is compressed by the unknown method {method}")
    import pyarrow

    return pyarrow.decompress(data, size, "zstd", asbytes=True)


def open_elf(path: str, name: str | None = None, roots: Sequence[str] = ("",)) -> "Elf":
    """`name` is what its process calls the file, if `path` goes through /proc.

    `roots` are the prefixes under which debug files are sought, such as /proc/PID/root.
    """
    name = name or path
    try:
        stream = open_regular(path)
    except OSError as error:
        raise ElfError(f"cannot read {printable(name)}: {error.strerror}") from None
    try:
        return Elf(stream, name, roots)
    except ElfError:
        stream.close()
        raise


class Elf:
    """Addresses are the file's own, as in its symbol table. Any method may raise ElfError."""

    def __init__(self, stream: BinaryIO, name: str, roots: Sequence[str] = ("",)) -> None:
        self.stream = stream
        self.name = name
        self._roots = roots
        self._size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        if stream.read(4) != b"\x7fELF":
            raise ElfError(f"{printable(name)} is not an ELF program or library")
        with self.parsing():
            self.file = ELFFile(stream)
            self.machine: str = _MACHINES.get(self.file["e_machine"], str(self.file["e_machine"]))
            self.word_size: int = self.file.elfclass // 8
            self._headers: list[Any] = [
                self.file.structs.Elf_Phdr.parse(self.read(at, self.file["e_phentsize"]))
                for index in range(self.file["e_phnum"])
                for at in [self.file["e_phoff"] + index * self.file["e_phentsize"]]
            ]
        if not self.file.little_endian:
            raise ElfError(f"{printable(name)} is for a big-endian machine")
        self.segments = self.segments_of("PT_LOAD")

    def __enter__(self) -> "Elf":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.stream.close()
        for name in ("debug_file", "supplement"):
            if other := self.__dict__.get(name):
                other.close()

    @contextlib.contextmanager
    def parsing(self) -> Iterator[None]:
        """Wrap each use of pyelftools in this: on damaged input it raises anything at all."""
        try:
            yield
        except UsageError:
            raise
        except Exception as error:
            reason = printable(str(error)[:120]) or type(error).__name__
            raise ElfError(
                f"{printable(self.name)} is damaged ({reason}); rebuild or reinstall it"
            ) from None

    def read(self, offset: int, size: int) -> bytes:
        with self.parsing():
            if offset + size > self._size:
                raise ValueError("it is cut short")
            self.stream.seek(offset)
            return self.stream.read(size)

    def segments_of(self, kind: str) -> list[Segment]:
        return [
            Segment(
                h.p_vaddr,
                h.p_offset,
                h.p_filesz,
                bool(h.p_flags & _EXECUTABLE),
                bool(h.p_flags & _WRITABLE),
            )
            for h in self._headers
            if h.p_type == kind
        ]

    def offset_of(self, address: int) -> int | None:
        """The place in the file that is loaded at an address."""
        for segment in self.segments:
            if 0 <= address - segment.address < segment.size:
                return address - segment.address + segment.offset
        return None

    def address_of(self, offset: int) -> int | None:
        for segment in self.segments:
            if 0 <= offset - segment.offset < segment.size:
                return offset - segment.offset + segment.address
        return None

    def _section_type(self, index: int) -> object:
        size = self.file["e_shentsize"]
        header = self.read(self.file["e_shoff"] + index * size, size)
        return self.file.structs.Elf_Shdr.parse(header).sh_type

    @cached_property
    def _sections(self) -> dict[str, Any]:
        with self.parsing():
            indexes = range(self.file.num_sections())
            kept = (
                self.file.get_section(n) for n in indexes if self._section_type(n) not in _UNREAD
            )
            return {section.name.replace(_ZDEBUG, ".debug_"): section for section in kept}

    @property
    def movable(self) -> bool:
        """Whether it can be loaded at any address."""
        return bool(self.file["e_type"] != "ET_EXEC")

    @property
    def code_start(self) -> int:
        """The address of the first section of code; 0 in a debug or object file."""
        sections = self._sections.values()
        return min((s["sh_addr"] for s in sections if s["sh_flags"] & _CODE), default=0)

    def has_section(self, name: str) -> bool:
        return name in self._sections

    def section(self, name: str) -> Section | None:
        """Expanded, if it is compressed."""
        found = self._sections.get(name)
        return found and Section(found["sh_addr"], self._contents(found))

    def _data(self, name: str) -> bytes:
        found = self.section(name)
        return found.data if found else b""

    def _contents(self, section: Any) -> bytes:
        data = self.read(section["sh_offset"], section["sh_size"])
        with self.parsing():
            if section.compressed:
                layout = self.file.structs.Elf_Chdr
                method = int.from_bytes(data[:4], "little")
                return _expand(data[layout.sizeof() :], layout.parse(data).ch_size, method)
            if section.name.startswith(_ZDEBUG) and data.startswith(b"ZLIB"):
                return _expand(data[12:], int.from_bytes(data[4:12], "big"), _ZLIB)
        return data

    @cached_property
    def build_id(self) -> str | None:
        with self.parsing():
            for section in self._sections.values():
                for note in section.iter_notes() if section["sh_type"] == "SHT_NOTE" else ():
                    if note["n_type"] == "NT_GNU_BUILD_ID" and note["n_name"] == "GNU":
                        return str(note["n_desc"])
        return None

    def _files_at(self, locations: Iterable[Location]) -> Iterator["Elf"]:
        """Those that are there and can be read. The caller closes them."""
        for root, path in dict.fromkeys(locations):
            with contextlib.suppress(ElfError, OSError):
                real = real_path(root, path)
                yield open_elf(root + real, real, self._roots)

    @cached_property
    def debug_file(self) -> "Elf | None":
        """The separate file with this one's DWARF, or failing that with its symbols."""
        if self.has_section(".debug_info"):
            return None
        link, locations = self._data(".gnu_debuglink"), list[Location]()
        if self.build_id:
            locations += debug_files.by_build_id(self.build_id, self._roots)
        if link:
            locations += debug_files.by_debuglink(link, self.name, self._roots)
        for wanted in (".debug_info", ".symtab"):
            for other in self._files_at(locations):
                with contextlib.suppress(ElfError):
                    if other.has_section(wanted) and self._is_described_by(other, link):
                        return other
                other.close()
        return None

    def _is_described_by(self, other: "Elf", link: bytes) -> bool:
        if self.build_id:
            return self.build_id == other.build_id
        return zlib.crc32(other.read(0, other._size)) == int.from_bytes(link[-4:], "little")

    @cached_property
    def _supplement_link(self) -> SupplementLink | None:
        with self.parsing():
            if section := self._data(".debug_sup"):
                return SupplementLink.from_sup(section)
            if section := self._data(".gnu_debugaltlink"):
                return SupplementLink.from_altlink(section)
        return None

    def _is_supplement(self, wanted: str) -> bool:
        """Those that use it have its id in their links too, but with a path."""
        link = self._supplement_link
        return link == ("", wanted) if link else self.build_id == wanted

    @cached_property
    def supplement(self) -> "Elf | None":
        """The file that holds the part of the DWARF that dwz shared out, if it is to be found."""
        holder = self.debug_file or self
        if not (link := holder._supplement_link):
            return None
        for other in self._files_at(debug_files.of_supplement(link, holder.name, self._roots)):
            with contextlib.suppress(ElfError):
                if other._is_supplement(link.id):
                    return other
            other.close()
        return None

    def open_debug_files(self) -> list["Elf"]:
        """For a caller whose roots may be gone by the time that it needs the DWARF."""
        return [other for other in (self.debug_file, self.supplement) if other]

    @property
    def dwarf_problem(self) -> str:
        """Why `dwarf` is good for lines only, if so: any name or type may lie in the supplement."""
        holder = self.debug_file or self
        link = holder._supplement_link
        if not link or not link.path or self.supplement or not holder.has_section(".debug_info"):
            return ""
        return (
            f"its debug information needs the file {printable(link.path)}, which is missing, "
            "damaged or of another build; install the package that has it, or name its "
            f"directory in {DEBUG_PATH_VARIABLE}"
        )

    def _own_dwarf(self) -> "DWARFInfo":
        with self.parsing():
            return make_dwarf(self._data, self.word_size, self.file.get_machine_arch())

    @cached_property
    def dwarf(self) -> "DWARFInfo | None":
        """For pyelftools; use it inside `parsing`."""
        holder = self.debug_file or self
        if not holder.has_section(".debug_info"):
            return None
        dwarf = holder._own_dwarf()
        if self.supplement:
            dwarf.supplementary_dwarfinfo = self.supplement._own_dwarf()
        return dwarf

    @cached_property
    def dynamic_symbols(self) -> SymbolTable:
        """The functions of .dynsym alone, which in a large program are much quicker to read."""
        return self._symbols(".dynsym")

    @cached_property
    def symbols(self) -> SymbolTable:
        """The functions of .dynsym and .symtab, here and in the debug file."""
        tables = [self.dynamic_symbols]
        if self.debug_file and self.debug_file.has_section(".symtab"):
            tables.append(self.debug_file._symbols(".symtab"))  # stripping may have thinned ours
        else:
            tables += self._symbols(".symtab"), self._packed_symbols()
        return SymbolTable.joined(tables)

    def addresses_of(self, name: str) -> set[int]:
        """Of every symbol of that name, data included, that lies at one place for all threads."""
        found = self._addresses_in(".dynsym", name) | self._addresses_in(".symtab", name)
        debug = self.debug_file
        if debug and debug._origin == self._origin:  # or else prelink has moved this one
            found |= debug._addresses_in(".symtab", name)
        return found

    def exported(self, name: str) -> list[int]:
        """As `addresses_of`, but only in .dynsym."""
        return sorted(self._addresses_in(".dynsym", name))

    @property
    def _origin(self) -> int:
        return min((segment.address for segment in self.segments), default=0)

    def _addresses_in(self, section: str, name: str) -> set[int]:
        if not (table := self._sections.get(section)):
            return set()
        with self.parsing():
            text = re.escape(name.encode("utf-8", "surrogateescape")) + b"[\0@]"
            places = [m.start() for m in re.finditer(text, self._contents(table.stringtable))]
            names = np.frombuffer(self._contents(table), "<u4")[:: table["sh_entsize"] // 4]
            symbols = map(table.get_symbol, np.flatnonzero(np.isin(names, places)).tolist())
            return {
                symbol["st_value"]
                for symbol in symbols
                if symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS")
                and symbol["st_info"]["type"] != "STT_TLS"
            }

    def _packed_symbols(self) -> SymbolTable:
        """Fedora's, which it keeps in a stripped file."""
        if not (packed := self._data(".gnu_debugdata")):
            return SymbolTable.joined([])
        with self.parsing():
            inner = lzma.LZMADecompressor().decompress(packed, _SECTION_MAX)
        return Elf(io.BytesIO(inner), self.name)._symbols(".symtab")

    def _symbols(self, name: str) -> SymbolTable:
        if not (table := self._sections.get(name)):
            return SymbolTable.joined([])
        with self.parsing():
            strings = self._contents(table.stringtable)
            versions = self.section(".gnu.version") if name == ".dynsym" else None
            defined = self.section(".gnu.version_d") if versions else None
            return read_symbols(
                self._contents(table),
                strings,
                self.word_size,
                versions.data if versions else b"",
                version_names(defined.data) if defined else {},
            )
