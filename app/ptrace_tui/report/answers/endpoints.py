"""Requests by endpoint, command or shape of query."""

from collections.abc import Iterator, Mapping
from typing import Any

from ptrace_tui.analysis.requests.groups import OTHERS, GroupKey, RequestGroup
from ptrace_tui.analysis.requests.listing import Requests, past_requests
from ptrace_tui.analysis.requests.shortcomings import shortcomings
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.escape import unicode
from ptrace_tui.query.filter import conjoin, quote
from ptrace_tui.report.answers.answer import Answer
from ptrace_tui.report.table import (
    Entry,
    TableColumn,
    remark,
    show_count,
    show_duration,
    show_errors,
)


def _worst_first(groups: Mapping[GroupKey, RequestGroup]) -> list[tuple[GroupKey, RequestGroup]]:
    """By the time that was spent waiting for them."""
    return sorted(groups.items(), key=lambda g: (-g[1].times.total_ns - g[1].longest_wait_ns, g[0]))


def _filter(key: GroupKey) -> str:
    named = f"group == {quote(key.name)}"
    if not key.protocol:
        port = key.name.split(b" (")[0].rpartition(b":")[2]
        named = f"port == {port.decode()}" if port.isdigit() else ""
    role = f"role == {key.role}" if key.role else ""
    return conjoin(
        f"protocol == {key.protocol or 'none'}", role, "" if key.name == OTHERS else named
    )


def _times(group: RequestGroup) -> tuple[int | None, ...]:
    times = group.times
    return (times.p50_ns, times.p99_ns, times.max_ns) if times.count else (None, None, None)


def still_reading(requests: Requests) -> str:
    return f"behind: the newest {requests.unread:,} rows are yet to be read"


def group_entries(requests: Requests) -> Iterator[Entry]:
    for key, group in _worst_first(requests.groups):
        times = [-1 if ns is None else ns for ns in _times(group)]
        if group.longest_wait_ns > max(times[-1], 0):
            times[-1] = AtLeast(group.longest_wait_ns)
        counts = group.count, group.errors, group.unanswered, group.unknown
        yield Entry(key, (*counts, *times, key.protocol, key.role, key.name), _filter(key))


class EndpointsAnswer(Answer):
    EMPTY = "No request has been made."
    REMEDY = "Encrypted requests need --tls."
    KEEPERS = (past_requests,)
    CLOCKED = True
    COLUMNS = (
        TableColumn("count", 7, show_count, number=True),
        TableColumn("errors", 7, show_errors, number=True),
        TableColumn("no reply", 9, show_errors, number=True),
        TableColumn("unknown", 8, show_count, number=True, needs=140),
        TableColumn("p50", 8, show_duration, number=True, needs=90),
        TableColumn("p99", 8, show_duration, number=True),
        TableColumn("max", 8, show_duration, number=True, needs=100),
        TableColumn("protocol", 9, needs=126),
        TableColumn("role", 6, needs=96),
        TableColumn("request"),
    )

    def entries(self, scope: Scope) -> Iterator[Entry]:
        requests = Requests(scope)
        if requests.unread:
            yield remark(still_reading(requests))
        yield from group_entries(requests)

    def objects(self, scope: Scope) -> Iterator[dict[str, Any]]:
        for key, group in _worst_first(Requests(scope).groups):
            yield {
                "type": "endpoint",
                "protocol": key.protocol or None,
                "role": key.role or None,
                "group": unicode(key.name),
                "count": group.count,
                "errors": group.errors,
                "unanswered": group.unanswered,
                "unknown": group.unknown,
                **dict(zip(("p50_ns", "p99_ns", "max_ns"), _times(group), strict=True)),
                "longest_wait_ns": group.longest_wait_ns or None,
                "total_ns": group.times.total_ns,
                "filter": _filter(key),
            }

    def remarks(self, scope: Scope) -> Iterator[str]:
        return shortcomings(scope.session)


ANSWER = EndpointsAnswer()
