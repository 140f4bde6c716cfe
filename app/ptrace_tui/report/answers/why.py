"""The causes on the critical path, by size."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.why.cause import Cause
from ptrace_tui.analysis.why.explanation import Explanation, explain
from ptrace_tui.analysis.why.subjects import of_run, of_slowest
from ptrace_tui.analysis.wording import listed, shell_word
from ptrace_tui.escape import printable, task_name
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.frames import code_members
from ptrace_tui.report.splits import who_object
from ptrace_tui.report.table import Entry, TableColumn, draw_share, show_duration
from ptrace_tui.spans import Spans
from ptrace_tui.store.session import Session
from ptrace_tui.units import counted, format_duration

_IN_HEADLINE, _WITH_FILTERS, _IN_TEXT = 3, 3, 20
_LEAST_SHARE = 0.002  # of a cause that is listed in text
_THREADS_NAMED = 8
_NOT_SPENT_IN_CODE = "queue", "throttled"  # so a sum by `symbol` is of what functions took
_LONGEST_FILTER_SHOWN = 200
_STYLES = {"cpu": "call", "queue": "warning", "throttled": "bad", "unknown": "comment"}


def _draw_share(share: float, width: int) -> Spans:
    return draw_share(share, width) if share >= 0 else []


def _sentence(cause: Cause) -> str:
    return f"{printable(cause.thread.comm)} {cause.what}"


def _total_ns(found: Explanation) -> int:
    return max(found.subject.end_ns - found.subject.start_ns, 0)


def _by_kind(found: Explanation) -> str:
    kinds: Counter[str] = Counter()
    for cause in found.causes:
        kinds[cause.kind] += cause.ns
    return ", ".join(f"{format_duration(ns)} {kind}" for kind, ns in kinds.most_common())


def shortcomings(session: Session) -> Iterator[str]:
    """What would have explained more."""
    scheduling = session.scheduling
    if session.header.engine == "ptrace":
        yield "only the BPF engine, with --sched and --sample, can tell what the unknown time was"
        return
    if scheduling.since_ns is None:
        yield "record with --sched to see who woke whom, and what ran, queued or waited"
    elif scheduling.since_ns:
        yield f"--sched was switched on at {scheduling.since_ns / 1e9:.3f} s"
    if session.trimmer.has_dropped:
        yield "the oldest records were dropped; -w FILE keeps them all"
    if not scheduling.sample_period_ns:
        yield "record with --sample to name the functions and lines"
    if scheduling.since_ns is not None and session.totals.lost_other:
        lost = counted(session.totals.lost_other, "record")
        yield f"{lost} other than calls were lost; what the scheduler's would have told is unknown"


def _details(cause: Cause, found: Explanation) -> list[Spans]:
    who = task_name(cause.thread.comm, cause.thread.tid)
    share = f"{format_duration(cause.ns)} of {format_duration(_total_ns(found))}, "
    return [
        [("strong", f"{who} {cause.what}")],
        [("plain", share), ("plain", f"{cause.ns / _total_ns(found):.0%}")],
        [("muted", f"In all: {_by_kind(found)}")],
    ]


def cause_entries(found: Explanation) -> Iterator[Entry]:
    for cause in found.causes:
        who = task_name(cause.thread.comm, cause.thread.tid)
        cells = cause.ns, cause.ns / _total_ns(found), cause.kind, who, cause.what
        details = partial(_details, cause, found)
        yield Entry((who, cause.what), cells, cause.filter, explain=details, stack=cause.stack)


def _explanation(scope: Scope) -> Explanation | None:
    subject = of_slowest(scope) if scope.chosen else of_run(scope)
    return explain(scope, subject) if subject else None


def _cause_lines(found: Explanation) -> Iterator[Spans]:
    total_ns = _total_ns(found)
    shown = [cause for cause in found.causes[:_IN_TEXT] if cause.ns >= total_ns * _LEAST_SHARE]
    names = [task_name(cause.thread.comm, cause.thread.tid) for cause in shown]
    width = max(map(len, names), default=0)
    for rank, (cause, name) in enumerate(zip(shown, names, strict=True)):
        yield [
            ("plain", f"{format_duration(cause.ns):>9} {cause.ns / total_ns:4.0%}  "),
            (_STYLES.get(cause.kind, "process"), f"{cause.kind:<9}"),
            ("plain", f"  {name:<{width}}  {cause.what}"),
        ]
        if rank < _WITH_FILTERS and len(cause.filter) <= _LONGEST_FILTER_SHOWN:
            yield [("comment", f"{'':27}--filter {shell_word(cause.filter)}")]
    if rest := found.causes[len(shown) :]:
        ns = sum(cause.ns for cause in rest)
        smaller = counted(len(rest), "smaller cause")
        yield [("comment", f"{format_duration(ns):>9} {ns / total_ns:4.0%}  {smaller}")]


class WhyAnswer(Answer):
    EMPTY = "Nothing has taken any time."
    CLOCKED = True
    COLUMNS = (
        TableColumn("time", 8, show_duration, number=True),
        TableColumn("share", 15, draw=_draw_share, sortable=False, needs=100),
        TableColumn("kind", 9, lambda kind: [(_STYLES.get(kind, "process"), kind)], needs=120),
        TableColumn("thread", 14, most=24),
        TableColumn("cause"),
    )

    def entries(self, scope: Scope) -> Iterator[Entry]:
        if found := _explanation(scope):
            yield from cause_entries(found)

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        found = _explanation(scope)
        for cause in found.causes if found else ():
            yield {
                "type": "cause",
                "kind": cause.kind,
                "ns": cause.ns,
                **(who_object(cause.thread) or {}),
                **code_members(cause.stack),
                **({"symbol": None} if cause.kind in _NOT_SPENT_IN_CODE else {}),
                "woken_by": who_object(cause.outsider),
                "text": _sentence(cause),
                "filter": cause.filter,
            }

    def remarks(self, scope: Scope) -> Iterator[str]:
        return shortcomings(scope.session)

    def lines(self, scope: Scope, width: int) -> Iterator[Spans]:
        found = _explanation(scope)
        if not found or not found.causes:
            yield [("plain", "No row that matches took any time." if scope.chosen else self.EMPTY)]
            return
        leading = (f"{format_duration(c.ns)} {_sentence(c)}" for c in found.causes[:_IN_HEADLINE])
        yield [("call", f"{format_duration(_total_ns(found))}: "), ("plain", "; ".join(leading))]
        yield []
        yield [("call", f"The critical path of {found.subject.label}")]
        yield from _cause_lines(found)
        yield []
        yield [("plain", f"In all: {_by_kind(found)}")]
        if len(found.threads) > 1:
            names = [task_name(thread.comm, thread.tid) for thread in found.threads]
            yield [("plain", f"Back from the end, through {listed(names, _THREADS_NAMED)}")]


ANSWER = WhyAnswer()
