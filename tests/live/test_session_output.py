"""Sessions on full disks, in pipes, and when the tracer is killed."""

import json
import os
import signal
import subprocess

import pytest

from tests.support.running import (
    COMMAND,
    ENVIRONMENT,
    PATIENCE,
    children,
    load_session,
    run,
    wait_until,
)

pytestmark = pytest.mark.privileged

NOISE = ("dd", "if=/dev/urandom", "of=/dev/null", "bs=256", "count=20000", "status=none")


@pytest.mark.parametrize(
    ("limit", "cause"),
    [("mount -t tmpfs -o size=512k none disk", "No space left"), ("ulimit -f 1024", "too large")],
)
def test_a_full_disk_stops_the_recording_with_a_message_and_a_whole_file(tmp_path, limit, cause):
    (tmp_path / "disk").mkdir()
    script = f'{limit} && "$@"; echo $?; cp disk/session .'
    tracer = [*COMMAND, "-w", "disk/session", "sh", "-c", f"{' '.join(NOISE)}; echo survived"]
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, "sh", *tracer],
        cwd=tmp_path,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert sorted(done.stdout.split()) == ["1", "survived"]
    assert "make room" in done.stderr
    replay = run("-i", tmp_path / "session", "--format", "json")
    assert json.loads(replay.stdout.splitlines()[-1])["syscalls"] > 0
    assert (replay.returncode, cause in replay.stderr) == (0, True)
    assert load_session(tmp_path / "session").damage() == []


def test_a_session_streams_from_one_ptrace_tui_to_another(spawn):
    pipe = subprocess.PIPE
    script = "echo aside; read line; exit 3"
    writer = spawn(*COMMAND, "-w", "-", "sh", "-c", script, stdin=pipe, stdout=pipe, stderr=pipe)
    reader = spawn(
        *COMMAND, "-i", "-", "--format", "json", stdin=writer.stdout, stdout=pipe, stderr=pipe
    )
    assert json.loads(reader.stdout.readline())["name"] == "execve"  # while the workload waits
    writer.stdin.close()
    assert json.loads(reader.stdout.readlines()[-1])["type"] == "totals"
    assert (reader.wait(), reader.stderr.read()) == (0, b"")
    assert (writer.wait(), writer.stderr.read()) == (3, b"aside\n")


def test_a_closed_pipe_ends_the_stream_quietly(spawn):
    target = spawn("sleep", "1000")
    pipe = subprocess.PIPE
    writer = spawn(*COMMAND, "-w", "-", "-p", target.pid, stdout=pipe, stderr=pipe)
    assert writer.stdout.read(1)
    writer.stdout.close()
    assert (writer.wait(PATIENCE), writer.stderr.read(), target.poll()) == (0, b"", None)


def test_a_tracer_killed_while_it_starts_leaves_no_file_and_runs_nothing(spawn, tmp_path):
    command = [*COMMAND, "-w", "session", "touch", "ran"]
    tracer = spawn(*command, env=ENVIRONMENT | {"TMPDIR": str(tmp_path)}, stdout=subprocess.PIPE)
    wait_until(lambda: children(tracer.pid), "the workload to be forked")
    os.kill(tracer.pid, signal.SIGKILL)
    assert tracer.stdout.read() == b""  # the held workload has ended
    assert list(tmp_path.iterdir()) == []
