"""The thread that ended each process. Its others were only cut short."""

from collections import defaultdict
from typing import NamedTuple

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.format.kinds import Kind

_WITH_THE_REST_NS = 100_000_000


class Ending(NamedTuple):
    thread: int  # an index into a scope's threads
    time_ns: int  # when its last thread began to exit
    tasks: list[int]  # all that it had


def find_endings(scope: Scope) -> dict[int, Ending]:
    """By index into the scope's processes. Without an exit_group it is the main thread, unless that
    went well before the rest."""
    columns = scope.columns
    exits: dict[int, list[int]] = defaultdict(list)
    for place in scope.of_kind(Kind.EXIT).tolist():
        exits[int(scope.process(place))].append(place)
    callers = {int(scope.process(place)): place for place in scope.find({"exit_group"})[::-1]}
    endings = {}
    for process, places in exits.items():
        ended_ns = scope.processes[process].ended_ns
        if ended_ns is None:
            continue
        late = (place for place in places if columns.ts[place] >= ended_ns - _WITH_THE_REST_NS)
        main = next((place for place in late if scope.tid(place) == scope.pid(place)), places[-1])
        thread = int(columns.thread[callers.get(process, main)])
        endings[process] = Ending(thread, ended_ns, scope.task(places).tolist())
    return endings
