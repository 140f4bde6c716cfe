"""Whether a trigger can ever fire, given what is to be recorded."""

import dataclasses
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from ptrace_tui.errors import UsageError
from ptrace_tui.flight.memory import memory_session
from ptrace_tui.flight.trigger import Condition
from ptrace_tui.format.columns import COLUMNS, UNKNOWN
from ptrace_tui.format.faults import Fault
from ptrace_tui.format.kinds import CALLS, KINDS, Kind
from ptrace_tui.protocol import Recording
from ptrace_tui.query.fields import FIELDS
from ptrace_tui.query.parser import BARE_WORD
from ptrace_tui.query.sketch import Sketch, Verdict
from ptrace_tui.store.columns import ColumnStore, Status
from ptrace_tui.store.sections import Alike
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.abi import Abi, numbers
from ptrace_tui.syscalls.errnos import NAMES, RESTART_CODES
from ptrace_tui.syscalls.operations import OTHER_FORM, operation_of
from ptrace_tui.syscalls.roles import names_that
from ptrace_tui.syscalls.selection import parse_call_set

_EVER = 2**62
_LAST_SIGNAL, _TLS_FUNCTIONS = 64, range(1, 7)
_OF_ANY_THREAD = "pid", "tid", "comm", BARE_WORD
_OF_STACKS = {key for key in FIELDS if key.startswith("stack")} | {"language"}
_OF_THE_SCHEDULER = {name for name, column in COLUMNS.items() if column.sparse}
_RULES_OF_THE_SCHEDULER = "throttled", "starved"

# Each change to the options that records more, and how to ask for it.
_REMEDIES: tuple[tuple[dict[str, Any], str], ...] = (
    ({"only_failures": False}, "-Z records only failures; leave it out"),
    ({"min_duration_ns": 0}, "--duration leaves those calls out; lower it, or leave it out"),
    ({"no_syscalls": False}, "--no-syscalls leaves those calls out; leave it out"),
    ({"calls": []}, "-e leaves those calls out; add them to it"),
    ({"stacks": True}, "no stacks are recorded; add -k"),
    ({"sched": True}, "the scheduler is not recorded; add --sched"),
    ({"sample": True}, "no samples are taken; add --sample"),
    ({"faults": "all"}, "those page faults are not recorded; add -F all"),
    ({"tls": True}, "TLS is not recorded; add --tls"),
    ({"string_limit": 1}, "--string-limit 0 records no data; raise it"),
    ({"time_limit_ns": None}, "--time-limit ends the trace sooner; raise it"),
    ({"engine": "bpf"}, "the ptrace engine sees no io_uring; use --engine bpf"),
)
_MAY_BE_NO_SYSCALL = re.compile(r"(?i)probe|tracepoint|[:\"']")
_OF_OTHER_NAMES: tuple[tuple[dict[str, Any], str], ...] = (
    ({"probes": ["any"]}, "nothing is probed; add --probe"),
    ({"calls": ["all", "*:*"]}, "no tracepoint is recorded; name it with -e"),
)


@cache
def _syscalls() -> dict[str, tuple[Abi, int]]:
    return {name: (abi, number) for abi in Abi for name, number in numbers(abi).items()}


def _calls(recording: Recording) -> Iterator[tuple[Kind, int, int]]:
    """The kind, ABI and number of all that may be recorded. One stands for all probes."""
    chosen = parse_call_set(recording.calls)
    if not recording.no_syscalls:
        yield from ((Kind.SYSCALL, *at) for name, at in _syscalls().items() if name in chosen)
    if not recording.no_syscalls and recording.engine != "ptrace":
        names = ((number, operation_of(number).syscall.name) for number in range(2 * OTHER_FORM))
        yield from ((Kind.IO_URING, 0, n) for n, name in names if name in chosen.operations)
    yield from ((Kind.SIGNAL, 0, number) for number in range(1, _LAST_SIGNAL + 1))
    yield from ((Kind.TLS, 0, number) for number in _TLS_FUNCTIONS if recording.tls)
    faults = {"maj": [Fault.MAJOR], "min": [Fault.MINOR], "all": list(Fault)}
    yield from ((Kind.FAULT, 0, fault) for fault in faults.get(recording.faults, ()))
    others = {
        **dict.fromkeys((Kind.FORK, Kind.EXEC, Kind.EXIT, Kind.LOST), True),
        Kind.PROBE: bool(recording.probes),
        Kind.TRACEPOINT: bool(chosen.tracepoints),
        Kind.SAMPLE: recording.sample,
    }
    yield from ((kind, 0, 0) for kind, recorded in others.items() if recorded)


