"""Where the time went: each process on a time line, and the totals for each program."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis import families
from ptrace_tui.analysis.scope import Groups, Scope
from ptrace_tui.analysis.tallies.latency import AtLeast, total_time
from ptrace_tui.analysis.time.moments import Times
from ptrace_tui.analysis.time.schedule import Spent, schedule_of
from ptrace_tui.analysis.wording import command_line
from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import STINTS
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Flow
from ptrace_tui.store.processes import Process, ProcessKey, process_key
from ptrace_tui.syscalls.plan import Trait
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.syscall import Class

_SHORTEST_WAIT_NS = 100_000  # a call quicker than this was hardly put to sleep
_SETTLED_NS = 2 * 10**9  # a wait this old has ended, or is known to be blocked
_ROWS_AT_ONCE = 1 << 16
_STRETCHES_KEPT = 512  # of a process's work, once its rows have been dropped


class Work(NamedTuple):
    """Stretches of time, in order."""

    starts: Times
    ends: Times

    def by(self, times: NDArray[Any]) -> NDArray[Any]:
        """How much of it lies before each of these moments."""
        if not len(self.starts):
            return np.zeros(len(times))
        totals = np.cumsum(self.ends - self.starts)
        edges = np.stack(self, axis=1).ravel()
        return np.interp(times, edges, np.append(0, np.repeat(totals, 2)[:-1]))  # type: ignore[no-any-return]

    def shortened(self) -> "Work":
        """Fewer stretches, with the same total."""
        if len(self.starts) <= _STRETCHES_KEPT:
            return self
        marks = np.linspace(self.starts[0], self.starts[-1], _STRETCHES_KEPT // 2)
        firsts = np.unique(np.searchsorted(self.starts, marks.astype(np.int64)[:-1]))
        starts = self.starts[firsts]
        return Work(starts, starts + np.add.reduceat(self.ends - self.starts, firsts))


@dataclass
class Life:
    """A process's life. It works while one of its threads is on a CPU or, without --sched, is
    not in a call that waits."""

    process: Process
    start_ns: int
    end_ns: int
    work: Work
    waited_before: bool  # it was in a call when tracing began
    spent: Spent  # by all its threads, as far as --sched saw
    depth: int = 0
    children_ns: int = 0  # the waiting during which a child of it ran

    @property
    def command(self) -> str:
        images = self.process.images
        return command_line(images[-1].argv) if images else printable(self.process.comm)

    @property
    def program(self) -> bytes:
        """As the kernel names it at an exec, but in full where that name is cut."""
        images, comm = self.process.images, self.process.comm
        file = images[-1].program.rpartition(b"/")[2] if images else b""
        return file if len(comm) >= 15 and file.startswith(comm) else comm

    @property
    def filter(self) -> str:
        return f"pid == {self.process.pid}"

    @property
    def total_ns(self) -> int:
        return self.end_ns - self.start_ns

    @property
    def working_ns(self) -> int:
        return int((self.work.ends - self.work.starts).sum())

    @property
    def waiting_ns(self) -> int:
        waited = self.total_ns - self.working_ns
        return AtLeast(waited) if self.waited_before else waited

    @property
    def own_ns(self) -> int:
        return self.total_ns - self.children_ns


class _Seen(NamedTuple):
    """When a thread was first and last known to be there."""

    first_ns: int
    last_ns: int
    exited: bool


_Threads = Mapping[tuple[ProcessKey, int], _Seen]


@dataclass(frozen=True)
class PastLives:
    """What is kept of dropped rows."""

    until_ns: int = -(2**62)  # `work` is of the time before this, and `waits` end after it
    waits: Times = field(default_factory=lambda: np.empty((3, 0), np.int64))
    threads: _Threads = field(default_factory=dict)
    work: Mapping[ProcessKey, Work] = field(default_factory=dict)
    spent: Mapping[ProcessKey, Spent] = field(default_factory=dict)
    waited_before: frozenset[ProcessKey] = frozenset()
    selected: frozenset[ProcessKey] = frozenset()


def _always_waits(call: Call) -> bool:
    """Its time is spent on somebody else, whatever its file. A vfork waits for the exec."""
    if not call.syscall:
        return False
    found = roles(call.syscall, call.abi)
    if found.reads or found.writes:
        return bool(call.syscall.classes & Class.IPC)
    return bool(
        found.waits or call.syscall.traits & Trait.CREATES_TASK or call.name == "socketcall"
    )


def _waits(scope: Scope) -> Times:
    """Three rows: the thread, the start and the end of each."""
    columns = scope.columns
    places = np.flatnonzero(columns.dur >= _SHORTEST_WAIT_NS)
    places = places[~scope.calls_that(lambda call: call.about.overlaps, places)]
    flow, files = columns.flow[places], columns.file[places]
    copies = np.flatnonzero(flow & Flow.COPY.value)
    far = scope.session.files.sets.firsts(columns.others[places[copies]])
    channels = scope.among_channels(np.append(files, far))
    on_channel = channels[: len(places)] | scope.among_files(lambda f: f[:1] != b"/", files) & (
        flow != 0
    )
    on_channel[copies] |= channels[len(places) :]
    uses = (flow != 0) | scope.named(families.OPENS, places)
    waited = np.zeros(len(columns), bool)
    waited[places] = (uses & on_channel) | scope.calls_that(_always_waits, places)
    waited[scope.session.early_calls.among(columns)] = True
    waits = np.flatnonzero(waited)
    found = np.stack((columns.thread[waits], columns.ts[waits], scope.end(waits)))
    return np.hstack((scope.past(PastLives).waits, found))


def _sightings(scope: Scope) -> list[tuple[Thread, int, int, bool]]:
    """Each thread's first start, its last end, and whether it exited. A long session is taken in
    slices, which stay in the cache."""
    columns, count = scope.columns, len(scope.threads)
    starts, ends = np.full(count, 2**63 - 1), np.full(count, -(2**63))
    for at in range(columns.start, columns.stop, _ROWS_AT_ONCE):
        scope.check()
        some = columns.between(at, at + _ROWS_AT_ONCE)
        codes = some.thread.astype(np.intp)
        np.minimum.at(starts, codes, some.ts)
        np.maximum.at(ends, codes, some.ts + np.maximum(some.dur, 0))
    exited = set(columns.thread[scope.of_kind(Kind.EXIT)].tolist())
    return [
        (scope.threads[code], int(starts[code]), int(ends[code]), code in exited)
        for code in np.flatnonzero(starts <= ends).tolist()
    ]


def _threads_seen(scope: Scope) -> _Threads:
    sightings = _sightings(scope)
    threads = [thread for thread, _, _, _ in sightings]
    sightings += [(row.thread, row.ts_ns, row.ts_ns, False) for row in scope.blocked]
    schedule = schedule_of(scope)
    named = Groups(schedule.thread)
    known = {(process_key(thread), thread.tid) for thread in threads}
    for first, last in zip(named.first.tolist(), named.last.tolist(), strict=True):
        thread = scope.threads[schedule.thread[first]]
        if (process_key(thread), thread.tid) not in known or not scope.session.header.command:
            sightings.append((thread, int(schedule.ran[first]), int(schedule.ran[last]), False))
    seen = dict(scope.past(PastLives).threads)
    for thread, start, end, exited in sightings:
        if thread.tid:
            key = process_key(thread), thread.tid
            old = seen.get(key, (start, end, False))
            seen[key] = _Seen(min(old[0], start), max(old[1], end), old[2] or exited)
    return seen


def _as_scheduled(scope: Scope, table: Times, lives: int) -> Iterator[Times]:
    """From when --sched is on, turns on a CPU take the place of what calls suggest.

    The table has a process, a start, an end and a step in each column; first come so many lives.
    """
    if (since_ns := scope.session.scheduling.since_ns) is None:
        yield table
        return
    owners, starts, ends, steps = table
    yield np.stack((owners, starts, np.clip(since_ns, starts, ends), steps))
    yield np.stack((owners, starts, ends, 0 * steps))[:, :lives]
    bounds = np.array([[2**62], [0]]).repeat(len(scope.processes), axis=1)
    np.minimum.at(bounds[0], owners, starts)
    np.maximum.at(bounds[1], owners, ends)
    schedule = schedule_of(scope)
    owners = scope.process_of(schedule.thread)
    turns = np.clip((schedule.ran, schedule.left), *bounds[:, owners])
    yield np.stack((owners, *turns, np.ones(len(owners), np.int64)))[:, turns[0] < turns[1]]


def _spent(scope: Scope, until_ns: int) -> dict[ProcessKey, Spent]:
    past, schedule = scope.past(PastLives), schedule_of(scope)
    owners, count = scope.process_of(schedule.thread), len(scope.processes)
    spent = zip(
        scope.processes, schedule.spent(owners, count, past.until_ns, until_ns), strict=True
    )
    return {process.key: own.plus(past.spent.get(process.key, Spent())) for process, own in spent}


def _changes(scope: Scope, threads: _Threads) -> tuple[Times, Times, Times]:
    """Process, time and number of threads at work from then on, sorted by the first two."""
    spans = []
    for (key, tid), seen in threads.items():
        start, end, exited = seen
        code = scope.process_codes[key]
        process = scope.processes[code]
        if tid == process.pid and process.started_ns is not None:
            start = min(start, process.started_ns)
        if not exited:
            end = max(end, scope.now_ns if process.ended_ns is None else process.ended_ns)
        spans.append((code, start, end, 1))
    for row in scope.blocked:
        code = scope.process_codes.get(process_key(row.thread), 0)
        spans.append((code, row.ts_ns, max(scope.now_ns, row.ts_ns), -1))
    waiters, began, ended = _waits(scope)
    waited = scope.process_of(waiters), began, ended, np.full(len(waiters), -1)
    table = np.hstack((np.array(spans, np.int64).reshape(-1, 4).T, waited))
    table[1:3] = np.maximum(table[1:3], 0)  # a catch has calls that began before its window
    owners, starts, ends, steps = np.hstack([*_as_scheduled(scope, table, len(threads))])
    owners, times, steps = np.tile(owners, 2), np.append(starts, ends), np.append(steps, -steps)
    order = np.lexsort((times, owners))
    return owners[order], times[order], np.cumsum(steps[order])


def _waited_before(scope: Scope) -> frozenset[ProcessKey]:
    codes = scope.process(scope.session.early_calls.among(scope.columns)).tolist()
    blocked = (process_key(row.thread) for row in scope.blocked if row.began_before_attach)
    return scope.past(PastLives).waited_before.union(
        (scope.processes[c].key for c in codes), blocked
    )


def _lives(scope: Scope, threads: _Threads) -> list[Life]:
    past = scope.past(PastLives)
    owners, times, busy = _changes(scope, threads)
    bounds = np.searchsorted(owners, np.arange(len(scope.processes) + 1)).tolist()
    early, spent = _waited_before(scope), _spent(scope, scope.now_ns)
    lives = []
    for code, process in enumerate(scope.processes):
        own = times[bounds[code] : bounds[code + 1]]
        if not code or not len(own):
            continue
        at_work = busy[bounds[code] : bounds[code + 1] - 1] > 0
        places = np.flatnonzero(at_work & (own[1:] > past.until_ns))
        work = Work(np.maximum(own[places], past.until_ns), own[places + 1])
        if earlier := past.work.get(process.key):
            work = Work(*map(np.append, earlier, work))
        span = int(own[0]), int(own[-1])
        lives.append(Life(process, *span, work, process.key in early, spent[process.key]))
    return lives


def _waiting_for(life: Life, children: list[Life]) -> int:
    """The children are in order of their start."""
    spans = np.array([(child.start_ns, child.end_ns) for child in children])
    starts, ends = np.clip(spans, life.start_ns, life.end_ns).T
    ends = np.maximum.accumulate(ends)
    starts = np.maximum(starts, np.append(life.start_ns, ends[:-1]))
    return max(int((ends - starts - life.work.by(ends) + life.work.by(starts)).sum()), 0)


def _selected(scope: Scope) -> frozenset[ProcessKey]:
    codes = scope.process_of(np.flatnonzero(np.bincount(scope.columns.thread[scope.selected])))
    earlier = scope.past(PastLives).selected if scope.filtered_as_past else frozenset()
    blocked = (process_key(row.thread) for row in scope.selected_blocked)
    return earlier.union((scope.processes[code].key for code in codes.tolist()), blocked)


def find_lives(
    scope: Scope, order: Callable[[Life], int] = lambda life: life.start_ns
) -> list[Life]:
    """Each process after its parent, and siblings in this order."""
    children: dict[ProcessKey | None, list[Life]] = {None: []}
    for life in sorted(_lives(scope, _threads_seen(scope)), key=lambda life: life.start_ns):
        children.get(life.process.parent, children[None]).append(life)
        children[life.process.key] = []
    shown = _selected(scope) if scope.chosen else children
    lives, stack = [], sorted(children[None], key=order)[::-1]
    while stack:
        life = stack.pop()
        if offspring := children[life.process.key]:
            life.children_ns = _waiting_for(life, offspring)
            for child in sorted(offspring, key=order)[::-1]:
                child.depth = life.depth + 1
                stack.append(child)
        if life.process.key in shown:
            lives.append(life)
    return lives


def past_lives(scope: Scope, stop: int) -> PastLives:
    """The rows that stay are looked at too, since a long wait ends among them."""
    going = scope.before(stop)
    ends = going.columns.ts + np.maximum(going.columns.dur, 0)
    until_ns = int(ends.max(initial=scope.past(PastLives).until_ns))
    until_ns = max(min(until_ns, scope.now_ns - _SETTLED_NS), scope.past(PastLives).until_ns)
    dropped = (frame.last_ns for frame in scope.session.trimmer.doomed if frame.kind == STINTS)
    until_ns = max([until_ns, *dropped])
    threads, waits = _threads_seen(scope), _waits(going)
    work = {}
    for life in _lives(scope, threads):
        begun = life.work.starts < until_ns
        stretches = Work(life.work.starts[begun], np.minimum(life.work.ends[begun], until_ns))
        work[life.process.key] = stretches.shortened()
    selected = _selected(going) if scope.chosen else frozenset()
    waits, spent = waits[:, waits[2] > until_ns], _spent(scope, until_ns)
    return PastLives(until_ns, waits, threads, work, spent, _waited_before(going), selected)


class Program(NamedTuple):
    name: bytes
    processes: int
    own_ns: int
    total_ns: int
    working_ns: int
    waiting_ns: int


def find_programs(lives: list[Life]) -> list[Program]:
    """The most time of its own first."""
    by_name: dict[bytes, list[Life]] = {}
    for life in lives:
        by_name.setdefault(life.program, []).append(life)
    programs = [
        Program(
            name,
            len(some),
            *(total_time([getattr(life, time) for life in some]) for time in Program._fields[2:]),
        )
        for name, some in by_name.items()
    ]
    return sorted(programs, key=lambda program: -program.own_ns)
