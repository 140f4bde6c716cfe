"""Comparing two runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis import families
from ptrace_tui.analysis.diff.masking import Masker, without_ids
from ptrace_tui.analysis.diff.outcomes import EXEC, Outcome, outcomes_of
from ptrace_tui.analysis.diff.start import Setting, compare_starts, first_image
from ptrace_tui.analysis.scope import Groups, Scope
from ptrace_tui.format.header import FROM_A_LOG
from ptrace_tui.format.kinds import Kind

_FACTOR = 2
_LEAST_CALLS = 100
_LEAST_NS = 100_000_000

_Results = dict[str, Outcome]
_Key = tuple[str, bytes]


class Change(NamedTuple):
    """One call on one file, with its first row for each way that it ended in each run."""

    call: str
    subject: bytes  # masked
    a: list[Outcome]
    b: list[Outcome]

    @property
    def first_row(self) -> int:
        common = {one.result for one in self.a} & {one.result for one in self.b}
        return min(one.row for one in (*self.a, *self.b) if one.result not in common)


class Shift(NamedTuple):
    name: str  # of a call; empty for the whole run
    measure: str  # `calls` or `time`
    a: int
    b: int


@dataclass(frozen=True)
class Diff:
    settings: list[Setting]
    masked: list[str]  # variables that were not compared
    changed: list[Change]  # made by both, with different outcomes
    unmatched: list[Change]  # made by one alone
    shifts: list[Shift]
    caveats: list[str]

    @property
    def same(self) -> bool:
        return not (self.settings or self.changed or self.unmatched)


def _words(outcomes: list[Outcome]) -> set[bytes]:
    subjects = {outcome.subject for outcome in outcomes}
    return {word for subject in subjects for word in subject.split(b"\0")}


def _keyed(outcomes: list[Outcome], mask: Callable[[bytes], bytes]) -> dict[_Key, _Results]:
    keyed: dict[_Key, _Results] = {}
    for outcome in outcomes:
        subject = outcome.subject
        subject = (
            b" ".join(map(mask, subject.split(b"\0"))) if outcome.call == EXEC else mask(subject)
        )
        keyed.setdefault((outcome.call, subject), {}).setdefault(outcome.result, outcome)
    return keyed


def _changes(a: Scope, b: Scope, directories: tuple[bytes, bytes]) -> list[Change]:
    outcomes = outcomes_of(a), outcomes_of(b)
    common = _words(outcomes[0]) & _words(outcomes[1])
    maskers = Masker(a, directories[0]), Masker(b, directories[1])
    maskers[0].forget_common(maskers[1])

    def masking(masker: Masker) -> Callable[[bytes], bytes]:
        return cache(
            lambda name: without_ids(name) if name in common else masker.mask(without_ids(name))
        )

    left, right = (_keyed(o, masking(m)) for o, m in zip(outcomes, maskers, strict=True))
    changes = [
        Change(*key, list(left.get(key, {}).values()), list(right.get(key, {}).values()))
        for key in {**left, **right}
        if left.get(key, {}).keys() != right.get(key, {}).keys()
    ]
    return sorted(changes, key=lambda change: change.first_row)


def _totals(scope: Scope) -> dict[tuple[str, str], int]:
    places = scope.of_kind(Kind.SYSCALL)
    places = places[scope.selected[places]]
    groups = Groups(scope.columns.call[places])
    times = groups.sum(np.maximum(scope.columns.dur[places], 0))
    began_ns = int(scope.columns.ts.min()) if len(scope.columns) else 0
    totals = {("", "calls"): len(places), ("", "time"): scope.now_ns - began_ns}
    for place, count, time in zip(places[groups.first], groups.count, times, strict=True):
        for measure, amount in (("calls", count), ("time", time)):
            key = scope.name(place), measure
            totals[key] = totals.get(key, 0) + int(amount)
    return totals


def _shifts(a: Scope, b: Scope) -> Iterator[Shift]:
    left, right = _totals(a), _totals(b)
    timed = a.session.header.is_timed and b.session.header.is_timed
    for key in {**left, **right}:
        if key[1] == "time" and not timed:
            continue
        low, high = sorted(amounts := (left.get(key, 0), right.get(key, 0)))
        least = _LEAST_CALLS if key[1] == "calls" else _LEAST_NS
        if high >= _FACTOR * low and high - low >= least and key[0] not in families.CHILD_WAITS:
            yield Shift(*key, *amounts)


def compare(a: Scope, b: Scope) -> Diff:
    caveats = [
        f"{label}: {weakness}"
        for label, scope in (("A", a), ("B", b))
        for weakness in (*scope.weaknesses(), *scope.session.damage(), *scope.session.skipped())
    ]
    settings: list[Setting] = []
    masked: list[str] = []
    directories = b"", b""
    first, second = first_image(a), first_image(b)
    if first and second:
        settings, masked = compare_starts(first, second)
        if not (first.has_environment and second.has_environment):
            caveats.append("the environment is not compared: strace shows it only under -v")
        if first.directory != second.directory and first.directory and second.directory:
            directories = first.directory, second.directory
    else:
        caveats.append("argv, directory and environment are not compared: a start was not recorded")
    if (a.session.header.engine == FROM_A_LOG) != (b.session.header.engine == FROM_A_LOG):
        caveats.append("only one is a log of strace, which names files less fully without -yy")
    changes = _changes(a, b, directories)
    return Diff(
        settings,
        masked,
        [change for change in changes if change.a and change.b],
        [change for change in changes if not (change.a and change.b)],
        sorted(_shifts(a, b), key=lambda s: (bool(s.name), s.measure, -abs(s.a - s.b))),
        caveats,
    )
