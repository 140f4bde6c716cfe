"""Linking the callbacks of `REPEAT` in kernel.h, which bcc cannot do."""

import os
import re
import struct
from collections.abc import Callable, Sequence
from functools import cache

from ptrace_tui.system import opcodes as op
from ptrace_tui.system.bpf import RAW_TRACEPOINT_PROGRAM, create_map, load_program
from ptrace_tui.system.opcodes import assemble

PREFIX = "callback_"

_USE = re.compile(rf"^int {PREFIX}(\w+)\(", re.MULTILINE)
_PLACEHOLDER = 0x4341_4C4C_0000_0000
_REFERENCE = struct.Struct("<BB2xi4xi")  # an instruction that loads a 64-bit constant
_TAIL_CALL, _LOOP = 12, 181  # helpers
_PROGRAM_ARRAY = 3
_SECOND_HALF = 0, 0, 0, 0
# The kernel passes the number of the turn first. bcc lets a function have one plain argument.
_ONE_ARGUMENT = assemble([(op.COPY, 1 | 2 << 4, 0, 0)])


def placeholders(source: str) -> dict[str, int]:
    """By the name of each callback, the constant that stands for it in compiled code."""
    return {name: _PLACEHOLDER + n for n, name in enumerate(_USE.findall(source), 1)}


def _references(code: bytes | bytearray, number: int) -> list[int]:
    half = struct.pack("<i4xi", number & 0xFFFFFFFF, number >> 32)
    places = (found.start() - 4 for found in re.finditer(re.escape(half), code))
    return [at for at in places if at % 8 == 0 and code[at] == op.LOAD_WIDE]


def with_callbacks(
    main: bytes, numbers: dict[str, int], code_of: Callable[[str], bytes]
) -> tuple[bytes, Sequence[int]]:
    """The program with the callbacks that it needs behind it, and the instruction of each."""
    code, starts = bytearray(main), dict[str, int]()
    while waiting := [(name, at) for name, n in numbers.items() for at in _references(code, n)]:
        for name, at in waiting:
            if name not in starts:
                starts[name] = len(code) // 8
                code += _ONE_ARGUMENT + code_of(PREFIX + name)
            registers = code[at + 1] | op.A_CALLBACK
            _REFERENCE.pack_into(code, at, op.LOAD_WIDE, registers, starts[name] - at // 8 - 1, 0)
    return bytes(code), list(starts.values())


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
        os.close(load_program(RAW_TRACEPOINT_PROGRAM, code, 0, 0, callbacks=[len(trial)]))
    except OSError:
        return False
    finally:
        os.close(stages)
    return True
