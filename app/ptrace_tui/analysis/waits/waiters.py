"""What calls wait for: those that are blocked, those that were for long, and deadlocks."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.blame import blame_of
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.waits.ended import long_waits, look_from_rows, reason_of
from ptrace_tui.analysis.waits.looks import CallKey, Looks, looks_of, sentence
from ptrace_tui.analysis.wording import code_place, one_of
from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import Stack, stack_for
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.units import counted

_MOST_NAMESAKES = 8  # threads of one name on different futexes, listed one by one
_PLAIN: dict[Awaited | None, str] = {
    Awaited.DATA: "waits for data",
    Awaited.ROOM: "waits to write",
    Awaited.DATA_OR_ROOM: "waits to read or write",
    Awaited.CLIENT: "waits for a connection",
    Awaited.SERVER: "waits for the connection to be made",
    Awaited.EVENTS: "waits for events",
    Awaited.COMPLETIONS: "waits for completions",
    Awaited.CHILD: "waits for a child",
    Awaited.FUTEX: "waits on a futex",
    Awaited.SEMAPHORE: "waits on a semaphore",
    Awaited.LOCK: "waits for the lock",
    Awaited.TIME: "sleeps",
    Awaited.SIGNAL: "waits for a signal",
}


class Waiting(NamedTuple):
    pids: list[int]
    text: str  # printable; empty if nothing is known


def _pids(look: list[Wait]) -> list[int]:
    return sorted({wait.holder for wait in look} - {0})


def _explained(looks: Looks, look: list[Wait], row: Row) -> str:
    own_file = row.file if look[0].fd in (-1, row.raw.args[0] % 2**32) else b""
    text = sentence(looks, look, own_file)
    return f"deadlock: {text}" if look[0].cycle else text


def waits_on(session: Session, row: Row) -> Waiting:
    """For a call that is blocked, or that was for long enough to be looked into."""
    looks = looks_of(session)
    look = looks.at(row)
    return Waiting(_pids(look), _explained(looks, look, row) if look else "")


@dataclass
class Waiter:
    """A call that waits or waited, or several threads of one process that wait alike."""

    row: Row
    waited_ns: int
    text: str
    look: list[Wait]
    reason: str | None
    tids: list[int]
    stack: Stack | None  # whose own frame the text names

    @property
    def who(self) -> str:
        name = task_name(self.row.thread.comm, self.row.thread.tid)
        return f"{name} and {len(self.tids) - 1:,} more" if len(self.tids) > 1 else name

    @property
    def pids(self) -> list[int]:
        return _pids(self.look)

    @property
    def deadlocked(self) -> bool:
        return bool(self.look and self.look[0].cycle)

    @property
    def idle(self) -> bool:
        """Only a pool is known to be. A lone thread on a futex may be stuck on any kind of lock."""
        return self.reason == Reason.CONDITION and len(self.tids) > 1

    @property
    def filter(self) -> str:
        if not self.row.unfinished:
            return f"row == {self.row.number}"
        return one_of("tid", self.tids) or f"pid == {self.row.thread.pid}"


def _plain(row: Row, reason: str | None) -> str:
    if reason == Reason.FIFO:
        return f"waits for the other end of the FIFO {printable(row.file)} to be opened"
    if row.call.name == "restart_syscall":
        return "goes on with a sleep or a wait that was interrupted"
    awaited = row.roles.waits
    text = _PLAIN.get(awaited, "has not returned")
    if awaited is Awaited.FUTEX and row.call.name != "futex_waitv":
        return f"{text} at {row.raw.args[0]:#x}"
    return f"{text} on {printable(row.file)}" if row.file else text


def _now_ns(scope: Scope, looks: Looks) -> int:
    """A session that is cut short has no later time than its last look."""
    end = scope.session.end
    return end.time_ns if end else max(scope.now_ns, looks.latest_ns)


def _waiter(scope: Scope, looks: Looks, row: Row) -> Waiter:
    look = looks.at(row)
    if not row.unfinished and not _pids(look):
        look = look_from_rows(scope, row) or look
    reason = look[0].reason if look else reason_of(scope.session, row)
    text = _explained(looks, look, row) if look else ""
    waited_ns = _now_ns(scope, looks) - row.ts_ns if row.unfinished else row.raw.dur_ns
    stack, where = blame_of(stack_for(scope.session, row))
    text = (text or _plain(row, reason)) + where
    return Waiter(row, max(waited_ns, 0), text, look, reason, [row.thread.tid], stack)


def _as_one(alike: list[Waiter]) -> Waiter:
    tids = dict.fromkeys(tid for waiter in alike for tid in waiter.tids)
    return replace(alike[0], tids=list(tids))


def _blocked(scope: Scope, looks: Looks) -> Iterator[Waiter]:
    """Threads that wait for the same thing are one line, and so is a crowd of one name."""
    alike: dict[tuple[int, str, str], list[Waiter]] = defaultdict(list)
    for row in sorted(scope.selected_blocked + scope.selected_in_flight, key=lambda row: row.ts_ns):
        waiter = _waiter(scope, looks, row)
        alike[row.thread.pid, row.call.label, waiter.text].append(waiter)
    namesakes: dict[tuple[int, bytes, str], list[Waiter]] = defaultdict(list)
    for waiter in map(_as_one, alike.values()):
        if waiter.idle:
            text = f"{counted(len(waiter.tids), 'thread')} idle on futexes"
            yield replace(waiter, text=text + code_place(waiter.stack))
        elif not waiter.look and waiter.row.roles.waits is Awaited.FUTEX:
            thread = waiter.row.thread
            namesakes[thread.pid, thread.comm, code_place(waiter.stack)].append(waiter)
        else:
            yield waiter
    for (_, _, where), waiters in namesakes.items():
        if len(waiters) > _MOST_NAMESAKES:
            yield replace(
                _as_one(waiters), text=f"wait on {len(waiters):,} different futexes{where}"
            )
        else:
            yield from waiters


def _rank(waiter: Waiter) -> tuple[int, ...]:
    explained = waiter.reason not in (None, Reason.CONDITION)
    ended = not waiter.row.unfinished
    return not waiter.deadlocked, ended, not explained, waiter.idle, -waiter.waited_ns


def blocked_waiters(scope: Scope, *, apart: bool = False) -> list[Waiter]:
    """Deadlocks first, then those that are explained. `apart` gives each call its own."""
    looks = looks_of(scope.session)
    each = (_waiter(scope, looks, row) for row in scope.selected_blocked + scope.selected_in_flight)
    return sorted(each if apart else _blocked(scope, looks), key=_rank)


def waiting_for_work(scope: Scope, waiters: list[Waiter]) -> set[Row]:
    """The blocked calls among theirs that the filter `idle` takes."""
    rows = [waiter.row for waiter in waiters if waiter.row.unfinished and not waiter.deadlocked]
    return set(parse_filter("idle == true").keep_blocked(scope.session, rows))


def find_waiters(scope: Scope, *, apart: bool = False) -> list[Waiter]:
    """As `blocked_waiters`, and then the waits that ended."""
    looks = looks_of(scope.session)
    ended = (_waiter(scope, looks, row) for row in long_waits(scope, looks))
    return sorted([*blocked_waiters(scope, apart=apart), *ended], key=_rank)


class Deadlock(NamedTuple):
    tids: list[int]
    began_ns: int
    sentences: list[str]
    lasts: bool  # every call of it is still blocked
    stack: Stack | None  # the first that a sentence names a frame of


def _rows_in_cycles(scope: Scope, looks: Looks) -> dict[CallKey, Row]:
    """As far as they are still there."""
    times = [began_ns for _, began_ns in list(looks.cycles)]
    columns = scope.columns
    places = np.flatnonzero(np.isin(columns.ts, times)).tolist() if times else []
    rows = *scope.session.rows(list(map(scope.number, places))), *scope.blocked
    return {(row.thread.tid, row.ts_ns): row for row in rows}


def find_deadlocks(scope: Scope) -> list[Deadlock]:
    """Those that a signal or a timeout has since broken up, too."""
    looks = looks_of(scope.session)
    cycles: dict[CallKey, list[list[Wait]]] = {}
    latest: dict[int, CallKey] = {}  # the call that each cycle's lowest thread was in
    for look in sorted(looks.cycles.values(), key=lambda look: (look[0].seen_ns, look[0].tid)):
        wait = look[0]
        if wait.tid == wait.cycle or wait.cycle not in latest:
            latest[wait.cycle] = wait.tid, wait.began_ns
        cycles.setdefault(latest[wait.cycle], []).append(look)
    rows = _rows_in_cycles(scope, looks)
    names = {key: row.thread.comm for key, row in rows.items()}
    blocked = {(row.thread.tid, row.ts_ns) for row in scope.blocked}

    def deadlock(members: list[list[Wait]]) -> Deadlock:
        as_holders = {w.holder_tid or w.holder: w.holder_comm for look in members for w in look}
        keys = [(look[0].tid, look[0].began_ns) for look in members]
        comms = [names.get(key) or as_holders.get(key[0], b"") for key in keys]
        blames = [blame_of(stack_for(scope.session, rows[k]) if k in rows else None) for k in keys]
        sentences = [
            f"{task_name(comm, look[0].tid)} {sentence(looks, look)}{found.text}"
            for comm, look, found in zip(comms, members, blames, strict=True)
        ]
        stack = next((found.stack for found in blames if found.stack), None)
        tids, times = zip(*keys, strict=True)
        return Deadlock(list(tids), max(times), sentences, blocked.issuperset(keys), stack)

    return list(map(deadlock, cycles.values()))
