"""The pclntab: for an instruction, its function, line, inlined calls and frame size."""

import contextlib
import struct
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from ptrace_tui.symbols.cfi import Cursor, How, UnwindRule
from ptrace_tui.symbols.elf import Elf, ElfError, Section
from ptrace_tui.symbols.go.locating import LoadedFile, locate
from ptrace_tui.system.machines import AARCH64, ARM, I386, X86_64

_MACHINES = {"x86_64": X86_64, "i386": I386, "aarch64": AARCH64, "arm": ARM}
# Words of `moduledata`. A slice takes three: its address, length and capacity.
_NAMES, _UNITS, _FILES, _VALUES, _FUNCTIONS, _INDEX = range(1, 19, 3)
_FIRST_PC, _LAST_PC, _TEXT = 20, 21, 22
_FUNCTION_DATA = 40, 38, *range(41, 50)  # `gofunc` moves as members are added before it
_INLINE_INDEX, _INLINE_TREE = 2, 3  # among a function's tables of values, and among its data
_ABSENT = 0xFFFFFFFF
_TOP_FRAME, _WRITES_SP = 1, 2
# After a function's address: its name, its tables of frame sizes, files and lines, the number of
# further tables, its unit, its kind, its flags and the number of its data.
_FUNCTION, _NEW_FUNCTION = struct.Struct("<I8x5IBBxB"), struct.Struct("<I8x5I4xBBxB")
# An inlined call: its function's kind and name, and an instruction on the line of the call.
_CALL, _NEW_CALL = struct.Struct("<2xB9xII"), struct.Struct("<B3xII4x")
_INLINED_MAX = 256
_TEXT_MAX = 1 << 16
_TRIALS = 16

_OUTERMOST = b"runtime.goexit", b"runtime.mstart", b"runtime.rt0_go"
_INJECTED = b"runtime.asyncPreempt", b"runtime.sigpanic"  # by a signal handler, as if called
_SWITCHES_IN_CHILD = b"runtime.clone"
_NO_WAY_ON = UnwindRule((-1, 0), {}, 0, False)  # there is no such register


class GoCall(NamedTuple):
    function: bytes
    file: bytes
    line: int
    wrapper: bool  # the compiler wrote it, and Go's own tracebacks leave it out


class _Function(NamedTuple):
    start: int
    stop: int
    rest: int  # where its further tables are listed
    name: int
    frame_sizes: int
    files: int
    lines: int
    table_count: int
    unit: int
    kind: int
    flags: int
    data_count: int


def _string(strings: bytes, at: int) -> bytes:
    if at and strings[at - 1]:
        raise ValueError("a name begins inside another")
    return strings[at : strings.index(0, at, at + _TEXT_MAX)]


def _as_printed(name: bytes) -> bytes:
    """A generic function is compiled for shapes, which are not the types that it was given."""
    first, last = name.find(b"["), name.rfind(b"]")
    return name[:first] + b"[...]" + name[last + 1 :] if 0 <= first < last else name


