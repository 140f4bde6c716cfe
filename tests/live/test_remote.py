"""--remote, against an sshd of our own on loopback."""

import json
import os
import signal
import socket
import subprocess

import pytest

from ptrace_tui.store.opening import open_session
from tests.support.running import COMMAND, PATIENCE, children, read_json, run, wait_until
from tests.support.sandbox import HOME, UID, USER, Sandbox, Shell
from tests.support.tls import ECHO, check_echoes, make_certificate

TICKER = "--tree", "-p", "ticker"  # a child has that name too until its exec
pytestmark = pytest.mark.privileged

AWKWARD = ["two words", "$(touch pwned)", "`id`", 'it\'s "so"', "a\nb", "", "*", ";", "é\\"]


@pytest.fixture(scope="module")
def far(tmp_path_factory):
    """The far machine. Its user has sudo, and a shell that talks as it starts."""
    sandbox, keys = Sandbox(), tmp_path_factory.mktemp("keys")
    sandbox.allow_sudo(password=False)
    for name in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name], check=True
        )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    sandbox.path("/run/authorized").write_text((keys / "user.pub").read_text())
    (keys / "known").write_text(f"[127.0.0.1]:{port} {(keys / 'host.pub').read_text()}")
    (keys / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {keys}/host\nAuthorizedKeysFile /run/authorized\n"
        "PidFile none\nUsePAM no\nPasswordAuthentication no\nSetEnv PATH=/run/bin:/usr/bin:/bin\n"
        'ForceCommand echo welcome; eval "$SSH_ORIGINAL_COMMAND"\n'
    )
    (keys / "config").write_text(
        f"Host far\nHostName 127.0.0.1\nPort {port}\nUser {USER}\nIdentityFile {keys}/user\n"
        f"IdentitiesOnly yes\nIdentityAgent none\nUserKnownHostsFile {keys}/known\nBatchMode yes\n"
    )
    sshd = sandbox.start("/usr/sbin/sshd", "-D", "-e", "-f", keys / "sshd_config")
    assert "listening" in sshd.stderr.readline()
    sandbox.env = {"PTRACE_TUI_SSH": f"ssh -F {keys}/config", "PATH": "/usr/bin:/bin"}
    yield sandbox
    sandbox.close()
    sshd.communicate()


def tracing_is_over(far):
    return far.run("pgrep", "-f", "ptrace.tui").returncode == 1


def test_a_catch_is_saved_here(far, tmp_path):
    options = "--remote", "far", "--trigger", "file == /no/such", "-w", tmp_path / "catch"
    done = run(*options, "cat", "/no/such", env=far.env)
    assert done.returncode == 1 and "saved" in done.stderr
    assert "^^^ trigger" in run("-i", tmp_path / "catch").stdout


def test_a_command_runs_there_with_its_arguments_output_and_status(far, trace):
    script = 'id -u; printf "[%s]" "$@"; echo oops >&2; exit 7'
    traced = trace("--remote", "far", "sh", "-c", script, "sh", *AWKWARD, env=far.env)
    assert traced.stdout == f"{UID}\n" + "".join(f"[{word}]" for word in AWKWARD)
    assert (traced.stderr, traced.status) == ("oops\n", 7)
    assert traced.calls()[0]["args"]["argv"][4:] == AWKWARD
    assert traced.calls()[-1]["name"] == "exit_group"
    assert not far.path("pwned").exists()


def test_faults_are_injected_there(far, trace):
    options = "--remote", "far", "-e", "inject=openat:error=EIO", "-P", "/etc/passwd"
    traced = trace(*options, "cat", "/etc/passwd", env=far.env)
    assert (traced.stderr, traced.status) == ("cat: /etc/passwd: Input/output error\n", 1)


def test_plain_text_is_recorded_there_through_sudo(far, trace, tmp_path):
    far.path("/run/echo.py").write_text(ECHO.read_text())
    far.path("/run/loopback.pem").write_text(make_certificate(tmp_path).read_text())
    command = "/usr/bin/python3", "/run/echo.py", "/run/loopback.pem", "blocking", 1, 1
    traced = trace("--remote", "far", "--tls", "--no-syscalls", *command, env=far.env)
    check_echoes(traced.rows, 1, 1, guessed=False)
    assert traced.stderr.count("recording the plain text") == 1


def test_ctrl_c_reaches_the_far_workload(far, spawn, tmp_path):
    rows = tmp_path / "rows"
    tracer = spawn(
        *(*COMMAND, "--remote", "far", "--format", "json", "-o", rows, "sleep", "1000"),
        env=far.env,
        start_new_session=True,
    )
    wait_until(lambda: read_json(rows), "the first row")
    os.killpg(tracer.pid, signal.SIGINT)
    assert tracer.wait(PATIENCE) == 130
    assert [row["signal"] for row in read_json(rows) if row["type"] == "signal"] == ["SIGINT"]
    assert read_json(rows)[-1]["type"] == "totals"


