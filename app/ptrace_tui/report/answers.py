"""The answers of --report and --findings, each as lines of text and as JSON objects."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from ptrace_tui.analysis.lookups import Lookup, TriedPath, find_lookups
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.waits.dropped import all_waiters
from ptrace_tui.analysis.wording import counted, listed
from ptrace_tui.decode.values import Span
from ptrace_tui.escape import printable, unicode
from ptrace_tui.report import answers_talk, answers_time, findings
from ptrace_tui.syscalls.errnos import errno_name
from ptrace_tui.units import format_duration

_PLACES_SHOWN = 12


def _wait_objects(scope: Scope) -> Iterator[dict[str, Any]]:
    for waiter in all_waiters(scope):
        row = waiter.row
        yield {
            "type": "wait",
            "ts_ns": row.ts_ns,
            "waited_ns": waiter.waited_ns,
            "unfinished": row.unfinished,
            "began_before_attach": row.began_before_attach,
            "pid": row.thread.pid,
            "tids": waiter.tids,
            "comm": unicode(row.thread.comm),
            "name": row.call.name,
            "reason": waiter.reason,
            "waits_on": waiter.pids,
            "deadlock": waiter.deadlocked,
            "text": waiter.text,
            "filter": waiter.filter,
        }


def _wait_lines(scope: Scope, _width: int) -> Iterator[list[Span]]:
    waiters = all_waiters(scope)
    if not any(waiter.row.unfinished for waiter in waiters):
        yield [("plain", "No call was blocked at the end.")]
    for title, unfinished in (("Blocked at the end", True), ("Waits that ended", False)):
        some = [waiter for waiter in waiters if waiter.row.unfinished == unfinished]
        if some:
            yield [("call", title)]
        for waiter in some:
            waited = ">" * waiter.row.began_before_attach + format_duration(waiter.waited_ns)
            yield [
                ("plain", f"{waited:>10}  {waiter.who} "),
                ("call", waiter.row.call.name),
                ("error" if waiter.deadlocked else "plain", f": {waiter.text}"),
            ]


def _lookup_objects(scope: Scope) -> Iterator[dict[str, Any]]:
    for lookup in find_lookups(scope):
        yield {
            "type": "lookup",
            "name": unicode(lookup.name),
            "ts_ns": lookup.first_ns,
            "calls": lookup.tries,
            "found": [unicode(place.path) for place in lookup.winners],
            "tried": [
                {"path": unicode(p.path), "errno": errno_name(p.errno) if p.errno else None}
                for p in lookup.places
            ],
            "filter": lookup.filter,
        }


def verdict(lookup: Lookup) -> Span:
    if winners := lookup.winners:
        return "path", listed([printable(place.path) for place in winners], 1)
    if refusals := lookup.refusals:
        return "error", f"{errno_name(refusals[0].errno)} at {printable(refusals[0].path)}"
    return "error", "never found"


def place_spans(place: TriedPath) -> list[Span]:
    path = printable(place.path)
    if place.errno:
        return [("comment", f"  {errno_name(place.errno):7} {path}")]
    target = f" -> {printable(place.target)}" * (place.target != place.path)
    return [("plain", f"  {'found':7} "), ("path", path), ("comment", target)]


def _lookup_lines(scope: Scope, _width: int) -> Iterator[list[Span]]:
    lookups = find_lookups(scope)
    for lookup in lookups:
        places = lookup.places
        yield [
            ("call", printable(lookup.name)),
            ("plain", ": "),
            verdict(lookup),
            ("comment", f" ({counted(len(places), 'place')}, first by {lookup.who})"),
        ]
        if len(places) > _PLACES_SHOWN + 1:
            yield from map(place_spans, places[: _PLACES_SHOWN - 1])
            yield [("comment", f"  ... {len(places) - _PLACES_SHOWN:,} more")]
            yield place_spans(places[-1])
        elif len(places) > 1 or lookup.misses or places[0].target != places[0].path:
            yield from map(place_spans, places)
    if not lookups:
        yield [("plain", "No file was looked up.")]


class Report(NamedTuple):
    lines: Callable[[Scope, int], Iterable[list[Span]]]  # for a terminal of this width
    objects: Callable[[Scope], Iterable[dict[str, Any]]]


REPORTS = {
    "findings": Report(findings.finding_lines, findings.finding_objects),
    "waits": Report(_wait_lines, _wait_objects),
    "lookups": Report(_lookup_lines, _lookup_objects),
    "conversations": Report(answers_talk.conversation_lines, answers_talk.conversation_objects),
    "requests": Report(answers_talk.request_lines, answers_talk.request_objects),
    "time": Report(answers_time.time_lines, answers_time.time_objects),
}
