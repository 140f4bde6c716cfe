"""A thread that makes call after call, none of which gets it anything."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.blame import blame
from ptrace_tui.analysis.findings.calls import can, of_class, position_of, taking
from ptrace_tui.analysis.findings.finding import Observation
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.wording import listed, rows_between
from ptrace_tui.decode.rows import decode
from ptrace_tui.escape import printable
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask
from ptrace_tui.syscalls.errnos import errno_name
from ptrace_tui.syscalls.families.processes import ChildStatus
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.syscall import Awaited, Class
from ptrace_tui.units import format_duration

LEAST = 1000  # calls in a row
_SLOWEST_NS = 500_000  # apart, on average: a loop that sleeps for a millisecond is not busy
_YIELD_NS = 10_000  # what a yield takes beyond this, it gave to other threads

_TURNS_LOOKED_AT = 50
_TIMEOUTS = "timeout", "timeout_msecs", "tsp", "tvp"
_AT_ONCE = 0, {"tv_sec": 0, "tv_nsec": 0}, {"tv_sec": 0, "tv_usec": 0}

_LONGEST_SPIN_NS = 1_000_000_000  # of a thread that then goes to sleep, or is relieved
_PARKING_NS = 100_000_000  # from its last call to that sleep
_HANDOVERS = 10  # calls that got nothing, for each one that passes work between threads


def _is_empty_at_zero(call: Call) -> bool:
    if not call.syscall:
        return False
    return roles(call.syscall, call.abi).source is not None or _watches(call) or _yields(call)


def _watches(call: Call) -> bool:
    """A poll, or a look at the children."""
    polls = call.syscall and roles(call.syscall, call.abi).waits is Awaited.EVENTS
    return bool(polls) or position_of(call, ChildStatus) is not None


def _yields(call: Call) -> bool:
    return call.name == "sched_yield"


def _is_work(call: Call) -> bool:
    """Waits, and looks at the clock, at ids or at the signal mask, neither are a loop nor end it:
    a poll may keep reporting a descriptor that has nothing."""
    syscall = call.syscall
    if not syscall or syscall.classes & (Class.CLOCK | Class.FUTEX):
        return False
    if roles(syscall, call.abi).waits in (Awaited.EVENTS, Awaited.TIME):
        return False
    asks_an_id = syscall.classes == Class.TASK and not syscall.args
    return not asks_an_id and taking(call, "SIG_BLOCK") is None


def _fruitless(scope: Scope) -> Mask:
    """A missing file or a bad descriptor counts only if it is the same one again and again."""
    fruitless: Mask = scope.calls_that(_is_empty_at_zero) & (scope.columns.result == 0)
    again = scope.failed_with("EAGAIN", "ETIMEDOUT", "EINTR", "ECHILD")
    fruitless[again[~of_class(scope, Class.FUTEX, again)]] = True
    for errno, column in (("ENOENT", scope.columns.file), ("EBADF", scope.columns.fd)):
        misses = scope.failed_with(errno)
        groups = Groups(scope.task(misses), column[misses].astype(np.uint32))
        fruitless[misses[groups.count[groups.of] >= LEAST]] = True
    return fruitless


def _own_times(scope: Scope, run: Places) -> NDArray[np.int64]:
    """When each call began, by a clock that stands still while the thread yields to others."""
    given = np.maximum(scope.columns.dur[run] - _YIELD_NS, 0) * scope.calls_that(_yields, run)
    times: NDArray[np.int64] = scope.columns.ts[run] - (np.cumsum(given) - given)
    return times


def _is_a_scheduler(scope: Scope, run: Places, futexes: Places, spun_ns: int) -> bool:
    """A runtime's idle thread polls or yields between the tasks that others hand it, or for a
    while before it goes to sleep. `futexes` are those of its thread."""
    polls = can(scope, lambda found: found.waits is Awaited.EVENTS, run)
    yields = scope.calls_that(_yields, run)
    if not (polls | yields).all():
        return False
    first, after = np.searchsorted(futexes, run[[0, -1]])
    if (after - first) * _HANDOVERS >= len(run):
        return True
    ended_ns = int(scope.end(run[-1:])[0])
    sleeps = scope.columns.ts[futexes[after : after + 1]].tolist()
    sleeps += [row.ts_ns for row in [scope.session.blocked.get(scope.tid(run[0]))] if row]
    parks = any(0 <= sleep_ns - ended_ns <= _PARKING_NS for sleep_ns in sleeps)
    return bool(yields.all()) and parks and spun_ns <= _LONGEST_SPIN_NS


def _waits_for_a_reader(scope: Scope, run: Places, spun_ns: int) -> bool:
    """A thread that polls a descriptor which another thread reads is woken again and again until
    that one gets its turn. The supervisor of Python's process pools does this."""
    if spun_ns > _LONGEST_SPIN_NS or not scope.calls_that(_watches, run).all():
        return False
    near = np.arange(run[0], min(run[-1] + len(run), len(scope.columns.ts)))
    near = near[(scope.process(near) == scope.process(run[0])) & (scope.columns.result[near] > 0)]
    own = scope.task(near) == scope.task(run[0])
    ready = own & scope.calls_that(_watches, near)
    reads = ~own & can(scope, lambda found: found.source is not None, near)
    at_its_end = np.abs(scope.end(near) - scope.end(run[-1:])) <= _PARKING_NS
    return bool(np.count_nonzero(ready) * _HANDOVERS >= len(run) and (reads & at_its_end).any())


