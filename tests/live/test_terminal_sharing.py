"""Who gets at the user's terminal: neither sudo, nor a workload that runs as another user."""

import pytest

from tests.support.running import wait_until
from tests.support.sandbox import PASSWORD, UID, USER, Sandbox, Shell

pytestmark = pytest.mark.privileged

AS_USER = f"ptrace-tui --engine ptrace -e chdir -o /dev/null --user {USER}"
COLLECTOR = "^[^ ]*python[^ ]* .*collector"

# For as long as its command runs, sudo-rs 0.2 reads the terminal, whatever the command's streams.
KEY_EATING_SUDO = """#!/bin/sh
cat </dev/tty >/dev/null 2>&1 &
PATH=${PATH#*:} sudo "$@"
status=$?
kill -KILL $!
exit $status
"""


@pytest.fixture(scope="module")
def sandbox(build):
    sandbox = Sandbox()
    sandbox.path("/run/bin/job").write_bytes(build("job").read_bytes())
    sandbox.path("/run/bin/job").chmod(0o755)
    yield sandbox
    sandbox.close()


def type_a_filter(shell):
    shell.expect("0 lost")
    shell.press("f")
    typed = "abcdefghijklmnopqrstuvwxyz0123456789"
    for end in range(3, len(typed) + 1, 3):
        shell.press(*typed[end - 3 : end])
        shell.expect(f"filter   {typed[:end]}")


def test_a_sudo_that_reads_the_terminal_gets_no_keys(sandbox):
    sandbox.allow_sudo(password=False)
    sandbox.path("eater").mkdir()
    sandbox.path("eater/sudo").write_text(KEY_EATING_SUDO)
    sandbox.path("eater/sudo").chmod(0o755)
    with Shell(sandbox, user=USER) as shell:
        shell.enter("PATH=$HOME/eater:$PATH ptrace-tui sleep 1000")
        type_a_filter(shell)


def test_sudo_is_gone_after_its_password_and_a_stopped_collector_stops_nothing(sandbox):
    sandbox.allow_sudo(password=True)
    wait_until(lambda: sandbox.run("pgrep", "-f", COLLECTOR).returncode, "earlier traces to end")
    with Shell(sandbox, user=USER) as shell:
        shell.enter("ptrace-tui sleep 1000; echo status $?")
        shell.expect("to start ptrace-tui's collector")
        shell.enter(PASSWORD)
        shell.expect("0 lost")
        assert sandbox.run("pgrep", "-x", "-r", "R,S,T", "sudo").stdout == ""
        assert sandbox.run("pkill", "-STOP", "-f", COLLECTOR).returncode == 0
        type_a_filter(shell)
        sandbox.run("pkill", "-TERM", "--oldest", "-x", "ptrace-tui")
        shell.expect("status 129")
    assert sandbox.run("pgrep", "-f", COLLECTOR).stdout == ""


def test_a_sudo_that_logs_the_streams_stays_to_carry_them(sandbox):
    sandbox.allow_sudo(password=False)
    with sandbox.path("/etc/sudoers").open("a") as rules:
        rules.write("Defaults log_input, iolog_dir=/run/sudo-io\n")
    done = sandbox.run("ptrace-tui", "-e", "exit_group", "sh", "-c", "exit 4", user=USER)
    assert (done.returncode, "exit_group(" in done.stderr) == (4, True), done.stderr


def test_the_workload_has_none_of_our_capabilities(sandbox):
    capabilities = [f"--{kind}-caps=+bpf,+perfmon,+sys_admin" for kind in ("inh", "ambient")]
    user = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups", *capabilities]
    report = "grep", "-E", "^Cap(Inh|Prm|Eff|Amb)", "/proc/self/status"
    for engine in ("bpf", "ptrace"):
        done = sandbox.run(*user, "ptrace-tui", "--engine", engine, "-o", "/dev/null", *report)
        assert done.stdout.split()[1::2] == [f"{0:016}"] * 4, done.stderr


def test_another_users_workload_has_a_pty_and_keeps_its_redirections(sandbox):
    script = "cat; readlink /proc/self/fd/2 /proc/self/fd/7; ps -o tty= -p $$; echo to$? >/dev/tty"
    with Shell(sandbox) as shell:
        shell.enter(f"tty >ours; echo in | {AS_USER} sh -c '{script}' >out 7<&2; echo status $?")
        shell.expect("to0\n")
        shell.expect("status 0")
    given, errors, extra, controlling = sandbox.path("out").read_text().split()
    assert (given, errors, extra) == ("in", f"/dev/{controlling}", f"/dev/{controlling}")
    assert errors != sandbox.path("ours").read_text().strip()


def test_another_users_workload_is_still_the_shells_job(sandbox):
    with Shell(sandbox) as shell:
        shell.enter(f"modes=$(stty -g); {AS_USER} job")
        shell.expect("group=1 foreground=1 session=0 setpgid=0\ncomplaint\n")
        shell.enter("one")
        shell.expect("complaint\none\nresizes=0 columns=120 got one")
        shell.press("C-z")
        shell.expect("Stopped")
        assert sandbox.run("pgrep", "-x", "-r", "T,t", "job").stdout
        shell.enter('[ "$modes" = "$(stty -g)" ] && echo same$?; fg')
        shell.expect("same0")
        shell.resize(100, 40)
        wait_until(lambda: shell.enter("two") or "resizes=1 columns=100 got two" in shell.text())
        shell.press("C-c")
        wait_until(lambda: sandbox.run("pgrep", "-f", "--", f"--user {USER}").returncode)
        shell.enter('echo status $?; [ "$modes" = "$(stty -g)" ] && echo restored$?')
        shell.expect("status 130\nrestored0")


def test_in_a_pipeline_another_users_workload_gets_the_keys_that_it_asks_for(sandbox):
    with Shell(sandbox) as shell:
        shell.enter(f"{AS_USER} job | tr a-z A-Z; echo status $?")
        shell.expect("complaint")
        wait_until(lambda: "-icanon" in shell.modes(), "the keys to be taken")
        shell.enter("one")
        shell.press("C-d")
        shell.expect("GOT ONE")
        shell.expect("status 0")
