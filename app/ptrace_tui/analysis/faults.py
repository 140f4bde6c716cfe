"""Page faults, added up by file and by function."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.wording import one_of
from ptrace_tui.escape import printable
from ptrace_tui.format.cells import distinct
from ptrace_tui.format.faults import MEMORY_NAMES, Fault, Memory
from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.stacks import Stack, all_stacks, ids_of_tags


class Origin(NamedTuple):
    """Of faults: a file, or failing that a kind of memory; or a function."""

    by: Literal["file", "memory", "function"]
    name: bytes  # empty if unknown
    caller: str = ""  # the program's own function, if this one is a library's

    @property
    def label(self) -> str:
        name = printable(self.name) or "unknown"
        if self.by == "memory":
            return f"[{name}]"
        return f"{name} under {self.caller}" if self.caller else name


class FaultSum(NamedTuple):
    major: int = 0
    minor: int = 0
    total_ns: int = 0
    stack_ns: Mapping[int, int] = {}  # of a function, by the stack's id

    @classmethod
    def joined(cls, parts: Sequence["FaultSum"]) -> "FaultSum":
        stack_ns: Counter[int] = Counter()
        for part in parts:
            stack_ns.update(part.stack_ns)
        major, minor = sum(part.major for part in parts), sum(part.minor for part in parts)
        return cls(major, minor, sum(part.total_ns for part in parts), stack_ns)


@dataclass(frozen=True)
class PastFaults:
    sums: Mapping[Origin, FaultSum] = field(default_factory=dict)


def _sums(scope: Scope, places: Places, keys: NDArray[Any]) -> Iterator[tuple[int, FaultSum]]:
    found, which = distinct(keys)
    groups = Groups(which)
    majors = groups.sum(scope.calls_that(lambda call: call.number == Fault.MAJOR, places))
    times = groups.sum(np.maximum(scope.columns.dur[places], 0))
    columns = majors.tolist(), (groups.count - majors).tolist(), times.tolist()
    return zip(found, map(FaultSum, *columns), strict=True)


def _function(stack: Stack | None) -> Origin:
    frames = stack.user_frames() if stack else []
    if not stack or not frames:
        return Origin("function", b"")
    own = stack.own_frames()
    caller = "" if own[-1] in frames else own[-1].function
    return Origin("function", frames[-1].symbol or frames[-1].function.encode(), caller)


def _in_rows(scope: Scope) -> Iterator[tuple[Origin, FaultSum]]:
    places = scope.of_kind(Kind.FAULT)
    places = places[scope.selected[places]]
    named = scope.columns.file[places] != 0
    for code, total in _sums(scope, places[named], scope.columns.file[places[named]]):
        yield Origin("file", scope.files[code]), total
    for kind, total in _sums(scope, places[~named], scope.raw(places[~named], 2)[0]):
        memory = Origin("memory", MEMORY_NAMES.get(kind, "").encode())
        yield Origin("file", b"") if kind == Memory.FILE else memory, total
    stacks = all_stacks(scope.session)
    for number, total in _sums(
        scope, places, ids_of_tags(scope.session, scope.columns.result[places])
    ):
        yield _function(stacks.get(number)), total._replace(stack_ns={number: total.total_ns})


def fault_sums(scope: Scope) -> dict[Origin, FaultSum]:
    """The longest time first. Every fault is there twice: for its memory and for its function."""
    earlier = scope.past(PastFaults).sums if scope.filtered_as_past else {}
    parts: dict[Origin, list[FaultSum]] = {}
    for origin, total in (*earlier.items(), *_in_rows(scope)):
        parts.setdefault(origin, []).append(total)
    sums = {origin: FaultSum.joined(some) for origin, some in parts.items()}
    return dict(sorted(sums.items(), key=lambda item: -item[1].total_ns))


def past_faults(scope: Scope, stop: int) -> PastFaults:
    return PastFaults(fault_sums(scope.before(stop)))


def costliest_stack(total: FaultSum, stacks: Mapping[int, Stack]) -> Stack | None:
    return stacks.get(max(total.stack_ns, key=total.stack_ns.__getitem__, default=0))


def filter_for(origin: Origin, total: FaultSum) -> str:
    if origin.by == "function":
        which = one_of("stack", sorted(total.stack_ns)) or one_of("symbol", [origin.name])
    elif origin.by == "memory":
        known = one_of("memory", [origin.name.decode()] if origin.name else MEMORY_NAMES.values())
        which = known if origin.name else f"not {known}"
    else:
        which = one_of("file", [origin.name]) if origin.name else "memory == file and file !~ *"
    return conjoin("type == fault", which)
