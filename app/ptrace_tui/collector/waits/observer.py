"""Looks into the calls that stay blocked, less and less often, and records what changes."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from ptrace_tui.collector.blocked import InProgress
from ptrace_tui.collector.waits import channels, locks, loops, tasks
from ptrace_tui.collector.waits.call import Blocked
from ptrace_tui.collector.waits.deadlocks import find_deadlocks
from ptrace_tui.collector.waits.search import Search
from ptrace_tui.format.records import encode_records
from ptrace_tui.format.waits import Wait
from ptrace_tui.system import procfs

NO_SCAN = "PTRACE_TUI_NO_SCAN"

_FIRST_LOOK_NS = 100_000_000
_SETTLED_NS = 300_000_000  # before this, no scan is made and no deadlock declared
_LONGEST_PAUSE_NS = 5_000_000_000
_ROUND_SECONDS = 0.05  # no further look begins after this, but in the last round
_LAST_ROUND_SECONDS = 1.0
_REST = 20  # scans are apart by so many times what one took

_LOOKS: dict[str, Callable[[Blocked, Search], list[Wait]]] = {
    name: look
    for names, look in (
        (("flock", "fcntl", "fcntl64"), locks.look_at_lock),
        ((*channels.READS, *channels.WRITES, "sendfile64"), channels.look_at_transfer),
        (("socketcall",), channels.look_at_socketcall),
        (("splice", "tee"), channels.look_at_splice),
        (("open", "openat", "openat2", "creat"), channels.look_at_open),
        (("epoll_wait", "epoll_pwait", "epoll_pwait2"), loops.look_at_epoll),
        (("poll", "ppoll"), loops.look_at_poll),
        (("select", "_newselect", "pselect6"), loops.look_at_select),
        (("wait4", "waitpid", "waitid"), tasks.look_at_child),
        (("futex",), tasks.look_at_futex),
    )
    for name in names
}


@dataclass
class _State:
    due_ns: int
    scan_due_ns: int
    waits: list[Wait] = field(default_factory=list)
    seen_ns: int = -1
    cycle: int = 0
    recorded: tuple[list[Wait], int] = field(default_factory=lambda: ([], 0))


class WaitObserver:
    """An observer for `BlockedCalls`. `roots` are the pids that tracing began with."""

    def __init__(self, roots: Iterable[int], now: Callable[[], int], *, scan: bool = True) -> None:
        self._roots = list(roots)
        self._now = now
        self._scan = scan and not os.environ.get(NO_SCAN)
        self._scan_due_ns = 0
        self._states: dict[Blocked, _State] = {}

    def run(self, calls: list[InProgress], last: bool) -> Iterator[bytes]:
        now = self._now()
        self._states = states = {
            call: self._states.get(call)
            or _State(call.began_ns + _FIRST_LOOK_NS, call.began_ns + _SETTLED_NS)
            for call in map(Blocked.of, calls)
            if call.name in _LOOKS
        }
        suspects = {wait.holder for state in states.values() for wait in state.waits} - {0}
        search = Search([*self._roots, *(call.thread.pid for call in calls)], suspects)
        deadline = time.monotonic() + (_LAST_ROUND_SECONDS if last else _ROUND_SECONDS)
        for call in sorted(states, key=lambda call: states[call].due_ns):
            due_ns = call.began_ns + _FIRST_LOOK_NS if last else states[call].due_ns
            if due_ns <= now and time.monotonic() < deadline:
                self._look(call, search, now, last)
        self._mark_deadlocks(search, now, last)
        if search.scan_seconds:
            self._scan_due_ns = now + math.ceil(search.scan_seconds * _REST * 1e9)
        yield from encode_records(list(self._changes(now)))

    def _look(self, call: Blocked, search: Search, now: int, last: bool) -> None:
        state, age = self._states[call], now - call.began_ns
        settled = age >= _SETTLED_NS
        rested = last or now >= max(state.scan_due_ns, self._scan_due_ns)
        search.may_scan = self._scan and settled and rested
        waits = _LOOKS[call.name](call, search)
        if search.may_scan and search.scan_seconds:
            state.scan_due_ns = now if any(wait.holder for wait in waits) else now + age
        if waits != [replace(wait, scanned=False) for wait in state.waits]:
            state.waits = waits or state.waits  # nothing is found once the call has ended
        state.seen_ns = now
        state.due_ns = now + min(age // 2, _LONGEST_PAUSE_NS)

    def _deadlocks(self, now: int) -> dict[int, int]:
        waiting = {c: s.waits for c, s in self._states.items() if now - c.began_ns >= _SETTLED_NS}
        return find_deadlocks(waiting, procfs.threads_of)

    def _mark_deadlocks(self, search: Search, now: int, last: bool) -> None:
        """A new cycle counts only if it is still there when its calls are looked at together."""
        cycles = self._deadlocks(now)
        new = [c for c, s in self._states.items() if cycles.get(c.tid, s.cycle) != s.cycle]
        if stale := [call for call in new if self._states[call].seen_ns != now]:
            for call in stale:
                self._look(call, search, now, last)
            cycles = self._deadlocks(now)
        for call, state in self._states.items():
            state.cycle = cycles.get(call.tid, 0)

    def _changes(self, now: int) -> Iterator[Wait]:
        for call, state in self._states.items():
            if state.recorded != (state.waits, state.cycle):
                state.recorded = state.waits, state.cycle
                for wait in state.waits:
                    yield replace(
                        wait,
                        cycle=state.cycle,
                        pid=call.pid,
                        tid=call.tid,
                        began_ns=call.began_ns,
                        seen_ns=now,
                    )
