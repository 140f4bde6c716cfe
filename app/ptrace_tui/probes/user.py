"""Placing probes in a program or a library."""

import ctypes
import os
import re
from functools import cached_property
from typing import TYPE_CHECKING

from ptrace_tui.probes.binaries import Owners, identity
from ptrace_tui.probes.choosing import (
    Candidate,
    base_name,
    choose,
    clone_warnings,
    is_named,
    refuse_inner_return,
)
from ptrace_tui.probes.code import after_stack_check, check_place, is_nop, jumps_back_to
from ptrace_tui.probes.debuginfo.dwarf import DebugInfo
from ptrace_tui.probes.fetch import plan_values
from ptrace_tui.probes.machines import GOROUTINE_REGISTERS, PROBED_MACHINES, with_go_convention
from ptrace_tui.probes.returns import is_go, plan_return
from ptrace_tui.probes.site import Site
from ptrace_tui.probes.spec import ProbeError, Spec, nearest
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.symbols.symtab import Symbol, demangle
from ptrace_tui.system.maps import maps_of
from ptrace_tui.system.procfs import own_pid

if TYPE_CHECKING:
    from ptrace_tui.probes.static.sites import StaticProbes

_MANGLED = ("_Z", "_R")
_UNWRITABLE = re.compile(r"\boperator\b|\)[^(]*::[^()]*\(")  # an operator, or one inside a function
_DECORATION = re.compile(r"\[abi:\w+\]|<[^<>]*>")


def plain_name(symbol: str) -> str:
    """As a probe names it: `shop::Cart::add`, with no parameters or template arguments."""
    name = base_name(symbol)
    if not name.startswith(_MANGLED):
        return name
    plain, changes = demangle(name), 1
    while changes:
        plain, changes = _DECORATION.subn("", plain)
    plain = plain.replace("(anonymous namespace)::", "")
    if _UNWRITABLE.search(plain):
        return name
    return plain.partition("(")[0].rpartition(" ")[2].strip(":") or name