def _long_runs(scope: Scope, fruitless: Mask, relevant: Mask) -> Iterator[Places]:
    """Sorts the rows by thread, and looks for stretches of fruitless ones."""
    code_type = np.min_scalar_type(len(scope.threads))  # narrow keys are sorted by radix
    threads = scope.columns.thread.astype(code_type)[relevant]
    order = np.argsort(threads, kind="stable")
    threads, empty = threads[order], fruitless[relevant][order]
    continues = empty[1:] & empty[:-1] & (threads[1:] == threads[:-1])
    edges = np.flatnonzero(np.diff(continues, prepend=False, append=False)).reshape(-1, 2)
    if len(long := edges[edges[:, 1] - edges[:, 0] + 1 >= LEAST]):
        places = np.flatnonzero(relevant)
        yield from (places[order[first : last + 1]] for first, last in long.tolist())


def _may_sleep(scope: Scope, run: Places) -> bool:
    """For a log without times: whether the thread asks to wait in the last turns of its loop."""
    turns = np.arange(run[-_TURNS_LOOKED_AT], run[-1] + 1)
    turns = turns[scope.task(turns) == scope.task(run[0])]
    for row in scope.session.rows(turns + scope.columns.start):
        waits = row.roles.waits
        if waits in (Awaited.TIME, Awaited.FUTEX, Awaited.SIGNAL):
            return True
        timeouts = (v.json() for name, v in decode(scope.session, row).args if name in _TIMEOUTS)
        if (
            waits is Awaited.EVENTS
            and not row.raw.result
            and any(t not in _AT_ONCE for t in timeouts)
        ):
            return True
    return False


def _described(scope: Scope, place: int) -> str:
    errno = int(scope.errno(np.array([place]))[0])
    file = printable(scope.file(place))
    what = f"{scope.name(place)} of {file}" if file else scope.name(place)
    return f"{what} = {errno_name(errno) if errno else 0}"


def busy_loops(scope: Scope) -> Iterator[Observation]:
    fruitless = _fruitless(scope)
    if np.count_nonzero(fruitless) < LEAST:
        return
    relevant = fruitless | scope.calls_that(_is_work)
    if scope.has_operations:  # which say whether it was of use
        relevant &= ~scope.named({"io_uring_enter"})
    futexes = np.flatnonzero(of_class(scope, Class.FUTEX))
    futexes = futexes[np.argsort(scope.task(futexes), kind="stable")]
    sleepers = scope.task(futexes)
    reported, timed = set(), not scope.session.header.options.get("coarse_times")
    for some in sorted(_long_runs(scope, fruitless, relevant), key=len, reverse=True):
        took_ns = int(scope.end(some[-1:])[0] - scope.columns.ts[some[0]])
        times, step = _own_times(scope, some), len(some) // LEAST
        slow = np.median(np.diff(times[::step])) > _SLOWEST_NS * step
        if (slow if timed else _may_sleep(scope, some)) or scope.tid(some[0]) in reported:
            continue
        own = slice(*np.searchsorted(sleepers, scope.task(some[0]) + np.arange(2)))
        if _is_a_scheduler(scope, some, futexes[own], int(times[-1] - times[0])):
            continue
        if _waits_for_a_reader(scope, some, took_ns):
            continue
        reported.add(scope.tid(some[0]))
        kinds = Counter(_described(scope, place) for place in some[-50:].tolist())
        took = f", in {format_duration(took_ns)}" if timed else ""
        text = (
            f"{scope.who(some[0])} made {len(some):,} calls in a row that got nothing{took}: "
            f"{listed([kind for kind, _ in kinds.most_common()], 2)}"
        )
        span = rows_between(scope.number(some[0]), scope.number(some[-1]))
        rows = f"tid == {scope.tid(some[0])} and {span}"
        yield Observation(text, rows, some, *blame(scope, some))