def _outcomes(kind: Kind, recording: Recording, blocked: bool) -> Iterator[tuple[int, int, int]]:
    """A status, a result and the least duration."""
    timed = recording.min_duration_ns if KINDS[kind].timed else UNKNOWN
    if kind not in (Kind.SYSCALL, Kind.IO_URING):
        yield Status.OK if kind in CALLS else Status.NO_RESULT, 0, timed
        return
    for errno in NAMES:
        yield Status.INTERRUPTED if errno in RESTART_CODES else Status.FAILED, -errno, timed
    if not recording.only_failures:
        yield from ((Status.OK, 0, timed), (Status.NO_RESULT, 0, UNKNOWN))
    if blocked:
        yield Status.NO_RESULT, 0, _EVER


def _cells(session: Session, recording: Recording, blocked: bool) -> Alike:
    of_kind = {kind: np.array(list(_outcomes(kind, recording, blocked))) for kind in Kind}
    calls = list(_calls(recording))
    status, result, least = np.concatenate([of_kind[kind] for kind, _, _ in calls]).T
    codes = [session.calls.code(*call) for call in calls]
    call = np.repeat(codes, [len(of_kind[kind]) for kind, _, _ in calls])
    zeros = np.zeros(len(call), np.int64)
    known = {"ts": zeros, "thread": zeros, "call": call, "status": status, "result": result}
    columns = dataclasses.replace(ColumnStore().current, **known)
    return Alike(columns, zeros, zeros + 1, zeros, least, np.where(least < 0, UNKNOWN, _EVER), 1)


class _Prospect(Sketch):
    """Of every row that a recording could have."""

    def __init__(self, session: Session, recording: Recording, blocked: bool) -> None:
        cells, limit = _cells(session, recording, blocked), recording.time_limit_ns
        super().__init__(session, cells, (0, _EVER), (0, _EVER if limit is None else limit + 10**9))
        kinds = np.array([call.kind for call in session.calls]).take(cells.columns.call)
        self._unnamed = np.isin(kinds, (Kind.PROBE, Kind.TRACEPOINT))
        self._may_block = np.isin(kinds, (Kind.SYSCALL, Kind.IO_URING))
        self._absent = {"trigger"}
        if not (recording.stacks or recording.sample or recording.faults):
            self._absent |= _OF_STACKS
        if not recording.sched:
            self._absent |= _OF_THE_SCHEDULER
        if not recording.string_limit:
            self._absent.add("data")

    def amended(self, field: str, verdict: Verdict) -> Verdict:
        if field in self._absent:
            return self.verdict(may=False)
        if field in _OF_ANY_THREAD:
            return self.verdict(may=True)
        if field == "blocked":
            return self.verdict(self._may_block & (self.cells.columns.status == Status.NO_RESULT))
        if field == "name":
            return Verdict(verdict.may | self._unnamed, verdict.must & ~self._unnamed)
        return verdict


def _records_traffic(recording: Recording) -> bool:
    if recording.min_duration_ns:
        return False
    chosen = parse_call_set(recording.calls)
    ways = names_that(lambda roles: roles.reads), names_that(lambda roles: roles.writes)
    both = all(any(n in chosen or n in chosen.operations for n in names) for names in ways)
    return recording.tls or (both and not recording.no_syscalls and not recording.only_failures)


def _can_fire(session: Session, condition: Condition, recording: Recording) -> bool:
    rules = {rule.name for rule in condition.rules}
    if not recording.sched:
        rules -= set(_RULES_OF_THE_SCHEDULER)
    if recording.no_syscalls:
        rules &= {"fatal-signal", "deadlock", *_RULES_OF_THE_SCHEDULER}
    if condition.rules and not rules:
        return False
    if condition.filter.of_requests and not _records_traffic(recording):
        return False
    sketch = _Prospect(session, recording, condition.tests_blocked)
    return bool(condition.filter.root.judge(sketch).may.any())


def _obstacles(session: Session, condition: Condition, recording: Recording) -> list[str]:
    """The fewest changes that would do, or none if all together would not."""

    def suffice(remedies: list[tuple[dict[str, Any], str]]) -> bool:
        changes = {name: value for change, _ in remedies for name, value in change.items()}
        return _can_fire(session, condition, dataclasses.replace(recording, **changes))

    needed = [*_REMEDIES, *(_OF_OTHER_NAMES if _MAY_BE_NO_SYSCALL.search(condition.text) else ())]
    if not suffice(needed):
        return []
    for remedy in needed[::-1]:
        if suffice(fewer := [other for other in needed if other is not remedy]):
            needed = fewer
    return [text for _, text in needed]


def check_possible(conditions: list[Condition], recording: Recording) -> None:
    """Raises UsageError if any of them can never fire. What cannot be told is let through."""
    with memory_session([]) as session:
        for condition in conditions:
            if not _can_fire(session, condition, recording):
                why = _obstacles(session, condition, recording) or ["no row can match it; mend it"]
                raise UsageError(f"--trigger {condition.text} can never fire: {'; and '.join(why)}")
