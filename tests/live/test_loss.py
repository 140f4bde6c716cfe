"""Recorded + lost = made, and no loss makes a name wrong."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from ptrace_tui.symbols.btf import VMLINUX
from ptrace_tui.system.bpf import BpfMap
from ptrace_tui.system.linux import pidfd_open, syscall
from tests.support.crowds import check_a_backlog_on_every_cpu
from tests.support.running import (
    COMMAND,
    ENVIRONMENT,
    PATIENCE,
    children,
    count_calls,
    descriptor_facts,
    load_session,
    run,
    wait_until,
)

pytestmark = pytest.mark.privileged

NO_SUCH_PID = 1 << 24

# Each file is written to its own name, by a child named after it.
SELF_NAMING = """
import ctypes, os
for index in range(400):
    if not os.fork():
        name = b"f%d" % index
        ctypes.CDLL(None).prctl(15, name)
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT)
        for _ in range(50):
            os.pwrite(descriptor, name, 0)
        os._exit(0)
    os.wait()
"""


@pytest.fixture
def starved(spawn, attach):
    """Runs a command while the collector is stopped, so that the ring overflows to the end."""

    def run_starved(script, *options):
        shell = spawn("sh", "-c", f"read go; {script}", stdin=subprocess.PIPE)
        tracer = attach(*options, "-p", shell.pid, stderr=subprocess.PIPE, text=True)
        (collector,) = children(tracer.pid)
        os.kill(collector, signal.SIGSTOP)
        try:
            shell.communicate(b"\n")
        finally:
            os.kill(collector, signal.SIGCONT)
        return tracer.session, tracer.communicate(timeout=PATIENCE)[1]

    return run_starved


def test_a_stopped_collector_counts_what_it_missed_and_every_output_says_so(build, starved):
    path, warning = starved(f"{build('storm')} 200000 4", "-e", "getppid", "-m", "64K")
    session = load_session(path)
    assert session.totals.lost_calls > 190_000
    assert count_calls(session, "getppid") + session.totals.lost_calls == 200_000
    assert f"{session.totals.lost_calls:,}" in warning
    assert "-m" in warning
    for options in (
        [],
        ["-s"],
        ["--format", "json"],
        ["--format", "csv"],
        ["--filter", "ret == 0"],
    ):
        output = run("-i", path, *options).stdout
        assert "lost" in output
        assert str(session.totals.lost_calls) in output.replace(",", "")


@pytest.mark.parametrize("limit", [("--max-events", "10"), ("--max-size", "64K")])
def test_a_limit_hides_no_loss_that_came_before_it(starved, limit):
    noise = "dd if=/dev/urandom of=/dev/null bs=256 count=100000 status=none"
    path, warning = starved(noise, "-e", "read", "-m", "512K", *limit)
    session = load_session(path)
    assert (f"--{session.end.reason}", session.damage()) == (limit[0], [])
    assert session.totals.lost_calls > 90_000
    assert f"{session.totals.lost_calls:,}" in warning


def test_a_ring_of_one_page_loses_an_exact_number(build, tmp_path):
    run("-w", tmp_path / "s", "-e", "getppid", "-m", "1", build("storm"), 500_000, 4)
    session = load_session(tmp_path / "s")
    assert session.totals.lost_calls > 0
    assert count_calls(session, "getppid") + session.totals.lost_calls == 500_000


def test_a_kernel_that_cannot_grow_tables_counts_the_threads_left_out(build, tmp_path):
    """Such a kernel, older than 6.1, is told by its BTF. Its table holds 4,096 threads."""
    btf = VMLINUX.read_bytes()
    assert btf.count(b"\0bpf_htab\0") == 1
    (tmp_path / "btf").write_bytes(btf.replace(b"\0bpf_htab\0", b"\0bpf_xxxx\0"))
    crowd = build("crowd", "-static"), 0, 4500, 0, 2
    tracer = [*COMMAND, "-w", "s", "-e", "close", *map(str, crowd)]
    script = f'mount --bind btf {VMLINUX} && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *tracer]
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, input=b"..", check=True)
    session = load_session(tmp_path / "s")
    assert session.totals.lost_calls >= (4500 - 4096) * 2
    assert count_calls(session, "close") + session.totals.lost_calls == 4500 * 4


def test_lost_records_leave_no_wrong_name(tmp_path):
    options = "-w", tmp_path / "s", "-e", "pwrite64", "-m", "1"
    run(*options, sys.executable, "-Sc", SELF_NAMING, cwd=tmp_path)
    session = load_session(tmp_path / "s")
    rows = [r for r in session.rows(range(session.columns.stop)) if r.call.name == "pwrite64"]
    assert session.totals.lost_calls > 0
    assert len(rows) + session.totals.lost_calls == 400 * 50
    assert len({row.file for row in rows}) > 10
    for row in rows:
        name = row.raw.payload[8:]
        assert row.thread.comm == name
        assert row.file in (bytes(tmp_path) + b"/" + name, b"")


def test_max_size_stops_with_a_message_and_a_whole_file(build, tmp_path):
    done = run("-w", tmp_path / "s", "--max-size", "200K", build("storm"), 1_000_000)
    session = load_session(tmp_path / "s")
    assert (tmp_path / "s").stat().st_size <= 200 << 10
    assert (session.end.reason, session.damage(), done.returncode) == ("max-size", [], 0)
    assert session.end.rows == session.columns.stop > 1000
    assert "--max-size" in done.stderr


def hash_maps(collector, value_size):
    """The collector's hash maps with such values, each with its capacity, open while iterated."""
    process = pidfd_open(collector)
    for number, facts in descriptor_facts(collector).items():
        if facts.get("map_type") == "1" and value_size(int(facts["value_size"])):
            copy = syscall("pidfd_getfd", process, number, 0)
            sizes = int(facts["key_size"]), int(facts["value_size"])
            yield BpfMap(copy, *sizes), int(facts["max_entries"])
            os.close(copy)
    os.close(process)


