"""What a function's machine code allows. A breakpoint inside an instruction would corrupt it."""

import re
from collections.abc import Callable
from typing import NamedTuple

import capstone  # type: ignore[import-untyped]

from ptrace_tui.probes.spec import ProbeError
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.symbols.symtab import Symbol

_ARM64 = getattr(capstone, "CS_ARCH_AARCH64", None) or capstone.CS_ARCH_ARM64  # renamed in 6
_DECODERS = {
    "x86_64": (capstone.CS_ARCH_X86, capstone.CS_MODE_64),
    "i386": (capstone.CS_ARCH_X86, capstone.CS_MODE_32),
    "aarch64": (_ARM64, capstone.CS_MODE_LITTLE_ENDIAN),
}
_ARM_INSTRUCTION = 4
_INSTRUCTION_MAX = 15
_FUNCTION_MAX = 1 << 20
_TAIL_CALLS_MAX = 8
# x86's, then Arm's. A return that checks a signature cannot be probed, so it counts as a jump.
_JUMP = re.compile(r"j\w+|loop\w*|b|bc?\.\w+|[ct]bn?z|br(a[ab]z?)?|reta[ab]")
_ENDINGS = ("ret", "jmp", "call", "ud2", "hlt", "int3", "nop", "b", "bl", "brk", "udf")
# The registers that Go's stack check writes hold no arguments.
_STACK_CHECK = re.compile(r"(cmp|jb|b\.lo) .*|\w+ (r12|x16|x17|x27),.*")
_STACK_CHECK_MAX = 8  # instructions
# The kernel refuses lock and most segment prefixes, and has taken vector instructions for jumps.
_UNSAFE = re.compile(rb"[\x66\x67\xf2\xf3]*[\xf0\x26\x2e\x36\x3e\x62\xc4\xc5]")


class Instruction(NamedTuple):
    address: int
    size: int
    mnemonic: str
    operands: str

    @property
    def operation(self) -> str:
        """Without a prefix such as `bnd` or `notrack`."""
        return self.mnemonic.rpartition(" ")[2]

    @property
    def jumps(self) -> bool:
        return bool(_JUMP.fullmatch(self.operation))

    @property
    def target(self) -> int | None:
        """Of a jump; None if it is computed."""
        last = self.operands.rpartition(", ")[2].lstrip("#")
        return int(last, 0) if last[:1].isdigit() else None


class Exits(NamedTuple):
    returns: list[int]
    complete: bool  # every call that returns does so through one of them


def _bytes(elf: Elf, address: int, size: int) -> bytes:
    offset = elf.offset_of(address)
    return b"" if offset is None else elf.read(offset, size)


def _decode(elf: Elf, function: Symbol) -> list[Instruction]:
    """Empty unless all of it decodes, and every jump lands on an instruction."""
    if function.size > _FUNCTION_MAX:
        return []
    decoder = capstone.Cs(*_DECODERS[elf.machine])
    code = _bytes(elf, function.address, function.size)
    found = [Instruction(*facts) for facts in decoder.disasm_lite(code, function.address)]
    body = range(function.address, function.address + function.size)
    # glibc jumps over a lock prefix when a process has one thread.
    starts = {i.address + skip for i in found for skip in range(1 + i.mnemonic.startswith("lock"))}
    targets = {i.target for i in found if i.jumps and i.target is not None and i.target in body}
    return found if sum(i.size for i in found) == function.size and targets <= starts else []


def check_place(elf: Elf, function: Symbol, address: int, *, trusted: bool) -> None:
    """Raises unless it is safe. `trusted`: the compiler says that an instruction starts there."""
    where = f"{function.name}+{address - function.address}"
    if elf.machine == "aarch64":
        if address % _ARM_INSTRUCTION:
            raise ProbeError(f"{where} is inside an instruction; use a multiple of 4")
        return
    if not trusted:
        starts = [instruction.address for instruction in _decode(elf, function)]
        if not starts:
            raise ProbeError(f"cannot tell whether {where} starts an instruction; probe a :LINE")
        if address not in starts:
            start = max(start for start in starts if start < address) - function.address
            raise ProbeError(f"{where} is inside an instruction, which starts at +{start}")
    if _UNSAFE.match(_bytes(elf, address, _INSTRUCTION_MAX)):
        raise ProbeError(
            f"the kernel cannot safely probe the locked or vector instruction at {where}; "
            "try another +OFFSET or :LINE"
        )


def is_nop(elf: Elf, address: int, function: Symbol | None) -> bool:
    """Not if it only looks like one, inside another instruction of the function."""
    if not any(s.executable and 0 <= address - s.address < s.size for s in elf.segments):
        return False
    if elf.machine == "aarch64" and address % _ARM_INSTRUCTION:
        return False
    whole = _decode(elf, function) if function else []
    if whole:
        return any(i.address == address and i.operation == "nop" for i in whole)
    decoder = capstone.Cs(*_DECODERS[elf.machine])
    first = decoder.disasm_lite(_bytes(elf, address, _INSTRUCTION_MAX), address, 1)
    return any(Instruction(*facts).operation == "nop" for facts in first)


def find_exits(
    elf: Elf, function: Symbol, function_at: Callable[[int], Symbol | None] | None = None
) -> Exits:
    """Its `ret` instructions, with those of its cold part and of the functions that it jumps to.

    By default those are found among the symbols.
    """
    function_at = function_at or elf.symbols.at
    returns, complete = [], True
    functions = [function]
    for current in functions:
        instructions = _decode(elf, current)
        # Assembly may run on into the function that follows it.
        complete = complete and bool(instructions) and instructions[-1].operation in _ENDINGS
        returns += [i.address for i in instructions if i.operation == "ret"]
        for target in {i.target for i in instructions if i.jumps}:
            if target is not None and 0 <= target - current.address < current.size:
                continue
            other = None if target is None else function_at(target)
            if other and any(known.address == other.address for known in functions):
                continue
            if other and len(functions) <= _TAIL_CALLS_MAX:
                functions.append(other)
            else:
                complete = False
    return Exits(sorted(set(returns)), complete)


def jumps_back_to(elf: Elf, function: Symbol, address: int) -> bool:
    """Whether a loop, or a tail call to itself, passes this address more than once in a call."""
    return any(i.jumps and i.target == address for i in _decode(elf, function))


def after_stack_check(elf: Elf, function: Symbol) -> int:
    """A Go function starts again after growing its stack; what follows the check runs once."""
    for instruction in _decode(elf, function)[:_STACK_CHECK_MAX]:
        if instruction.operation in ("jbe", "b.ls"):
            return instruction.address + instruction.size
        if not _STACK_CHECK.fullmatch(f"{instruction.operation} {instruction.operands}"):
            break
    return function.address
