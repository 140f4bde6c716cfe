"""A probe once it is resolved: where it goes, and what it copies."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ptrace_tui.format.probes import ValueShape
from ptrace_tui.symbols.elf import Elf
from ptrace_tui.system.machines import Machine


class Step(NamedTuple):
    offset: int  # added first
    size: int = 0  # bytes then loaded from there


class Index(NamedTuple):
    """A second register, which is added to the first."""

    register: int
    shift: int = 0  # to the left
    size: int = 8  # bytes of it that count; negative if they have a sign


@dataclass(frozen=True)
class Fetch:
    """One value: a register, or 0 for None, taken through some steps."""

    shape: ValueShape
    register: int | None
    steps: tuple[Step, ...]  # the first gives the variable, and is all that must happen at entry
    late: bool = False  # the other steps are taken at the return
    of_result: bool = False
    index: Index | None = None


class Values(NamedTuple):
    fetches: list[Fetch]
    result: ValueShape


@dataclass
class Site:
    name: str
    place: str  # for people
    machine: Machine
    file: Elf | None  # None for the kernel
    position: int  # an offset in the file, or an address in the kernel
    returns: bool
    values: Values
    warnings: list[str]
    exits: list[int] = field(default_factory=list)  # `ret`s that stand in for a return probe
    counts_misses: bool = False  # a second entry in one frame means that a return was missed
    goroutine: bool = False
    static: bool = False
    semaphore: int = 0  # the offset in the file of a counter that is raised while it is probed
    operands: str = ""  # of a static probe, as its note has them