def map_entries(collector, value_size):
    return [len(list(table)) for table, _ in hash_maps(collector, value_size)]


def test_a_child_that_finds_the_table_of_targets_full_is_counted_as_loss(spawn, attach):
    shell = spawn("sh", "-c", "read go; /bin/true; /bin/true; exit", stdin=subprocess.PIPE)
    tracer = attach("-p", shell.pid, stderr=subprocess.PIPE, text=True)
    (collector,) = children(tracer.pid)
    for table, capacity in hash_maps(collector, lambda size: size == 4):
        for index in range(capacity - 1) if table.get(shell.pid) else ():
            table[NO_SUCH_PID + index] = 1
    shell.communicate(b"\n")
    tracer.terminate()
    assert "lost" in tracer.communicate(timeout=PATIENCE)[1]
    assert load_session(tracer.session).totals.lost_other == 2


@pytest.mark.timeout(400)
@pytest.mark.parametrize(("what", "count"), [("processes", 100_000), ("threads", 10_000)])
def test_churn_loses_nothing_and_leaks_no_kernel_state(what, count, build, spawn, attach):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    target = spawn("sh", "-c", f"read go; exec {build('churn')} {what} {count}", **pipes)
    tracer = attach("-e", "getppid", "-p", target.pid)
    target.stdin.write(b"\n")
    assert target.stdout.readline() == b"done\n"
    (collector,) = children(tracer.pid)
    threads, targets = (lambda size: size > 8192), (lambda size: size == 4)
    wait_until(lambda: map_entries(collector, threads) == [1], "only the first thread's state")
    assert max(map_entries(collector, targets)) == 1
    target.stdin.close()
    assert tracer.wait(PATIENCE) == 0
    session = load_session(tracer.session)
    assert (
        count_calls(session, "getppid"),
        session.totals.lost_calls,
        session.totals.lost_other,
    ) == (
        count,
        0,
        0,
    )
    assert len(np.unique(session.columns.thread)) >= count
    statuses = [process.wait_status for process in session.processes.values()]
    assert statuses == [0] * (count + 1 if what == "processes" else 1)


@pytest.mark.parametrize(("ring", "loses"), [("16M", False), ("4M", True)])
def test_a_backlog_on_every_cpu_keeps_its_order_and_count(spawn, build, attach, ring, loses):
    lost, _ = check_a_backlog_on_every_cpu(spawn, build, attach, 49_000, "-m", ring)
    assert bool(lost) == loses
