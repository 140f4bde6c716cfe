"""A call that began before the attach counts for at least the time that it was seen."""

import csv
import fcntl
import io
import json
import signal
import time
from pathlib import Path

import pytest

from tests.support.running import load_session, run, wait_until

pytestmark = pytest.mark.privileged

HELD_S = 0.3
HELD_NS = HELD_S * 1e9


@pytest.fixture(params=["bpf", "ptrace"])
def engine(request):
    return "--engine", request.param


@pytest.fixture
def record(spawn, attach, tmp_path, engine):
    """Attaches to a process that waits for a lock, and gives the session once it has waited on."""

    def start(*options, release=True):
        with open(tmp_path / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            waiter = spawn("flock", lock.name, "true")
            wait_until(lambda: "lock" in Path(f"/proc/{waiter.pid}/wchan").read_text(), "its flock")
            tracer = attach(*engine, *options, "-p", waiter.pid)
            wait_until(lambda: load_session(tracer.session).blocked, "the blocked call to show")
            time.sleep(HELD_S)
            if not release:
                tracer.send_signal(signal.SIGINT)
                tracer.wait()
        tracer.wait()
        return tracer.session

    return start


def objects(session, *options):
    return list(
        map(json.loads, run("-i", session, "--format", "json", *options).stdout.splitlines())
    )


def test_it_counts_everywhere_as_a_lower_bound(record):
    session = record()
    row, _ = objects(session, "--filter", f"dur >= {HELD_S}s and name == flock")
    assert row["dur_ns"] is None and row["dur_at_least_ns"] >= HELD_NS
    bound = row["dur_at_least_ns"]
    assert row["ts_ns"] >= 0

    *found, _ = objects(session, "-s", "--report", "time")
    [summary] = [one for one in found if one["type"] == "summary" and one["name"] == "flock"]
    assert (summary["total_ns"], summary["lower_bounds"]) == (bound, 1)
    [span] = [one for one in found if one["type"] == "span" and one["pid"] == row["pid"]]
    assert span["waiting_ns"] >= bound

    text = run("-i", session, "-S", "--duration", "100", "-e", "flock").stdout
    assert f"(>{bound / 1e6:.3f} ms): flock/" in text
    assert "> at least: 1 call began before tracing did" in text
    exported = run("-i", session, "--format", "csv", "--filter", "name == flock").stdout
    [line] = csv.DictReader(io.StringIO(exported))
    assert (line["dur_ns"], int(line["dur_at_least_ns"])) == ("", bound)


def test_a_recording_of_slow_calls_keeps_it(record):
    found = objects(record("--duration", "100"), "--filter", "name == flock")
    assert found[0]["dur_at_least_ns"] >= HELD_NS


def test_one_that_never_returns_has_its_time_under_the_summary(record):
    found, _ = objects(record(release=False), "-s")
    assert (found["type"], found["name"], found["calls"]) == ("unfinished", "flock", 1)
    assert found["total_at_least_ns"] >= HELD_NS
