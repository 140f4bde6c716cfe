"""Types, from DWARF."""

import os

from ptrace_tui.probes.debuginfo.types import UNKNOWN, VOID, DebugType, Member, TypeKind
from ptrace_tui.symbols.entries import Die, attribute, declaration_with, referenced

_QUALIFIERS = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
_AGGREGATES = ("structure_type", "class_type", "union_type")
_ENCODINGS: dict[int, TypeKind] = {
    1: "unsigned",
    2: "bool",
    4: "float",
    5: "signed",
    6: "signed",
    7: "unsigned",
    8: "unsigned",
    16: "unsigned",
}


def name_of(die: Die) -> str:
    return os.fsdecode(attribute(die, "DW_AT_name") or b"")


def _enum(die: Die, size: int) -> DebugType:
    values = {
        int(attribute(child, "DW_AT_const_value")): name_of(child)
        for child in die.iter_children()
        if child.tag == "DW_TAG_enumerator"
    }
    signed = type_of(die).kind == "signed" or min(values, default=0) < 0
    kind: TypeKind = "signed" if signed else "unsigned"
    return DebugType(kind, size, name_of(die), constants=tuple(values.items()))


def _members(aggregate: Die) -> dict[str, Member]:
    """With those of its anonymous members and its bases."""
    members: dict[str, Member] = {}
    for die in aggregate.iter_children():
        place = attribute(die, "DW_AT_data_member_location") or 0
        if die.tag not in ("DW_TAG_member", "DW_TAG_inheritance") or not isinstance(place, int):
            continue
        if attribute(die, "DW_AT_declaration"):  # a static member
            continue
        kind, bits = type_of(die), attribute(die, "DW_AT_bit_size") or 0
        offset = place * 8 + (attribute(die, "DW_AT_data_bit_offset") or 0)
        if (from_top := attribute(die, "DW_AT_bit_offset")) is not None:  # before DWARF 5
            offset += (attribute(die, "DW_AT_byte_size") or kind.size) * 8 - from_top - bits
        if name := name_of(die):
            members[name] = Member(kind, offset, bits)
            continue
        for name, inner in kind.members().items():
            members.setdefault(name, inner._replace(bit_offset=offset + inner.bit_offset))
    return members


def type_of(typed: Die, const: bool = False) -> DebugType:
    """Of a variable, a member or a function's result, or what a type refers to."""
    holder = declaration_with(typed, "DW_AT_type")
    if not holder:
        return VOID
    die = referenced(holder, "DW_AT_type")
    tag, size = str(die.tag).removeprefix("DW_TAG_"), int(attribute(die, "DW_AT_byte_size") or 0)
    if tag in _QUALIFIERS:
        return type_of(die, const or tag == "const_type")
    if tag == "base_type":
        kind = _ENCODINGS.get(attribute(die, "DW_AT_encoding"), "aggregate")
        return DebugType(kind, size, name_of(die), const)
    if tag == "enumeration_type":
        return _enum(die, size)
    if tag in _POINTERS:
        return DebugType("pointer", die.cu["address_size"], target=lambda: type_of(die))
    if tag == "array_type":
        return DebugType("array", target=lambda: type_of(die))
    if tag in _AGGREGATES:
        return DebugType("aggregate", size, name_of(die), members=lambda: _members(die))
    return UNKNOWN
