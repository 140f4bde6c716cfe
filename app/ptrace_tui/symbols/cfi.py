"""Call frame information: for an instruction, where its caller's registers are.

pyelftools reads a whole .eh_frame before it answers, which takes seconds for a large library.
This finds one entry through the sorted table in .eh_frame_hdr, and reads only that.
"""

import struct
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from ptrace_tui.symbols.elf import Elf, Section

_FORMATS = {2: "<H", 3: "<I", 4: "<Q", 10: "<h", 11: "<i", 12: "<q"}
_PC_RELATIVE = 0x10
_USUAL_INDEX = bytes((1, 0x1B, 0x03, 0x3B))  # a version, then encodings: all of four bytes


class How(Enum):
    UNDEFINED = auto()
    AT_OFFSET = auto()  # saved at the frame's address plus an offset
    IS_OFFSET = auto()
    IN_REGISTER = auto()
    AT_EXPRESSION = auto()
    IS_EXPRESSION = auto()


class UnwindRule(NamedTuple):
    """Registers have DWARF's numbers. One that is not listed is as it is in the callee."""

    frame: tuple[int, int] | bytes  # its address: a register and an offset, or an expression
    registers: dict[int, tuple[How, Any]]
    return_register: int
    signal: bool  # the caller was interrupted, and made no call
    injected: bool = False  # the same, but this function is an ordinary one


class Cursor:
    def __init__(self, section: Section, at: int, word_size: int) -> None:
        self.section = section
        self.at = at
        self.word_size = word_size

    def byte(self) -> int:
        self.at += 1
        return self.section.data[self.at - 1]

    def fixed(self, layout: str) -> int:
        value: int = struct.unpack_from(layout, self.section.data, self.at)[0]
        self.at += struct.calcsize(layout)
        return value

    def leb(self, *, signed: bool = False) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.byte()
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value - (1 << shift + 7 if signed and byte & 0x40 else 0)
        raise ValueError("a number is too long")

    def block(self) -> bytes:
        size = self.leb()
        self.at += size
        return self.section.data[self.at - size : self.at]

    def pointer(self, encoding: int) -> int:
        base = self.section.address + self.at if encoding & 0x70 == _PC_RELATIVE else 0
        form = encoding & 15 or (4 if self.word_size == 8 else 3)
        value = self.leb(signed=form == 9) if form in (1, 9) else self.fixed(_FORMATS[form])
        return (base + value) % (1 << 8 * self.word_size)


class _Common(NamedTuple):
    """A CIE: what the entries of many functions share."""

    code_factor: int
    data_factor: int
    return_register: int
    encoding: int
    augmented: bool
    signal: bool
    program: range


class _Machine:
    """Runs call frame instructions up to one address."""

    def __init__(self, common: _Common, location: int) -> None:
        self.common = common
        self.location = location
        self.register, self.offset, self.expression = 0, 0, b""
        self.registers: dict[int, tuple[How, Any]] = {}
        self.initial: dict[int, tuple[How, Any]] = {}
        self._remembered: list[Any] = []

    def run(self, cursor: Cursor, program: range, address: int) -> None:
        cursor.at = program.start
        while cursor.at < program.stop and self.location <= address:
            self._step(cursor, cursor.byte())

    def _restore(self, register: int) -> None:
        self.registers.pop(register, None)
        if register in self.initial:
            self.registers[register] = self.initial[register]

    def _step(self, cursor: Cursor, code: int) -> None:
        factor, low = self.common.data_factor, code & 0x3F
        match code & 0xC0 or code:
            case 0x40:  # advance_loc
                self.location += low * self.common.code_factor
            case 0x80:  # offset
                self.registers[low] = How.AT_OFFSET, cursor.leb() * factor
            case 0xC0:
                self._restore(low)
            case 0x00 | 0x2D:  # nop; Arm's negate_ra_state, since signatures are masked off anyway
                pass
            case 0x01:  # set_loc
                self.location = cursor.pointer(self.common.encoding)
            case 0x02 | 0x03 | 0x04:  # advance_loc1, 2 and 4
                self.location += cursor.fixed("<" + "BHI"[code - 2]) * self.common.code_factor
            case 0x05 | 0x11 | 0x14 | 0x15:  # offset_extended and val_offset, each also signed
                register, offset = cursor.leb(), cursor.leb(signed=code in (0x11, 0x15)) * factor
                self.registers[register] = How.IS_OFFSET if code >= 0x14 else How.AT_OFFSET, offset
            case 0x06:
                self._restore(cursor.leb())
            case 0x07:
                self.registers[cursor.leb()] = How.UNDEFINED, None
            case 0x08:  # same_value
                self.registers.pop(cursor.leb(), None)
            case 0x09:
                register = cursor.leb()
                self.registers[register] = How.IN_REGISTER, cursor.leb()
            case 0x0A:
                state = self.register, self.offset, self.expression, dict(self.registers)
                self._remembered.append(state)
            case 0x0B:
                self.register, self.offset, self.expression, self.registers = self._remembered.pop()
            case 0x0C | 0x0D | 0x12:  # def_cfa, def_cfa_register, def_cfa_sf
                self.register, self.expression = cursor.leb(), b""
                if code != 0x0D:
                    self.offset = cursor.leb() if code == 0x0C else cursor.leb(signed=True) * factor
            case 0x0E | 0x13:  # def_cfa_offset, and signed
                self.offset = cursor.leb() if code == 0x0E else cursor.leb(signed=True) * factor
            case 0x0F:
                self.expression = cursor.block()
            case 0x10 | 0x16:
                register, how = (
                    cursor.leb(),
                    How.AT_EXPRESSION if code == 0x10 else How.IS_EXPRESSION,
                )
                self.registers[register] = how, cursor.block()
            case 0x2E:  # GNU_args_size
                cursor.leb()
            case _:
                raise ValueError(f"unknown call frame instruction {code:#x}")


