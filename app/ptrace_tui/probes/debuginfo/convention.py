"""Where the calling convention puts arguments as a function is entered."""

from collections.abc import Iterator, Sequence

from ptrace_tui.probes.debuginfo.types import DebugType, Location
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.machines import Machine

_IN_REGISTERS_MAX = 16  # bytes of a struct that x86-64 returns without a hidden pointer


def nth_word(machine: Machine, index: int) -> Location:
    """Of the integer arguments, counting from 0."""
    if index < len(machine.arguments):
        return Location(machine.arguments[index])
    on_stack = index - len(machine.arguments)
    return Location(machine.sp, machine.pushed + on_stack * machine.abi.word, in_memory=True)


def _hidden_pointers(machine: Machine, result: DebugType, plain_c: bool) -> int | None:
    """How many arguments precede the declared ones; None if that is unsure."""
    if result.kind not in ("aggregate", "unknown") or machine.abi is Abi.AARCH64:
        return 0
    if result.kind == "aggregate" and (machine.abi is Abi.I386 or result.size > _IN_REGISTERS_MAX):
        return 1
    return 0 if plain_c and result.kind == "aggregate" else None


def entry_locations(
    machine: Machine, types: Sequence[DebugType], result: DebugType, plain_c: bool = True
) -> Iterator[Location | None]:
    """None for a floating-point register, and from a struct on: a guess could be wrong."""
    word, registers = machine.abi.word, len(machine.arguments)
    hidden = _hidden_pointers(machine, result, plain_c)
    sure = hidden is not None
    integers = min(hidden or 0, registers)
    stacked, floats = (hidden or 0) - integers, 0
    for kind in types:
        sure = sure and kind.kind not in ("aggregate", "array", "unknown") and 0 < kind.size <= 8
        if not sure:
            yield None
        elif kind.kind == "float" and floats < machine.float_registers:
            floats += 1
            yield None
        elif kind.kind != "float" and integers < registers:
            yield nth_word(machine, integers)
            integers += 1
        else:
            yield nth_word(machine, registers + stacked)
            stacked += -(-kind.size // word)
