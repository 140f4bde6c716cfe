"""Where a variable is at one address, from DWARF. What is not plainly there is not shown."""

from collections.abc import Callable
from typing import Any

from elftools.dwarf.dwarf_expr import DWARFExprParser

from ptrace_tui.probes.debuginfo.types import Location
from ptrace_tui.symbols.entries import Die, attribute

Operations = list[tuple[str, Any]]
FrameAddress = Callable[[], Location | None]  # the canonical one, as a register plus an offset

_CONSTANTS = {f"const{size}{sign}" for size in ("", 1, 2, 4, 8) for sign in "us"}


def has_one_place(die: Die) -> bool:
    """Whether one expression stands for all of its life. It then ignores the prologue."""
    found = die.attributes.get("DW_AT_location")
    return bool(found) and isinstance(found.value, list)


def _listed(die: Die, offset: int, address: int, at_entry: bool) -> list[int]:
    start = die.cu.get_top_DIE().attributes.get("DW_AT_low_pc")
    base = start.value if start else 0
    for entry in die.dwarfinfo.location_lists().get_location_list_at_offset(offset, die):
        if hasattr(entry, "base_address"):
            base = entry.base_address
            continue
        place = address - (0 if entry.is_absolute else base)
        # An empty stretch holds a parameter that is changed before the first instruction.
        if (
            entry.begin_offset
            <= place
            < entry.end_offset + (at_entry and entry.begin_offset == place)
        ):
            return list(entry.loc_expr)
    return []


def _operations(die: Die, name: str, address: int, at_entry: bool) -> Operations:
    value = die.attributes[name].value if name in die.attributes else []
    code = value if isinstance(value, list) else _listed(die, value, address, at_entry)
    parsed = DWARFExprParser(die.cu.structs).parse_expr(code)
    return [(op.op_name.removeprefix("DW_OP_"), op.args) for op in parsed]


def _numbered(name: str, prefix: str) -> int | None:
    number = name.removeprefix(prefix)
    return int(number) if number.isdigit() else None


def _sum(name: str, args: Any, frame_base: FrameAddress) -> Location | None:
    """What one operation computes, if that is a register plus a constant."""
    if (register := _numbered(name, "breg")) is not None:
        return Location(register, args[0])
    if (literal := _numbered(name, "lit")) is not None:
        return Location(None, literal)
    if name in _CONSTANTS:
        return Location(None, args[0])
    if name == "fbreg" and (base := frame_base()):
        return Location(base.register, base.offset + args[0])
    return None


def _location(operations: Operations, frame_base: FrameAddress) -> Location | None:
    match operations:
        case [(name, _)] if (register := _numbered(name, "reg")) is not None:
            return Location(register)
        case [(name, args)] if address := _sum(name, args, frame_base):
            return address._replace(in_memory=True)
        case [(name, args), ("stack_value", _)]:
            return _sum(name, args, frame_base)
    return None


def locate(
    variable: Die, function: Die, address: int, at_entry: bool, frame: FrameAddress
) -> Location | None:
    def frame_base() -> Location | None:
        operations = _operations(function, "DW_AT_frame_base", address, at_entry)
        if operations == [("call_frame_cfa", [])]:
            return frame()
        base = None if at_entry else _location(operations, frame)
        return base and base._replace(in_memory=False)

    if isinstance(constant := attribute(variable, "DW_AT_const_value"), int):
        return Location(None, constant)
    return _location(_operations(variable, "DW_AT_location", address, at_entry), frame_base)
