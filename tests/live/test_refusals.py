"""Each thing that keeps a trace from starting gets one clear message and the right status."""

import subprocess

import pytest

from tests.support.running import COMMAND, ENVIRONMENT, run


def assert_refused(done, status, *words):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (status, "", 1), done.stderr
    assert done.stderr.startswith("ptrace-tui: ")
    for word in words:
        assert word in done.stderr


def test_a_missing_process():
    assert_refused(run("-p", 4194303), 1, "no process 4194303", "ps")


def test_a_missing_command():
    assert_refused(run("no-such-command"), 127, "no-such-command: command not found")


def test_a_file_that_cannot_be_run(tmp_path):
    (tmp_path / "notes").write_text("text")
    assert_refused(run(tmp_path / "notes"), 126, "not executable", "chmod")


@pytest.mark.parametrize("option", ["-i", "-w"])
def test_a_file_that_is_no_session_is_named_and_left_alone(option, tmp_path):
    (tmp_path / "thesis").write_text("four years of work")
    done = run(option, tmp_path / "thesis", *["true"] * (option == "-w"))
    assert_refused(done, 2, "thesis", "session")
    assert (tmp_path / "thesis").read_text() == "four years of work"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-e", "opnat"], ["opnat", "did you mean openat"]),
        (["--time-limit", "soon"], ["--time-limit", "5s"]),
        (["--string-limit", "1M"], ["at most 4096"]),
        (["--frobnicate"], ["--frobnicate", "--help"]),
    ],
)
def test_a_wrong_option(options, words):
    assert_refused(run(*options, "true"), 2, *words)


def run_under(wrapper, *args):
    command = [*wrapper, *COMMAND, "--engine", "bpf", *map(str, args)]
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL}
    return subprocess.run(command, env=ENVIRONMENT, **options)


@pytest.mark.privileged
def test_without_bcc_the_workload_never_runs_and_an_earlier_session_stays(tmp_path):
    from ptrace_tui.collector.bpf.loader.bcc_package import find_bcc
    from tests.support.builder import SessionBuilder

    earlier = SessionBuilder().save(tmp_path / "session").read_bytes()
    hide = ["unshare", "-m", "sh", "-c", f'mount -t tmpfs none {find_bcc()} && exec "$@"', "-"]
    done = run_under(hide, "-w", tmp_path / "session", "touch", tmp_path / "ran")
    assert_refused(done, 1, "bcc is not installed", "python3-bpfcc")
    assert [path.name for path in tmp_path.iterdir()] == ["session"]
    assert (tmp_path / "session").read_bytes() == earlier


@pytest.mark.privileged
def test_without_privileges():
    drop = ["setpriv", "--bounding-set=-all", "--inh-caps=-all", "--no-new-privs"]
    assert_refused(run_under(drop, "true"), 1, "sudo", "CAP_BPF")
