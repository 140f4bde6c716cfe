"""Stacks and probes in a process whose first thread has exited, which empties much of its /proc."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

import pytest

from tests.support.probing import PROBES_OUTLIVE_THREADS, WORKLOADS, hits, probes, rows_of
from tests.support.running import X86, children, has_ended, read_json, run, wait_until

SOURCE = WORKLOADS / "leaderless.c"
BUILDS = [[], ["-m32"]] if X86 else [[]]


class Leaderless:
    def __init__(self, spawn, program):
        self.process = spawn(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.pid = self.process.pid
        self.tid = self.order("t")
        wait_until(lambda: has_ended(self.pid), "the first thread to exit")

    def order(self, letters):
        """Gives the id of the thread that waits for the next."""
        self.process.stdin.write(letters.encode())
        return [int(self.process.stdout.readline()) for _ in letters][-1]

    def end(self):
        self.process.stdin.close()
        assert self.process.wait() == 0


@pytest.fixture
def target(spawn, build):
    return Leaderless(spawn, build("leaderless"))


def own_names(row):
    return [frame["symbol"] for frame in row["stack"] if frame["file"] == str(SOURCE)]


@pytest.mark.privileged
@pytest.mark.parametrize("flags", BUILDS)
def test_blocked_and_later_calls_have_stacks(spawn, build, attach, flags, tmp_path):
    path = shutil.copy(build("leaderless", *flags), tmp_path)
    target = Leaderless(spawn, path)
    os.unlink(path)
    output = tmp_path / "rows"
    tracer = attach("-k", "--format", "json", "-o", output, "-p", target.pid)

    def blocked_stack():
        lines = run("-i", tracer.session, "--format", "json").stdout.splitlines()
        return [row for row in map(json.loads, lines) if row.get("stack")]

    (blocked,) = wait_until(blocked_stack, "the stack of the blocked call")
    assert (blocked["name"], own_names(blocked)) == ("read", ["next_order", "obey"])
    target.order("c")
    target.end()
    assert tracer.wait() == 0
    (row,) = [r for r in read_json(output) if r.get("args", {}).get("filename") == "leaderless"]
    assert own_names(row) == ["work", "obey"]
    assert row["stack_complete"]


@pytest.mark.privileged
@pytest.mark.parametrize("how", ["-p", "-t", "--probe-everywhere -p"])
def test_probes_fire(target, attach, how):
    places = probes("libc:getenv%return name=arg1:string", "leaderless:work")
    tracer = attach(*places, *how.split(), target.tid if how == "-t" else target.pid)
    target.order("ccc")
    target.end()
    rows = rows_of(tracer)
    assert [row["args"] for row in hits(rows, "getenv")] == [{"name": "LEADERLESS"}] * 3
    assert [(row["tid"], row["args"]["round"]) for row in hits(rows, "work")] == [
        (target.tid, number) for number in (1, 2, 3)
    ]


@pytest.mark.privileged
@pytest.mark.parametrize("orders", ["t" + "c" * 50, "tc" * 50], ids=["first", "every"])
def test_probes_outlive_threads_or_tell_of_a_gap(trace, build, tmp_path, orders):
    program = shutil.copy(build("leaderless"), tmp_path)  # which no earlier tracer is leaving
    traced = trace(*probes(f"{program}:work%return"), program, input=orders)
    rounds = [row["args"]["round"] for row in hits(traced.rows, "work")]
    assert rounds == sorted(set(rounds))
    may_miss = orders.count("t") > 1 or not PROBES_OUTLIVE_THREADS
    assert len(rounds) == 50 or (may_miss and "had no probes" in traced.stderr), traced.stderr


@pytest.mark.privileged
@pytest.mark.parametrize(("orders", "warns"), [(b"xc", True), (b"tc", True), (b"cq", False)])
def test_a_gap_is_told_though_the_process_ended_first(spawn, build, attach, orders, warns):
    """An ordinary end, whichever thread asks for it, is no gap."""
    program = build("leaderless")
    target = spawn(program, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    tracer = attach(*probes(f"{program}:work"), "-p", target.pid)
    (collector,) = children(tracer.pid)
    helpers = children(collector)
    for pid in helpers:
        os.kill(pid, signal.SIGSTOP)
    try:
        os.write(target.stdin.fileno(), orders)
        if orders.startswith(b"t"):
            wait_until(lambda: has_ended(target.pid), "the first thread to exit")
        target.communicate()
    finally:
        for pid in helpers:
            with contextlib.suppress(ProcessLookupError):  # the collector woke it, and it ended
                os.kill(pid, signal.SIGCONT)
    found = hits(rows_of(tracer), "work")
    assert ("had no probes" in tracer.warnings) == warns
    assert warns or len(found) == 1


def test_its_files_are_found_without_tracing(target):
    assert run("--probe-list", "leaderless:wor*", "-p", target.pid).stdout == "leaderless:work\n"
    done = run("--dry-run", "--probe", "libc:getenv", "-p", target.pid)
    assert (done.returncode, "getenv at 0x" in done.stdout) == (0, True), done.stderr
