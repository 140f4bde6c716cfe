"""What programs do on purpose is no finding, while the fault next to it still is."""

import signal
import sys

import pytest

from tests.support.answers import answers
from tests.support.running import PATIENCE, ROOT, count_calls, load_session, run, wait_until

pytestmark = pytest.mark.privileged

HARMLESS = [
    *("poll_a_file", "lead_twice", "ask_if_alive", "check_the_drop", "keep_owner", "lower_a_wish"),
    *("cache_code", "take_a_socket", "try_versions", "scan_numbers", "yield_and_park"),
    *("reread_a_word", "list_results", "tidy_and_stop"),
]
FAULTS = {
    "signal_root": "was refused kill: EPERM",
    "need_root": "was refused setuid: EPERM",
    "take_owner": "theirs: EPERM",
    "make_logs": "logs: EACCES",
    "lose_access": "secret: EACCES",
    "miss_a_socket": "could not connect to other.sock: ENOENT",
    "need_a_version": "never found libresolv.so.99",
    "use_a_closed": "calls in a row that got nothing",
    "keep_yielding": "sched_yield = 0",
    "spell_results": "made 35 writes to pipe:",
    "stop_unasked": "was killed by SIGTERM, which it raised itself",
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    directory = tmp_path_factory.mktemp("alarms")
    directory.chmod(0o755)
    program = ROOT / "tests" / "workloads" / "alarms.py"
    done = run("-w", "saved", sys.executable, program, *HARMLESS, *FAULTS, cwd=directory)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    return load_session(directory / "saved")


def findings_of(session, case):
    assert case.encode() in {thread.comm for thread in session.threads}
    return [f["text"] for f in answers(session, "findings") if f["text"].startswith(f"{case}/")]


@pytest.mark.parametrize("case", HARMLESS)
def test_what_is_done_on_purpose_is_no_finding(session, case):
    assert findings_of(session, case) == []


@pytest.mark.parametrize("case", FAULTS)
def test_the_fault_next_to_it_is_named(session, case):
    (text,) = findings_of(session, case)
    assert FAULTS[case] in text


def test_a_stop_that_the_tracer_passes_on_is_no_finding(attach):
    tracer = attach("sleep", "1000")
    wait_until(lambda: count_calls(load_session(tracer.session), "execve"), "the workload")
    tracer.terminate()
    tracer.wait(PATIENCE)
    stopped = load_session(tracer.session)
    assert signal.SIGTERM in [process.wait_status for process in stopped.processes.values()]
    assert answers(stopped, "findings") == []
