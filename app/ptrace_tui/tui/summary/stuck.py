"""How the targets ended, or what they are in now."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import islice

from ptrace_tui.analysis.findings.finding import has_failed
from ptrace_tui.analysis.overview.ending import find_exits
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.tallies.latency import AtLeast
from ptrace_tui.analysis.time.silent import SILENT_NS, sees_every_call, silent_threads
from ptrace_tui.analysis.waits.waiters import Waiter, blocked_waiters, waiting_for_work
from ptrace_tui.analysis.why.subjects import Subject, given, of_process
from ptrace_tui.analysis.wording import command_line
from ptrace_tui.escape import printable, task_name
from ptrace_tui.report.table import Entry
from ptrace_tui.spans import Span
from ptrace_tui.store.processes import Process
from ptrace_tui.syscalls.signals import signal_name
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.tui.event_line import thread_spans
from ptrace_tui.tui.summary.line import Statement
from ptrace_tui.tui.summary.pieces import MOST, SPACE, call_entry, more, took
from ptrace_tui.units import counted

_MOST_BLOCKED, _MOST_WAITING = 5, 2
_BLOCKED_NS = 200_000_000


def _outcome(process: Process) -> Span:
    status = (process.wait_status or 0) & 0xFFFF
    if os.WIFSIGNALED(status):
        style = "error" if has_failed(process) else "plain"
        return style, f"was killed by {signal_name(os.WTERMSIG(status))}"
    code = os.WEXITSTATUS(status)
    return "error" if code else "good", f"exited with {code}"


def _named(process: Process) -> Span:
    return "strong", task_name(process.comm, process.pid)


def endings(scope: Scope) -> Iterator[Entry]:
    for process, culprit, words, words_row, failures in islice(find_exits(scope, MOST), MOST):
        text = [_named(process), SPACE, _outcome(process)]
        if scope.session.header.has_times and process.ended_ns is not None:
            text.append(("plain", f" at {process.ended_ns / 1e9:.3f} s"))
        if culprit is not process:
            text += ("plain", ", after "), _named(culprit), SPACE, _outcome(culprit)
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
            yield call_entry(scope, row, ("heading", "failed"), [])


def _waiter_entry(scope: Scope, waiter: Waiter, topic: Span, is_idle: bool) -> Entry:
    row, others = waiter.row, len(waiter.tids) - 1
    ns = AtLeast(waiter.waited_ns) if row.began_before_attach else waiter.waited_ns
    figure = took(ns, "muted" if is_idle else "slow") if scope.session.header.has_times else []
    text = [
        *thread_spans(row.thread),
        ("muted", f" and {others:,} more" if others else ""),
        ("muted", " in "),
        ("call", f"{printable(row.call.label)} "),
        ("muted" if is_idle else "plain", waiter.text),
    ]
    lines = 1 if is_idle or waiter.deadlocked else 3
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
            found.append(more(topic, f"and {counted(rest, 'more thread')}", "waits"))
        return found

    blocked = entries(False, ("warning", "blocked"), _MOST_BLOCKED)
    return blocked, entries(True, ("heading", "waiting"), _MOST_WAITING)


def silences(scope: Scope) -> Iterator[Entry]:
    topic = "heading", "no calls"
    for thread, last, ns, hot in silent_threads(scope)[:MOST]:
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
            [Statement(topic, took(ns, "slow"), text, 2)],
            f"tid == {thread.tid}",
            scope.number(last),
            subject=partial(given, span),
            stack=hot and hot.stack,
        )
    nothing = not scope.session.totals.syscalls and not scope.blocked
    if nothing and scope.now_ns >= SILENT_NS and sees_every_call(scope) and scope.live_ns:
        text = [("plain", "The target is in no call: it computes, queues for a CPU or is stopped")]
        yield Entry(topic, [Statement(topic, took(scope.now_ns, "slow"), text, 2, view="flame")])
