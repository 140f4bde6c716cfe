"""As `nobody`, with no bcc and no sudo."""

import json
import os
import select
import termios

import pyte
import pytest

from tests.support.rootless import as_nobody, run_as_nobody
from tests.support.running import ENVIRONMENT, wait_until

pytestmark = pytest.mark.privileged


def test_a_command_is_traced_as_text_after_one_line_of_explanation():
    done = run_as_nobody("ls")
    notice, first, *rest = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (0, "sample-directory\n")
    assert "tracing with ptrace" in notice
    assert "bcc is not installed" in notice and "python3-bpfcc" in notice
    assert 'execve(filename: "/mnt/bin/ls"' in first
    assert any('buf: "sample-directory\\n"' in line for line in rest)


def test_a_call_set_needs_no_privileges():
    done = run_as_nobody("-e", "write", "--format", "json", "grep", "Seccomp:", "/proc/self/status")
    rows = map(json.loads, done.stderr.splitlines()[1:])
    assert [row["args"]["buf"] for row in rows if row["type"] == "syscall"] == ["Seccomp:\t2\n"]


def test_a_command_is_traced_on_the_screen(spawn):
    master, slave = os.openpty()
    termios.tcsetwinsize(master, (40, 160))
    screen = pyte.Screen(160, 40)
    stream = pyte.ByteStream(screen)
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    viewer = spawn(*as_nobody("ls"), env=ENVIRONMENT | {"TERM": "xterm"}, **streams)

    def shown():
        while select.select([master], [], [], 0)[0]:
            stream.feed(os.read(master, 1 << 16))
        return "\n".join(screen.display)

    wait_until(lambda: "exit_group" in shown() and "exit 0" in shown(), "the last call")
    wait_until(lambda: os.write(master, b"q") and shown() and viewer.poll() is not None)
    assert viewer.returncode == 0
    os.close(master)
    os.close(slave)


def test_an_attach_never_falls_back_by_itself(spawn):
    sleeper = spawn("sleep", "600")
    done = run_as_nobody("-p", sleeper.pid)
    assert done.returncode == 1
    assert "--engine ptrace can attach instead" in done.stderr
    assert (
        "belongs to another user" in run_as_nobody("--engine", "ptrace", "-p", sleeper.pid).stderr
    )


def test_what_needs_bpf_says_so():
    done = run_as_nobody("--probe", "libc:malloc", "ls")
    assert (done.returncode, done.stdout) == (1, "")
    assert "--probe needs BPF, but" in done.stderr


def test_the_demo_opens():
    done = run_as_nobody("--demo", "--format", "json")
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert {"syscall", "signal", "process"} <= {row["type"] for row in rows}
    assert any(row.get("unfinished") for row in rows)
    assert any(row.get("stack") for row in rows)
    assert rows[-1]["lost"] == 0
