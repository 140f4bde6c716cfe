import math
import random
from collections import Counter

import numpy as np
import pytest

from ptrace_tui.analysis.tallies.totals import CallTally, ErrorTally, FileTally, ThreadTally
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.columns import Status
from tests.support.builder import SessionBuilder


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    b, rng = SessionBuilder(), random.Random(1)
    threads = [b.main, b.thread(100, 100, b"renamed"), b.thread(100, 101, b"worker")]
    files = [b.name(b"/a"), b.name(b"/b"), 0]
    for _ in range(3000):
        b.call(
            rng.choice(["read", "write", "close"]),
            3,
            dur=rng.choice([-1, 0, *[int(rng.lognormvariate(9, 3))] * 8]),
            result=rng.choice([0, 7, 4096, -2, -11, -512]),
            file=rng.choice(files),
            thread=rng.choice(threads),
        )
    b.row(Kind.SIGNAL, number=15)
    return b.open(tmp_path_factory.mktemp("tallies") / "s.ptui")


def fill(tally, session):
    """Adds the rows of even number in several slices, and gives those rows too."""
    for start in range(0, 3500, 700):
        part = session.columns.between(start, start + 700)
        tally.add(session, part, np.arange(part.start, part.stop) % 2 == 0)
    return tally, list(session.rows(range(0, 3000, 2)))


def failures(rows):
    return [row for row in rows if row.status == Status.FAILED]


@pytest.mark.parametrize("by_thread", [False, True])
def test_calls(session, by_thread):
    tally, rows = fill(CallTally(by_thread=by_thread), session)
    assert len(tally.rows()) == (6 if by_thread else 3)
    for stats in tally.rows():
        own = [row for row in rows if row.call.name == stats.name]
        own = [row for row in own if not by_thread or row.thread.tid == stats.thread.tid]
        times = sorted(row.raw.dur_ns for row in own if row.raw.dur_ns >= 0)
        latency = stats.latency
        assert (stats.calls, stats.errors) == (len(own), len(failures(own)))
        assert (latency.total_ns, latency.min_ns, latency.max_ns) == (sum(times), 0, times[-1])
        for percent in range(1, 101):
            exact = times[math.ceil(len(times) * percent / 100) - 1]
            assert latency.percentile(percent) == pytest.approx(exact, rel=0.016)
        octaves = Counter(max(time.bit_length() - 1, 0) for time in times)
        assert latency.histogram() == [octaves[n] for n in range(64)]


def test_errors_leave_out_interruptions(session):
    tally, rows = fill(ErrorTally(), session)
    expected = Counter(-row.raw.result for row in failures(rows))
    assert {stats.errno: stats.count for stats in tally.rows()} == expected
    assert set(expected) == {2, 11}


def test_files(session):
    tally, rows = fill(FileTally(), session)
    assert [stats.file for stats in tally.rows("file")] == [b"/a", b"/b"]
    for stats in tally.rows():
        own = [row for row in rows if row.file == stats.file]
        moved = [
            sum(max(row.raw.result, 0) for row in own if row.call.name == name)
            for name in ("read", "write")
        ]
        time = sum(max(row.raw.dur_ns, 0) for row in own)
        assert stats[1:] == (len(own), len(failures(own)), time, *moved)
    assert tally.rows("read", 1) == [max(tally.rows(), key=lambda stats: stats.read)]


def test_a_renamed_thread_is_one_thread(session):
    tally, rows = fill(ThreadTally(), session)
    counts = Counter(row.thread.tid for row in rows)
    found = {thread.comm: activity.calls for thread, activity in tally.rows(session).items()}
    assert found == {b"renamed": counts[100], b"worker": counts[101]}
