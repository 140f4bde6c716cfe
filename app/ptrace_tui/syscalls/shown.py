"""What reading a log of strace and writing one both need to know of a call's entry."""

from collections.abc import Sequence
from functools import lru_cache

from ptrace_tui.syscalls import memory
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.syscall import Syscall
from ptrace_tui.syscalls.types import ArgumentSite, Switch, Type


@lru_cache(1024)
def _cases(kind: Switch, abi: Abi) -> dict[int, Type]:
    return kind.by_value(abi)


def settled(kind: Type, site: ArgumentSite, registers: Sequence[int]) -> Type:
    """The case of a switch that these arguments choose."""
    while isinstance(kind, Switch):
        value = registers[site.positions[kind.on]] & kind.mask
        kind = _cases(kind, site.abi).get(value, kind.default)
    return kind


def _is_output(kind: Type) -> bool:
    if isinstance(kind, memory.Naming):
        return _is_output(kind.pointer)
    scattered = isinstance(kind, memory.Scattered) and kind.out
    return scattered or isinstance(kind, memory.Out | memory.Alongside)


@lru_cache(1024)
def inputs_of(syscall: Syscall) -> int:
    """How many arguments strace shows before the call has returned, at most."""
    kinds = list(syscall.args.values())
    return next((arg for arg, kind in enumerate(kinds) if _is_output(kind)), len(kinds))
