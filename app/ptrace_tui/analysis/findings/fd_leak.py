"""Many descriptors of one origin that a process opened, and neither closed nor went on using."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from ptrace_tui.analysis.findings.descriptors.abandoned import Abandoned, find_abandoned
from ptrace_tui.analysis.findings.finding import Observation, rows_filter
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import listed
from ptrace_tui.errors import UsageError
from ptrace_tui.escape import printable, task_name
from ptrace_tui.store.stacks import all_stacks, first_alike, has_stacks, stack_ids
from ptrace_tui.syscalls.selection import parse_call_set

LEAST = 20
_CALLERS = 3


def _closes_were_recorded(scope: Scope) -> bool:
    options = scope.session.header.options
    if options.get("only_failures") or options.get("min_duration_ns"):
        return False
    sets = options.get("calls")
    try:
        return "close" in parse_call_set(map(str, sets) if isinstance(sets, list) else ())
    except UsageError:
        return False


def _stacks(scope: Scope, abandoned: list[Abandoned]) -> list[int]:
    """One id for all the stacks that look alike, or 0."""
    if not has_stacks(scope.session) or not abandoned:
        return [0] * len(abandoned)
    places = np.array([one.place for one in abandoned])
    first, last = scope.number(places[0]), scope.number(places[-1])
    ids: list[int] = stack_ids(scope.session, first, last + 1)[places - places[0]].tolist()
    known = all_stacks(scope.session)
    firsts = first_alike(known[number] for number in sorted(known.keys() & ids))
    return [firsts.get(number, 0) for number in ids]


def fd_leaks(scope: Scope) -> Iterator[Observation]:
    if not _closes_were_recorded(scope):
        return
    abandoned = find_abandoned(scope, LEAST)
    # An origin is a table, a call, and its stack, or without one, the sort of thing that it made.
    by_origin: dict[tuple[int, str, int | bytes], list[Abandoned]] = {}
    for one, number in zip(abandoned, _stacks(scope, abandoned), strict=True):
        by_origin.setdefault((one.table, scope.name(one.place), number or one.sort), []).append(one)
    exhausted = set(scope.process(scope.failed_with("EMFILE")).tolist())
    for (_, call, sort), some in sorted(by_origin.items(), key=lambda item: -len(item[1])):
        if len(some) < LEAST:
            break
        process = scope.processes[code := scope.process(some[-1].place)]
        state = "has not closed" if process.ended_ns is None else "never closed"
        text = (
            f"{task_name(process.comm, process.pid)} {state} {len(some):,} descriptors from {call}"
        )
        if files := [printable(file) for file in dict.fromkeys(one.file for one in some) if file]:
            text += f" ({listed(files, 2)})"
        stack = all_stacks(scope.session)[sort] if isinstance(sort, int) else None
        if stack and (callers := list(islice(stack.own_callers(), _CALLERS))):
            text += f", opened in {' < '.join(frame.text for frame in callers)}"
        if code in exhausted:
            text += "; it ran out of descriptors (EMFILE)"
        places = np.unique([one.place for one in some])
        yield Observation(text, rows_filter(scope, places), places, stack)
