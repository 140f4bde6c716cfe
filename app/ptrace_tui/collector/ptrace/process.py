"""The tracer's own process, which waits on tracees while the collector encodes and writes.

It detaches by exiting. The kernel then lets every tracee go on, with its signals and its job
control as they were, and unlike PTRACE_DETACH interrupts no call that is blocked.
"""

import contextlib
import os
import resource
import signal
import time
from multiprocessing.connection import Connection

from ptrace_tui.collector.blocked import changes
from ptrace_tui.collector.clock import Clock
from ptrace_tui.collector.ptrace.rows import Rows
from ptrace_tui.collector.ptrace.tracer import Tracer
from ptrace_tui.collector.worker import reporting_failure
from ptrace_tui.protocol import Recording, Target
from ptrace_tui.system.waking import continue_on_input

_BATCH_S = 0.025
_SOONEST_S = 0.0002  # an alarm that came before the wait began would be missed


def run_tracer(target: Target, recording: Recording, clock: Clock, collector: Connection) -> None:
    """Waits for a word, and answers with the descendants that it took in, then sends Batches. A
    TracingError may come in place of either. When its input ends, it stops."""
    tracer = None
    try:
        with reporting_failure(collector, "the tracer"):
            _isolate(collector.fileno())
            continue_on_input(collector.fileno())
            rows = Rows(recording, clock)
            tracer = Tracer(target, recording, rows)
            collector.recv()
            clock.start(time.monotonic_ns())
            collector.send(tracer.attach())
            _trace(tracer, rows, clock, collector)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        collector.close()
        if tracer:
            tracer.see_out()


def _isolate(kept: int) -> None:
    """It may outlive the collector, so it holds no terminal, directory or pipe of the user's."""
    os.setsid()
    os.chdir("/")
    os.closerange(3, kept)
    os.closerange(kept + 1, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    with contextlib.suppress(OSError), open("/proc/self/comm", "w") as name:
        name.write("ptrace-relay")  # out of reach of `killall ptrace-tui`


def _trace(tracer: Tracer, rows: Rows, clock: Clock, collector: Connection) -> None:
    signals: set[int] = set()
    for number in (signal.SIGALRM, signal.SIGTERM):
        signal.signal(number, lambda number, _: signals.add(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    signal.setitimer(signal.ITIMER_REAL, _BATCH_S, _BATCH_S)
    look_ns = 0
    while not tracer.finished:
        tracer.step()
        if left_ns := tracer.release_delayed():
            due_s = min(left_ns / 1e9, signal.getitimer(signal.ITIMER_REAL)[0])
            signal.setitimer(signal.ITIMER_REAL, max(due_s, _SOONEST_S), _BATCH_S)
        if not signals:
            continue
        signals.discard(signal.SIGALRM)
        if signal.SIGTERM in signals or collector.poll():
            break
        tracer.release_orphans()
        if look := rows.now() >= look_ns:
            look_ns = rows.now() + int(changes.INTERVAL * 1e9)
        if any(batch := rows.take(tracer.in_progress() if look else None)) or look:
            collector.send(batch._replace(orphans=tracer.has_orphans()))
    clock.stop()
    collector.send(rows.take(tracer.in_progress())._replace(last=True))
