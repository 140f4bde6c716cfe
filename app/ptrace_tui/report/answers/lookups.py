"""The names that were searched for."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ptrace_tui.analysis.lookups import Lookup, TriedPath, find_lookups, past_lookups
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import listed
from ptrace_tui.escape import printable, unicode
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.table import Entry, TableColumn, show_count, show_errors
from ptrace_tui.spans import Span, Spans
from ptrace_tui.syscalls.errnos import errno_name
from ptrace_tui.units import counted

_PLACES_SHOWN, _PLACES_EXPLAINED = 12, 500


def _verdict(lookup: Lookup) -> Span:
    if winners := lookup.winners:
        return "path", listed([printable(place.path) for place in winners], 1)
    if refusals := lookup.refusals:
        return "error", f"{errno_name(refusals[0].errno)} at {printable(refusals[0].path)}"
    return "error", "never found"


def _place_spans(place: TriedPath) -> list[Span]:
    path = printable(place.path)
    if place.errno:
        return [("comment", f"  {errno_name(place.errno):7} {path}")]
    target = f" -> {printable(place.target)}" if place.target != place.path else ""
    return [("plain", f"  {'found':7} "), ("path", path), ("comment", target)]


def _explained(lookup: Lookup) -> list[Spans]:
    title = [("strong", printable(lookup.name)), ("muted", f" first by {lookup.who}")]
    more = len(lookup.places) - _PLACES_EXPLAINED
    places = map(_place_spans, lookup.places[:_PLACES_EXPLAINED])
    return [title, *places, [("muted", f"… {more:,} more" if more > 0 else "")]]


class LookupsAnswer(Answer):
    EMPTY = "No file has been looked up."
    REMEDY = "It takes the calls of -e %file."
    KEEPERS = (past_lookups,)
    TIMED = False
    COLUMNS = (
        TableColumn("name", 24, most=60),
        TableColumn("misses", 7, show_errors, number=True),
        TableColumn("calls", 7, show_count, number=True, needs=90),
        TableColumn("first by", 16, needs=110, most=24),
        TableColumn("found", show=lambda span: [span]),
    )

    def entries(self, scope: Scope) -> Iterator[Entry]:
        for lookup in find_lookups(scope):
            cells = lookup.name, lookup.misses, lookup.tries, lookup.who, _verdict(lookup)
            filter = partial(getattr, lookup, "filter")
            yield Entry(lookup.name, cells, filter, explain=partial(_explained, lookup))

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for lookup in find_lookups(scope):
            yield {
                "type": "lookup",
                "name": unicode(lookup.name),
                "ts_ns": scope.session.shown_ns(lookup.first_ns),
                "calls": lookup.tries,
                "found": [unicode(place.path) for place in lookup.winners],
                "tried": [
                    {"path": unicode(p.path), "errno": errno_name(p.errno) if p.errno else None}
                    for p in lookup.places
                ],
                "filter": lookup.filter,
            }

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        lookups = find_lookups(scope)
        for lookup in lookups:
            places = lookup.places
            yield [
                ("call", printable(lookup.name)),
                ("plain", ": "),
                _verdict(lookup),
                ("comment", f" ({counted(len(places), 'place')}, first by {lookup.who})"),
            ]
            if len(places) > _PLACES_SHOWN + 1:
                yield from map(_place_spans, places[: _PLACES_SHOWN - 1])
                yield [("comment", f"  ... {len(places) - _PLACES_SHOWN:,} more")]
                yield _place_spans(places[-1])
            elif len(places) > 1 or lookup.misses or places[0].target != places[0].path:
                yield from map(_place_spans, places)
        if not lookups:
            yield [("plain", "No file was looked up.")]


ANSWER = LookupsAnswer()
