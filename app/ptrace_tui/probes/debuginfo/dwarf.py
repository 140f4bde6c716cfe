"""What DWARF says of a probed function. Use it inside `Elf.parsing`."""

import os
import re
from collections.abc import Iterator
from functools import cached_property, partial

from elftools.dwarf.die import DIE

from ptrace_tui.probes.choosing import base_name
from ptrace_tui.probes.debuginfo.convention import entry_locations
from ptrace_tui.probes.debuginfo.die_types import name_of, type_of
from ptrace_tui.probes.debuginfo.locations import FrameAddress, has_one_place, locate
from ptrace_tui.probes.debuginfo.types import Location, Signature, Variable
from ptrace_tui.probes.spec import ProbeError
from ptrace_tui.symbols.cfi import FrameTable
from ptrace_tui.symbols.dwarf import SourceMap
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.symbols.entries import Die, Unit, attribute, declaration_with
from ptrace_tui.symbols.symtab import Symbol
from ptrace_tui.system.machines import Machine

_C = (0x01, 0x02, 0x0C, 0x1D, 0x2C)
_GO, _RUST, _ASSEMBLY = 0x16, 0x1C, 0x8001
_INLINED = (1, 3)
_LINES_LISTED = 30
_SCANNED_MAX = 64 << 10  # bytes of a unit; a scan takes about a second for each 200 KiB
_HEAD_MAX = 64  # bytes of a function's entry before its low_pc


def _of_unit(unit: Unit, name: str) -> object:
    return attribute(unit.get_top_DIE(), name)


def _parameters(function: Die) -> Iterator[Die]:
    for die in function.iter_children():
        if die.tag == "DW_TAG_formal_parameter":
            yield die
        elif die.tag == "DW_TAG_GNU_formal_parameter_pack":
            yield from _parameters(die)


def _is_typed(function: Die) -> bool:
    """With -g1, a function has its name and lines only, and would pass for `void f(void)`."""
    if declaration_with(function, "DW_AT_type") or declaration_with(function, "DW_AT_prototyped"):
        return True
    top = (declaration_with(function, "DW_AT_name") or function).cu.get_top_DIE()
    return any(_parameters(function)) or any(
        "DW_AT_type" in die.attributes or die.tag == "DW_TAG_imported_unit"
        for die in top.iter_children()
    )


def _starts_function(unit: Unit, offset: int, low_pc_at: int, symbol: Symbol) -> bool:
    try:
        die = DIE(unit, unit.dwarfinfo.debug_info_sec.stream, offset)
        if die.tag != "DW_TAG_subprogram" or die.attributes["DW_AT_low_pc"].offset != low_pc_at:
            return False
        name = os.fsdecode(attribute(die, "DW_AT_linkage_name") or b"") or name_of(die)
    except Exception:  # no entry starts there, and pyelftools may raise anything
        return False
    return name == base_name(symbol.name)


def _search(unit: Unit, symbol: Symbol) -> Die | None:
    """Finds the function's entry by the bytes of its address, without parsing those before it."""
    stream = unit.dwarfinfo.debug_info_sec.stream
    stream.seek(unit.cu_offset)
    address = symbol.address.to_bytes(unit["address_size"], "little")
    for match in re.finditer(re.escape(address), stream.read(unit.size)):
        at = unit.cu_offset + match.start()
        for offset in range(at - 1, max(at - _HEAD_MAX, unit.cu_die_offset), -1):
            if _starts_function(unit, offset, at, symbol):
                return unit.get_DIE_from_refaddr(offset)
    return None


