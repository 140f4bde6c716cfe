"""-e inject and -e fault: what the target sees, what the rows say, and what is left after us."""

import contextlib
import errno
import glob
import json
import os
import signal
import subprocess
import sys

import pytest

from ptrace_tui.system.procfs import status_of
from tests.support.running import (
    COMMAND,
    ENVIRONMENT,
    children,
    has_ended,
    run,
    trace_into,
    wait_until,
)

LIBRARY = glob.glob("/lib/*/libcap.so.2") + glob.glob("/usr/lib/*/libcap.so.2")


@pytest.fixture
def opener(build):
    return build("tampered")


def results(traced):
    return [int(line) for line in traced.stdout.split()]


def test_the_chosen_calls_fail_unmade_and_are_marked(tmp_path, opener):
    how = "inject=openat:error=ENOSPC:when=2..5+2"
    traced = trace_into(tmp_path, "-e", how, "-P", "a", "-P", "c", opener, 2, "a", "b", "c")
    assert results(traced) == [3, 3, -errno.ENOSPC] * 2
    assert not (tmp_path / "c").exists()
    marked = [row for row in traced.rows if row.get("injected")]
    assert [(row["file"], row["errno"]) for row in marked] == [(f"{tmp_path}/c", "ENOSPC")] * 2
    assert all(row["text"].endswith("(INJECTED)") for row in marked)
    for where in ("injected", "injected == true"):
        again = run("-i", traced.session, "--filter", where, "--format", "csv").stdout
        assert again.count(",true\n") == 2
    assert how in run("-i", traced.session, "-s").stdout


@pytest.mark.parametrize(
    "how",
    [
        *("inject=openat:error=13:when=3", "inject=openat:error=eio:when=2+"),
        *("fault=openat:when=1+3", "fault=/^open:error=EPERM:when=2..3"),
        *("inject=openat:retval=77:when=4", "inject=%file:error=EIO:syscall=getpid:when=5..6+"),
        "inject=openat:signal=SIGTERM:when=3",
    ],
)
def test_the_target_sees_what_it_does_under_strace(tmp_path, opener, how):
    words = ["-e", how, "-P", str(tmp_path / "a"), str(opener), "7", str(tmp_path / "a")]
    ours = run("-o", "/dev/null", *words)
    theirs = subprocess.run(["strace", "-o", "/dev/null", *words], capture_output=True, text=True)
    assert ours.stdout == theirs.stdout
    assert set(ours.stdout.split()) != {"3"} or ours.returncode == 128 + signal.SIGTERM


def test_a_sandbox_does_not_kill_its_program_for_our_sake(tmp_path, opener):
    traced = trace_into(
        tmp_path, "-E", "SANDBOX=1", "-e", "fault=openat", "-P", "a", opener, 1, "a"
    )
    assert (results(traced), traced.status) == ([-errno.ENOSYS], 0)


def test_a_delay_holds_one_thread_and_shows_in_the_call(tmp_path):
    code = (
        "import os, threading; t = threading.Thread(target=os.statvfs, args=['/']); "
        "t.start(); [os.getuid() for _ in range(50)]; t.join()"
    )
    how = "inject=statfs:delay_enter=200ms:delay_exit=100000"
    traced = trace_into(tmp_path, "-e", how, "-e", "getuid", sys.executable, "-Sc", code)
    (held,) = traced.calls("statfs")
    assert held["dur_ns"] >= 300_000_000
    assert (held["injected"], held["text"][-9:], held["ret"]) == (True, "(DELAYED)", 0)
    assert traced.calls()[-1] == held


def test_a_forged_result_shows_no_output(tmp_path):
    (tmp_path / "a").write_text("real")
    traced = trace_into(tmp_path, "-e", "inject=read:retval=2:when=1", "-P", "a", "head", "a")
    forged, real, _ = traced.calls("read")
    assert (forged["ret"], type(forged["args"]["buf"]), real["args"]["buf"]) == (2, int, "real")


