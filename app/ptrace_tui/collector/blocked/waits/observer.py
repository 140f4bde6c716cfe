"""Looks into the calls that stay blocked, less and less often, and records what changes."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from ptrace_tui.collector.blocked.waits import channels, children, futexes, locks, loops
from ptrace_tui.collector.blocked.waits.call import Blocked, InProgress
from ptrace_tui.collector.blocked.waits.deadlocks import find_deadlocks
from ptrace_tui.collector.blocked.waits.search import Search
from ptrace_tui.format.waits import Wait
from ptrace_tui.format.writer import encode_records
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.syscalls.types import Role
from ptrace_tui.system import procfs

NO_SCAN = "PTRACE_TUI_NO_SCAN"

_FIRST_LOOK_NS = 100_000_000
SETTLED_NS = 300_000_000  # before this, no scan is made and no deadlock declared
_LONGEST_PAUSE_NS = 5_000_000_000
_ROUND_SECONDS = 0.05  # no further look begins after this, but in the last round
_LAST_ROUND_SECONDS = 1.0
_REST = 20  # scans are apart by so many times what one took

_Look = Callable[[Blocked, Search], list[Wait]]
_BY_AWAITED: dict[Awaited | None, _Look] = {
    Awaited.LOCK: locks.look_at_lock,
    Awaited.DATA: channels.look_at_transfer,
    Awaited.ROOM: channels.look_at_transfer,
    Awaited.DATA_OR_ROOM: channels.look_at_transfer,
}
# These read arguments that each call lays out in its own way.
_BY_NAME: dict[str, _Look] = {
    name: look
    for names, look in (
        (("epoll_wait", "epoll_pwait", "epoll_pwait2"), loops.look_at_epoll),
        (("poll", "ppoll"), loops.look_at_poll),
        (("restart_syscall",), loops.look_at_restart),
        (("select", "_newselect", "pselect6"), loops.look_at_select),
        (("wait4", "waitpid", "waitid"), children.look_at_child),
        (("futex",), futexes.look_at_futex),
    )
    for name in names
}


def look_for(call: Blocked) -> _Look | None:
    if look := _BY_NAME.get(call.name):
        return look
    roles = call.roles
    return channels.look_at_open if roles.lookup is Role.OPENED else _BY_AWAITED.get(roles.waits)


def _first_look_ns(call: Blocked) -> int:
    """A call from before the attach, which counts as begun at 0, has waited already."""
    return call.began_ns + _FIRST_LOOK_NS if call.began_ns else 0


def living_threads(pid: int) -> list[int]:
    """Only a leader stays listed once it has exited."""
    return [tid for tid in procfs.threads_of(pid) if tid != pid or procfs.is_alive(tid)]


@dataclass
class _State:
    look: _Look
    due_ns: int
    scan_due_ns: int
    waits: list[Wait] = field(default_factory=list)
    seen_ns: int = -1
    asleep: bool = True  # in this call, at the latest look
    cycle: int = 0
    recorded_ns: int = -1
    recorded: tuple[list[Wait], int] = field(default_factory=lambda: ([], 0))


class WaitObserver:
    """`roots` are the pids that tracing began with."""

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
            or _State(look, _first_look_ns(call), call.began_ns + SETTLED_NS)
            for call in map(Blocked.of, calls)
            if (look := look_for(call))
        }
        suspects = {wait.holder for state in states.values() for wait in state.waits} - {0}
        search = Search([*self._roots, *(call.thread.pid for call in calls)], suspects)
        deadline = time.monotonic() + (_LAST_ROUND_SECONDS if last else _ROUND_SECONDS)
        for call in sorted(states, key=lambda call: states[call].due_ns):
            due_ns = _first_look_ns(call) if last else states[call].due_ns
            if due_ns <= now and time.monotonic() < deadline:
                self._look(call, search, now, last)
        self._mark_deadlocks(search, now, last)
        if search.scan_seconds:
            self._scan_due_ns = now + math.ceil(search.scan_seconds * _REST * 1e9)
        yield from encode_records(list(self._changes(now)))

    def _look(self, call: Blocked, search: Search, now: int, last: bool) -> None:
        state, age = self._states[call], now - call.began_ns
        settled = age >= SETTLED_NS
        rested = last or now >= max(state.scan_due_ns, self._scan_due_ns)
        search.may_scan = self._scan and settled and rested
        waits = state.look(call, search)
        state.asleep = call.goes_on()
        if search.may_scan and search.scan_seconds:
            state.scan_due_ns = now if any(wait.holder for wait in waits) else now + age
        if state.asleep and waits != [replace(wait, scanned=False) for wait in state.waits]:
            state.waits = waits or state.waits
        state.seen_ns = now
        state.due_ns = now + min(age // 2, _LONGEST_PAUSE_NS)

    def _deadlocks(self, now: int) -> dict[int, int]:
        waiting = {
            call: state.waits
            for call, state in self._states.items()
            if state.asleep and now - call.began_ns >= SETTLED_NS
        }
        return find_deadlocks(waiting, living_threads)

    def _mark_deadlocks(self, search: Search, now: int, last: bool) -> None:
        """A new cycle counts only if it is still there when its calls are looked at together."""
        cycles = self._deadlocks(now)
        new = [c for c, s in self._states.items() if cycles.get(c.tid, s.cycle) != s.cycle]
        if stale := [call for call in new if self._states[call].seen_ns != now]:
            for call in stale:
                self._look(call, search, now, last)
            cycles = self._deadlocks(now)
        for call, state in self._states.items():
            # The last look is made after the end, so a cycle that has gone by then lasted.
            state.cycle = cycles.get(call.tid, state.cycle if last else 0)

    def _changes(self, now: int) -> Iterator[Wait]:
        for call, state in self._states.items():
            # The clock stops at the end, and two looks at one time would be read as one.
            if state.recorded != (state.waits, state.cycle) and state.recorded_ns != now:
                state.recorded, state.recorded_ns = (state.waits, state.cycle), now
                for wait in state.waits:
                    yield replace(
                        wait,
                        cycle=state.cycle,
                        pid=call.pid,
                        tid=call.tid,
                        began_ns=call.began_ns,
                        seen_ns=now,
                    )
