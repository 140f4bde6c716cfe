"""Where the probes of --tls go in a file. A return is seen only at `ret` instructions."""

from collections.abc import Iterator
from functools import cached_property

from ptrace_tui.format.probes import ValueShape
from ptrace_tui.probes.code import check_place, find_exits
from ptrace_tui.probes.machines import PROBED_MACHINES
from ptrace_tui.probes.site import Site, Values
from ptrace_tui.probes.spec import ProbeError
from ptrace_tui.probes.tls_functions import LIBRARIES, Hooked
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

    def _unnamed(self, address: int) -> Symbol | None:
        """A stripped GnuTLS jumps to such a function, and returns from there."""
        code = self._frames.extent_at(address)
        return Symbol("", code.start, len(code), False, True, "", True, "") if code else None

    def _mentions(self, name: str) -> bool:
        """Much quicker than reading the symbols, and most files do not."""
        tables = filter(None, map(self._file.section, (".dynstr", ".strtab")))
        return any(name.encode() in table.data for table in tables)

    def _symbol(self, names: tuple[str, ...]) -> Symbol | None:
        found = (symbol for name in names for symbol in self._file.symbols.named(name))
        return next((symbol for symbol in found if symbol.default and not symbol.ifunc), None)

    def _position(self, symbol: Symbol, address: int) -> int:
        if (position := self._file.offset_of(address)) is None:
            raise ProbeError(f"it has no code for {symbol.name}")
        return position

    def _site(self, hooked: Hooked, symbol: Symbol) -> Site:
        file = self._file
        if file.machine not in PROBED_MACHINES:
            raise ProbeError("probes take x86 and aarch64 code")
        check_place(file, symbol, symbol.address, trusted=True)
        returns = find_exits(file, symbol, self._unnamed).returns if hooked.returns else []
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
        for telling, functions in LIBRARIES.items():
            if self._mentions(telling) and self._file.symbols.starting_with(telling):
                for hooked in functions:
                    if symbol := self._symbol(hooked.symbols):
                        yield hooked, self._site(hooked, symbol)
