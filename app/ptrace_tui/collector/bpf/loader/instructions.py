"""The changes made to BPF instructions between the compiler and the kernel."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.system import opcodes as op

_FIELDS = np.dtype([("opcode", "u1"), ("registers", "u1"), ("offset", "<i2"), ("value", "<i4")])
_JUMP_CLASSES = 5, 6
_TAIL_CALL = 12  # a helper
_HELPERS = 1000  # their numbers lie far below this, and the BTF ids of functions far above


def _parsed(code: bytes) -> NDArray[np.void]:
    return np.frombuffer(code, _FIELDS).copy()


def with_kernel_functions(code: bytes) -> bytes:
    """bcc knows only helpers, so a call by BTF id is compiled as a helper's and marked here."""
    new = _parsed(code)
    new["registers"][(new["opcode"] == op.CALL) & (new["value"] > _HELPERS)] = op.A_KERNEL_FUNCTION
    return new.tobytes()


def with_maps(code: bytes, descriptors: Mapping[int, int]) -> bytes:
    """The program with each map descriptor replaced."""
    new = _parsed(code)
    maps = (new["opcode"] == op.LOAD_WIDE) & (new["registers"] & 0xF0 == op.A_MAP)
    new["value"][maps] = [descriptors[old] for old in new["value"][maps].tolist()]
    return new.tobytes()


def _wide_loads(code: NDArray[np.void]) -> tuple[NDArray[np.intp], list[int]]:
    """The instructions that load a 64-bit constant, and those constants."""
    places = np.flatnonzero(code["opcode"] == op.LOAD_WIDE)
    halves = np.stack((code["value"][places], code["value"][places + 1]), axis=1)
    return places, halves.view("<u8").ravel().tolist()


def with_constants(code: bytes, values: Mapping[int, int], maps: Mapping[int, int]) -> bytes:
    """The program with each 64-bit constant that is a key replaced: by another, or by the address
    of the first value in a map, which is given by its descriptor."""
    new = _parsed(code)
    places, old = _wide_loads(new)
    replaced = np.array([maps.get(one, values.get(one, one)) for one in old], "<u8").view("<i4")
    new["value"][places], new["value"][places + 1] = replaced[::2], replaced[1::2]
    new["registers"][places[[one in maps for one in old]]] |= op.A_MAPS_VALUE
    return new.tobytes()


def with_the_threads_stack(code: bytes) -> bytes:
    """The program behind a tail call that is never made, and that the kernel strips again.

    From Linux 6.13 on, a program with no tail call gets one stack for each CPU. A uprobe's program
    can be preempted, and the next thread to hit a probe on that CPU then overwrites its variables.
    """
    never = (op.MOVE, 0, 0, 0), (op.IF_EQUAL, 0, 1, 0), (op.CALL, 0, 0, _TAIL_CALL)
    return op.assemble(never) + code


def with_explicit_jumps(code: bytes) -> bytes:
    """The program with `goto +0` wherever it would run on into the target of a jump.

    Before Linux 6.7 the verifier refuses a loop that is closed by anything but a jump
    ("back-edge"), and how a loop is laid out is clang's choice. The kernel strips these again.
    """
    new = _parsed(code)
    branches = np.isin(new["opcode"] & 7, _JUMP_CLASSES) & (new["opcode"] != op.CALL)
    jumps = np.flatnonzero(branches & (new["opcode"] != op.EXIT))
    targets = jumps + 1 + new["offset"][jumps]
    padded = np.unique(targets[(targets > 0) & ~branches[targets - 1]])
    places = np.arange(len(new)) + np.searchsorted(padded, np.arange(len(new)), "right")
    new["offset"][jumps] = places[targets] - places[jumps] - 1
    return np.insert(new, padded, np.array((op.GOTO, 0, 0, 0), _FIELDS)).tobytes()
