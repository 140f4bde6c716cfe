"""The overview below its findings: what is stuck, how it ended, and what was slow."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import islice

from ptrace_tui.analysis.findings.finding import has_failed
from ptrace_tui.analysis.overview.ending import find_exits
from ptrace_tui.analysis.overview.slowest import slowest_calls
from ptrace_tui.analysis.requests.exchanges import Exchange
from ptrace_tui.analysis.requests.listing import TIMED, UNANSWERED, Requests
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.analysis.time.silent import SILENT_NS, sees_every_call, silent_threads
from ptrace_tui.analysis.waits.waiters import Waiter, blocked_waiters, waiting_for_work
from ptrace_tui.analysis.why.explanation import explain
from ptrace_tui.analysis.why.subjects import Subject, given, of_exchange, of_process, of_run
from ptrace_tui.analysis.wording import command_line, duration_of
from ptrace_tui.decode.rows import decode
from ptrace_tui.escape import printable, task_name
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.report.answers.requests import explained, time_cell
from ptrace_tui.report.answers.why import cause_entries
from ptrace_tui.report.exchanges import descriptor_spans, summary_spans
from ptrace_tui.report.table import Entry
from ptrace_tui.spans import Span, Spans, plain
from ptrace_tui.store.processes import Process
from ptrace_tui.store.row import Row
from ptrace_tui.syscalls.errnos import errno_name
from ptrace_tui.syscalls.signals import signal_name
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.tui.event_line import thread_spans, without_plain_labels
from ptrace_tui.tui.summary.line import Statement
from ptrace_tui.units import counted

_MOST = 3  # lines of a topic
_MOST_BLOCKED, _MOST_WAITING = 5, 2
_BLOCKED_NS = 200_000_000
_LATE_NS = 500_000_000  # a request that has waited less is only under way
_LOOKED_AT = 40  # requests
_LEAST_SHARE = 0.05
_SPACE = "plain", " "


def _took(ns: int, style: str = "plain") -> Spans:
    return [(style, duration_of(ns))]


def _call_entry(scope: Scope, row: Row, topic: Span, figure: Spans) -> Entry:
    event = decode(scope.session, row)
    spans = event.spans() if figure else [("error", errno_name(event.errno)), _SPACE, *event.head()]
    text = [*without_plain_labels(spans), _SPACE, _SPACE, *thread_spans(row.thread)]
    statement = Statement(topic, figure, text, 1 if figure else 2)
    return Entry((topic, row.number), [statement], row=row.number, call=row)


def _more(topic: Span, what: str, view: str) -> Entry:
    return Entry((topic, view), [Statement(topic, [], [("muted", what)], view=view)])


def _outcome(process: Process) -> Span:
    status = (process.wait_status or 0) & 0xFFFF
    if os.WIFSIGNALED(status):
        return "error" if has_failed(
            process
        ) else "plain", f"was killed by {signal_name(os.WTERMSIG(status))}"
    code = os.WEXITSTATUS(status)
    return "error" if code else "good", f"exited with {code}"


def _named(process: Process) -> Span:
    return "strong", task_name(process.comm, process.pid)


def endings(scope: Scope) -> Iterator[Entry]:
    for process, culprit, words, words_row, failures in islice(find_exits(scope, _MOST), _MOST):
        text = [_named(process), _SPACE, _outcome(process)]
        if scope.session.header.has_times and process.ended_ns is not None:
            text.append(("plain", f" at {process.ended_ns / 1e9:.3f} s"))
        if culprit is not process:
            text += ("plain", ", after "), _named(culprit), _SPACE, _outcome(culprit)
        elif process.images:
            text.append(("muted", f"  {command_line(process.images[-1].argv)[:200]}"))
        lines = 1 if culprit is process else 2
        statement = Statement(("heading", "ended"), [], text, lines, alarming=has_failed(process))
        subject = partial(of_process, process.key)
        yield Entry(
            process.key,
            [statement],
            f"pid == {culprit.pid}",
            scope.columns.stop - 1,
            subject=subject,
        )
        if words:
            said = Statement(("heading", "it said"), [], [("string", printable(words[:400]))], 2)
            yield Entry((process.key, "said"), [said], f"pid == {culprit.pid}", words_row)
        for row in failures:
            yield _call_entry(scope, row, ("heading", "failed"), [])


def _waiter_entry(scope: Scope, waiter: Waiter, topic: Span, is_idle: bool) -> Entry:
    row, others = waiter.row, len(waiter.tids) - 1
    ns = AtLeast(waiter.waited_ns) if row.began_before_attach else waiter.waited_ns
    figure = _took(ns, "muted" if is_idle else "slow") if scope.session.header.has_times else []
    text = [
        *thread_spans(row.thread),
        ("muted", f" and {others:,} more" if others else ""),
        ("muted", " in "),
        ("call", f"{printable(row.call.label)} "),
        ("muted" if is_idle else "plain", waiter.text),
    ]
    lines = 1 if is_idle or waiter.deadlocked else 2
    may_be_work = is_idle or row.roles.waits is Awaited.DATA or row.call.about.overlaps
    statement = Statement(topic, figure, text, lines, alarming=not may_be_work)
    return Entry(("waits", row.thread.tid, row.call.label), [statement], waiter.filter, call=row)


def waits(scope: Scope, served: set[int]) -> tuple[list[Entry], list[Entry]]:
    """The calls that are blocked, and those that may be only waiting for work."""
    timed = scope.session.header.has_times
    waiters = [
        waiter
        for waiter in blocked_waiters(scope)
        if waiter.waited_ns >= _BLOCKED_NS or waiter.row.began_before_attach or not timed
    ]
    idle, names = waiting_for_work(scope, waiters), {scope.session.files[code] for code in served}
    reads = (waiter for waiter in waiters if waiter.row.roles.waits is Awaited.DATA)
    idle |= {waiter.row for waiter in reads if waiter.row.file in names and not waiter.deadlocked}
    waiters.sort(
        key=lambda waiter: not waiter.deadlocked and waiter.row.roles.waits is Awaited.DATA
    )

    def entries(is_idle: bool, topic: Span, most: int) -> list[Entry]:
        some = [waiter for waiter in waiters if (waiter.row in idle) == is_idle]
        found = [_waiter_entry(scope, waiter, topic, is_idle) for waiter in some[:most]]
        if rest := sum(len(waiter.tids) for waiter in some[most:]):
            found.append(_more(topic, f"and {counted(rest, 'more thread')}", "waits"))
        return found

    blocked = entries(False, ("warning", "blocked"), _MOST_BLOCKED)
    return blocked, entries(True, ("heading", "waiting"), _MOST_WAITING)


def silences(scope: Scope) -> Iterator[Entry]:
    topic = "heading", "no calls"
    for thread, last, ns, hot in silent_threads(scope)[:_MOST]:
        doing = f"computes in {hot.text}" if hot else "computes, queues for a CPU or is stopped"
        text = [*thread_spans(thread), ("plain", f" is in no call: it {doing}")]
        span = Subject(
            f"{task_name(thread.comm, thread.tid)} since its last call",
            thread,
            scope.now_ns - ns,
            scope.now_ns,
        )
        yield Entry(
            (topic, thread.tid),
            [Statement(topic, _took(ns, "slow"), text, 2)],
            f"tid == {thread.tid}",
            scope.number(last),
            subject=partial(given, span),
            stack=hot and hot.stack,
        )
    nothing = not scope.session.totals.syscalls and not scope.blocked
    if nothing and scope.now_ns >= SILENT_NS and sees_every_call(scope) and scope.live_ns:
        text = [("plain", "The target is in no call: it computes, queues for a CPU or is stopped")]
        yield Entry(topic, [Statement(topic, _took(scope.now_ns, "slow"), text, 2, view="flame")])


def requests(found: Requests) -> tuple[list[Entry], list[Entry]]:
    """The unanswered, and the slowest, each text once. Bytes of no protocol may be no request."""

    def entry(exchange: Exchange, topic: Span) -> Entry:
        is_late = exchange.unanswered
        role = "muted", f"  {exchange.role} "
        text = [*summary_spans(exchange), role, *descriptor_spans(exchange.descriptor)]
        return Entry(
            (exchange.descriptor.first_row, exchange.first_row, exchange.offset),
            [Statement(topic, time_cell(exchange).spans, text, 1 + is_late, alarming=is_late)],
            exchange.filter,
            exchange.first_row,
            partial(explained, exchange, found.by_thread),
            subject=partial(of_exchange, exchange),
        )

    late: dict[object, Exchange] = {}
    slow: dict[object, Exchange] = {}
    for exchange in found.worst({UNANSWERED: _LOOKED_AT, TIMED: _LOOKED_AT}):
        if not exchange.unanswered and exchange.protocol:
            slow.setdefault((exchange.group, exchange.status), exchange)
        elif exchange.unanswered and exchange.role and (exchange.waited_ns or 0) >= _LATE_NS:
            late.setdefault(plain(summary_spans(exchange)), exchange)
    topic = "warning", "no reply"
    unanswered = [entry(one, topic) for one in islice(late.values(), _MOST)]
    unanswered += [_more(topic, "and more", "requests")] if len(late) > _MOST else []
    return unanswered, [entry(one, ("heading", "requests")) for one in islice(slow.values(), _MOST)]


def slowest(scope: Scope, served: set[int]) -> Iterator[Entry]:
    for row in slowest_calls(scope, served, _MOST):
        ns = AtLeast(row.raw.dur_ns) if row.began_before_attach else row.raw.dur_ns
        yield _call_entry(scope, row, ("heading", "slowest"), _took(ns))


def time_spent(scope: Scope) -> Iterator[Entry]:
    """The largest causes on the critical path."""
    if not scope.session.header.is_timed or not (subject := of_run(scope)):
        return
    for entry in islice(cause_entries(explain(scope, subject)), _MOST):
        ns, share, _, who, what = entry.cells
        if share >= _LEAST_SHARE:
            text = [("accent", f"{share:.0%} "), ("strong", who), ("plain", f" {what}")]
            statement = Statement(("heading", "time"), _took(ns), text)
            blocked = parse_filter(str(entry.filter), None).keep_blocked(
                scope.session, scope.blocked
            )
            if len(blocked) == 1:  # it may have no row
                yield Entry(entry.key, [statement], entry.filter, call=blocked[0])
            else:
                yield entry._replace(cells=[statement], row=scope.columns.stop - 1)


def offer() -> Entry:
    text = "{record_more} records scheduling, to tell CPU, queues and throttling apart."
    return Entry(
        "offer", [Statement(("heading", "time"), [], [("advice", text)], 2, action="record_more")]
    )


def below_the_findings(scope: Scope) -> list[Entry]:
    """The most telling first, since a small screen shows only the top."""
    session = scope.session
    can_follow = session.header.is_timed and session.resident.start <= session.start
    found = Requests(scope) if can_follow else None
    late, slow = requests(found) if found else ([], [])
    served = found.served_files() if found else set()
    blocked, waiting = waits(scope, served)
    scope.check()
    stuck = [*late, *endings(scope), *blocked, *silences(scope)]
    scope.check()
    return [*stuck, *waiting, *slow, *slowest(scope, served)]
