"""From an address to its function, the calls inlined there, and the lines of source."""

import bisect
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ptrace_tui.symbols.elf import Elf
from ptrace_tui.symbols.entries import Die, Unit, attribute
from ptrace_tui.symbols.symtab import demangle

_HOLDERS = {f"DW_TAG_{tag}" for tag in ("namespace", "module", "structure_type", "class_type")}


class Line(NamedTuple):
    address: int
    file: bytes  # empty where a run of code ends
    line: int
    is_statement: bool


class SourceLine(NamedTuple):
    function: str  # empty if unknown
    file: bytes
    line: int


class _Spans:
    """Things by the stretches of addresses that they cover."""

    def __init__(self, spans: Iterator[tuple[int, int, Any]]) -> None:
        # The linker gives the code that it discarded the address 0.
        self._spans = sorted((s for s in spans if 0 < s[0] < s[1]), key=lambda span: span[0])

    def at(self, address: int) -> Any:
        index = bisect.bisect_right(self._spans, address, key=lambda span: span[0]) - 1
        return self._spans[index][2] if index >= 0 and address < self._spans[index][1] else None


def _function_name(die: Die) -> str:
    name = attribute(die, "DW_AT_linkage_name") or attribute(die, "DW_AT_name")
    return demangle(os.fsdecode(name)) if isinstance(name, bytes) else ""


class SourceMap:
    """Reads a unit only when an address in it is asked for. Use it inside `Elf.parsing`."""

    def __init__(self, elf: Elf) -> None:
        self._dwarf: Any = elf.dwarf
        self._functions: dict[int, _Spans] = {}
        self._lines: dict[int, list[Line]] = {}
        self._files: dict[Unit, dict[int, bytes]] = {}

    def ranges(self, die: Die) -> Iterator[tuple[int, int]]:
        """The stretches of an entry's code."""
        attributes = die.attributes
        if "DW_AT_ranges" in attributes:
            start = die.cu.get_top_DIE().attributes.get("DW_AT_low_pc")
            base, lists = start.value if start else 0, self._dwarf.range_lists()
            for entry in lists.get_range_list_at_offset(attributes["DW_AT_ranges"].value, die.cu):
                if hasattr(entry, "base_address"):
                    base = entry.base_address
                else:
                    shift = 0 if entry.is_absolute else base
                    yield entry.begin_offset + shift, entry.end_offset + shift
        elif (low := attributes.get("DW_AT_low_pc")) and (high := attributes.get("DW_AT_high_pc")):
            yield low.value, high.value + (0 if "addr" in high.form else low.value)

    @cached_property
    def _index(self) -> list[Any]:
        table = self._dwarf.get_aranges()
        return list(table.entries) if table else []

    @cached_property
    def _listed_units(self) -> _Spans:
        return _Spans((e.begin_addr, e.begin_addr + e.length, e.info_offset) for e in self._index)

    @cached_property
    def _unlisted_units(self) -> _Spans:
        """Clang and Go write no .debug_aranges."""
        listed = {entry.info_offset for entry in self._index}
        units = (unit for unit in self._dwarf.iter_CUs() if unit.cu_offset not in listed)
        return _Spans((*s, u.cu_offset) for u in units for s in self.ranges(u.get_top_DIE()))

    def unit_at(self, address: int) -> Unit | None:
        if not self._dwarf:
            return None
        offset = self._listed_units.at(address)
        if offset is None:
            offset = self._unlisted_units.at(address)
        return None if offset is None else self._dwarf.get_CU_at(offset)

    def _function_spans(self, holder: Die) -> Iterator[tuple[int, int, Die]]:
        for die in holder.iter_children():
            if die.tag == "DW_TAG_subprogram":
                yield from ((*span, die) for span in self.ranges(die))
            elif die.tag in _HOLDERS and _nests_definitions(holder.cu):
                yield from self._function_spans(die)

    def function_at(self, address: int) -> Die | None:
        """The function whose code holds an address, not one inlined into it."""
        if not (unit := self.unit_at(address)):
            return None
        if unit.cu_offset not in self._functions:
            self._functions[unit.cu_offset] = _Spans(self._function_spans(unit.get_top_DIE()))
        return self._functions[unit.cu_offset].at(address)

    def _inlined_at(self, scope: Die, address: int) -> Iterator[Die]:
        """Outermost first."""
        for die in scope.iter_children():
            inlined = die.tag == "DW_TAG_inlined_subroutine"
            if not inlined and die.tag != "DW_TAG_lexical_block":
                continue
            if any(low <= address < high for low, high in self.ranges(die)):
                if inlined:
                    yield die
                yield from self._inlined_at(die, address)
                return

    def files(self, unit: Unit) -> dict[int, bytes]:
        """A unit's source files, by the numbers that its entries use. It may be a supplement's."""
        if unit not in self._files:
            program = unit.dwarfinfo.line_program_for_CU(unit)
            home = attribute(unit.get_top_DIE(), "DW_AT_comp_dir") or b""
            self._files[unit] = dict(_file_names(program.header, home)) if program else {}
        return self._files[unit]

    def lines(self, unit: Unit) -> list[Line]:
        """A unit's line table, by address."""
        if unit.cu_offset not in self._lines:
            program, files = self._dwarf.line_program_for_CU(unit), self.files(unit)
            runs: list[list[Line]] = [[]]
            for entry in program.get_entries() if program else ():
                if state := entry.state:
                    file = b"" if state.end_sequence else files.get(state.file, b"")
                    runs[-1].append(Line(state.address, file, state.line, bool(state.is_stmt)))
                    if state.end_sequence:
                        runs.append([])
            kept = sorted(run for run in runs if run and run[0].address)
            self._lines[unit.cu_offset] = [line for run in kept for line in run]
        return self._lines[unit.cu_offset]

    def places(self, address: int) -> list[SourceLine]:
        """The function at an address, after those inlined into it, innermost first."""
        if not (unit := self.unit_at(address)):
            return []
        lines = self.lines(unit)
        index = bisect.bisect_right(lines, address, key=lambda line: line.address) - 1
        file, line = lines[index][1:3] if index >= 0 else (b"", 0)
        function = self.function_at(address)
        found = []
        for die in reversed(list(self._inlined_at(function, address))) if function else ():
            found.append(SourceLine(_function_name(die), file, line if file else 0))
            file = self.files(unit).get(attribute(die, "DW_AT_call_file"), b"")
            line = int(attribute(die, "DW_AT_call_line") or 0)
        return [
            *found,
            SourceLine(_function_name(function) if function else "", file, line if file else 0),
        ]


def _nests_definitions(unit: Unit) -> bool:
    """GCC's C++ front end puts definitions at the top, and `std` alone has thousands of entries."""
    producer = attribute(unit.get_top_DIE(), "DW_AT_producer")
    return not (isinstance(producer, bytes) and producer.startswith(b"GNU C"))


def _file_names(header: Any, home: bytes) -> Iterator[tuple[int, bytes]]:
    """DWARF 5 counts files and directories from 0; before it, directory 0 was implied."""
    first = 0 if header.version >= 5 else 1
    directories = [b""] * first + list(header.include_directory)
    for number, entry in enumerate(header.file_entry, first):
        directory = directories[entry.dir_index]
        path = os.path.join(b"" if directory == home else home, directory, entry.name)
        yield number, os.path.normpath(path)
