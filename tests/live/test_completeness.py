"""Nothing is left out in silence: it has a row, is counted as lost, or is named in a note."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.probing import WORKLOADS, Busy, hits, probes, rows_of
from tests.support.rootless import run_as_nobody
from tests.support.running import COMMAND, load_session, wait_until

pytestmark = pytest.mark.privileged

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
ATTACHES = int(os.environ.get("PTRACE_TUI_ATTACHES", "1"))
UNHARMED = "clone: child 0, flags kept\nclone3: child 0, flags kept\n"
CLOSE_ITSELF = "import ctypes; ctypes.CDLL(None).prctl(4, 0)"  # PR_SET_DUMPABLE


@pytest.mark.timeout(120 * ATTACHES)
@pytest.mark.parametrize(("selector", "buffers"), [("-p", "cpu"), ("-p", "pid"), ("-t", "cpu")])
def test_a_return_probe_shows_every_thread_of_a_busy_program(
    build, spawn, attach, selector, buffers
):
    busy = Busy(spawn, build("busy"))
    chosen = busy.pid if selector == "-p" else ",".join(map(str, busy.threads))
    for _ in range(ATTACHES):
        busy.check_all_show(attach, "--buffers", buffers, selector, chosen)


@pytest.fixture(scope="module")
def leaving(tmp_path_factory):
    program = tmp_path_factory.mktemp("leaving") / "leaving"
    command = ["g++", "-O2", "-g", "-pthread", WORKLOADS / "leaving.cc", "-o", program]
    subprocess.run(command, check=True)
    return program


@pytest.mark.parametrize(
    ("orders", "ends"), [("rtrttjxr+t+j", True), ("r+t+j", False), ("rts", False)]
)
def test_a_call_that_leaves_without_returning_is_counted(leaving, spawn, attach, orders, ends):
    """`r` returns; `t`, `j` and `x` leave; `+` goes deeper; `s` stays inside, which is no loss."""
    target = spawn(leaving, **PIPES)
    tracer = attach(*probes(f"{leaving}:leave%return"), "-p", target.pid)
    for order in orders:
        target.stdin.write(order.encode())
        target.stdout.readline()
    if ends:
        target.stdin.close()
    else:
        wait_until(lambda: Path(f"/proc/{target.pid}/syscall").read_text() != "running\n")
        tracer.terminate()
    rows = rows_of(tracer)
    left = sum(map(orders.count, "tjx"))
    assert (len(hits(rows, "leave")), rows[-1]["lost_other"]) == (orders.count("r"), left)
    assert f"leave: {left} returns were missed" in tracer.warnings


def test_time_begins_when_recording_does(build, spawn, trace):
    """With -k a helper has to load first, which takes longer than this limit."""
    busy = Busy(spawn, build("busy"))
    traced = trace("-k", "-e", "sched_yield", "--time-limit", "100ms", "-p", busy.pid)
    assert traced.calls()[0]["ts_ns"] < 100e6 <= load_session(traced.session).end.time_ns


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_a_commands_time_limit_runs_from_its_start(trace, engine):
    traced = trace("--engine", engine, "--time-limit", "1ms", "sleep", "0.3")
    assert traced.calls()[0]["name"] == "execve"


@pytest.mark.parametrize("options", [["-e", "openat"], []])
def test_ptrace_follows_a_child_that_asks_not_to_be_traced(build, trace, options):
    traced = trace("--engine", "ptrace", *options, build("untraced_child"))
    assert traced.stdout == UNHARMED
    opens = [row for row in traced.calls("openat") if row["file"] == "/dev/null"]
    assert len({row["pid"] for row in opens}) == 2
    assert all("UNTRACED" in row["text"] for row in traced.calls("clone", "clone3"))


def test_such_a_child_works_after_tracing_has_ended(build, spawn, tmp_path):
    session = tmp_path / "session.ptui"
    options = "--engine", "ptrace", "-e", "openat", "-w", session
    viewer = spawn(*COMMAND, *options, build("untraced_child"), "wait", **PIPES)
    assert viewer.stdout.readline() == b"ready\n"
    viewer.send_signal(signal.SIGKILL)
    wait_until(lambda: session.exists() and load_session(session).end, "the session to end")
    viewer.stdin.write(b"\n")
    assert viewer.stdout.read().decode() == UNHARMED


@pytest.mark.parametrize("then", ["open('/dev/null')", "import os; os.execl('/bin/true', 'true')"])
def test_ptrace_says_that_a_program_has_closed_itself(then):
    script = f"{CLOSE_ITSELF}; {then}"
    done = run_as_nobody("-e", "openat,execve", "/usr/bin/python3", "-c", script)
    assert "cannot read the memory, descriptors or program of python3" in done.stderr
    assert "not dumpable" in done.stderr


def test_bpf_says_that_it_cannot_read_what_an_undumpable_target_is_blocked_in(spawn):
    target = spawn(sys.executable, "-uc", f"{CLOSE_ITSELF}; print(); input()", **PIPES)
    target.stdout.readline()
    lesser = "setpriv", "--bounding-set=-sys_ptrace"
    options = "--time-limit", "1ms", "-p", target.pid
    _, said = spawn(*lesser, *COMMAND, *options, stderr=subprocess.PIPE, text=True).communicate()
    assert f"cannot read /proc of process {target.pid}, since it is not dumpable" in said
