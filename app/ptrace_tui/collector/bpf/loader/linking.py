"""Linking the functions of `CALL` and the callbacks of `REPEAT` in kernel.h, which bcc cannot."""

import os
import re
import struct
from collections.abc import Callable
from functools import cache

from ptrace_tui.system import opcodes as op
from ptrace_tui.system.bpf import RAW_TRACEPOINT_PROGRAM, Subprogram, create_map, load_program
from ptrace_tui.system.opcodes import assemble

_DEFINITION = re.compile(r"^(?:int|u64) ((?:callback|function)_\w+)\(", re.MULTILINE)
_FUNCTION, _CALLBACK = 0x4300_0000, 0x4341_4C4C_0000_0000  # above any helper, and any BTF id
_TAIL_CALL, _LOOP = 12, 181  # helpers
_PROGRAM_ARRAY = 3
_SECOND_HALF = 0, 0, 0, 0
# The kernel passes the number of the turn first. bcc lets a function have one plain argument.
_ONE_ARGUMENT = assemble([(op.COPY, 1 | 2 << 4, 0, 0)])


def placeholders(source: str) -> dict[str, int]:
    """By the name of each, the constant that stands for it in compiled code."""
    names = enumerate(_DEFINITION.findall(source), 1)
    return {
        name: n + (_CALLBACK if name.startswith("callback") else _FUNCTION) for n, name in names
    }


def _references(code: bytearray, number: int) -> list[int]:
    """The instructions that call it, or that load it as a constant."""
    opcode, value = op.CALL, struct.pack("<i", number & 0xFFFFFFFF)
    if number > _CALLBACK:
        opcode, value = op.LOAD_WIDE, value + struct.pack("<4xi", number >> 32)
    places = (found.start() - 4 for found in re.finditer(re.escape(value), code))
    return [at // 8 for at in places if at % 8 == 0 and code[at] == opcode]


def linked(
    main: bytes, numbers: dict[str, int], code_of: Callable[[str], bytes]
) -> tuple[bytes, list[Subprogram]]:
    """The program with all that it needs behind it."""
    code, added = bytearray(main), dict[str, Subprogram]()
    while waiting := [(name, at) for name, n in numbers.items() for at in _references(code, n)]:
        for name, at in waiting:
            is_callback = numbers[name] > _CALLBACK
            if name not in added:
                added[name] = Subprogram(len(code) // 8, is_callback)
                code += (_ONE_ARGUMENT if is_callback else b"") + code_of(name)
            distance, register = added[name].start - at - 1, code[8 * at + 1] & 15
            reference = [(op.CALL, op.A_FUNCTION, 0, distance)]
            if is_callback:
                reference = [(op.LOAD_WIDE, register | op.A_CALLBACK, 0, distance), _SECOND_HALF]
            code[8 * at : 8 * (at + len(reference))] = assemble(reference)
    return bytes(code), list(added.values())


@cache
def can_call_back() -> bool:
    """From Linux 5.17 on, or 6.0 on Arm, where tail calls were in the way; and with the JIT on."""
    stages = create_map("", _PROGRAM_ARRAY, 4, 4, 1, 0)
    trial = [
        *((op.LOAD_WIDE, 2 | op.A_MAP, 0, stages), _SECOND_HALF),
        (op.MOVE, 3, 0, 0),
        (op.CALL, 0, 0, _TAIL_CALL),
        *((op.MOVE, register, 0, 0) for register in (1, 3, 4)),
        *((op.LOAD_WIDE, 2 | op.A_CALLBACK, 0, 3), _SECOND_HALF),
        (op.CALL, 0, 0, _LOOP),
        (op.EXIT, 0, 0, 0),
    ]
    callback = (op.MOVE, 0, 0, 0), (op.EXIT, 0, 0, 0)
    try:
        code = assemble([*trial, *callback])
        os.close(
            load_program(
                RAW_TRACEPOINT_PROGRAM, code, 0, 0, subprograms=[Subprogram(len(trial), True)]
            )
        )
    except OSError:
        return False
    finally:
        os.close(stages)
    return True
