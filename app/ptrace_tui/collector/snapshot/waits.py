"""What the threads of a snapshot wait for, and which of them are deadlocked."""

import time
from dataclasses import replace

from ptrace_tui.collector.blocked.waits.call import Blocked, InProgress
from ptrace_tui.collector.blocked.waits.deadlocks import find_deadlocks
from ptrace_tui.collector.blocked.waits.observer import SETTLED_NS, living_threads, look_for
from ptrace_tui.collector.blocked.waits.search import Search
from ptrace_tui.collector.snapshot.resting import Sighting
from ptrace_tui.format.waits import Wait


def find_waits(sleepers: list[Sighting], roots: list[int], *, scan: bool) -> list[Wait]:
    """A cycle counts only if none of its threads has run, for as long as a trace would ask."""
    settled_ns = time.monotonic_ns() + SETTLED_NS
    calls = {Blocked.of(InProgress(s.thread, s.call)): s for s in sleepers if s.call}
    search = Search(roots, ())
    waiting: dict[Blocked, list[Wait]] = {}
    for call in calls:
        if look := look_for(call):
            search.may_scan = scan
            waits = look(call, search)
            waiting[call] = waits if waits and call.goes_on() else []
    if cycles := find_deadlocks(waiting, living_threads):
        time.sleep(max(settled_ns - time.monotonic_ns(), 0) / 1e9)
        still = {call: waits for call, waits in waiting.items() if calls[call].is_still()}
        cycles = find_deadlocks(still, living_threads)
    return [
        replace(wait, cycle=cycles.get(call.tid, 0), pid=call.pid, tid=call.tid)
        for call, waits in waiting.items()
        for wait in waits
    ]
