"""A run as a set of (call, file, outcome), which does not depend on how its threads took turns."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.addresses import parse_address
from ptrace_tui.analysis.connects import connect_outcomes
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.format.cells import distinct
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Status
from ptrace_tui.store.processes import image_of
from ptrace_tui.syscalls.errnos import NUMBERS, errno_name
from ptrace_tui.syscalls.plan import Trait
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.signals import signal_name
from ptrace_tui.syscalls.syscall import Awaited, Class

OK, BLOCKED = "ok", "blocked"
EXEC = "exec"  # as a call: its subject is an argv, joined by NULs

# Whether these are made at all, and how they end, is a matter of timing.
_TIMING_CLASSES = Class.MEMORY | Class.CLOCK | Class.FUTEX
_TIMING_WAITS = Awaited.EVENTS, Awaited.TIME, Awaited.SIGNAL, Awaited.CHILD
_TIMING_TRAITS = Trait.NEVER_RETURNS | Trait.RESTORES_REGISTERS
# So it is with what runtimes do to schedule, wake and preempt their own threads.
_SCHEDULING = re.compile(
    r"sched_yield|getrandom|epoll_ctl|getsockopt|get[pt]id|tgkill|rt_sig(procmask|action)"
)
_TRANSIENT = [NUMBERS["EAGAIN"], NUMBERS["EINTR"]]


class Outcome(NamedTuple):
    call: str
    subject: bytes
    result: str
    row: int  # the first
    ts_ns: int | None

    @property
    def shown(self) -> bytes:
        return self.subject.replace(b"\0", b" ")

    @property
    def filter(self) -> str:
        return f"name == {self.call}" if self.result == BLOCKED else f"row == {self.row}"


def _is_compared(call: Call) -> bool:
    """No probe is, whatever its name."""
    syscall = call.syscall
    if not syscall or syscall.classes & _TIMING_CLASSES or syscall.traits & _TIMING_TRAITS:
        return False
    waits = roles(syscall, call.abi).waits
    return waits not in _TIMING_WAITS and not _SCHEDULING.fullmatch(call.name)


def _has_two_files(call: Call) -> bool:
    if not call.syscall:
        return False
    found = roles(call.syscall, call.abi)
    return len(found.paths) > 1 or None not in (found.source, found.destination)


def _outcome(scope: Scope, place: int, call: str, subject: bytes, result: str) -> Outcome:
    ts_ns = scope.session.shown_ns(int(scope.columns.ts[place]))
    return Outcome(call, subject, result, scope.number(place), ts_ns)


def _distinct(
    scope: Scope, places: Places, subjects: list[bytes], codes: Places, errnos: Places
) -> Iterator[Outcome]:
    kept = scope.selected[places] & ~np.isin(errnos, _TRANSIENT)
    places, codes, errnos = places[kept], codes[kept], errnos[kept]
    calls = scope.columns.call[places]
    firsts = Groups(codes, calls.astype(np.int64) << 12 | errnos & 0xFFF).first
    columns = calls, codes, errnos, places + scope.columns.start, scope.columns.ts[places]
    for call, code, errno, row, ts_ns in zip(*(c[firsts].tolist() for c in columns), strict=True):
        result = errno_name(errno) if errno else OK
        yield Outcome(
            scope.calls[call].name, subjects[code], result, row, scope.session.shown_ns(ts_ns)
        )


def _last_files(scope: Scope, places: Places) -> Places:
    """A rename's new name, or the far side of a copy."""
    sets, which = distinct(scope.columns.others[places])
    lists = (np.frombuffer(scope.session.files.sets[code], np.uint32) for code in sets)
    lasts: Places = np.array([files[-1] for files in lists], np.intp)[which]
    return lasts


def _of_calls(scope: Scope) -> Iterator[Outcome]:
    places = np.flatnonzero(scope.calls_that(_is_compared) & ~scope.named({"connect", "bind"}))
    places = places[scope.columns.status[places] <= Status.FAILED]
    paths, codes = scope.asked(places)
    yield from _distinct(scope, places, paths, codes.astype(np.intp), scope.errno(places))
    twos = places[scope.calls_that(_has_two_files, places)]
    seconds = _last_files(scope, twos)
    twos, seconds = twos[seconds != 0], seconds[seconds != 0]
    yield from _distinct(scope, twos, scope.files, seconds, scope.errno(twos))
    for name in ("connect", "bind"):
        places = scope.find({name})
        addresses, which = scope.captured(places, 1)
        texts = [parse_address(address).text.encode() for address in addresses]
        errnos = connect_outcomes(scope, places)[0] if name == "connect" else scope.errno(places)
        yield from _distinct(scope, places, texts, which, errnos)


def _of_processes(scope: Scope) -> Iterator[Outcome]:
    """The first exec is compared with the environment."""
    places = np.union1d(scope.of_kind(Kind.EXEC)[1:], scope.of_kind(Kind.EXIT))
    places = places[scope.selected[places]]
    rows = scope.session.rows(places + scope.columns.start)
    for place, row in zip(places.tolist(), rows, strict=True):
        status, is_last = row.raw.args[0] & 0xFFFF, row.raw.args[1]
        if row.call.kind is Kind.EXEC:
            argv = image_of(row.raw, scope.session.names).argv
            yield _outcome(scope, place, EXEC, b"\0".join(argv), OK)
        elif is_last:
            killed = os.WIFSIGNALED(status)
            result = signal_name(status & 0x7F) if killed else f"status {status >> 8}"
            yield _outcome(scope, place, "exit", scope.processes[scope.process(place)].comm, result)


def outcomes_of(scope: Scope) -> list[Outcome]:
    """In order of first appearance."""
    found = sorted((*_of_calls(scope), *_of_processes(scope)), key=lambda outcome: outcome.row)
    return found + [
        Outcome(
            row.call.name, row.file, BLOCKED, scope.columns.stop, scope.session.shown_ns(row.ts_ns)
        )
        for row in scope.selected_blocked
        if _is_compared(row.call)
    ]
