"""A process that a signal killed, other than in the ordinary course of things."""

import errno
import os
import signal
from collections.abc import Iterator
from functools import cache

import numpy as np

from ptrace_tui.analysis.blame import Blame, blame, blame_of
from ptrace_tui.analysis.findings.finding import REQUESTS, Observation
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.wording import command_line
from ptrace_tui.escape import task_name
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.processes import Process
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import stack_for
from ptrace_tui.syscalls.signals import (
    SI_KERNEL,
    signal_name,
)

_FAULTS = signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE
_CORE_DUMPED = 0x80
_SENDERS = "kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"  # whose first argument is a pid
_LOOKED_BACK = 1000  # rows


def _sender(delivery: RawEvent | None) -> int | None:
    return delivery.args[1] if delivery and 0 < delivery.args[1] < 2**31 else None


def _is_routine(process: Process, number: int, senders: list[int | None], ours: set[int]) -> bool:
    """The head of a pipeline, a worker told to stop, Ctrl+C, and a child's terminal closing.
    Many programs catch a request to stop, tidy up, and then send it to themselves."""
    if number == signal.SIGPIPE:
        return process.parent is not None
    others = [sender for sender in senders if sender != process.pid]
    if number not in REQUESTS or (senders and not others):
        return False
    sender = others[-1] if others else None
    if sender is None and number == signal.SIGHUP:
        return process.parent is not None
    return number == signal.SIGINT or sender in ours


def _is_fault(number: int, delivery: RawEvent) -> bool:
    return number in _FAULTS and 0 < delivery.args[0] < SI_KERNEL


def _cause(process: Process, number: int, delivery: RawEvent | None) -> str:
    if delivery and _is_fault(number, delivery):
        return f" at address {delivery.args[3]:#x}"
    if (sender := _sender(delivery)) and number != signal.SIGPIPE:
        return ", which it raised itself" if sender == process.pid else f" from pid {sender}"
    return ""


def _telling(process: Process, number: int, last: list[Row]) -> Row | None:
    """Of the last two deliveries, the fault, if its handler went on to raise it anew."""
    if len(last) == 2 and last[0].thread == last[1].thread:
        fault, again = last
        if _is_fault(number, fault.raw) and _sender(again.raw) == process.pid:
            return fault
    return last[-1] if last else None


def _code(scope: Scope, own: Places, process: Process, delivery: Row | None) -> Blame:
    """Where a crash found the thread; or the call of the process that raised another signal."""
    if delivery and delivery.raw.tag:
        return blame_of(stack_for(scope.session, delivery), "in")
    if not delivery or _sender(delivery.raw) != process.pid:
        return Blame()
    calls = own[scope.columns.ts[own] <= delivery.ts_ns][-_LOOKED_BACK:]  # its row may come after
    if delivery.call.number == signal.SIGPIPE:
        return blame(scope, calls[np.equal(scope.errno(calls), errno.EPIPE)][-1:])
    sends = calls[scope.named(_SENDERS, calls)]
    return blame(scope, sends[scope.raw(sends, 0)[0].astype(np.uint32) == process.pid][-1:])


def _rows_by_process(scope: Scope) -> dict[int, Places]:
    groups = Groups(scope.process(slice(None)))
    codes = scope.process(groups.first).tolist()
    return {code: groups.members(group) for group, code in enumerate(codes)}


def fatal_signals(scope: Scope) -> Iterator[Observation]:
    killed = [
        (code, process, process.wait_status)
        for code, process in enumerate(scope.processes)
        if process.wait_status and os.WIFSIGNALED(process.wait_status & 0xFFFF)
    ]
    if not killed:
        return
    signals = scope.of_kind(Kind.SIGNAL)
    signals = signals[np.isin(scope.process(signals), [code for code, _, _ in killed])]
    deliveries: dict[tuple[int, str], list[int]] = {}
    for place in signals.tolist():
        deliveries.setdefault((scope.process(place), scope.name(place)), []).append(place)
    fatal = [
        deliveries.get((code, signal_name(status & 0x7F)), [])[-2:] for code, _, status in killed
    ]
    wanted = sorted(scope.number(place) for places in fatal for place in places)
    rows = {row.number: row for row in scope.session.rows(wanted)}
    ours = {process.pid for process in scope.processes} | {scope.session.header.viewer}
    rows_of = cache(lambda: _rows_by_process(scope))
    for (code, process, status), places in zip(killed, fatal, strict=True):
        number = status & 0x7F
        last = [rows[scope.number(place)] for place in places]
        if _is_routine(process, number, [_sender(row.raw) for row in last], ours):
            continue
        delivery = _telling(process, number, last)
        text = f"{task_name(process.comm, process.pid)} was killed by {signal_name(number)}"
        text += _cause(process, number, delivery.raw if delivery else None)
        own = rows_of().get(code, signals[:0])
        stack, where = _code(scope, own, process, delivery)
        text += where
        if status & _CORE_DUMPED:
            text += ", and dumped core"
        if process.images:
            text += f": {command_line(process.images[-1].argv)[:200]}"
        last_rows = f" and row >= {scope.number(own[-20:][0])}" if len(own) else ""
        yield Observation(text, f"pid == {process.pid}{last_rows}", own, stack, grounds=own[-1:])
