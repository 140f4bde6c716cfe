"""Samples, by the user's function that each found at work."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.blame import Blame
from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.analysis.wording import began_within, one_of
from ptrace_tui.escape import printable
from ptrace_tui.format.stacks import GO
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.stacks import Stack, all_stacks, ids_of_tags, source_line

_FEWEST = 4  # samples that can speak for a thread

FunctionKey = tuple[str, bytes]  # a name, and the file of an interpreted one: many have one name


def _function(stack: Stack) -> FunctionKey:
    own = stack.own_frame
    return stack.own_function(), own.file if own and own.interpreted else b""


def _home(frame: StackFrame) -> str:
    """The library or the file that it is in, if that tells anything."""
    if frame.interpreted or frame.language == GO:
        return frame.short_file
    return "" if frame.module.startswith(b"[") else printable(os.path.basename(frame.module))


def _places_below(stack: Stack) -> Iterator[str]:
    """The libraries under the user's frame, then their functions: the most exact comes last."""
    below = stack.below_own()[::-1]
    yield from filter(None, map(_home, below))
    for frame in below:
        if frame.symbol and not frame.inlined:
            yield f"{frame.name} ({home})" if (home := _home(frame)) else frame.name


class Sampled(NamedTuple):
    """A task's samples in one function."""

    samples: int
    code: Blame  # at its hottest line
    really_in: str  # `, mostly in deflate (libz.so.1)`, or nothing
    filter: str


class Samples:
    """Some samples, by task and by function. Those that have no stack are left out."""

    def __init__(self, scope: Scope, places: Places) -> None:
        self.period_ns = scope.session.scheduling.sample_period_ns
        self._stacks: dict[int, dict[FunctionKey, Counter[int]]]
        self._stacks = defaultdict(lambda: defaultdict(Counter))
        self._times: dict[tuple[int, FunctionKey], tuple[int, int]] = {}
        ids, times = (
            ids_of_tags(scope.session, scope.columns.result[places]),
            scope.columns.ts[places],
        )
        self._known = all_stacks(scope.session) if len(places) else {}
        seen = [self._known[number] for number in set(ids.tolist()) & self._known.keys()]
        functions = {stack.id: _function(stack) for stack in seen if stack.frames}
        self._lines = {stack.id: source_line(stack.own_frames()) for stack in seen}
        self._namesakes = Counter(name for name, _ in set(functions.values()))
        for task, number, ns in zip(
            *map(np.ndarray.tolist, (scope.task(places), ids, times)), strict=True
        ):
            if function := functions.get(number):
                self._stacks[task][function][number] += 1
                self._times[task, function] = self._times.get((task, function), (ns, ns))[0], ns

    def count(self, task: int) -> int:
        return sum(stacks.total() for stacks in self._stacks[task].values())

    def _at_hottest_line(self, function: FunctionKey, stacks: Counter[int]) -> Blame:
        lines: Counter[str] = Counter()
        for number, count in stacks.items():
            lines[self._lines[number]] += count
        hottest = max(stacks, key=lambda n: (lines[self._lines[n]], stacks[n]))
        return Blame(self._known[hottest], function[0] + self._lines[hottest])

    def _really_in(self, stacks: Counter[int]) -> str:
        """The innermost place below the user's function that has most of its samples, if any."""
        in_kernel = sum(n for s, n in stacks.items() if self._known[s].frames[0].in_kernel)
        if in_kernel * 2 > stacks.total():
            return ", mostly in the kernel"
        counts: Counter[str] = Counter()
        depths: dict[str, int] = {}
        for number, count in stacks.most_common():
            places = {p: depth for depth, p in enumerate(_places_below(self._known[number]))}
            counts.update(dict.fromkeys(places, count))
            for place, depth in places.items():
                depths.setdefault(place, depth)
        most = [place for place, count in counts.items() if count * 2 > stacks.total()]
        return f", mostly in {max(most, key=depths.__getitem__)}" if most else ""

    def hottest(self, task: int | None = None) -> Blame | None:
        """The function that has most of a task's samples, or of all, if there is one."""
        functions: dict[FunctionKey, Counter[int]] = defaultdict(Counter)
        for some in self._stacks.values() if task is None else [self._stacks[task]]:
            for function, stacks in some.items():
                functions[function].update(stacks)
        total = sum(stacks.total() for stacks in functions.values())
        least = max(total // 2 + 1, _FEWEST)
        most = (pair for pair in functions.items() if pair[1].total() >= least)
        return next((self._at_hottest_line(*pair) for pair in most), None)

    def by_function(self, task: int) -> Iterator[Sampled]:
        for function, stacks in self._stacks[task].items():
            name, file = function
            rows = conjoin(
                one_of("function", [name.encode()]),
                one_of("stack.file", [file]) if file and self._namesakes[name] > 1 else "",
                began_within(*self._times[task, function]),
            )
            code = self._at_hottest_line(function, stacks)
            yield Sampled(stacks.total(), code, self._really_in(stacks), rows)
