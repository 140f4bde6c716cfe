"""The main path: every call of a workload reaches the session."""

import filecmp
import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.running import PATIENCE, count_calls, load_session, read_json, run, wait_until

pytestmark = pytest.mark.privileged

FAIL_OFTEN = 'import ctypes; [ctypes.CDLL(None).chdir(b"missing") for _ in range(3000)]'


def test_a_workload_is_traced_from_its_execve_to_its_exit(trace):
    traced = trace("sh", "-c", "exit 3")
    calls = traced.calls()
    assert calls[0]["name"] == "execve"
    assert calls[0]["args"]["argv"] == ["sh", "-c", "exit 3"]
    assert calls[-1]["name"] == "exit_group"
    assert traced.status == 3
    assert traced.totals == {"type": "totals", "syscalls": len(calls), "lost": 0, "lost_other": 0}


def test_an_attach_shows_the_failing_open_with_its_arguments(build, spawn):
    target = spawn(build("retry_open"), "no/such/directory/notes.txt", 1000)
    done = run("-e", "openat", "-p", target.pid, "--max-events", 1)
    assert done.stdout.partition("): ")[2] == (
        f"retry_open/{target.pid} "
        'openat(dfd: CWD, filename: "no/such/directory/notes.txt", flags: WRONLY)'
        " = -1 ENOENT (No such file or directory)\n"
    )
    assert (done.returncode, target.poll()) == (0, None)


@pytest.mark.timeout(400)
def test_a_million_calls_are_a_million_rows_live_and_replayed(build, tmp_path):
    live, replayed, session = (tmp_path / name for name in ("live", "replayed", "session"))
    storm = build("storm"), 1_000_000
    assert (
        run("-e", "getppid", "-w", session, "--format", "json", "-o", live, *storm).returncode == 0
    )
    assert run("-i", session, "--format", "json", "-o", replayed).returncode == 0
    assert filecmp.cmp(live, replayed, shallow=False)
    with open(live) as lines:
        assert sum('"name":"getppid"' in line for line in lines) == 1_000_000
    assert load_session(session).totals.lost_calls == 0
    assert session.stat().st_mode & 0o777 == 0o600
    live.unlink()
    replayed.unlink()


def test_several_processes_are_followed_with_their_threads_and_later_children(build, spawn, attach):
    script = f"read go; {build('storm')} 30 3"
    shells = [spawn("sh", "-c", script, stdin=subprocess.PIPE) for _ in range(3)]
    tracer = attach("-e", "getppid", "-p", f"{shells[0].pid}, {shells[1].pid}")
    for shell in shells:
        shell.communicate(b"\n")
    assert tracer.wait(PATIENCE) == 0
    rows = map(json.loads, run("-i", tracer.session, "--format", "json").stdout.splitlines())
    by_thread = Counter(row["tid"] for row in rows if row.get("comm") == "storm" and "ret" in row)
    assert list(by_thread.values()) == [10] * 6


def test_failure_and_duration_select_in_the_kernel(trace):
    script = "cat missing; sleep 0.3"
    failures = trace("--failure", "sh", "-c", script).calls()
    assert all(row["errno"] for row in failures)
    assert "missing" in [row["args"].get("filename") for row in failures]
    slow = trace("--duration", "250", "sh", "-c", script).calls()
    assert all(row["dur_ns"] >= 250e6 for row in slow)
    assert "clock_nanosleep" in [row["name"] for row in slow]


def test_a_few_calls_show_at_once_and_a_time_limit_ends_the_attach(spawn, attach):
    reader = spawn("cat", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0)
    tracer = attach("-e", "write", "-p", reader.pid)
    reader.stdin.write(b"x")
    wait_until(lambda: count_calls(load_session(tracer.session), "write") == 1, "the row")
    limited = attach("--time-limit", "200ms", "-p", reader.pid, name="limited")
    assert limited.wait(PATIENCE) == 0
    assert load_session(limited.session).end.reason == "time-limit"
    assert reader.poll() is None


def test_counting_in_the_kernel_gives_the_counts_that_recording_does(build, tmp_path):
    script = f"{build('storm')} 50000 2; {sys.executable} -Sc '{FAIL_OFTEN}'"

    def summary(*options):
        output = tmp_path / "summary"
        run(
            "-s",
            "--format",
            "json",
            "-o",
            output,
            "-e",
            "getppid,chdir",
            *options,
            "sh",
            "-c",
            script,
        )
        *rows, totals = read_json(output)
        assert all(0 < r["min_ns"] <= r["p50_ns"] <= r["p99_ns"] <= r["max_ns"] for r in rows)
        return {row["name"]: (row["calls"], row["errors"]) for row in rows}, totals

    counted = summary()
    assert counted == summary("-w", tmp_path / "session")
    assert counted[0] == {"getppid": (50001, 0), "chdir": (3000, 3000)}


HOPPING = """
import os
cpus = sorted(os.sched_getaffinity(0))
for count in range(3000):
    os.sched_setaffinity(0, [cpus[count % len(cpus)]])
    os.access(f"hop/{count}/" + "x/" * (1000 if count % 7 == 0 else 1), os.F_OK)
"""


def test_a_thread_that_hops_between_cpus_keeps_its_order(trace):
    """The rows with long paths are too large for a batch, and reach the ring first."""
    traced = trace("-e", "*access*", sys.executable, "-Sc", HOPPING)
    rows = [row for row in traced.calls() if row["args"]["filename"].startswith("hop/")]
    assert [int(row["args"]["filename"].split("/")[1]) for row in rows] == list(range(3000))
    assert {row["cpu"] for row in rows} == os.sched_getaffinity(0)
