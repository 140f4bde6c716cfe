"""Which Python a file holds, by what it exports. Stripping leaves all of that."""

import contextlib

from ptrace_tui.symbols.address_space import AddressSpace
from ptrace_tui.symbols.elf import Elf, ElfError, open_elf
from ptrace_tui.symbols.modules import VDSO, Module
from ptrace_tui.symbols.python.layouts import LAYOUTS, PythonLayout
from ptrace_tui.symbols.python.objects import Content, number_in, read_object

_EVALUATION = "_PyEval_EvalFrameDefault"
_ANY_VERSION = "PyEval_EvalCode"
_FIRST_EXPORTED = {10: "PyAIter_Check", 9: "PyFrame_GetCode"}  # before there was Py_Version
# From 3.13 on _PyRuntime begins with the build's own offsets. These are ours, and where each is.
_COOKIE = b"xdebugpy"
_OWN_OFFSETS = {
    "frame": (184, 208),
    "thread_id": (192, 216),
    "previous": (232, 256),
    "code": (240, 264),
    "instruction": (248, 272),
    "owner": (264, 288),
    "file": (280, 320),
    "name": (288, 328),
    "lines": (304, 344),
    "first_line": (312, 352),
    "bytecode": (344, 384),
    "type": (360, 408),
    "bytes": (528, 608),
    "state": (544, 624),
    "length": (552, 632),
    "ascii_text": (560, 640),
}
_OWN_OFFSETS_BYTES = 648


class Interpreter:
    """`layout` is None for a build that we do not know. Its methods take the module's offsets."""

    def __init__(self, elf: Elf) -> None:
        self._elf = elf
        self._depths: dict[int, int | None] = {}
        self.version = self._version()
        self.layout = self._layout()

    def _read(self, address: int, size: int) -> bytes | None:
        offset = self._elf.offset_of(address)
        with contextlib.suppress(ElfError):
            return None if offset is None else self._elf.read(offset, size)
        return None

    def _variable(self, name: str, size: int) -> bytes:
        addresses = self._elf.addresses_of(name)
        return (self._read(min(addresses), size) if addresses else None) or b""

    def _version(self) -> tuple[int, int] | None:
        if number := self._variable("Py_Version", 4):
            return number[3], number[2]
        known = (minor for minor, name in _FIRST_EXPORTED.items() if self._elf.addresses_of(name))
        return next(((3, minor) for minor in known), None)

    def _layout(self) -> PythonLayout | None:
        fitting = [one for one in LAYOUTS if (3, one.minor) == self.version]
        if not fitting or self._elf.word_size != 8:
            return None
        if fitting[0].minor < 13:
            return fitting[0]
        own = self._variable("_PyRuntime", _OWN_OFFSETS_BYTES)
        for layout in fitting if own.startswith(_COOKIE) else ():
            places = ((name, at[layout.minor - 13]) for name, at in _OWN_OFFSETS.items())
            if all(getattr(layout, name) == number_in(own, at) for name, at in places):
                return layout
        return None

    def into_evaluation(self, offset: int) -> int | None:
        """How far that lies in the function that runs bytecode, or in a named cold part of it."""
        if offset not in self._depths:
            address = self._elf.address_of(offset) or 0
            symbol = self._elf.symbols.at(address)
            inside = symbol and symbol.name.startswith(_EVALUATION)
            self._depths[offset] = address - symbol.address if symbol and inside else None
        return self._depths[offset]

    def static_object(
        self, space: AddressSpace, module: Module, address: int, text: bool
    ) -> Content:
        """One that is compiled into the interpreter, and so is as its file has it."""
        assert self.layout
        code = next(segment for segment in self._elf.segments if segment.executable)
        bias = next((m.bias for m in space.mappings if m.module is module), 0)
        own_address = address - (bias + code.offset - code.address)
        return read_object(self._read, self.layout, own_address, text=text)


def interpreter_in(module: Module) -> Interpreter | None:
    """It reads the file through a descriptor of its own, so any one thread may use it."""
    if not module.stream or module.path == VDSO or module.overwritten():
        return None
    with contextlib.suppress(ElfError):
        elf = open_elf(f"/proc/self/fd/{module.stream.fileno()}")
        with contextlib.suppress(ElfError):
            if elf.addresses_of(_ANY_VERSION) and len(elf.symbols):
                return Interpreter(elf)
        elf.close()
    return None
