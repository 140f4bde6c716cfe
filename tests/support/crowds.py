"""Driving tests/workloads/crowd.c, and reading its marks back."""

import os
import subprocess
from collections import defaultdict
from pathlib import Path

from tests.support.running import PATIENCE, load_session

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
