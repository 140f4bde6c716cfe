"""Output and signals while a real trace runs."""

import os
import re
import signal
import subprocess
import time

import pytest

from tests.support.running import (
    COMMAND,
    PATIENCE,
    children,
    has_ended,
    read_json,
    run,
    state,
    wait_until,
)

pytestmark = pytest.mark.privileged


def as_a_shell_would():
    os.setpgid(0, 0)
    for number in (signal.SIGINT, signal.SIGHUP):  # ignored if the tests run in the background
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def tracer(spawn, tmp_path):
    """Starts ptrace-tui as a foreground job. `.said()` is its standard error."""

    def start(*args, **options):
        with open(errors := tmp_path / "errors", "w") as file:
            process = spawn(*COMMAND, *args, stderr=file, preexec_fn=as_a_shell_would, **options)
        process.said = errors.read_text
        process.wait_for = lambda text: wait_until(lambda: text in process.said(), repr(text))
        return process

    return start


def test_a_replay_prints_the_same_json(trace):
    traced = trace("-S", "sh", "-c", "ls / | wc -l; cat missing; kill -TERM $$")
    assert traced.status == 128 + signal.SIGTERM
    replay = run("-i", traced.session, "--format", "json", "-S")
    assert replay.stdout == (traced.session.parent / "rows.jsonl").read_text()
    assert sum(row["calls"] for row in traced.of_type("summary")) == traced.totals["syscalls"]


def test_a_blocked_call_prints_once_and_again_when_it_returns(tracer):
    process = tracer("-e", "read", "--filter", "fd == 0", "head", "-c1", stdin=subprocess.PIPE)
    process.wait_for(" ...\n")
    process.communicate(b"x", timeout=PATIENCE)
    waiting, whole = re.findall(r"(?m)^ *(\S+) .* read\(fd: 0<pipe(.*)$", process.said())
    assert waiting[0] == whole[0]
    assert waiting[1].endswith(" ...")
    assert re.search(r'buf: "x".* = 1$', whole[1])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_detaches_and_finishes_the_output(spawn, tracer, tmp_path, number):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    target = spawn("cat", **pipes)
    process = tracer("-p", target.pid, "-w", "session.ptui", "-o", rows := tmp_path / "rows.jsonl")
    wait_until((tmp_path / "session.ptui").exists)
    target.stdin.write(b"before")
    wait_until(lambda: any(row.get("name") == "write" for row in read_json(rows)))
    wait_until(lambda: state(target.pid) == "S", "the target to read again")
    process.send_signal(number)
    assert process.wait(PATIENCE) == 0
    *_, blocked, totals = read_json(rows)
    assert (blocked["name"], blocked["unfinished"], totals["type"]) == ("read", True, "totals")
    assert target.communicate(b" after", timeout=PATIENCE)[0] == b"before after"


def test_ctrl_c_is_the_workloads_and_its_last_calls_are_printed(tracer):
    script = "trap 'echo bye; exit 7' INT; echo ready; read line"
    process = tracer("-e", "write", "sh", "-c", script, stdin=subprocess.PIPE)
    process.wait_for('"ready\\n"')
    os.killpg(process.pid, signal.SIGINT)
    assert process.wait(PATIENCE) == 7
    assert '"bye\\n"' in process.said()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_a_workload_that_has_left_our_group(tracer, number):
    process = tracer("-e", "read", "setsid", "cat", stdin=subprocess.PIPE)
    process.wait_for(" ...\n")
    os.killpg(process.pid, number)
    assert process.wait(PATIENCE) == 128 + number
    assert f"--- {number.name}" in process.said()


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_children_that_outlive_the_workload(tracer, engine):
    script = "exec 3<&0; cat <&3 & exit 3"
    options = "--engine", engine, "-w", "session.ptui"
    process = tracer(*options, "sh", "-c", script, stdin=subprocess.PIPE)
    process.wait_for("sh has exited; tracing its children until Ctrl+C")
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 3
    process.stdin.close()
    assert process.said().count("\n") == 1


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_a_slow_collector_is_not_taken_for_children(tracer, engine):
    options = "--engine", engine, "-w", "session.ptui"
    process = tracer(*options, "sh", "-c", "echo $$ >&2; read line", stdin=subprocess.PIPE)
    process.wait_for("\n")
    workload = int(process.said())
    (collector,) = set(children(process.pid)) - {workload}
    os.kill(collector, signal.SIGSTOP)
    try:
        process.stdin.close()
        wait_until(lambda: has_ended(workload), "the workload to end")
        time.sleep(1.5)  # longer than the viewer waits before it speaks
    finally:
        os.kill(collector, signal.SIGCONT)
    assert process.wait(PATIENCE) == 1
    assert process.said() == f"{workload}\n"


def test_a_limit_counts_matching_rows_and_then_we_wait(tracer):
    script = "echo a; echo b; echo c; read line; exit 5"
    options = "--max-events", "2", "--filter", "name == write"
    process = tracer(*options, "sh", "-c", script, stdin=subprocess.PIPE)
    process.wait_for("tracing has stopped at --max-events; waiting for sh to end")
    process.communicate(b"\n", timeout=PATIENCE)
    assert (process.returncode, re.findall(r'buf: "(.)', process.said())) == (5, ["a", "b"])


def test_a_closed_pipe_ends_the_trace_of_a_quiet_process(spawn, tracer):
    target = spawn("sleep", "1000")
    process = tracer("-p", target.pid, stdout=subprocess.PIPE)
    assert b"sleep" in process.stdout.readline()
    process.stdout.close()
    assert (process.wait(PATIENCE), target.poll()) == (0, None)


def test_a_second_ctrl_c_skips_a_backlog(spawn, build, tracer):
    target = spawn(build("storm"), 10**12)
    process = tracer("-p", target.pid, "--format", "json", stdout=subprocess.PIPE)
    assert process.stdout.readline()

    def ended():
        process.send_signal(signal.SIGINT)
        return process.poll() is not None

    wait_until(ended)
    assert "Traceback" not in process.said()
    assert target.poll() is None


def test_a_wrong_filter_runs_nothing(tmp_path):
    done = run("--filter", "name == opnat", "touch", tmp_path / "ran")
    assert (done.returncode, (tmp_path / "ran").exists()) == (2, False)
