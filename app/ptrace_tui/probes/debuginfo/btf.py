"""The signatures of kernel functions, from BTF."""

from ptrace_tui.probes.debuginfo.convention import entry_locations
from ptrace_tui.probes.debuginfo.types import (
    UNKNOWN,
    VOID,
    DebugType,
    Member,
    Signature,
    TypeKind,
    Variable,
)
from ptrace_tui.symbols.btf import Btf, BtfKind, BtfType
from ptrace_tui.system.machines import Machine

_SIGNED, _BOOL = 1 << 24, 4 << 24


def _enum(btf: Btf, found: BtfType) -> DebugType:
    """The flag says that it is signed."""
    bits = found.size_or_type * 8
    stride = 3 if found.kind is BtfKind.ENUM64 else 2
    constants = []
    for at in range(0, len(found.extra), stride):
        name, *words = found.extra[at : at + stride]
        value = sum(word << 32 * index for index, word in enumerate(words)) & (1 << bits) - 1
        constants.append((value - (value >> bits - 1 << bits) * found.flag, btf.string(name)))
    kind: TypeKind = "signed" if found.flag else "unsigned"
    return DebugType(kind, found.size_or_type, found.name, constants=tuple(constants))


def _type(btf: Btf, number: int) -> DebugType:
    found = btf.underlying(number)
    size = found.size_or_type
    match found.kind:
        case BtfKind.VOID:
            return VOID
        case BtfKind.INT:
            kind: TypeKind = "signed" if found.extra[0] & _SIGNED else "unsigned"
            kind = "bool" if found.extra[0] & _BOOL else kind
            return DebugType(kind, size, found.name, btf.is_const(number))
        case BtfKind.ENUM | BtfKind.ENUM64:
            return _enum(btf, found)
        case BtfKind.POINTER:
            return DebugType("pointer", 8, target=lambda: _type(btf, found.size_or_type))
        case BtfKind.ARRAY:
            return DebugType("array", target=lambda: _type(btf, found.extra[0]))
        case BtfKind.STRUCT | BtfKind.UNION:
            return DebugType(
                "aggregate",
                size,
                found.name,
                members=lambda: {
                    member.name: Member(_type(btf, member.type), member.bit_offset, member.bits)
                    for member in btf.members(found)
                },
            )
    return UNKNOWN


def kernel_signature(btf: Btf, function: str, machine: Machine) -> Signature | None:
    numbers = btf.named(BtfKind.FUNCTION).get(function, [])
    if len(numbers) != 1:
        return None
    prototype = btf.type(btf.type(numbers[0]).size_or_type)
    result = _type(btf, prototype.size_or_type)
    declared = zip(prototype.extra[::2], prototype.extra[1::2], strict=True)
    types = {
        btf.string(name) or f"arg{index}": _type(btf, number)
        for index, (name, number) in enumerate(declared, 1)
        if number  # 0 stands for `...`
    }
    locations = entry_locations(machine, list(types.values()), result)
    return Signature(list(map(Variable, types, types.values(), locations)), result)
