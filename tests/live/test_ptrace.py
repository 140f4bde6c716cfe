"""The ptrace engine follows real programs, and leaves them unharmed."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from ptrace_tui.store.opening import open_session
from tests.support.running import COMMAND, ENVIRONMENT, read_json, run, state, wait_until

PTRACE = "--engine", "ptrace"


@pytest.fixture(scope="module")
def program(build):
    return build("engines", "-w")


def status(pid, field):
    return re.search(rf"^{field}:\t(\S+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1]


def said(traced):
    return {call["args"]["buf"]: call for call in traced.calls("write")}


def test_threads_forks_signals_and_an_exec_from_a_thread_are_followed(trace, program):
    traced = trace(*PTRACE, program, "family")
    first, writes = traced.calls()[0], said(traced)
    pid = first["pid"]
    assert (first["name"], first["args"]["argv"][1], traced.status) == ("execve", "family", 0)
    assert writes["thread"]["pid"] == pid != writes["thread"]["tid"]
    assert len({pid, writes["fork"]["pid"], writes["vfork"]["pid"]}) == 3
    assert "handled" in writes
    assert ("SIGUSR1", pid) in [(row["signal"], row["sender"]) for row in traced.of_type("signal")]
    second = traced.calls("execve")[1]
    assert (second["args"]["argv"], second["ret"]) == (["true", "from a thread"], 0)
    assert (traced.calls()[-1]["comm"], traced.calls()[-1]["tid"]) == ("true", pid)
    events = [row["event"] for row in traced.of_type("process")]
    assert [events.count(event) for event in ("fork", "exec", "exit")] == [4, 2, 5]


@pytest.mark.parametrize("options", [(), ("-e", "write")])
def test_job_control_works(trace, program, options):
    traced = trace(*PTRACE, *options, program, "job-control")
    assert traced.status == 0
    assert {"SIGSTOP", "SIGCONT"} <= {row["signal"] for row in traced.of_type("signal")}


def test_no_inherit_keeps_threads_and_lets_children_go(trace, program):
    traced = trace(*PTRACE, "--no-inherit", "-e", "write", program, "family")
    assert (set(said(traced)), traced.status) == ({"thread", "handled"}, 0)


def test_a_call_set_is_a_seccomp_filter(trace):
    traced = trace(*PTRACE, "-e", "write", "sh", "-c", "grep Seccomp_filters /proc/self/status")
    assert int(traced.stdout.split()[1]) == int(status("self", "Seccomp_filters")) + 1
    assert [call["name"] for call in traced.calls()] == ["write"]
    assert [row["event"] for row in traced.of_type("process")].count("exec") == 2


def test_calls_that_the_workloads_own_filter_refuses_are_seen(trace, program):
    refused, trapped = trace(*PTRACE, "-e", "chdir,getppid", program, "sandbox").calls()
    assert (refused["name"], refused["errno"]) == ("chdir", "EACCES")
    assert (trapped["name"], trapped["ret"]) == ("getppid", None)


def test_only_failures(trace, program):
    calls = trace(*PTRACE, "--failure", program, "arguments").calls()
    assert {"EBADF", "EFAULT"} <= {call["errno"] for call in calls}
    assert all(call["errno"] for call in calls)


def test_detaching_leaves_each_process_as_it_was(spawn, attach, tmp_path):
    reader = spawn("cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    busy, stopped = spawn("dd", "if=/dev/zero", "of=/dev/null"), spawn("sleep", "600")
    stopped.send_signal(signal.SIGSTOP)
    wait_until(lambda: (state(reader.pid), state(stopped.pid)) == ("S", "T"))
    rows = tmp_path / "rows.jsonl"
    pids = reader.pid, busy.pid, stopped.pid
    tracer = attach(*PTRACE, "--format", "json", "-o", rows, "-p", ",".join(map(str, pids)))
    wait_until(lambda: rows.exists() and rows.stat().st_size)
    tracer.send_signal(signal.SIGINT)
    tracer.wait()
    assert [status(pid, "TracerPid") for pid in pids] == ["0"] * 3
    assert state(busy.pid) == "R"
    wait_until(lambda: state(stopped.pid) == "T")
    assert reader.communicate(b"alive")[0] == b"alive"
    [blocked] = [row for row in read_json(rows) if row.get("pid") == reader.pid]
    assert (blocked["name"], blocked["unfinished"]) == ("read", True)


def test_a_filtered_workload_outlives_a_killed_viewer(attach, tmp_path):
    script = "echo ready; read line; cat /dev/null && echo $line"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    viewer = attach(*PTRACE, "-e", "openat,write", "sh", "-c", script, **pipes)
    assert viewer.stdout.readline() == b"ready\n"
    viewer.kill()
    viewer.wait()

    def ended():
        session = open_session(str(viewer.session))
        while session.refresh():
            pass
        return session.end

    wait_until(ended, "the collector to end the session")
    assert viewer.communicate(b"unharmed\n")[0] == b"unharmed\n"


def test_a_second_tracer_is_told_of_the_first(spawn, attach):
    sleeper = spawn("sleep", "600")
    attach(*PTRACE, "-p", sleeper.pid)
    done = run(*PTRACE, "-p", sleeper.pid)
    assert done.returncode == 1
    assert f"already traced by process {status(sleeper.pid, 'TracerPid')}" in done.stderr


def test_a_policy_against_ptrace_is_explained(program, tmp_path):
    command = [program, "refusing", "ptrace", *COMMAND, *PTRACE, "touch", tmp_path / "ran"]
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, os.listdir(tmp_path)) == (1, [])
    assert "seccomp policy" in done.stderr


def alike(calls):
    """Each call's text and file, from the workload's mark on, without what differs by run."""
    start = next(index for index, call in enumerate(calls) if "begin" in call["text"])
    texts = (f"{call['text']} {call['file']}" for call in calls[start:])
    varying = r"0x[0-9a-f]{6,}|\d{4,}|(?<=\\x)..|(?<=:\[|->)\d+(?![.:\d])"  # inodes may be short
    return [re.sub(varying, "N", text) for text in texts]


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    return tmp_path_factory.mktemp("place")


@pytest.fixture(scope="module")
def by_ptrace(trace, program, place):
    return trace(*PTRACE, program, "arguments", cwd=place)


@pytest.mark.privileged
def test_both_engines_record_the_same(trace, program, place, by_ptrace):
    by_bpf = trace("--engine", "bpf", program, "arguments", cwd=place)
    assert alike(by_ptrace.calls()) == alike(by_bpf.calls())


def test_sockets_are_named_without_pidfd_getfd(program, place, by_ptrace, tmp_path):
    options = "--format", "json", "-o", tmp_path / "rows", "-e", "close", program, "arguments"
    command = [program, "refusing", "pidfd_getfd", *COMMAND, *PTRACE, *options]
    subprocess.run(command, env=ENVIRONMENT, cwd=place, check=True, stdin=subprocess.DEVNULL)
    calls = [row for row in read_json(tmp_path / "rows") if row["type"] == "syscall"]
    for closed in calls, by_ptrace.calls("close"):
        assert [re.sub(r"\d{3,}(?![.\d])", "N", call["file"]) for call in closed[-9:-4]] == [
            "UNIX:[N->N]",
            "TCP:[127.0.0.1:N]",
            "TCP:[127.0.0.1:N->127.0.0.1:N]",
            "UNIX:[N,local.sock]",
            "UDP:[N]",
        ]