def test_a_dropped_link_keeps_what_arrived_and_stops_the_far_collector(far, attach):
    far.run("cp", "/bin/sh", f"{HOME}/ticker")
    ticker = far.start("./ticker", "-c", "while [ ! -e stop ]; do sleep 0.1; done; echo fine")
    wait_until(lambda: far.run("pgrep", "ticker").stdout, "the target to start")
    tracer = attach("--remote", "far", *TICKER, env=far.env, stderr=subprocess.PIPE)
    session = open_session(str(tracer.session))
    wait_until(lambda: session.refresh() and session.totals.syscalls, "rows to arrive")
    (ssh,) = children(tracer.pid)
    os.kill(ssh, signal.SIGKILL)
    assert b"the link to far dropped" in tracer.communicate()[1]
    assert tracer.returncode == 1
    wait_until(lambda: tracing_is_over(far), "the far collector to end")
    replay = run("-i", tracer.session, "--format", "json")
    assert json.loads(replay.stdout.splitlines()[-1])["syscalls"] >= session.totals.syscalls
    far.path("stop").touch()
    assert ticker.communicate()[0] == "fine\n"


def test_the_far_targets_workers_are_counted_or_taken_in(far, trace):
    far.run("cp", "/bin/sh", f"{HOME}/foreman")
    script = "tail -f --pid=$$ -s 0.1 /dev/null & echo $$,$!; read line <gate"
    far.run("mkfifo", "gate")
    foreman = far.start("./foreman", "-c", script)
    pid, worker = map(int, foreman.stdout.readline().split(","))
    line = ("--remote", "far", "--time-limit", "300ms", "-p", "foreman")
    traced, whole = trace(*line, env=far.env), trace(*line, "--tree", env=far.env)
    picture = run("--remote", "far", "--snapshot", "--tree", "-p", "foreman", env=far.env).stdout
    far.path("gate").write_text("\n")
    foreman.communicate()
    assert f"already running and is not traced; to add it, use --tree -p {pid}\n" in traced.stderr
    assert {row["pid"] for row in whole.calls()} == {pid, worker}
    assert f"foreman/{pid} openat(" in picture and f"tail/{worker}" in picture


def test_the_workload_runs_on_after_the_trace_ends(far, trace):
    script = "sleep 0.5; echo late; exit 4"
    traced = trace("--remote", "far", "--max-events", "1", "sh", "-c", script, env=far.env)
    assert (len(traced.calls()), traced.stdout, traced.status) == (1, "late\n", 4)


def test_on_the_screen_the_far_workload_has_a_terminal(far):
    script = "tty; read line; echo got $line; exec sleep 1000"
    with Shell(far, env={"PTRACE_TUI_SSH": far.env["PTRACE_TUI_SSH"]}) as shell:
        shell.enter(f"clear; ptrace-tui --remote far sh -c '{script}'; echo status $?")
        shell.expect("/dev/pts/")
        shell.press("C-t")
        shell.expect("other keys go to the workload")
        shell.enter("every key")
        shell.expect("got every key")
        shell.press("C-c")
        shell.expect("SIGINT")


def test_a_closed_pipe_here_ends_a_far_writer(far, spawn):
    command = [*COMMAND, "--remote", "far", "-o", os.devnull, "-e", "execve", "yes"]
    tracer = spawn(*command, env=far.env, stdout=subprocess.PIPE)
    assert tracer.stdout.readline() == b"y\n"
    tracer.stdout.close()
    assert tracer.wait(PATIENCE) == 128 + signal.SIGPIPE


@pytest.mark.parametrize(
    ("program", "arguments", "status", "message"),
    [
        ("", ["no-such-command"], 127, "far: no-such-command: command not found"),
        ("", ["-p", "4000000"], 1, "far: there is no process 4000000"),
        ("missing", ["true"], 1, "PTRACE_TUI_REMOTE"),
        ("printf 'ptrace-tui-agent 0.0.1\\n'", ["true"], 1, "far has ptrace-tui 0.0.1 and this is"),
    ],
)
def test_trouble_over_there_is_explained_here(far, program, arguments, status, message):
    done = run("--remote", "far", *arguments, env=far.env | {"PTRACE_TUI_REMOTE": program})
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr


def test_a_host_cannot_pass_for_an_option_of_ssh():
    done = run("--remote=-V", "true")
    assert (done.returncode, "is not a host" in done.stderr) == (2, True)
