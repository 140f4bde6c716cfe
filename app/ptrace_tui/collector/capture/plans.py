"""Capture plans in the form that is quickest to follow: a target waits while that is done."""

from dataclasses import dataclass
from functools import lru_cache

from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import LENGTH_IN_MEMORY, Plan, Slot, Trait, When
from ptrace_tui.syscalls.selection import parse_call_set
from ptrace_tui.syscalls.table import lookup

# The phases of a call, as plain numbers: operations on enum flags take microseconds.
ENTRY = int(When.ENTRY)
SUCCESS = int(When.SUCCESS)
POSITIVE = int(When.SUCCESS | When.POSITIVE)
FAILURE = int(When.FAILURE)
RESTARTING = int(When.INTERRUPTED)
INTERRUPTED = int(When.INTERRUPTED | When.FAILURE)
_PHASES = ENTRY, SUCCESS, POSITIVE, FAILURE, RESTARTING, INTERRUPTED


@dataclass(frozen=True, slots=True)
class Recipe:
    """A plan for one call of one ABI."""

    plan: Plan
    abi: int
    word: int
    number: int
    data_limit: int
    returns: bool
    may_fail: bool
    names_at_exit: bool
    spreads: bool
    slots: dict[int, list[Slot]]  # by phase
    vector_phases: int
    socket_length_arg: int | None
    variants: dict[int, "Recipe"]


def _recipe(plan: Plan, abi: Abi, number: int, data_limit: int) -> Recipe:
    return Recipe(
        plan,
        int(abi),
        abi.word,
        number,
        data_limit,
        returns=Trait.NEVER_RETURNS not in plan.traits,
        may_fail=Trait.RESTORES_REGISTERS not in plan.traits,
        names_at_exit=Trait.NAMES_AT_EXIT in plan.traits,
        spreads=Trait.SPREADS in plan.traits,
        slots={phase: [slot for slot in plan.slots if slot.when & phase] for phase in _PHASES},
        vector_phases=int(plan.vector.when) if plan.vector else 0,
        socket_length_arg=next(
            (s.length_arg for s in plan.slots if s.op in LENGTH_IN_MEMORY), None
        ),
        variants={key: _recipe(v, abi, number, data_limit) for key, v in plan.variants.items()},
    )


class Plans:
    """The calls that a recording wants, and what it copies for each."""

    def __init__(self, recording: Recording) -> None:
        self._data_limit = recording.string_limit
        self._wanted = () if recording.no_syscalls else parse_call_set(recording.calls)
        self.find = lru_cache(maxsize=4096)(self._find)

    def _find(self, abi: Abi, number: int) -> tuple[str, Recipe | None]:
        """The call's name, and its recipe if it is wanted."""
        syscall, limit = lookup(abi, number), self._data_limit
        if syscall.name not in self._wanted:
            return syscall.name, None
        return syscall.name, _recipe(syscall.plan(abi, limit), abi, number, limit)
