"""However the tracer ends, the target runs on and nothing is left behind."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from ptrace_tui.system.bpf import _bpf
from tests.support.running import (
    COMMAND,
    PATIENCE,
    children,
    count_calls,
    descriptor_facts,
    has_ended,
    load_session,
    wait_until,
)

pytestmark = pytest.mark.privileged

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
PROG_GET_FD_BY_ID = 13


def programs_of(pid):
    return {int(facts["prog_id"]) for facts in descriptor_facts(pid).values() if "prog_id" in facts}


def is_loaded(program):
    try:
        os.close(_bpf(PROG_GET_FD_BY_ID, "=I", program))
    except FileNotFoundError:
        return False
    return True


def echoes(cat):
    cat.stdin.write(b"x")
    return cat.stdout.read(1) == b"x"


@pytest.mark.parametrize(
    ("victim", "number", "status", "whole"),
    [
        ("viewer", signal.SIGKILL, -signal.SIGKILL, True),
        ("viewer", signal.SIGTERM, 0, True),
        ("viewer", signal.SIGHUP, 0, True),
        ("viewer", signal.SIGINT, 0, True),
        ("collector", signal.SIGKILL, 1, False),
        ("collector", signal.SIGTERM, 0, True),
    ],
)
def test_a_death_is_clean(victim, number, status, whole, spawn, attach, tmp_path):
    cat = spawn("cat", **PIPES)
    tracer = attach("-p", cat.pid, stderr=subprocess.PIPE, text=True)
    assert echoes(cat)
    wait_until(lambda: count_calls(load_session(tracer.session), "write") == 1, "the row")
    (collector,) = children(tracer.pid)
    ours, programs = [collector, *children(collector)], programs_of(collector)

    os.kill(tracer.pid if victim == "viewer" else collector, number)
    message = tracer.communicate(timeout=PATIENCE)[1]
    wait_until(lambda: all(map(has_ended, ours)), "the collector to end")
    wait_until(lambda: not any(map(is_loaded, programs)), "the programs to be unloaded")
    assert len(programs) > 5
    assert tracer.returncode == status
    assert victim == "viewer" or "collector" in message
    assert echoes(cat)
    session = load_session(tracer.session)
    assert count_calls(session, "write") == 1
    assert (session.damage() == []) == whole
    assert os.listdir(tmp_path) == [tracer.session.name]


def test_the_collector_stays_through_the_terminals_signals(spawn, attach):
    cat = spawn("cat", **PIPES)
    tracer = attach("-p", cat.pid)
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        os.kill(children(tracer.pid)[0], number)
    assert echoes(cat)
    wait_until(lambda: count_calls(load_session(tracer.session), "write") == 1, "the row")


def test_a_closed_pipe_ends_the_output_quietly(build, spawn):
    target = spawn(build("retry_open"), "no/such/file", 1)
    tracer = spawn(*COMMAND, "-p", target.pid, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert tracer.stdout.readline()
    tracer.stdout.close()
    assert (tracer.wait(PATIENCE), tracer.stderr.read(), target.poll()) == (0, b"", None)


@pytest.mark.timeout(400)
def test_fifty_attaches_leave_the_targets_output_as_it_was(build, spawn, attach):
    """Each attach or detach comes while the target is blocked in a read, or in a pipe write."""
    rounds, block = 50, 256 << 10
    expected = subprocess.run([build("steady")], input=bytes(rounds), capture_output=True).stdout
    target = spawn(build("steady"), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    output = b""

    def begin_write():
        os.write(target.stdin.fileno(), b"x")
        wait_until(lambda: "pipe_write" in Path(f"/proc/{target.pid}/wchan").read_text(), "a write")

    for index in range(rounds):
        if index % 2:
            begin_write()
        tracer = attach("-p", target.pid, name=f"session{index}")
        if not index % 2:
            begin_write()
        tracer.send_signal(signal.SIGKILL if index % 5 == 4 else signal.SIGINT)
        tracer.wait(PATIENCE)
        output += target.stdout.read(block)
    target.stdin.close()
    assert target.wait(PATIENCE) == 0
    assert output == expected
