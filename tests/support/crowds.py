"""Driving tests/workloads/crowd.c, and reading its marks back."""

import os
import signal
import subprocess
from collections import defaultdict
from pathlib import Path

import numpy as np

from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.system.procfs import threads_of
from tests.support.running import PATIENCE, children, load_session, wait_until

MARK = 100_000


def start_crowd(spawn, build, *sizes, prefix=()):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    crowd = spawn(*prefix, build("crowd"), *sizes, **pipes)
    assert crowd.stdout.readline() == b"ready\n"
    return crowd


def run_to_half(crowd):
    crowd.stdin.write(b"x")
    assert crowd.stdout.readline() == b"half\n"


def finish(*crowds):
    for crowd in crowds:
        crowd.stdin.close()
    assert [crowd.wait(PATIENCE) for crowd in crowds] == [0] * len(crowds)


def whole_session(tracer):
    """Waits for the tracer to end."""
    assert tracer.wait(PATIENCE) == 0
    session = load_session(tracer.session)
    assert session.damage() == []
    return session


def all_rows(session):
    return list(session.rows(range(session.columns.stop)))


def marks(session):
    """The rows that are marks."""
    closes = (row for row in all_rows(session) if row.call.name == "close")
    return [row for row in closes if MARK <= row.raw.args[0] < 2**31]


def trails(session):
    """For each member, the counts of its marks, in the order of the rows."""
    found = defaultdict(list)
    for row in marks(session):
        member, count = divmod(row.raw.args[0] - MARK, MARK)
        found[member].append(count)
    return found


def whole_trails(threads, forks, calls):
    return {
        member: list(range(calls * (2 if member < threads else 1)))
        for member in range(threads + forks)
    }


def ring_sizes(collector):
    """The bytes of each perf buffer that the collector has mapped."""
    lines = Path(f"/proc/{collector}/maps").read_text().splitlines()
    spans = (line.split()[0].split("-") for line in lines if line.endswith("[perf_event]"))
    return [int(end, 16) - int(start, 16) - os.sysconf("SC_PAGESIZE") for start, end in spans]


def _time_of_other_threads(pid):
    """In ticks, of all but the first, ended or not."""
    stats = (Path(f"/proc/{pid}{part}/stat").read_text() for part in ("", f"/task/{pid}"))
    whole, first = (sum(map(int, text.rpartition(")")[2].split()[11:13])) for text in stats)
    return whole - first


def check_a_backlog_on_every_cpu(spawn, build, attach, calls, *options):
    """A thread on each CPU makes its marks while the collector is stopped, and as many while it
    catches up. Gives the calls that were lost, and the CPU time of the collector's lanes."""
    cpus = sorted(os.sched_getaffinity(0))[:8]
    crowd = start_crowd(spawn, build, len(cpus), 0, 0, calls)
    for tid, cpu in zip(sorted(set(threads_of(crowd.pid)) - {crowd.pid}), cpus, strict=True):
        os.sched_setaffinity(tid, [cpu])
    idle = spawn("cat", stdin=subprocess.PIPE)  # the trace outlasts the crowd
    tracer = attach(*options, "-e", "close", "-p", f"{crowd.pid},{idle.pid}")
    (collector,) = children(tracer.pid)
    before = _time_of_other_threads(collector)
    os.kill(collector, signal.SIGSTOP)
    try:
        run_to_half(crowd)
    finally:
        os.kill(collector, signal.SIGCONT)
    finish(crowd)

    def accounted_for():
        totals = load_session(tracer.session).totals
        return totals.syscalls + totals.lost_calls >= 2 * calls * len(cpus)

    wait_until(accounted_for, "the collector to catch up")
    in_lanes = _time_of_other_threads(collector) - before
    tracer.send_signal(signal.SIGINT)
    session = whole_session(tracer)
    events = Events.joined([session.read_chunk(chunk) for chunk in session.file.chunks])
    events = events.take(np.flatnonzero(events["kind"] == Kind.SYSCALL))
    assert len(events) + session.totals.lost_calls == 2 * calls * len(cpus)
    assert (np.diff(events["end_ns"]) >= 0).all()
    members, counts = np.divmod(events["arg0"].astype(np.int64) - MARK, MARK)
    for member in range(len(cpus)):
        own = members == member
        assert counts[own][0] == 0
        assert (np.diff(counts[own]) > 0).all()
        assert len(set(events["cpu"][own])) == len(set(events["thread"][own])) == 1
    return session.totals.lost_calls, in_lanes
