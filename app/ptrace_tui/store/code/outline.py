"""A deep stack in few lines."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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


def _recursion_at(frames: Sequence[StackFrame], start: int) -> Elision | None:
    for cycle in range(1, min(_LONGEST_CYCLE, (len(frames) - start) // 2) + 1):
        stop = start + cycle
        while stop < len(frames) and frames[stop] == frames[stop - cycle]:
            stop += 1
        repeated = ((stop - start) // cycle - 1) * cycle
        if repeated >= _LEAST_LEFT_OUT:
            return Elision(repeated, cycle)
    return None


def _without_recursion(frames: Sequence[StackFrame]) -> Iterator[StackFrame | Elision]:
    at = 0
    while at < len(frames):
        if recursion := _recursion_at(frames, at):
            yield from frames[at : at + recursion.cycle]
            yield recursion
            at += recursion.cycle + recursion.frames
        else:
            yield frames[at]
            at += 1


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
