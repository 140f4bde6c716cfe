"""The rules, most serious first, and running them."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.findings.busy_loop import busy_loops
from ptrace_tui.analysis.findings.contended_lock import contended_locks
from ptrace_tui.analysis.findings.deadlock import deadlocks
from ptrace_tui.analysis.findings.failed_connect import failed_connects
from ptrace_tui.analysis.findings.fatal_signal import fatal_signals
from ptrace_tui.analysis.findings.fd_leak import fd_leaks
from ptrace_tui.analysis.findings.finding import Observation
from ptrace_tui.analysis.findings.missing_library import missing_libraries
from ptrace_tui.analysis.findings.permission_denied import denials
from ptrace_tui.analysis.findings.short_of_cpu import starved, throttled
from ptrace_tui.analysis.findings.stalled_loop import stalled_loops
from ptrace_tui.analysis.findings.tiny_io import tiny_transfers
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.store.stacks import Stack

MOST_PER_RULE = 20
# Looking at all the rows that stay, at every drop, would hold up the reading of new ones.
_ROWS_THAT_MAY_REFUTE = 1 << 20


class Rule(NamedTuple):
    name: str
    observe: Callable[[Scope], Iterable[Observation]]
    if_incomplete: str = ""  # what calls that were not recorded could change


RULES = (
    Rule("deadlock", deadlocks),
    Rule("fatal-signal", fatal_signals),
    Rule("missing-library", missing_libraries, "the open that found it may be missing"),
    Rule("permission-denied", denials, "a later success may be missing"),
    Rule("failed-connect", failed_connects, "a later success may be missing"),
    Rule("fd-leak", fd_leaks, "closes may be missing"),
    Rule("throttled", throttled),
    Rule("starved", starved),
    Rule("stalled-event-loop", stalled_loops, "polls in between may be missing"),
    Rule("contended-lock", contended_locks),
    Rule("busy-loop", busy_loops, "useful calls in between may be missing"),
    Rule("tiny-io", tiny_transfers, "larger transfers may be missing"),
)


class Finding(NamedTuple):
    rule: str
    text: str
    filter: str
    caveat: str  # empty unless the session is incomplete in a way that weakens it
    stack: Stack | None
    rows: range = range(0)  # from the first of its evidence that is at hand to the last


_Subject = tuple[int, str]  # a pid, and a text without its figures


@dataclass(frozen=True)
class PastFindings:
    """By rule, what was seen in rows that have since been dropped."""

    seen: Mapping[str, Mapping[_Subject, Observation]] = field(default_factory=dict)


def subject_of(scope: Scope, seen: Observation) -> _Subject:
    pid = scope.pid(seen.evidence[0]) if len(seen.evidence) else 0
    return pid, re.sub(r"[0-9.,]+", "", seen.text)


def _is_of_our_making(scope: Scope, seen: Observation) -> bool:
    if not scope.session.header.injections:
        return False
    grounds = np.unique(seen.evidence if seen.grounds is None else seen.grounds)
    return bool((scope.raw(grounds, "flags") & np.uint64(EventFlag.INJECTED)).any())


def observed(scope: Scope, rule: Rule) -> list[Observation]:
    observations = (
        seen
        for seen in rule.observe(scope)
        if (scope.chosen is None or scope.selected[seen.evidence].any())
        and not _is_of_our_making(scope, seen)
    )
    return list(islice(observations, MOST_PER_RULE + 1))


def _earlier(scope: Scope, rule: Rule) -> dict[_Subject, Observation]:
    return dict(scope.past(PastFindings).seen.get(rule.name, {}) if scope.filtered_as_past else {})


def past_findings(scope: Scope, stop: int) -> PastFindings:
    """The rows that stay have their say, but only what rests on those that go is kept."""
    scope = scope.before(stop + _ROWS_THAT_MAY_REFUTE)
    kept = {}
    for rule in RULES:
        found = _earlier(scope, rule)
        for seen in observed(scope, rule):
            if (seen.evidence < stop - scope.columns.start).any():
                found[subject_of(scope, seen)] = seen._replace(evidence=seen.evidence[:0].copy())
        kept[rule.name] = dict(islice(found.items(), MOST_PER_RULE + 1))
    return PastFindings(kept)


def _rows(scope: Scope, seen: Observation) -> range:
    if not len(seen.evidence):
        return range(0)
    return range(scope.number(seen.evidence.min()), scope.number(seen.evidence.max()) + 1)


def find_findings(scope: Scope) -> list[Finding]:
    weaknesses = "; ".join(scope.weaknesses())
    findings = []
    for rule in RULES:
        caveat = f"{weaknesses}: {rule.if_incomplete}" if weaknesses and rule.if_incomplete else ""
        scope.check()
        some, earlier = observed(scope, rule), _earlier(scope, rule)
        for seen in some:
            earlier.pop(subject_of(scope, seen), None)
        some += earlier.values()
        findings += [
            Finding(rule.name, s.text + s.where, s.filter, caveat, s.stack, _rows(scope, s))
            for s in some[:MOST_PER_RULE]
        ]
        if len(some) > MOST_PER_RULE:
            more = f"{findings[-1].text} (more of this kind are not listed; a filter reaches them)"
            findings[-1] = findings[-1]._replace(text=more)
    return findings
