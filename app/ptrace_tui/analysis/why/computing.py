"""The causes that are time on a CPU, by the function that samples found."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.analysis.why.cause import Cause, shares
from ptrace_tui.analysis.wording import began_within, one_of
from ptrace_tui.format.records import Thread
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.stacks import Stack, all_stacks, ids_of_tags, source_line


class Samples:
    """Some samples, by task and by function. Those that have no stack are left out."""

    def __init__(self, scope: Scope, places: Places) -> None:
        self._period_ns = scope.session.scheduling.sample_period_ns
        self._stacks: dict[int, dict[str, Counter[int]]] = defaultdict(lambda: defaultdict(Counter))
        self._times: dict[tuple[int, str], tuple[int, int]] = {}
        ids, times = (
            ids_of_tags(scope.session, scope.columns.result[places]),
            scope.columns.ts[places],
        )
        self._known = all_stacks(scope.session) if len(places) else {}
        own = {n: self._known[n].own_frames() for n in set(ids.tolist()) & self._known.keys()}
        functions = {number: self._known[number].own_function() for number in own}
        self._lines = {number: source_line(frames) for number, frames in own.items()}
        for task, number, ns in zip(
            *map(np.ndarray.tolist, (scope.task(places), ids, times)), strict=True
        ):
            if function := functions.get(number):
                self._stacks[task][function][number] += 1
                self._times[task, function] = self._times.get((task, function), (ns, ns))[0], ns

    def count(self, task: int) -> int:
        return sum(stacks.total() for stacks in self._stacks[task].values())

    def _hottest(self, stacks: Counter[int]) -> Stack:
        lines: Counter[str] = Counter()
        for number, count in stacks.items():
            lines[self._lines[number]] += count
        return self._known[max(stacks, key=lambda n: (lines[self._lines[n]], stacks[n]))]

    def causes(self, task: int, thread: Thread, total_ns: int) -> Iterator[Cause]:
        """For so much time on a CPU. They may not account for all of it."""
        functions = self._stacks[task]
        counts = {function: stacks.total() for function, stacks in functions.items()}
        for function, ns in shares(total_ns, counts, self._period_ns).items():
            stacks = functions[function]
            hottest = self._hottest(stacks)
            in_kernel = sum(n for s, n in stacks.items() if self._known[s].frames[0].in_kernel)
            what = f"computed in {function}{self._lines[hottest.id]}"
            if in_kernel * 2 > stacks.total():
                what += ", mostly in the kernel"
            where = one_of("function", [function.encode()])
            when = began_within(*self._times[task, function])
            text = conjoin(f"tid == {thread.tid}", where, when)
            yield Cause("cpu", ns, thread, what, text, hottest)
