"""A workload starts as if the shell had started it, whatever else is installed."""

import os
import signal
import subprocess

import pytest

from ptrace_tui.collector.bpf.loader.bcc_package import find_bcc
from tests.support.running import COMMAND, ENVIRONMENT, run

pytestmark = pytest.mark.privileged

# The signal mask is read in a child: bash changes its own around each fork.
REPORT = (
    "grep -E '^(Sig(Blk|Ign)|[UG]id|Umask|Cap|NoNewPrivs|Seccomp|Cpus_allowed)' /proc/self/status;"
    " ls /proc/$$/fd; nice; cat /proc/$$/limits /proc/$$/environ /proc/$$/autogroup; "
    "cut -d' ' -f5,6 /proc/$$/stat"
)


def test_the_workload_inherits_what_we_were_given_and_nothing_of_ours(tmp_path):
    def report(*tracer):
        with open(os.devnull) as extra:
            return subprocess.run(
                [
                    "env",
                    "--ignore-signal=HUP",
                    "--block-signal=USR1",
                    *tracer,
                    "bash",
                    "-c",
                    REPORT,
                ],
                env={"PATH": ENVIRONMENT["PATH"], "ODD": "a=b\nc"},
                pass_fds=[extra.fileno()],
                stdin=subprocess.DEVNULL,
                capture_output=True,
            ).stdout

    untraced = report()
    assert b"SigBlk:\t0000000000000200" in untraced  # SIGUSR1
    assert report(*COMMAND, "-o", tmp_path / "rows", "-w", tmp_path / "session") == untraced


def test_the_status_is_known_though_sigchld_is_ignored():
    command = ["env", "--ignore-signal=CHLD", *COMMAND, "--engine", "ptrace", "-o", os.devnull]
    report = ["awk", "/^SigIgn/ { print $2; exit 3 }", "/proc/self/status"]
    done = subprocess.run([*command, *report], env=ENVIRONMENT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (3, "")
    assert int(done.stdout, 16) >> (signal.SIGCHLD - 1) & 1


def test_the_shells_note_of_the_program_names_the_workload(tmp_path):
    launcher = tmp_path / "ptrace-tui"
    launcher.write_text(f"#!{COMMAND[0]}\nfrom ptrace_tui.cli.main import main\nexit(main())\n")
    launcher.chmod(0o755)
    script = f"printenv _; {launcher} --engine ptrace -o /dev/null printenv _"
    untraced, traced = subprocess.check_output(
        ["bash", "-c", f"{script}; :"], env=ENVIRONMENT
    ).split()
    assert traced == untraced


@pytest.mark.parametrize(
    ("content", "mode", "status", "message"),
    [
        (None, 0, 127, "command not found"),
        (b"echo hi", 0o644, 126, "not executable"),
        (b"#!/no/such/shell\n", 0o755, 127, "interpreter or loader is missing"),
        (b"\x7fELF\0\0", 0o755, 126, "Exec format error"),
        (b"kill -TERM $$", 0o755, 128 + signal.SIGTERM, ""),
    ],
)
def test_the_status_is_a_shells(tmp_path, content, mode, status, message):
    program = tmp_path / "program"
    if content:
        program.write_bytes(content)
        program.chmod(mode)
    done = run("-o", os.devnull, program)
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr


def test_an_unrelated_package_named_bcc_is_passed_over(tmp_path, monkeypatch):
    (tmp_path / "bcc").mkdir()
    (tmp_path / "bcc" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    assert (find_bcc() / "table.py").exists()