class GoTable:
    """Only `calls_at` reads the file once this is made. Damage raises ElfError."""

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._machine = _MACHINES.get(elf.machine)
        with elf.parsing():
            self._file = file = LoadedFile(elf)
            self._version, self._quantum, self._module = locate(file)
            module = self._module
            self._names, self._files, self._values, self._functions = (
                file.read(*module[at : at + 2]) for at in (_NAMES, _FILES, _VALUES, _FUNCTIONS)
            )
            self._units = np.frombuffer(self._slice_of_units(), "<u4")
            if self._version < 18:
                index = file.words(module[_INDEX], 2 * module[_INDEX + 1]).astype(np.int64)
                self._starts, self._address_size = index[::2].copy(), elf.word_size
            else:
                data = file.read(module[_INDEX], 8 * module[_INDEX + 1] - 4)
                index = np.frombuffer(data, "<u4").astype(np.int64)
                self._starts, self._address_size = index[::2] + module[_TEXT], 4
            self._places = index[1::2][: len(self._starts) - 1]
            self._layout = _NEW_FUNCTION if self._version >= 20 else _FUNCTION
            ends = self._starts[[0, -1]].tolist()
            if ends != [module[_FIRST_PC], module[_LAST_PC]] or (np.diff(self._starts) < 0).any():
                raise ValueError("Go's functions are out of order")

    def _slice_of_units(self) -> bytes:
        """Up to the files, since some releases give its length in bytes and others in entries."""
        start = self._module[_UNITS]
        return self._file.read(start, max(self._module[_FILES] - start, 0) // 4 * 4)

    def _function(self, index: int) -> _Function:
        at = int(self._places[index]) + self._address_size
        start, stop = self._starts[index : index + 2].tolist()
        facts = self._layout.unpack_from(self._functions, at)
        return _Function(start, stop, at + self._layout.size, *facts)

    def _function_at(self, address: int) -> _Function | None:
        """Not one in C, which has no tables though it may be listed."""
        index = int(self._starts.searchsorted(address, "right")) - 1
        found = self._function(index) if 0 <= index < len(self._places) else None
        return found if found and found.frame_sizes else None

    def _value(self, function: _Function, table: int, address: int) -> int | None:
        """A table is pairs: a change of the value, and for how many instructions that holds."""
        cursor, value, reached = Cursor(Section(0, self._values), table, 0), -1, function.start
        while table and ((change := cursor.leb()) or reached == function.start):
            value += -(change & 1) ^ change >> 1
            if not (length := cursor.leb()) and not change:
                break
            reached += length * self._quantum
            if address < reached:
                return value
        return None

    def rule_at(self, address: int) -> UnwindRule | None:
        with self._elf.parsing():
            function = self._function_at(address)
            size = self._value(function, function.frame_sizes, address) if function else None
            if not function or size is None:
                return None
            name = _string(self._names, function.name)
        if name in _OUTERMOST:
            return UnwindRule((0, 0), {0: (How.UNDEFINED, None)}, 0, False)
        switched = address > function.start and name != _SWITCHES_IN_CHILD
        if function.flags & _TOP_FRAME or (function.flags & _WRITES_SP and switched):
            return _NO_WAY_ON
        return self._rule(size, name in _INJECTED)

    def _rule(self, size: int, injected: bool) -> UnwindRule | None:
        if not (machine := self._machine):
            return None
        saved: dict[int, tuple[How, int | None]] = {}
        if machine.fp is not None:  # nothing says whether a frame holds it
            saved[machine.fp] = How.UNDEFINED, None
        if machine.pushed:
            saved[machine.pc] = How.AT_OFFSET, -machine.pushed
            frame = machine.sp, size + machine.pushed
            return UnwindRule(frame, saved, machine.pc, False, injected)
        link = machine.link or machine.pc - 1
        saved[machine.pc] = (How.AT_OFFSET, -size) if size else (How.IN_REGISTER, link)
        if injected:  # the handler has pushed the link register
            pushed = 16 if machine is AARCH64 else 4
            saved[link] = How.AT_OFFSET, -pushed
            if size:
                saved[machine.pc] = How.AT_OFFSET, -size - pushed
            size += pushed
        return UnwindRule((machine.sp, size), saved, machine.pc, False, injected)

    def _number(self, at: int) -> int:
        return int(struct.unpack_from("<I", self._functions, at)[0])

    def _inline_index(self, function: _Function, address: int) -> int:
        """Negative in the function's own code."""
        if function.table_count <= _INLINE_INDEX:
            return -1
        index = self._value(function, self._number(function.rest + 4 * _INLINE_INDEX), address)
        return -1 if index is None else index

    def _tree(self, function: _Function) -> int | None:
        """Where its inlined calls are listed: from Go 1.18 on, as an offset from `gofunc`."""
        if function.data_count <= _INLINE_TREE:
            return None
        at, size = function.rest + 4 * function.table_count, self._address_size
        at += -at % size + size * _INLINE_TREE
        if self._version < 18:
            return int(self._file.words(self._module[_FUNCTIONS] + at, 1)[0]) or None
        return None if (offset := self._number(at)) == _ABSENT else offset

    def _inlined(self, function: _Function, tree: int, index: int) -> tuple[bytes, int, int]:
        """The name and the kind of the function that was called, and the address of the call."""
        layout = _NEW_CALL if self._version >= 20 else _CALL
        kind, name, place = layout.unpack(self._file.read(tree + index * layout.size, layout.size))
        if function.start + place >= function.stop:
            raise ValueError("an inlined call lies outside its function")
        return _string(self._names, name), kind, function.start + place

    def _trees(self) -> Iterator[tuple[_Function, int]]:
        for function in map(self._function, range(len(self._places))):
            if (tree := self._tree(function)) is not None:
                yield function, tree

    @cached_property
    def _tree_base(self) -> int | None:
        """The word of `moduledata` under which the first few functions' calls all make sense."""
        if self._version < 18:
            return 0
        trials = list(islice(self._trees(), _TRIALS))
        for word in _FUNCTION_DATA:
            with contextlib.suppress(ValueError, IndexError, ElfError):
                base = self._module[word]
                if len({self._inlined(one, base + tree, 0)[0] for one, tree in trials}) > 1:
                    return base
        return None

    @cached_property
    def _wrapper_kind(self) -> int:
        """Its number differs by release, but it is always the last."""
        places = self._places + self._address_size + self._layout.size - 4
        return int(np.frombuffer(self._functions, np.uint8)[places].max())

    def _call(self, function: _Function, address: int, name: bytes, kind: int) -> GoCall:
        number, line = (
            self._value(function, at, address) for at in (function.files, function.lines)
        )
        at = _ABSENT if number is None or number < 0 else int(self._units[function.unit + number])
        file = b"" if at == _ABSENT else _string(self._files, at)
        line = line if file and line and 0 < line < 1 << 31 else 0
        return GoCall(_as_printed(name), file, line, kind == self._wrapper_kind != 0)

    def calls_at(self, address: int) -> list[GoCall]:
        """The function at an address, after those inlined into it; none if it is not Go's."""
        with self._elf.parsing():
            function = self._function_at(address)
            if not function or self._value(function, function.frame_sizes, address) is None:
                return []
            calls: list[GoCall] = []
            while (index := self._inline_index(function, address)) >= 0:
                tree = self._tree(function)
                if tree is None or self._tree_base is None or len(calls) > _INLINED_MAX:
                    raise ValueError("Go's inlined calls are not to be found")
                name, kind, caller = self._inlined(function, self._tree_base + tree, index)
                calls.append(self._call(function, address, name, kind))
                address = caller
            name = _string(self._names, function.name)
            return [*calls, self._call(function, address, name, function.kind)]
