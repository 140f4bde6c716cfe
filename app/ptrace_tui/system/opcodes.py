"""The few BPF instructions that we write or look for."""

import struct
from collections.abc import Iterable

MOVE, COPY, ADD = 0xB7, 0xBF, 0x07  # a constant; a register; a constant
LOAD_WORD, LOAD_WIDE = 0x79, 0x18  # from memory; a constant, which takes two instructions
STORE_WORD = 0x7B
GOTO, IF_EQUAL, CALL, EXIT = 0x05, 0x15, 0x85, 0x95

# In place of the source register, these say what a constant stands for.
A_MAP, A_MAPS_VALUE, A_CALLBACK = 1 << 4, 2 << 4, 4 << 4
A_FUNCTION, A_KERNEL_FUNCTION = 1 << 4, 2 << 4


def assemble(instructions: Iterable[tuple[int, int, int, int]]) -> bytes:
    """Each is an opcode, registers, an offset and a constant."""
    return b"".join(struct.pack("<BBhi", *instruction) for instruction in instructions)
