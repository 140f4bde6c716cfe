"""The waits that fell within page faults."""

from collections.abc import Iterator, Sequence

import numpy as np

from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.time.moments import Moments, Times, in_order
from ptrace_tui.analysis.wording import began_within, code_place, one_of
from ptrace_tui.escape import printable
from ptrace_tui.format.cells import distinct
from ptrace_tui.format.faults import MEMORY_NAMES, Memory
from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.stacks import Stack, all_stacks, ids_of_tags

NO_FAULT = -1


def faults_at(scope: Scope, tasks: Places, times: Times) -> Places:
    """The row of the fault that each task was in at a time, or NO_FAULT."""
    places = scope.of_kind(Kind.FAULT)
    if not len(places):
        return np.full(len(tasks), NO_FAULT)
    places = places[in_order(scope.task(places), scope.columns.ts[places])]
    last = Moments(scope.task(places), scope.columns.ts[places]).last(tasks, times)
    return np.where((last >= 0) & (times <= scope.end(places[last])), places[last], NO_FAULT)


def _memory(scope: Scope, place: int) -> str:
    if file := scope.file(place):
        return f" on {printable(file)}"
    kind = scope.row(place).raw.args[2]
    name = None if kind == Memory.FILE else MEMORY_NAMES.get(kind)
    return f" on {name} memory" if name else ""


def by_place(
    scope: Scope, faults: Places, times: Times
) -> Iterator[tuple[str, str, Stack | None, int]]:
    """One thread's faults by file and by code. Each has its words, a filter, a stack and a time."""
    stacks = all_stacks(scope.session)
    numbers, which = distinct(ids_of_tags(scope.session, scope.columns.result[faults]))
    own: Sequence[Stack | None] = [stacks.get(number) for number in numbers]
    codes = np.unique(list(map(code_place, own)), return_inverse=True)[1][which]
    groups = Groups(scope.columns.file[faults], codes)
    for group, ns in enumerate(groups.sum(times).tolist()):
        members = groups.members(group)
        longest = members[times[members].argmax()]
        place, starts = faults[longest], scope.columns.ts[faults[members]]
        stack, file = own[which[longest]], scope.file(place)
        rows = conjoin(
            f"tid == {scope.tid(place)} and type == fault",
            one_of("file", [file]) if file else "",
            began_within(int(starts.min()), int(starts.max())),
        )
        yield f"in page faults{_memory(scope, place)}{code_place(stack)}", rows, stack, ns
