"""Each machine's registers, by their DWARF numbers."""

from typing import NamedTuple

from ptrace_tui.syscalls.abi import Abi


class Machine(NamedTuple):
    abi: Abi
    word_size: int
    places: tuple[int, ...]  # for each register, its word in the kernel's pt_regs
    sp: int
    fp: int | None
    pc: int  # the last of them
    pushed: int = 0  # bytes that a call puts on the stack
    link: int | None = None  # holds the return address, where the stack does not
    arguments: tuple[int, ...] = ()  # the registers of the first integer arguments
    float_registers: int = 0  # how many floating-point arguments stay off the stack
    result: int = 0
    address_mask: int = 2**32 - 1  # clears the signatures that Arm puts in return addresses


X86_64 = Machine(
    Abi.X86_64,
    8,
    (10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16),
    sp=7,
    fp=6,
    pc=16,
    pushed=8,
    arguments=(5, 4, 1, 2, 8, 9),
    float_registers=8,
    address_mask=2**64 - 1,
)
AARCH64 = Machine(
    Abi.AARCH64,
    8,
    tuple(range(33)),
    sp=31,
    fp=29,
    pc=32,
    link=30,
    arguments=tuple(range(8)),
    float_registers=8,
    address_mask=2**48 - 1,
)
I386 = Machine(Abi.I386, 4, (10, 11, 12, 5, 19, 4, 13, 14, 16), sp=4, fp=5, pc=8, pushed=4)
ARM = Machine(Abi.ARM, 4, (*range(15), 32), sp=13, fp=None, pc=15)
MACHINES = {machine.abi: machine for machine in (X86_64, I386, AARCH64, ARM)}
