"""The changes made to BPF instructions between the compiler and the kernel."""

import struct
from collections.abc import Iterable, Mapping

from ptrace_tui.collector.bpf.loader import opcodes as op

_INSTRUCTION = struct.Struct("<BBhi")  # opcode, registers, offset, constant
_JUMP_CLASSES = 5, 6
_TAIL_CALL = 12  # a helper
_HELPERS = 1000  # their numbers lie far below this, and the BTF ids of functions far above


def assemble(instructions: Iterable[tuple[int, int, int, int]]) -> bytes:
    return b"".join(_INSTRUCTION.pack(*instruction) for instruction in instructions)


def with_kernel_functions(code: bytes) -> bytes:
    """bcc knows only helpers, so a call by BTF id is compiled as a helper's and marked here."""
    return assemble(
        (
            opcode,
            op.A_KERNEL_FUNCTION if opcode == op.CALL and value > _HELPERS else registers,
            at,
            value,
        )
        for opcode, registers, at, value in _INSTRUCTION.iter_unpack(code)
    )


def with_maps(code: bytes, descriptors: Mapping[int, int]) -> bytes:
    """The program with each map descriptor replaced."""
    return assemble(
        (opcode, registers, offset, descriptors[value])
        if opcode == op.LOAD_WIDE and registers & 0xF0 == op.A_MAP
        else (opcode, registers, offset, value)
        for opcode, registers, offset, value in _INSTRUCTION.iter_unpack(code)
    )


def with_constants(code: bytes, values: Mapping[int, int]) -> bytes:
    """The program with each 64-bit constant that is a key of `values` replaced."""
    new = list(_INSTRUCTION.iter_unpack(code))
    for at, (opcode, registers, _, low) in enumerate(new):
        if opcode == op.LOAD_WIDE and (old := new[at + 1][3] << 32 | low & 0xFFFFFFFF) in values:
            halves = struct.unpack("<ii", values[old].to_bytes(8, "little"))
            new[at : at + 2] = (opcode, registers, 0, halves[0]), (0, 0, 0, halves[1])
    return assemble(new)


def with_the_threads_stack(code: bytes) -> bytes:
    """The program behind a tail call that is never made, and that the kernel strips again.

    From Linux 6.13 on, a program with no tail call gets one stack for each CPU. A uprobe's program
    can be preempted, and the next thread to hit a probe on that CPU then overwrites its variables.
    """
    never = (op.MOVE, 0, 0, 0), (op.IF_EQUAL, 0, 1, 0), (op.CALL, 0, 0, _TAIL_CALL)
    return assemble(never) + code


def _jumps(opcode: int) -> bool:
    return opcode & 7 in _JUMP_CLASSES and opcode not in (op.CALL, op.EXIT)


def with_explicit_jumps(code: bytes) -> bytes:
    """The program with `goto +0` wherever it would run on into the target of a jump.

    Before Linux 6.7 the verifier refuses a loop that is closed by anything but a jump
    ("back-edge"), and how a loop is laid out is clang's choice. The kernel strips these again.
    """
    old = list(_INSTRUCTION.iter_unpack(code))
    targets = {at + 1 + offset for at, (opcode, _, offset, _) in enumerate(old) if _jumps(opcode)}
    padded = {
        at for at in targets if at and not _jumps(old[at - 1][0]) and old[at - 1][0] != op.EXIT
    }
    places, shift = [], 0
    for at in range(len(old)):
        shift += at in padded
        places.append(at + shift)
    new = []
    for at, (opcode, registers, offset, value) in enumerate(old):
        if at in padded:
            new.append(_INSTRUCTION.pack(op.GOTO, 0, 0, 0))
        distance = places[at + 1 + offset] - places[at] - 1 if _jumps(opcode) else offset
        new.append(_INSTRUCTION.pack(opcode, registers, distance, value))
    return b"".join(new)
