"""Per-thread buffers give the same rows as per-CPU ones."""

import os
import signal

import pytest

from ptrace_tui.collector.bpf.rings.threads import BUDGET
from tests.support.crowds import (
    finish,
    marks,
    ring_sizes,
    run_to_half,
    start_crowd,
    trails,
    whole_session,
    whole_trails,
)
from tests.support.running import children, wait_until

pytestmark = pytest.mark.privileged

FIXED_RINGS = os.cpu_count() + 1  # one for each CPU, and the collector's own


def described(session):
    return sorted((r.raw.args[0], r.thread, r.raw.result) for r in marks(session))


@pytest.mark.parametrize(("early", "late", "forks"), [(2, 5, 3), (1000, 1000, 0)])
def test_both_modes_give_the_same_rows(attach, spawn, build, early, late, forks):
    crowd = start_crowd(spawn, build, early, late, forks, 5)
    by_cpu = attach("--buffers", "cpu", "-p", crowd.pid, name="cpu.ptui")
    by_pid = attach("--buffers", "pid", "-p", crowd.pid, name="pid.ptui")
    (collector,) = children(by_pid.pid)
    assert len(ring_sizes(collector)) == FIXED_RINGS + 1 + early
    run_to_half(crowd)
    everyone = FIXED_RINGS + 1 + early + late
    wait_until(lambda: len(ring_sizes(collector)) == everyone, "late threads to get rings")
    assert sum(ring_sizes(collector)) <= BUDGET + (33 << 20)
    finish(crowd)
    first, second = whole_session(by_cpu), whole_session(by_pid)
    assert trails(second) == whole_trails(early + late, forks, 5)
    assert described(first) == described(second)
    assert (first.totals.lost_calls, second.totals.lost_calls, second.totals.lost_other) == (
        0,
        0,
        0,
    )


def test_rings_are_freed_when_threads_exit(attach, spawn, build):
    leaving, staying = (start_crowd(spawn, build, threads, 0, 0, 1) for threads in (20, 0))
    tracer = attach("--buffers", "pid", "-p", f"{leaving.pid},{staying.pid}")
    (collector,) = children(tracer.pid)
    assert len(ring_sizes(collector)) == FIXED_RINGS + 22
    finish(leaving)
    wait_until(lambda: len(ring_sizes(collector)) == FIXED_RINGS + 1, "the rings to be freed")


def test_threads_beyond_the_budget_use_their_cpus_ring(attach, spawn, build):
    crowd = start_crowd(spawn, build, 12, 0, 0, 5)
    tracer = attach("--buffers", "pid", "-m", "32M", "-p", crowd.pid)
    (collector,) = children(tracer.pid)
    assert len(ring_sizes(collector)) == FIXED_RINGS + BUDGET // (32 << 20)
    finish(crowd)
    assert trails(whole_session(tracer)) == whole_trails(12, 0, 5)


@pytest.mark.parametrize("mode", ["cpu", "pid"])
def test_only_its_own_ring_shields_a_quiet_thread_from_a_flood(attach, spawn, build, mode):
    one_cpu = ("taskset", "-c", min(os.sched_getaffinity(0)))
    noisy, quiet = (start_crowd(spawn, build, 1, 0, 0, n, prefix=one_cpu) for n in (5000, 20))
    tracer = attach("--buffers", mode, "-m", "64K", "-e", "close", "-p", f"{noisy.pid},{quiet.pid}")
    (collector,) = children(tracer.pid)
    os.kill(collector, signal.SIGSTOP)
    try:
        finish(noisy)
        finish(quiet)
    finally:
        os.kill(collector, signal.SIGCONT)
    session = whole_session(tracer)
    kept = [row for row in marks(session) if row.thread.pid == quiet.pid]
    assert len(kept) == {"cpu": 0, "pid": 40}[mode]
    assert session.totals.syscalls + session.totals.lost_calls == 10_040
