"""Where a note says that an argument is: `SIZE@OPERAND`, in the assembler's own syntax."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ptrace_tui.probes.debuginfo.types import Location, TypeKind
from ptrace_tui.probes.site import Index
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.machines import Machine

# Spaces and commas part the operands, except in brackets and after Intel's keywords.
_OPERAND = re.compile(r"(?:\[[^\[\]]*\]|\([^()]*\)|WORD PTR |BYTE PTR |OFFSET |[^\s,])+")
_SIZED = re.compile(r"(?P<sign>-?)(?P<size>[0-9]{1,4})(?P<float>f?)@(?P<place>.*)", re.DOTALL)
_NUMBER = r"0[xX][0-9a-fA-F]{1,16}|[1-9][0-9]{0,19}|0"
_SYMBOL = r"(?:[^\W\d]|\.)[\w.$]*"
_TERM = re.compile(rf"([+-]?)(?:({_NUMBER})|({_SYMBOL})(@GOTOFF)?)(?=[+-]|\Z)")
_X86_MEMORY = re.compile(
    r"(?P<sum>[^%]*?)(?:\((?P<base>%\w+)?(?:,(?P<index>%\w+)(?:,(?P<scale>[1248]))?)?\))?"
)
_ARM_MEMORY = re.compile(
    r"\[(?P<base>\w+)(?:,(?:(?P<index>[xw][0-9]+)"
    r"(?:,(?P<extension>lsl|sxtx|[su]xtw)#?(?P<shift>[0-4])?)?|#?(?P<low>:lo12:)?(?P<sum>.+)))?\]"
)
_UNKNOWN_FORM = "its form is not understood"
_ARM_PAGE = 4096


class UnreadableError(Exception):
    """Says why an argument cannot be read."""


class SiteContext(NamedTuple):
    """What an operand's meaning depends on."""

    machine: Machine
    site: int  # its address
    movable: bool  # the file can be loaded anywhere
    address_of: Callable[[str], int]  # a symbol's; raises UnreadableError


class Operand(NamedTuple):
    kind: TypeKind  # unknown, if the note does not say
    size: int
    location: Location
    added: Index | None = None
    shift: int = 0  # bits below it in its register


class _Register(NamedTuple):
    number: int  # DWARF's
    size: int
    shift: int = 0


class _Place(NamedTuple):
    location: Location
    added: Index | None = None
    register: _Register | None = None  # if that holds the value itself


def _x86_registers(order: str, wide: bool) -> dict[str, _Register]:
    found = {}
    for number, name in enumerate(order.split()):
        found[f"%e{name}"], found[f"%{name}"] = _Register(number, 4), _Register(number, 2)
        found[f"%{name.removesuffix('x')}l"] = _Register(number, 1)
        if name.endswith("x"):
            found[f"%{name[0]}h"] = _Register(number, 1, shift=8)
        if wide:
            found[f"%r{name}"] = _Register(number, 8)
    for number in range(8, 16) if wide else ():
        for suffix, size in ("", 8), ("d", 4), ("w", 2), ("b", 1), ("l", 1):
            found[f"%r{number}{suffix}"] = _Register(number, size)
    return found


def _arm_registers() -> dict[str, _Register]:
    found = {"fp": _Register(29, 8), "lr": _Register(30, 8), "sp": _Register(31, 8)}
    for number in range(31):
        found[f"x{number}"], found[f"w{number}"] = _Register(number, 8), _Register(number, 4)
    return found


_REGISTERS = {
    Abi.X86_64: _x86_registers("ax dx cx bx si di bp sp", wide=True),
    Abi.I386: _x86_registers("ax cx dx bx sp bp si di", wide=False),
    Abi.AARCH64: _arm_registers(),
}


def _register(name: str, context: SiteContext) -> _Register:
    if found := _REGISTERS[context.machine.abi].get(name):
        return found
    raise UnreadableError("a probe sees only the general registers")


def _pointer(name: str, context: SiteContext) -> int:
    """A register in an address."""
    register = _register(name, context)
    if register.size != context.machine.word_size:
        raise UnreadableError(_UNKNOWN_FORM)
    return register.number


