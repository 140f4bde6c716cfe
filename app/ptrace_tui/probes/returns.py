"""Seeing a function return without harming the program.

The kernel's return probe swaps the return address for a trampoline, which kills a program that
unwinds, moves or inspects its stack. A plain probe on each `ret` does not, so that comes first.
"""

import os
import re

from ptrace_tui.probes.binaries import Owners, programs
from ptrace_tui.probes.code import find_exits
from ptrace_tui.probes.spec import ProbeError
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.symbols.symtab import Symbol
from ptrace_tui.system.linux import kernel_version

_FEW_EXITS = 4  # before Linux 6.10, each costs a perf event in every process
_UNWINDERS = ("__gxx_personality_v0", "rust_eh_personality")
_READS_RETURN_ADDRESS = re.compile(
    r"_*(vfork|clone3?|(sig)?setjmp|(get|set|swap)context|dl(m?open|v?sym)|backtrace)"
)
# Releases in which the trampoline makes a syscall that seccomp filters do not know.
_SECCOMP_KILLS = (((6, 11, 0), (6, 12, 14)), ((6, 13, 0), (6, 13, 3)))


def is_go(file: Elf) -> bool:
    return file.has_section(".go.buildinfo") or file.has_section(".note.go.buildid")


def _may_throw(file: Elf) -> bool:
    imports = file.section(".dynstr")
    return any(
        (imports and name.encode() in imports.data) or file.symbols.named(name)
        for name in _UNWINDERS
    )


def seccomp_kills(release: str, machine: str) -> bool:
    version = kernel_version(release)
    return machine == "x86_64" and any(
        first <= version < mended for first, mended in _SECCOMP_KILLS
    )


def _hazard(file: Elf, name: str, scope: Owners) -> str | None:
    """Why a trampoline could kill the program."""
    if is_go(file):
        return "Go moves and inspects its stacks"
    if _READS_RETURN_ADDRESS.fullmatch(name):
        return "it uses its own return address"
    if _may_throw(file) or any(map(_may_throw, programs(scope))):
        return "an exception cannot pass it"
    if seccomp_kills(os.uname().release, file.machine):
        return "on this kernel, seccomp filters kill a process that has one"
    return None


def plan_return(
    file: Elf, function: Symbol, name: str, scope: Owners, warnings: list[str]
) -> list[int]:
    """The `ret`s to probe, or none for the kernel's return probe."""
    returns, complete = find_exits(file, function)
    if complete and not returns:
        raise ProbeError(f"{name} never returns; probe its entry, without %return")
    if complete and len(returns) <= _FEW_EXITS:
        return returns
    hazard = _hazard(file, name, scope)
    if not hazard:
        return []
    if not returns:
        raise ProbeError(
            f"the kernel's return probe could kill the program ({hazard}), and no `ret` of {name} "
            "was found to probe instead; probe its entry, without %return"
        )
    if not complete:
        warnings.append("it may leave by a jump; a call whose return is not seen counts as lost")
    return returns
