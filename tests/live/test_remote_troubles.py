"""--remote with an unhelpful ssh configuration, and with stops at the far end."""

import re

import pytest

from tests.live import test_remote
from tests.support.running import PATIENCE, run, wait_until
from tests.support.sandbox import HOME, Shell

pytestmark = pytest.mark.privileged

far = test_remote.far


@pytest.mark.parametrize(
    "settings",
    [
        "RemoteCommand tmux attach\nRequestTTY force",
        "SessionType none\nStdinNull yes\nForkAfterAuthentication yes",
        "PermitLocalCommand yes\nLocalCommand printf chatter\nLogLevel DEBUG",
    ],
    ids=["login", "tunnel", "chatter"],
)
def test_settings_meant_for_other_uses_of_the_host_do_no_harm(far, tmp_path, settings):
    usual = far.env["PTRACE_TUI_SSH"].split()[-1]
    (tmp_path / "config").write_text(f"{settings}\nInclude {usual}\n")
    env = far.env | {"PTRACE_TUI_SSH": f"ssh -F {tmp_path}/config"}
    options = "--remote", "far", "--engine", "ptrace", "-e", "setpgid"
    done = run(*options, "timeout", "100", "echo", "ran", env=env, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (0, "ran\n"), done.stderr
    assert re.search(r"setpgid\(.*\) += 0", done.stderr), done.stderr


@pytest.mark.parametrize(
    ("stopped", "status"),
    [("^[^ ]*python[^ ]* .*collector", 0), ("python.* --serve", 1)],
    ids=["collector", "agent"],
)
def test_a_stop_over_there_does_not_keep_the_viewer(far, attach, stopped, status):
    far.run("cp", "/bin/sleep", f"{HOME}/sleeper")
    sleeper = far.start("./sleeper", "1000")
    wait_until(lambda: far.run("pgrep", "sleeper").stdout, "the target to start")
    tracer = attach("--remote", "far", "-p", "sleeper", env=far.env)
    try:
        assert far.run("pkill", "-STOP", "-f", stopped).returncode == 0
        tracer.terminate()
        assert tracer.wait(PATIENCE) == status
    finally:
        far.run("pkill", "-CONT", "-f", stopped)
        far.run("pkill", "sleeper")
        sleeper.communicate()
    wait_until(lambda: test_remote.tracing_is_over(far), "the far collector to end")


def test_a_far_workload_on_the_screen_is_a_job(far, build):
    far.path("/run/bin/job").write_bytes(build("job").read_bytes())
    far.path("/run/bin/job").chmod(0o755)
    with Shell(far, env={"PTRACE_TUI_SSH": far.env["PTRACE_TUI_SSH"]}) as shell:
        shell.enter("clear; ptrace-tui --remote far --engine ptrace job; echo status $?")
        shell.expect("\ngroup=1 foreground=1 session=0 setpgid=0")
        shell.press("C-t", "C-z")
        shell.expect("Enter continues it")
        shell.press("Enter")
        shell.expect("other keys go to the workload")
        shell.enter("on")
        shell.expect("\nresizes=0 columns=119 got on")
        shell.press("C-t", "q")
        shell.expect("is still running")
        shell.press("y")
        shell.expect("status 129")
