"""A comparison of two runs as text, side by side on a terminal, and as JSON."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from rich.cells import chop_cells, set_cell_size

from ptrace_tui.analysis import families
from ptrace_tui.analysis.diff.comparison import Diff, Shift
from ptrace_tui.analysis.diff.outcomes import EXEC, Outcome
from ptrace_tui.analysis.lookups import CAPABILITY_DIRECTORY
from ptrace_tui.analysis.wording import listed
from ptrace_tui.escape import printable, unicode
from ptrace_tui.spans import Span
from ptrace_tui.units import counted, format_duration

_MOST_SHOWN = 40
_NARROWEST = 60
_MISS = "ENOENT"

_Pair = tuple[str, str]


def diff_objects(comparison: Diff) -> Iterator[dict[str, Any]]:
    def side(outcomes: list[Outcome]) -> list[dict[str, Any]]:
        return [
            {"outcome": o.result, "file": unicode(o.shown), "ts_ns": o.ts_ns, "filter": o.filter}
            for o in outcomes
        ]

    for setting in comparison.settings:
        yield {"type": "setting"} | setting._asdict()
    for change in (*comparison.changed, *comparison.unmatched):
        subject = {"name": change.call, "file": unicode(change.subject) or None}
        yield {"type": "outcome", **subject, "a": side(change.a), "b": side(change.b)}
    for shift in comparison.shifts:
        yield {"type": "shift"} | shift._asdict()
    yield {
        "type": "verdict",
        "same": comparison.same,
        "not_compared": comparison.masked,
        "caveats": comparison.caveats,
    }


def _file_text(outcomes: list[Outcome]) -> str:
    if not outcomes:
        return ""
    subject = printable(outcomes[0].shown)
    if outcomes[0].call == EXEC:
        return f"exec {subject}"
    calls: dict[str, list[str]] = {}
    for outcome in outcomes:
        calls.setdefault(outcome.call, []).append(outcome.result)
    results = ", ".join(f"{call} = {' and '.join(results)}" for call, results in calls.items())
    return f"{subject}: {results}" if subject else results


def _search_text(outcomes: list[Outcome]) -> str:
    """For the places in which one name was searched for."""
    files: dict[bytes, list[Outcome]] = {}
    for outcome in outcomes:
        files.setdefault(outcome.subject, []).append(outcome)
    if len(files) < 2:
        return _file_text(outcomes)
    found = [some for some in files.values() if any(one.result != _MISS for one in some)]
    if not found:
        name, paths = outcomes[0].subject.rpartition(b"/")[2], list(map(printable, files))
        return f"{printable(name)}: {_MISS} at {listed(paths[::-1], 1)}"
    misses = f" ({_MISS} at {counted(len(files) - len(found), 'other place')})"
    return listed(list(map(_file_text, found)), 1) + (misses if len(found) < len(files) else "")


def _outcome_pairs(comparison: Diff) -> tuple[list[_Pair], list[_Pair]]:
    """Lines whose sides ended differently, and the rest. An open, its reads and its close make one
    line, and so does a search for one name through many directories."""
    searched = {
        change.subject.rpartition(b"/")[2]
        for change in comparison.unmatched
        if any(one.result == _MISS for one in (*change.a, *change.b))
    }
    lines: dict[tuple[bytes, str], tuple[list[Outcome], list[Outcome]]] = {}
    for change in sorted(comparison.changed + comparison.unmatched, key=lambda c: c.first_row):
        name = change.subject.rpartition(b"/")[2]
        if change.call in families.STATS and CAPABILITY_DIRECTORY.search(change.subject):
            key = b"", "loader"
        elif change.call in families.LOOKUPS and name in searched:
            key = name, "search"
        else:
            key = change.subject, "" if change.subject and change.call != EXEC else change.call
        a, b = lines.setdefault(key, ([], []))
        a += change.a
        b += change.b
    if len(lines) > 1:  # the loader's probes of directories only repeat its searches
        lines.pop((b"", "loader"), None)
    changed: list[_Pair] = []
    unmatched: list[_Pair] = []
    for (_, sort), (a, b) in lines.items():
        text = _search_text if sort == "search" else _file_text
        differ = a and b and {(o.call, o.result) for o in a} != {(o.call, o.result) for o in b}
        (changed if differ else unmatched).append((text(a), text(b)))
    return changed, unmatched


def _shift_pair(shift: Shift) -> _Pair:
    def text(amount: int) -> str:
        size = counted(amount, "call") if shift.measure == "calls" else format_duration(amount)
        return f"{shift.name or 'whole run'}: {size}"

    return text(shift.a), text(shift.b)


def _setting_pairs(comparison: Diff) -> Iterator[_Pair]:
    for what, name, *values in comparison.settings:
        label = f"{name}=" if what == "environment" else f"{what}: "
        a, b = (f"{name} is not set" if value is None else f"{label}{value}" for value in values)
        yield a, b


def _pair_lines(pair: _Pair, width: int | None) -> Iterator[list[Span]]:
    if width is None:
        for mark, style, text in zip(("A", "B"), ("string", "path"), pair, strict=True):
            if text:
                yield [("comment", f"  {mark}  "), (style, text)]
        return
    half = (width - 5) // 2

    def wrapped(text: str) -> list[str]:
        lines = textwrap.wrap(text, half, subsequent_indent="  ", break_on_hyphens=False)
        return [piece for line in lines for piece in chop_cells(line, half)]

    for a, b in zip_longest(*map(wrapped, pair), fillvalue=""):
        yield [("string", "  " + set_cell_size(a, half)), ("comment", " │ "), ("path", b)]


def diff_lines(comparison: Diff, labels: _Pair, width: int | None) -> Iterator[list[Span]]:
    """Side by side if there is a width, and room in it."""
    width = width if width and width >= _NARROWEST else None
    names = [printable(label) for label in labels]
    yield from _pair_lines(
        (f"A: {names[0]}", f"B: {names[1]}") if width else (names[0], names[1]), width
    )
    changed, unmatched = _outcome_pairs(comparison)
    for title, pairs in (
        ("Started differently", list(_setting_pairs(comparison))),
        ("Changed outcomes, in order of first appearance", changed),
        ("In one run only, in order of first appearance", unmatched),
        ("Large shifts, which alone are no difference", list(map(_shift_pair, comparison.shifts))),
    ):
        if pairs:
            yield []
            yield [("call", title)]
        for pair in pairs[:_MOST_SHOWN]:
            yield from _pair_lines(pair, width)
        if len(pairs) > _MOST_SHOWN:
            yield [("comment", f"  ... {len(pairs) - _MOST_SHOWN:,} more; --format json has all")]
    yield []
    if comparison.masked:
        names_masked = listed(comparison.masked, 20)
        yield [("comment", f"Masked, so not compared: {names_masked} (see --keep-secrets)")]
    for caveat in comparison.caveats:
        yield [("lost", "Note"), ("plain", f": {caveat}")]
    yield [("call", "The runs are the same." if comparison.same else "The runs differ.")]