class _Entries:
    """One section of entries: .eh_frame, or .debug_frame, which links them differently."""

    def __init__(self, section: Section, word_size: int, index: Section | None, eh: bool) -> None:
        self._section = section
        self._word_size = word_size
        self._eh = eh
        self._commons: dict[int, _Common] = {}
        if index and index.data.startswith(_USUAL_INDEX):
            count = int.from_bytes(index.data[8:12], "little")
            table = np.frombuffer(index.data, "<i4", 2 * count, 12).astype(np.int64) + index.address
            self._starts, self._places = table[::2].copy(), table[1::2] - section.address
        else:
            self._starts, self._places = np.array(sorted(self._scan()), np.int64).reshape(-1, 2).T

    def _open(self, at: int) -> tuple[Cursor, int, int | None]:
        """A cursor past an entry's header, its end, and where its CIE is unless it is one."""
        cursor, layout = Cursor(self._section, at, self._word_size), "<I"
        if (size := cursor.fixed(layout)) == 0xFFFFFFFF:
            size = cursor.fixed(layout := "<Q")
        start = cursor.at
        link = cursor.fixed("<I" if self._eh else layout) if size else None
        if link is None or link in ((0,) if self._eh else (2**32 - 1, 2**64 - 1)):
            return cursor, start + size, None
        return cursor, start + size, start - link if self._eh else link

    def _scan(self) -> Iterator[tuple[int, int]]:
        at = 0
        while at + 4 <= len(self._section.data):
            cursor, end, link = self._open(at)
            if link is not None and (start := cursor.pointer(self._common(link).encoding)):
                yield start, at
            at = end

    def _common(self, at: int) -> _Common:
        if at in self._commons:
            return self._commons[at]
        cursor, end, _ = self._open(at)
        version, letters = cursor.byte(), bytes(iter(cursor.byte, 0)).decode()
        if version >= 4:
            cursor.at += 2  # the sizes of an address and of a segment
        code_factor, data_factor = cursor.leb(), cursor.leb(signed=True)
        return_register = cursor.byte() if version == 1 else cursor.leb()
        encoding = 0
        if augmented := letters.startswith("z"):
            program = cursor.leb() + cursor.at
            for letter in letters:
                value = cursor.byte() if letter in "LPR" else 0
                if letter == "R":
                    encoding = value
                elif letter == "P":
                    cursor.pointer(value)
            cursor.at = program
        facts = return_register, encoding, augmented, "S" in letters, range(cursor.at, end)
        return self._commons.setdefault(at, _Common(code_factor, data_factor, *facts))

    def _entry_before(self, address: int) -> tuple[range, _Common, Cursor, int] | None:
        """The code that it covers, its CIE, a cursor past those two, and its end."""
        index = int(self._starts.searchsorted(address, "right")) - 1
        if index < 0:
            return None
        cursor, end, link = self._open(int(self._places[index]))
        if link is None:
            return None
        common = self._common(link)
        start, size = cursor.pointer(common.encoding), cursor.pointer(common.encoding & 15)
        return range(start, start + size), common, cursor, end

    def extent_at(self, address: int) -> range | None:
        entry = self._entry_before(address)
        return entry[0] if entry and address in entry[0] else None

    def rule_at(self, address: int, slack: int) -> UnwindRule | None:
        if not (entry := self._entry_before(address)):
            return None
        code, common, cursor, end = entry
        if not code.start <= address < code.stop + slack:
            return None
        if common.augmented:
            cursor.block()
        program, machine = range(cursor.at, end), _Machine(common, code.start)
        machine.run(cursor, common.program, address)
        machine.initial = dict(machine.registers)
        machine.run(cursor, program, address)
        frame = machine.expression or (machine.register, machine.offset)
        return UnwindRule(frame, machine.registers, common.return_register, common.signal)


class FrameTable:
    """It reads the file only while it is made. Damage raises ElfError."""

    def __init__(self, elf: Elf, *, debug_frame: bool = True) -> None:
        self._elf = elf
        self._sections = []
        with elf.parsing():
            if section := elf.section(".eh_frame"):
                index = elf.section(".eh_frame_hdr")
                self._sections.append(_Entries(section, elf.word_size, index, eh=True))
            if debug_frame and (section := (elf.debug_file or elf).section(".debug_frame")):
                self._sections.append(_Entries(section, elf.word_size, None, eh=False))

    def rule_at(self, address: int, slack: int = 0) -> UnwindRule | None:
        """`slack` lets an entry's last rule hold for so many bytes past its end."""
        with self._elf.parsing():
            return next(filter(None, (s.rule_at(address, slack) for s in self._sections)), None)

    def extent_at(self, address: int) -> range | None:
        """The addresses of the function that holds this one, which needs no symbol."""
        with self._elf.parsing():
            return next(filter(None, (s.extent_at(address) for s in self._sections)), None)
