"""A deep stack in few lines."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ptrace_tui.store.code.frame import StackFrame

_LONGEST_CYCLE = 24
_LEAST_LEFT_OUT = 12
_INNERMOST, _OUTERMOST = 150, 50  # lines that stay of a deep stack that has no cycle


class Elision(NamedTuple):
    """Stands for frames that are left out."""

    frames: int
    cycle: int = 0  # they repeat so many before them

    @property
    def text(self) -> str:
        if not self.cycle:
            return f"[{self.frames:,} more frames]"
        what = "the frame above repeats" if self.cycle == 1 else f"the {self.cycle} above repeat"
        times = self.frames // self.cycle
        return f"[{what} {f'{times:,} more times' if times > 1 else 'once more'}]"


Outline = Sequence[StackFrame | Elision]


def _without_recursion(frames: Sequence[StackFrame]) -> Iterator[StackFrame | Elision]:
    numbers = {frame: number for number, frame in enumerate(set(frames))}
    codes = np.array(list(map(numbers.__getitem__, frames)))
    # For each length of a cycle, a byte for each frame: whether it comes again so much later.
    again = {n: (codes[:-n] == codes[n:]).tobytes() + b"\0" for n in range(1, _LONGEST_CYCLE + 1)}
    least = {cycle: b"\1" * cycle * math.ceil(_LEAST_LEFT_OUT / cycle) for cycle in again}
    at = 0
    while found := [(s, n) for n in again if (s := again[n].find(least[n], at)) >= 0]:
        start, cycle = min(found)
        repeated = (again[cycle].index(0, start) - start) // cycle * cycle
        yield from frames[at : start + cycle]
        yield Elision(repeated, cycle)
        at = start + cycle + repeated
    yield from frames[at:]


def without_self_calls(frames: Sequence[StackFrame]) -> list[StackFrame]:
    """Of an interpreted function's frames in a row, the innermost stays."""
    runs = groupby(frames, attrgetter("symbol", "file"))
    kept: list[StackFrame] = []
    for _, run in runs:
        first = next(run)
        kept += [first] if first.interpreted else [first, *run]
    return kept


def outline_of(frames: Sequence[StackFrame]) -> Outline:
    """Only interpreted stacks are shortened: unwinding keeps the others short."""
    if len(frames) <= _LEAST_LEFT_OUT or not any(frame.interpreted for frame in frames):
        return frames
    lines = list(_without_recursion(frames))
    middle = lines[_INNERMOST:-_OUTERMOST]
    if len(middle) < _LEAST_LEFT_OUT:
        return lines
    outermost = lines[-_OUTERMOST:]
    cut = max((at + 1 for at, line in enumerate(outermost) if _reaches_back(line, at)), default=0)
    left_out = (1 if isinstance(n, StackFrame) else n.frames for n in middle + outermost[:cut])
    return [*lines[:_INNERMOST], Elision(sum(left_out)), *outermost[cut:]]


def _reaches_back(line: StackFrame | Elision, lines_above: int) -> bool:
    return isinstance(line, Elision) and line.cycle > lines_above