@pytest.mark.parametrize(
    ("how", "code", "rule"),
    [
        ("openat:error=ENOENT", "import ctypes; ctypes.CDLL('libcap.so.2')", ""),
        ("mkdir,mkdirat:error=EACCES", "import os; os.mkdir('d')", ""),
        (
            "connect:error=ECONNREFUSED",
            "import socket; socket.socket().connect(('127.0.0.1', 9))",
            "",
        ),
        ("getppid:signal=SEGV", "import os; os.getppid()", ""),
        ("getppid:signal=KILL", "import os; os.getppid()", ""),
        ("getppid:retval=0", "import os; os.getppid() or os.abort()", "fatal-signal"),
    ],
)
def test_only_what_the_program_does_itself_is_a_finding(tmp_path, how, code, rule):
    paths = [f"-P{d}" for d in LIBRARY if "openat" in how]
    session = tmp_path / "session"
    done = run(
        "-w", session, "-e", f"inject={how}", *paths, sys.executable, "-Sc", code, cwd=tmp_path
    )
    assert done.returncode
    said = run("-i", session, "--findings", "--format", "json").stdout
    found = [row["rule"] for row in map(json.loads, said.splitlines()) if row["type"] == "finding"]
    assert found == [rule] * bool(rule)


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


@pytest.mark.parametrize("attached", [False, True])
@pytest.mark.parametrize("how", ["error=EIO", "delay_enter=900s"])
def test_the_target_runs_normally_once_all_of_us_are_killed(tmp_path, opener, attached, how):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    pipes |= {"env": ENVIRONMENT | {"WAIT": "1"}, "cwd": tmp_path}
    command = [str(opener), "9", "a"]
    ours = [*COMMAND, "-o", "rows", "-w", "saved", "-e", "openat"]
    ours += "-e", f"inject=openat:{how}", "-P", "a"
    with contextlib.ExitStack() as stack:
        target = stack.enter_context(
            subprocess.Popen(command if attached else ours + command, **pipes)
        )
        viewer = target
        if attached:
            viewer = subprocess.Popen([*ours, "-p", str(target.pid)], cwd=tmp_path, env=ENVIRONMENT)
            stack.enter_context(viewer)

        def traced():
            family = [target.pid, *descendants(target.pid)]
            found = (p for p in family if status_of(p).get("Name", "").startswith("tampered"))
            return next((pid for pid in found if status_of(pid)["TracerPid"] != "0"), None)

        pid = wait_until(traced)
        wait_until((tmp_path / "saved").exists)  # which it does once the attach is complete
        target.stdin.write(b"x")
        if how == "error=EIO":
            assert int(target.stdout.readline()) == -errno.EIO
        else:
            wait_until(lambda: "DELAYED" in (tmp_path / "rows").read_text())
        assert status_of(pid)["Seccomp"] == status_of(os.getpid())["Seccomp"]
        killed = {viewer.pid, *descendants(viewer.pid)} - {pid}
        for each in killed:
            os.kill(each, signal.SIGKILL)
        wait_until(lambda: all(map(has_ended, killed)))
        target.stdin.write(b"xx")
        target.stdin.close()
        assert target.stdout.read().split() == [b"3"] * (2 if how == "error=EIO" else 3)


@pytest.mark.parametrize("wrong", [["-o", "/missing/rows"], ["--no-tui", "--filter", "name =="]])
def test_a_command_line_that_is_refused_touches_nothing(spawn, wrong):
    target = spawn(
        sys.executable,
        "-c",
        "import os\nprint(flush=True)\nwhile os.stat('/'): pass",
        stdout=subprocess.PIPE,
    )
    target.stdout.readline()
    refused = run("-p", target.pid, "-e", "inject=%%stat:error=EIO", *wrong)
    assert refused.returncode
    assert refused.stderr.count("ptrace-tui:") == 1
    assert target.poll() is None
