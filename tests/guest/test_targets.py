"""Targets that take in the whole machine. Few runs, since each set of settings is compiled anew."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ptrace_tui.control.cgroups import cgroup_root
from ptrace_tui.errors import TracingError
from ptrace_tui.format.kinds import Kind
from tests.support.crowds import (
    MARK,
    all_rows,
    finish,
    marks,
    ring_sizes,
    run_to_half,
    start_crowd,
    trails,
    whole_session,
    whole_trails,
)
from tests.support.running import COMMAND, children, load_session, wait_until

USER = 61001
CONTAINER = "5eed" + "0" * 60
CPU_1 = Path("/sys/devices/system/cpu/cpu1/online")


def python(spawn, script, *arguments):
    """Starts a script, which waits for the end of its input first."""
    prelude = (
        "import contextlib, os, sys\n"
        "def mark(count):\n"
        f"    with contextlib.suppress(OSError): os.close({MARK} + count)\n"
        "os.write(1, b'.'); os.read(0, 1)\n"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = spawn(sys.executable, "-S", "-c", prelude + script, *arguments, **pipes)
    assert process.stdout.read(1)
    return process


def stopped(tracer):
    tracer.send_signal(signal.SIGINT)
    return whole_session(tracer)


def test_all_sees_everyone_but_itself_its_terminal_and_the_filtered(spawn, build, tmp_path):
    seen, filtered = (start_crowd(spawn, build, 1, 1, 1, 3) for _ in range(2))
    path, tmux = tmp_path / "all.ptui", ["tmux", "-S", tmp_path / "socket"]
    tracer = [*COMMAND, "-a", "--filter-pids", str(filtered.pid), "-w", str(path), "--format=text"]
    script = f"{shlex.join(tracer)} sh -c 'while [ ! -e stop ]; do sleep 1; done' 2>&1 | cat"
    server = spawn(*tmux, "-D")
    wait_until((tmp_path / "socket").exists, "tmux")
    spawn(*tmux, "new-session", "-d", f"{script}; touch over").wait()
    wait_until(lambda: path.exists() or (tmp_path / "over").exists(), "tracing to start")
    finish(seen, filtered)
    (tmp_path / "stop").touch()
    while not (tmp_path / "over").exists():
        time.sleep(1)  # each look is itself traced and printed
    session = load_session(path)
    rows = all_rows(session)
    pids = {row.thread.pid for row in rows}
    assert seen.pid in pids
    assert not pids & {filtered.pid, server.pid}
    assert len(marks(session)) == 15 + 3  # the filtered process's child is not filtered
    pythons = {row.thread.pid for row in rows if row.thread.comm.startswith(b"python")}
    assert len(pythons - {os.getpid()}) <= 1  # the workload, as it calls execve
    assert b"cat" not in {row.thread.comm for row in rows}
    assert any("tmux" in note.text for note in session.notes)


def test_a_user_is_followed_into_and_out_of_the_id(attach, spawn):
    script = (
        f"mark(0); os.seteuid({USER}); mark(1); os.seteuid(0); mark(2); os.setuid({USER}); mark(3)"
    )
    process = python(spawn, script)
    tracer = attach("-u", USER)
    finish(process)
    session = stopped(tracer)
    assert trails(session) == {0: [1, 3]}
    assert {row.thread.pid for row in all_rows(session)} == {process.pid}
    assert (session.totals.lost_calls, session.blocked) == (0, {})


@pytest.mark.thorough
def test_a_container_is_traced_with_its_descendants_until_it_is_removed(attach, spawn):
    try:
        cgroup_root()
    except TracingError:
        subprocess.run(["mount", "-t", "cgroup2", "none", "/sys/fs/cgroup"], check=True)
    container = cgroup_root() / f"docker-{CONTAINER}.scope"
    (container / "nested").mkdir(parents=True)
    script = (
        "for count, cgroup in enumerate(sys.argv[1:]):\n"
        "    with open(cgroup + '/cgroup.procs', 'w') as members: members.write('0')\n"
        "    mark(count)"
    )
    root = cgroup_root()
    process = python(spawn, script, root, container, root, container / "nested", root)
    tracer = attach("-G", CONTAINER[:12])
    finish(process)
    (container / "nested").rmdir()
    container.rmdir()
    session = whole_session(tracer)
    assert trails(session) == {0: [1, 3]}
    assert {row.thread.pid for row in all_rows(session)} == {process.pid}


@pytest.mark.thorough
def test_only_calls_on_the_chosen_cpu_are_recorded(attach, spawn):
    process = python(
        spawn, "for count in range(6): os.sched_setaffinity(0, [count % 2]); mark(count)"
    )
    tracer = attach("-C", "1")
    finish(process)
    session = stopped(tracer)
    assert trails(session) == {0: [1, 3, 5]}
    assert {row.raw.cpu for row in all_rows(session) if row.call.kind is Kind.SYSCALL} == {1}


def test_tracing_goes_on_as_a_cpu_comes_and_goes(attach, spawn):
    script = (
        "import time\n"
        "for count in range(80):\n"
        "    if count % 40 == 0: os.write(1, b'.'); os.read(0, 1); os.sched_setaffinity(0, [1])\n"
        "    mark(count); time.sleep(0.1)"
    )
    process = python(spawn, script)
    CPU_1.write_text("0")
    try:
        tracer = attach("-e", "close", "-p", process.pid)
        os.write(process.stdin.fileno(), b"x")
        for _ in range(2):  # first with no ring for it, then with a dead one
            assert process.stdout.read(1)
            CPU_1.write_text("0")
            CPU_1.write_text("1")
            os.write(process.stdin.fileno(), b"x")
    finally:
        CPU_1.write_text("1")
    session = whole_session(tracer)
    trail = trails(session)[0]
    assert {39, 79} <= set(trail)
    assert len(trail) + session.totals.lost_calls == 80


@pytest.mark.thorough
def test_threads_get_rings_of_their_own_on_this_kernel(attach, spawn, build):
    threads = 3
    crowd = start_crowd(spawn, build, threads, threads, 1, 5)
    tracer = attach("--buffers", "pid", "-p", crowd.pid)
    (collector,) = children(tracer.pid)
    run_to_half(crowd)
    wait_until(lambda: len(ring_sizes(collector)) == os.cpu_count() + 2 + 2 * threads, "rings")
    finish(crowd)
    assert trails(whole_session(tracer)) == whole_trails(2 * threads, 1, 5)
