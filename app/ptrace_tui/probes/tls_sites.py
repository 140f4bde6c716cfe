"""Where the probes of --tls go in a file. A return is seen only at `ret` instructions."""

from collections.abc import Iterator
from functools import cached_property

from ptrace_tui.format.probes import ValueShape
from ptrace_tui.probes.code import check_place, find_exits
from ptrace_tui.probes.machines import PROBED_MACHINES
from ptrace_tui.probes.site import Site, Values
from ptrace_tui.probes.spec import ProbeError
from ptrace_tui.probes.tls_functions import LIBRARIES, Hooked, TlsLibrary
from ptrace_tui.symbols.cfi import FrameTable
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.symbols.symtab import Symbol

_NO_VALUES = Values([], ValueShape("", "none"))


class TlsSites:
    """Any method may raise ElfError."""

    def __init__(self, file: Elf) -> None:
        self._file = file

    @cached_property
    def _frames(self) -> FrameTable:
        return FrameTable(self._file, debug_frame=False)

    def _function_at(self, address: int) -> Symbol | None:
        """It need have no symbol: a stripped GnuTLS jumps to one such, and returns from there."""
        if code := self._frames.extent_at(address):
            return Symbol("", code.start, len(code), False, True, "", True, "")
        return self._file.symbols.at(address)

    def _mentions(self, section: str, name: str) -> bool:
        """Much quicker than reading the symbols, and most files do not."""
        strings = self._file.section(section)
        return strings is not None and name.encode() in strings.data

    def _functions(self, library: TlsLibrary) -> dict[str, Symbol]:
        if self._mentions(".dynstr", library.telling):
            table = self._file.dynamic_symbols
        elif self._mentions(".strtab", library.telling):
            table = self._file.symbols
        else:
            return {}
        found = table.starting_with(library.prefix)
        return {symbol.name: symbol for symbol in found if symbol.default and not symbol.ifunc}

    def _position(self, symbol: Symbol, address: int) -> int:
        if (position := self._file.offset_of(address)) is None:
            raise ProbeError(f"it has no code for {symbol.name}")
        return position

    def _site(self, hooked: Hooked, symbol: Symbol) -> Site:
        file = self._file
        if file.machine not in PROBED_MACHINES:
            raise ProbeError("probes take x86 and aarch64 code")
        check_place(file, symbol, symbol.address, trusted=True)
        returns = find_exits(file, symbol, self._function_at).returns if hooked.returns else []
        if hooked.returns and not returns:
            raise ProbeError(f"no `ret` of {symbol.name} can be probed")
        return Site(
            symbol.name,
            f"{symbol.name} in {file.name}",
            PROBED_MACHINES[file.machine],
            file,
            self._position(symbol, symbol.address),
            hooked.returns,
            _NO_VALUES,
            warnings=[],
            exits=[self._position(symbol, address) for address in returns],
        )

    def find(self) -> Iterator[tuple[Hooked, Site]]:
        """None if the file holds no library. Raises ProbeError if it holds one that is unfit."""
        for library in LIBRARIES:
            defined = self._functions(library)
            for hooked in library.functions:
                if name := next((name for name in hooked.symbols if name in defined), None):
                    yield hooked, self._site(hooked, defined[name])