def _sum(text: str, context: SiteContext) -> tuple[int, bool]:
    """Its value, and whether that is an address in the file."""
    total, addresses, at = 0, 0, 0
    text = text[1:-1] if text.startswith("(") and text.endswith(")") else text
    while at < len(text):
        if not (term := _TERM.match(text, at)):
            raise UnreadableError(_UNKNOWN_FORM)
        sign, number, symbol, from_table = term.groups()
        value = context.address_of(symbol) if symbol else int(number, 0)
        factor = -1 if sign == "-" else 1
        if from_table:
            value -= context.address_of("_GLOBAL_OFFSET_TABLE_")
        elif symbol:
            addresses += factor
        total, at = total + factor * value, term.end()
    if addresses not in (0, 1):
        raise UnreadableError(_UNKNOWN_FORM)
    return total, bool(addresses)


def _in_file(address: int, context: SiteContext, in_memory: bool) -> Location:
    """At a hit the program counter is the site, wherever the file was loaded."""
    return Location(context.machine.pc, address - context.site, in_memory)


def _x86_memory(match: re.Match[str], context: SiteContext) -> _Place:
    offset, in_file = _sum(match["sum"], context)
    base, index = match["base"], None
    if match["index"]:
        index = Index(_pointer(match["index"], context), int(match["scale"] or 1).bit_length() - 1)
    if in_file and (base == "%rip" or (not base and context.movable)):
        return _Place(_in_file(offset, context, True), index)
    if base == "%rip" or (in_file and context.movable and index) or not (base or index or in_file):
        raise UnreadableError(_UNKNOWN_FORM)  # a bare number is a constant in Intel's syntax
    if in_file and context.movable:
        return _Place(_in_file(offset, context, True), Index(_pointer(base, context)))
    return _Place(Location(_pointer(base, context) if base else None, offset, True), index)


def _x86(text: str, context: SiteContext) -> _Place:
    if text.startswith(("%fs:", "%gs:")):
        raise UnreadableError("it is thread-local")
    if text.startswith("%"):
        register = _register(text, context)
        return _Place(Location(register.number), register=register)
    if text.startswith("$") and text != "$":
        value, in_file = _sum(text[1:], context)
        return _Place(_in_file(value, context, False) if in_file else Location(None, value))
    match = _X86_MEMORY.fullmatch(text)
    if not match or f"%{text}" in _REGISTERS[context.machine.abi]:
        raise UnreadableError(_UNKNOWN_FORM)
    return _x86_memory(match, context)


def _arm_memory(match: re.Match[str], context: SiteContext) -> _Place:
    base = _pointer(match["base"], context)
    if match["index"]:
        register = _register(match["index"], context)
        if (register.size == 4) != (match["extension"] in ("sxtw", "uxtw")):
            raise UnreadableError(_UNKNOWN_FORM)
        size = -4 if match["extension"] == "sxtw" else register.size
        index = Index(register.number, int(match["shift"] or 0), size)
        return _Place(Location(base, 0, True), index)
    offset, in_file = _sum(match["sum"] or "", context)
    if in_file != bool(match["low"]):
        raise UnreadableError(_UNKNOWN_FORM)
    return _Place(Location(base, offset % _ARM_PAGE if in_file else offset, True))


def _arm(text: str, context: SiteContext) -> _Place:
    if match := _ARM_MEMORY.fullmatch(text):
        return _arm_memory(match, context)
    if text in ("xzr", "wzr"):
        return _Place(Location(None))
    if re.fullmatch(rf"#?-?(?:{_NUMBER})", text):
        return _Place(Location(None, int(text.lstrip("#"), 0)))
    if not re.fullmatch(r"[a-z][0-9]+|sp|fp|lr", text):
        raise UnreadableError(_UNKNOWN_FORM)
    register = _register(text, context)
    return _Place(Location(register.number), register=register)


def split_operands(text: str) -> list[str]:
    return _OPERAND.findall(text)


def parse_operand(text: str, context: SiteContext) -> Operand:
    """Raises UnreadableError. The size before the @ counts, whatever name a register is given."""
    machine, sized = context.machine, _SIZED.fullmatch(text)
    parse = _arm if machine.abi is Abi.AARCH64 else _x86
    location, index, register = parse((sized["place"] if sized else text).replace(" ", ""), context)
    shift = register.shift if register else 0
    if not sized:
        size = register.size if register else machine.word_size
        return Operand("unknown", size, location, index, shift)
    size = int(sized["size"])
    if size not in ((4, 8) if sized["float"] else (1, 2, 4, 8)):
        raise UnreadableError(f"it is {size} bytes long")
    if register and size > (register.size if shift else machine.word_size):
        raise UnreadableError("the note names only one of the registers that hold it")
    kind: TypeKind = "float" if sized["float"] else "signed" if sized["sign"] else "unsigned"
    return Operand(kind, size, location, index, shift)
