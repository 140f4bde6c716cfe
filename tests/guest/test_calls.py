"""The programs pass this kernel's verifier, and each stage records what it should."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.endings import check_endings
from tests.support.running import COMMAND, ENVIRONMENT, run

SCRIPT = "echo hello | cat >note; cat missing; trap : USR1; kill -USR1 $$; exit 7"


@pytest.fixture(scope="module")
def shell(trace):
    return trace("sh", "-c", SCRIPT)


def test_the_workload_is_followed_from_execve_to_exit(shell):
    assert shell.calls()[0]["args"]["argv"] == ["sh", "-c", SCRIPT]
    assert shell.status == 7
    assert shell.totals["lost"] == shell.totals["lost_other"] == 0


def test_descriptors_are_named(shell):
    files = [row["file"] for row in shell.calls("write") if row["args"]["buf"] == "hello\n"]
    assert sorted(files)[0] == str(shell.session.parent / "note")
    assert sorted(files)[1].startswith("pipe:[")


def test_a_failed_open_has_its_path(shell):
    (failed,) = (row for row in shell.calls("openat") if row["args"]["filename"] == "missing")
    assert (failed["errno"], failed["file"]) == ("ENOENT", str(shell.session.parent / "missing"))


def test_signals_and_children_are_rows(shell):
    (signal,) = (row for row in shell.of_type("signal") if row["signal"] == "SIGUSR1")
    assert signal["sender"] == signal["pid"]
    events = [row["event"] for row in shell.of_type("process")]
    assert (events.count("fork"), events.count("exec"), events.count("exit")) == (3, 3, 4)


@pytest.mark.thorough
def test_a_process_ends_once_with_the_status_that_its_parent_gets(build, trace):
    check_endings(build, trace, 30)


def test_debians_limit_on_perf_is_named_and_its_remedy_works():
    level = Path("/proc/sys/kernel/perf_event_paranoid")
    command = ["setpriv", "--bounding-set=-sys_admin", *COMMAND, "--engine", "bpf", "true"]
    outcomes = []
    for value in "3", "2":
        level.write_text(value)
        outcomes.append(subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True))
    assert [done.returncode for done in outcomes] == [1, 0], outcomes
    assert "kernel.perf_event_paranoid" in outcomes[0].stderr
    assert "exit_group(" in outcomes[1].stderr


@pytest.mark.thorough
def test_a_summary_is_counted_in_the_kernel(build):
    done = run("-s", "--format", "json", build("storm"), 5000)
    rows = [json.loads(line) for line in done.stderr.splitlines()]
    assert [row["calls"] for row in rows if row.get("name") == "getppid"] == [5000]