class Binary:
    def __init__(self, file: Elf) -> None:
        if file.machine not in PROBED_MACHINES:
            raise ProbeError(f"{file.name} is for {file.machine}; probes take x86 and aarch64 code")
        self.file = file
        self._machine = PROBED_MACHINES[file.machine]
        self._debug = DebugInfo(file)

    @cached_property
    def static(self) -> "StaticProbes":
        from ptrace_tui.probes.static.sites import StaticProbes

        return StaticProbes(self.file, self._machine)

    @cached_property
    def _symbol_names(self) -> list[str]:
        return self.file.symbols.names()

    @cached_property
    def names(self) -> list[str]:
        return sorted(set(map(plain_name, self._symbol_names)))

    def _symbols(self, spec: Spec) -> list[Symbol]:
        table, function = self.file.symbols, spec.function
        found = table.starting_with(f"{function}\0", f"{function}@", f"{function}.")
        found = [symbol for symbol in found if is_named(symbol.name, function)]
        if not found:
            last = function.rpartition("::")[2].lstrip("~")
            mangled = (n for n in self._symbol_names if f"{len(last)}{last}" in n)
            names = [n for n in mangled if plain_name(n) == function and is_named(n, base_name(n))]
            found = [symbol for name in names for symbol in table.named(name)]
        if not found:
            stripped = not self.file.has_section(".symtab") and not self.file.debug_file
            reason = "it is stripped" if stripped else "it may be inlined, or in a library"
            hint = nearest(function, self.names) or f" ({reason}); see --probe-list"
            raise ProbeError(f"{self.file.name} has no function {function}{hint}")
        if not spec.where:  # programs are linked to the default version
            current = {symbol.name for symbol in found if symbol.version and symbol.default}
            found = [symbol for symbol in found if symbol.default or symbol.name not in current]
        return list({symbol.address: symbol for symbol in found}.values())

    def _candidate(self, symbol: Symbol) -> Candidate:
        before, after = (s.name if s else "" for s in self.file.symbols.neighbours(symbol.address))
        source = self._debug.source(symbol) or symbol.source
        module, title = os.path.basename(self.file.name), demangle(symbol.name)
        return Candidate(symbol.name, symbol.address, module, source, (before, after), title)

    def _implementation(self, symbol: Symbol, warnings: list[str]) -> Symbol:
        """An IFUNC picks by the CPU, so the choice is known if we have loaded the same library."""
        for path, base in _our_libraries().items():
            try:
                status = os.stat(path)
                if (status.st_dev, status.st_ino) != identity(self.file):
                    continue
                function = ctypes.CDLL(path, os.RTLD_NOLOAD)[symbol.name]
            except (OSError, AttributeError):
                continue
            address = (ctypes.cast(function, ctypes.c_void_p).value or 0) - base
            if symbol.default and self.file.offset_of(address) is not None:
                unnamed = symbol._replace(address=address, size=0, ifunc=False)
                chosen = self.file.symbols.at(address) or unnamed
                warnings.append(
                    "it is an IFUNC, probed at the implementation for this CPU, which other "
                    "functions may share"
                )
                return chosen if chosen.address == address else unnamed
        raise ProbeError(
            f"{symbol.name} is an IFUNC: it only picks an implementation, once. Probe that; find "
            f"it with --probe-list '{self.file.name}:*{symbol.name}*'"
        )

    def _address(self, spec: Spec, symbol: Symbol) -> int:
        if spec.line is not None:
            return self._debug.line_address(symbol, spec.line)
        if spec.offset and spec.offset >= symbol.size:
            raise ProbeError(f"{spec.function} is {symbol.size} bytes long; use a smaller offset")
        return symbol.address + spec.offset

    def _position(self, address: int) -> int:
        position = self.file.offset_of(address)
        segments = (s for s in self.file.segments if s.executable)
        if position is None or not any(0 <= address - s.address < s.size for s in segments):
            raise ProbeError(
                f"{self.file.name} has no code at {address:#x}; probe the program or library "
                "itself, not its debug or object file"
            )
        return position

    def _site(self, spec: Spec, symbol: Symbol, candidate: Candidate, scope: Owners) -> Site:
        file, name = self.file, plain_name(symbol.name)
        warnings = clone_warnings(candidate)
        if symbol.ifunc:
            symbol = self._implementation(symbol, warnings)
            candidate = self._candidate(symbol)
        address = self._address(spec, symbol)
        offset = address - symbol.address
        if spec.returns and offset:
            raise refuse_inner_return(name, offset)
        self._position(address)
        in_go = is_go(file) and not symbol.name.endswith(".abi0") and "." in name
        machine = with_go_convention(self._machine) if in_go else self._machine
        signature = self._debug.signature(symbol, offset, machine, candidate.is_clone)
        if not candidate.is_clone and self._debug.is_also_inlined(symbol):
            warnings.append("the compiler has also inlined it, and those calls are not seen")
        values = plan_values(spec.at(name, offset), signature, machine, warnings)
        if in_go and not offset:
            address = after_stack_check(file, symbol)
        check_place(file, symbol, address, trusted=not spec.offset)
        loops = not offset and jumps_back_to(file, symbol, address)
        if loops:
            warnings.append(
                "it jumps back to its first instruction, and each pass looks like a new call"
            )
        position = self._position(address)
        place = f"{candidate.describe(offset)}, offset {position:#x} of {file.name}"
        site = Site(name, place, machine, file, position, spec.returns, values, warnings)
        if is_nop(file, address, None):
            site.semaphore = self.static.semaphore_at(address, scope)
        if spec.returns:
            site.exits = list(map(self._position, plan_return(file, symbol, name, scope, warnings)))
            site.counts_misses = not loops
            site.goroutine = in_go and machine.abi in GOROUTINE_REGISTERS
        return site

    def resolve(self, spec: Spec, scope: Owners) -> list[Site]:
        with self.file.parsing():
            if spec.provider is not None:
                return self.static.resolve(spec, scope)
            symbols = {self._candidate(symbol): symbol for symbol in self._symbols(spec)}
            problem = self.file.dwarf_problem
            try:
                chosen = choose(spec, list(symbols))
                sites = [self._site(spec, symbols[c], c, scope) for c in chosen]
            except ProbeError as error:
                if problem:
                    raise ProbeError(f"{error}\n{self.file.name}: {problem}") from None
                raise
        if problem:
            for site in sites:
                site.warnings.insert(0, problem)
        return sites


def _our_libraries() -> dict[str, int]:
    """Where each library of this process is loaded.

    The first mapping tells: with large pages, several may begin at the start of the file.
    """
    bases: dict[str, int] = {}
    for found in maps_of(own_pid()):
        if not found.offset and b".so" in found.path:
            bases.setdefault(os.fsdecode(found.path), found.start)
    return bases
