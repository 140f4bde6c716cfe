"""The slowest calls that were no wait for work."""

import numpy as np

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.query.nodes import Tested
from ptrace_tui.query.waiting import Idle
from ptrace_tui.store.columns import Flow
from ptrace_tui.store.row import Row

# Whether a futex is idle is read from the file, so at first only the longest few are judged.
_JUDGED = 1 << 12, 1 << 18


def slowest_calls(scope: Scope, served: set[int], most: int) -> list[Row]:
    """Of the calls of one name on one file, only the slowest. A read of a socket that is `served`
    waits for work too."""
    columns, found = scope.columns, dict[tuple[int, int], int]()
    timed = (columns.dur > 0) & ~scope.named({"restart_syscall"})
    for count in _JUDGED:
        least_ns = np.partition(columns.dur, -count)[-count] if len(columns) > count else 0
        wanted = timed & (columns.dur >= least_ns)
        places = np.flatnonzero(wanted & ~Idle().mask(Tested(scope.session, columns), wanted))
        is_read = columns.flow[places] & Flow.IN.value != 0
        places = places[~(is_read & np.isin(columns.file[places], list(served)))]
        for place in places[np.argsort(-columns.dur[places], kind="stable")][: _JUDGED[0]].tolist():
            found.setdefault((int(columns.call[place]), int(columns.file[place])), place)
        if found or len(columns) <= count:
            break
    return list(scope.session.rows([scope.number(place) for place in found.values()][:most]))
