"""Busy targets lose nothing when the kernel preempts all it can. That tells from Linux 6.13 on."""

import re
from pathlib import Path

import pytest

from tests.support.probing import probes
from tests.support.running import count_calls, load_session, run

pytestmark = pytest.mark.thorough

MODES = Path("/sys/kernel/debug/sched/preempt")


@pytest.fixture(autouse=True)
def full_preemption():
    (before,) = re.findall(r"\((\w+)\)", MODES.read_text())
    MODES.write_text("full")
    yield
    MODES.write_text(before)


def test_threads_and_processes_that_preempt_each_other(build, tmp_path):
    forks = f"{build('churn')} processes 300 </dev/null"
    script = f"{build('storm')} 200000 8 & for n in 1 2 3 4 5 6 7 8; do {forks} & done; wait"
    done = run("-e", "getppid", "-w", tmp_path / "s", "sh", "-c", script)
    session = load_session(tmp_path / "s")
    assert (done.stderr, session.totals.lost_calls, session.totals.lost_other) == ("", 0, 0)
    assert count_calls(session, "getppid") == 1 + 200_000 + 8 * 300  # the shell makes one
    assert [process.wait_status for process in session.processes.values()] == [0] * (10 + 8 * 300)


def test_probed_threads_that_preempt_each_other(build, tmp_path):
    probe = probes("libc:syscall%return $retval:s32")
    done = run(*probe, "-w", tmp_path / "s", build("storm"), 20_000, 8)
    assert (done.stderr, count_calls(load_session(tmp_path / "s"), "syscall")) == ("", 20_000)
