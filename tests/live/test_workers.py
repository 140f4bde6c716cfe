"""-p on a server whose workers exist already."""

import json
import re
import subprocess
import sys

import pytest

from tests.support.running import COMMAND, ENVIRONMENT, PATIENCE, run
from tests.ui.tmux import in_tmux

pytestmark = pytest.mark.privileged

# A worker with a child of its own, a worker that a thread started, and one that has exited.
SERVER = """
import os, threading

def work(children=0):
    if not os.fork():
        if children:
            work(children - 1)
        os.write(1, b"%d\\n" % os.getpid())
        os.read(0, 1)
        os._exit(0)

if not (zombie := os.fork()):
    os._exit(0)
os.waitid(os.P_PID, zombie, os.WEXITED | os.WNOWAIT)
work(children=1)
threading.Thread(target=lambda: (work(), os.read(0, 1))).start()
os.read(0, 1)
"""
BRIEFLY = ("--time-limit", "100ms")


@pytest.fixture
def server(spawn):
    process = spawn(sys.executable, "-c", SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    process.workers = sorted(int(process.stdout.readline()) for _ in range(3))
    yield process
    process.stdin.close()


def note_for(server):
    advice = f"to add them, use --tree -p {server.pid}"
    return f"3 child processes were already running and are not traced; {advice}"


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_they_are_counted_and_the_advice_adds_them(server, trace, engine):
    traced = trace("--engine", engine, *BRIEFLY, "-p", server.pid)
    assert traced.stderr == f"ptrace-tui: {note_for(server)}\n"
    assert traced.totals["left_out"] == server.workers
    assert note_for(server) in run("-i", traced.session).stderr
    advice = re.search("use (.*)", traced.stderr)[1].split()
    whole = trace("--engine", engine, *BRIEFLY, *advice)
    assert (whole.stderr, "left_out" in whole.totals) == ("", False)
    assert {row["pid"] for row in whole.calls("read")} == {server.pid, *server.workers}


def test_the_screen_says_so(server, tmp_path):
    with in_tmux(tmp_path, "--engine", "ptrace", "-p", server.pid) as tmux:
        tmux.wait_for(note_for(server))


def test_those_that_the_user_left_out_are_not_counted(server):
    line = ("--engine", "ptrace", *BRIEFLY, "-p", server.pid)
    assert run(*line, "--no-inherit").stderr == ""
    _, *others = server.workers
    said = run(*line, "--filter-pids", ",".join(map(str, others))).stderr
    assert "1 child process was already running" in said
    assert said.endswith(f"use --tree -p {server.pid}\n")


def test_a_tracer_does_not_count_itself_among_its_shells_children():
    script = '"$@" --time-limit 100ms --format json -p $$; exit'
    done = subprocess.run(
        ["sh", "-c", script, "sh", *COMMAND], env=ENVIRONMENT, capture_output=True, timeout=PATIENCE
    )
    assert (done.stderr, json.loads(done.stdout.splitlines()[-1])["type"]) == (b"", "totals")