class DebugInfo:
    def __init__(self, file: Elf) -> None:
        self._file = file

    @cached_property
    def _map(self) -> SourceMap:
        return SourceMap(self._file)

    def _unit(self, symbol: Symbol) -> Unit | None:
        """Sought at the function's end too, since its DWARF can begin after its symbol."""
        if self._file.dwarf_problem:
            return None
        return self._map.unit_at(symbol.address) or self._map.unit_at(_last(symbol))

    def _language(self, symbol: Symbol) -> object:
        unit = self._unit(symbol)
        return unit and _of_unit(unit, "DW_AT_language")

    def _function(self, symbol: Symbol) -> Die | None:
        unit = self._unit(symbol)
        if not unit or _of_unit(unit, "DW_AT_language") == _ASSEMBLY:
            return None
        if unit.size > _SCANNED_MAX and (found := _search(unit, symbol)):
            return found
        return self._map.function_at(symbol.address) or self._map.function_at(_last(symbol))

    def _declared_in(self, function: Die) -> bytes:
        holder = declaration_with(function, "DW_AT_decl_file")
        return (
            self._map.files(holder.cu).get(attribute(holder, "DW_AT_decl_file"), b"")
            if holder
            else b""
        )

    def source(self, symbol: Symbol) -> str:
        """The file that was compiled, which tells apart the copies of a header's function."""
        if not (unit := self._unit(symbol)):
            return ""
        name, home = (_of_unit(unit, name) or b"" for name in ("DW_AT_name", "DW_AT_comp_dir"))
        if name == b"<artificial>" or self._language(symbol) in (_GO, _RUST):
            function = self._function(symbol)
            return os.fsdecode(self._declared_in(function)) if function else ""
        assert isinstance(name, bytes) and isinstance(home, bytes)
        return os.fsdecode(os.path.normpath(os.path.join(home, name)))

    def is_also_inlined(self, symbol: Symbol) -> bool:
        function = self._function(symbol)
        return bool(function) and attribute(function, "DW_AT_inline") in _INLINED

    def _low_pc(self, symbol: Symbol, function: Die) -> int:
        starts = (start for start, _ in self._map.ranges(function) if start <= _last(symbol))
        return min((start for start in starts if start >= symbol.address), default=symbol.address)

    def line_address(self, symbol: Symbol, line: int) -> int:
        """Where a line begins. One before the function's first counts from there, as in perf."""
        function = self._function(symbol)
        if not function:
            raise ProbeError(
                f"no debug information gives the lines of {symbol.name}; build with -g"
            )
        first, file = attribute(function, "DW_AT_decl_line") or 0, self._declared_in(function)
        wanted = line + first if line < first else line
        starts: dict[int, int] = {}
        for row in self._map.lines(function.cu):
            ours = row.is_statement and row.line >= first and row.file == (file or row.file)
            if ours and row.file and symbol.address <= row.address <= _last(symbol):
                starts.setdefault(row.line, row.address)
        if wanted not in starts and wanted != first:
            known = ", ".join(map(str, sorted(starts)[:_LINES_LISTED]))
            raise ProbeError(f"{symbol.name} has no code at line {wanted}; it has at: {known}")
        # The first line is the entry, and the symbol table has that right where DWARF is late.
        at_entry = wanted == first or starts[wanted] == self._low_pc(symbol, function)
        return symbol.address if at_entry else starts[wanted]

    def _frame_address(self, address: int) -> Location | None:
        rule = FrameTable(self._file).rule_at(address)
        return Location(*rule.frame) if rule and isinstance(rule.frame, tuple) else None

    def _locals(self, scope: Die, address: int, live: bool = True) -> Iterator[tuple[Die, bool]]:
        """Each with whether it is in scope, outermost first."""
        children = list(scope.iter_children())
        yield from ((die, live) for die in children if die.tag == "DW_TAG_variable")
        for block in (die for die in children if die.tag == "DW_TAG_lexical_block"):
            inside = any(start <= address < stop for start, stop in self._map.ranges(block))
            yield from self._locals(block, address, inside)

    def signature(
        self, symbol: Symbol, offset: int, machine: Machine, clone: bool
    ) -> Signature | None:
        function = self._function(symbol)
        if not function or not _is_typed(function):
            return None
        address = symbol.address + offset if offset else self._low_pc(symbol, function)
        frame: FrameAddress = partial(self._frame_address, address)
        if not offset:
            frame = partial(Location, machine.sp, machine.pushed)

        def variable(die: Die, live: bool = True) -> Variable:
            place = locate(die, function, address, not offset, frame) if live else None
            reachable = place and (place.register or 0) < machine.pc
            return Variable(name_of(die), type_of(die), place if reachable else None)

        declared = list(_parameters(function))
        # Go lists its results among the parameters.
        results = [die for die in declared if attribute(die, "DW_AT_variable_parameter")]
        declared = [die for die in declared if die not in results]
        result = type_of(results[0] if results else function)
        parameters = [
            found._replace(name=found.name or f"_{index}")
            for index, found in enumerate(map(variable, declared), 1)
        ]
        signature = Signature(parameters, result)
        for die, live in sorted(self._locals(function, address), key=lambda found: found[1]):
            signature.locals.append(variable(die, live and offset > 0))
        if not offset:
            self._correct_for_entry(signature, declared, function.cu, machine, clone)
        return signature

    def _correct_for_entry(
        self, signature: Signature, dies: list[Die], unit: Unit, machine: Machine, clone: bool
    ) -> None:
        """Unoptimised code's DWARF gives where the prologue will put each parameter."""
        language, producer = (_of_unit(unit, n) for n in ("DW_AT_language", "DW_AT_producer"))
        parameters = signature.parameters
        types = [parameter.type for parameter in parameters]
        standard = entry_locations(machine, types, signature.result, language in _C)
        # Only GCC renames a function whose convention it changes, and not on i386.
        by_gcc = isinstance(producer, bytes) and producer.startswith(b"GNU")
        keeps_convention = by_gcc and bool(machine.arguments)
        for index, (die, usual) in enumerate(zip(dies, standard, strict=True)):
            place = parameters[index].location
            in_frame = place and place.in_memory and place.offset < machine.pushed
            if place and place.in_memory and (in_frame or place.register != machine.sp):
                place = None
            if not clone and language != _GO:
                if has_one_place(die) and (machine.arguments or not place):
                    passed = place and (place.in_memory or place.register in machine.arguments)
                    place = usual or (place if passed else None)
                elif keeps_convention:
                    place = place or usual
            parameters[index] = parameters[index]._replace(location=place)


def _last(symbol: Symbol) -> int:
    return symbol.address + max(symbol.size, 1) - 1
