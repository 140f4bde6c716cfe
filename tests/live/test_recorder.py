"""The flight recorder on a real kernel: each kind of trigger, with its cause planted."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from ptrace_tui.api import open_session
from ptrace_tui.format.catches import RENEWAL_NS
from ptrace_tui.report.summary import Summary
from ptrace_tui.store import opening
from tests.support.answers import answers
from tests.support.running import (
    COMMAND,
    PATIENCE,
    ROOT,
    children,
    has_ended,
    load_session,
    run,
    wait_until,
)
from tests.ui.tmux import in_tmux

pytestmark = pytest.mark.privileged

NIGHT = ROOT / "tests" / "workloads" / "night.py"
FAILURE = "name == read and errno == EBADF"


@pytest.fixture
def night(spawn, tmp_path):
    service = spawn(sys.executable, NIGHT, stdin=subprocess.PIPE, bufsize=0)
    log = tmp_path / "night.log"
    wait_until(lambda: log.exists() and log.read_text(), "the service to start")
    service.plant = lambda what: service.stdin.write(b"%s\n" % what.encode())
    return service


@pytest.fixture
def record(spawn, tmp_path):
    """Returns once it is tracing. `said` gives its messages so far."""

    def start(*options, before=(), **streams):
        with (tmp_path / "said").open("w") as said:
            recorder = spawn(*before, *COMMAND, *options, stderr=said, **streams)
        recorder.said = (tmp_path / "said").read_text
        wait_until(lambda: "holding" in recorder.said() or recorder.poll() is not None)
        assert recorder.poll() is None, recorder.said()
        return recorder

    return start


def rows(path, where=""):
    with open_session(path) as session:
        assert "damage" not in session.totals
        return list(session.rows(where))


def length_s(path):
    return load_session(path).last_ns / 1e9


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_a_failure_is_caught_with_its_window(night, record, tmp_path, engine):
    options = "--engine", engine, "--keep", "1s", "--after", "0.5s", "--trigger", FAILURE
    recorder = record(*options, "-w", "catch", "-p", night.pid)
    time.sleep(1.5)
    planted_ns = time.time_ns()
    night.plant("fail")
    assert recorder.wait(PATIENCE) == 0 and night.poll() is None
    (fired,) = rows(tmp_path / "catch", "trigger == true")
    assert (fired["file"], fired["ts_ns"] + fired["dur_ns"]) == (f"{tmp_path}/night.log", 10**9)
    assert length_s(tmp_path / "catch") == 1.5
    with open_session(tmp_path / "catch") as session:
        assert planted_ns - 10**7 < session.header["wall_ns"] + fired["ts_ns"] < time.time_ns()
    beats = [row["ts_ns"] for row in rows(tmp_path / "catch", "name == getppid")]
    assert beats[0] < fired["ts_ns"] < beats[-1]
    assert f"^^^ trigger: {FAILURE}" in run("-i", tmp_path / "catch").stdout


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_a_name_and_a_thread_outlast_all_that_was_sent_with_them(night, record, tmp_path, engine):
    """The first failure has the name sent. By the second, that chunk has been forgotten."""
    options = "--engine", engine, "-Z", "--keep", "0.1s", "--catches", 2, "--trigger", FAILURE
    stacks = ["-k"] if engine == "bpf" else []
    recorder = record(*options, *stacks, "-w", "catch", "-p", night.pid)
    night.plant("fail")
    time.sleep(3 * RENEWAL_NS / 1e9 + 3)
    night.plant("fail")
    assert recorder.wait(PATIENCE) == 0
    for catch in ("catch.1", "catch.2"):
        (fired,) = rows(tmp_path / catch, "trigger == true")
        assert (fired["file"], fired["pid"]) == (f"{tmp_path}/night.log", night.pid)
        assert not stacks or "fail" in [frame["symbol"] for frame in fired["stack"]]


def test_a_blocked_call_fires_and_idle_waits_do_not(night, record, tmp_path):
    trigger = "dur > 1s and not idle and fd != 0"
    recorder = record("--trigger", trigger, "-w", "catch", "-p", night.pid)
    time.sleep(1.5)
    night.plant("hang")
    assert recorder.wait(PATIENCE) == 0
    (fired,) = rows(tmp_path / "catch", "trigger == true")
    assert (fired["name"], fired["unfinished"], fired["waits_on"]) == ("flock", True, [night.pid])
    idle = {row["name"] for row in rows(tmp_path / "catch", "blocked > 1s and idle == true")}
    assert "futex" in idle and idle & {"epoll_wait", "epoll_pwait"}


def test_a_slow_request_fires_and_is_in_the_catch(night, record, tmp_path):
    options = "--trigger", "request > 1s and role == server", "--after", "2s"
    recorder = record(*options, "-w", "catch", "-p", night.pid)
    night.plant("ask")
    assert recorder.wait(PATIENCE) == 0
    (fired,) = rows(tmp_path / "catch", "trigger == true")
    assert fired["text"].count("GET /slow") == 1 and "GET /slow" in recorder.said()
    slowest = answers(load_session(tmp_path / "catch"), "requests", "role == server")[0]
    assert (slowest["summary"], slowest["complete_ns"] > 1.4e9) == ("GET /slow → 204", True)


def test_a_crash_is_caught_and_the_status_is_the_commands(tmp_path):
    script = "sh -c 'exit 3'; sh -c 'kill -SEGV $$'; exit 5"
    done = run("--trigger", "crash", "-w", "catch", "sh", "-c", script, cwd=tmp_path)
    (fired,) = rows(tmp_path / "catch", "trigger == true")
    assert (done.returncode, fired["event"], fired["signal"]) == (5, "exit", "SIGSEGV")
    assert "was killed by SIGSEGV" in run("-i", tmp_path / "catch", "--findings").stdout


def test_a_finding_fires(build, record, tmp_path):
    options = "--trigger", "finding == deadlock and comm == ab", "-w", "catch"
    recorder = record(*options, build("answers_hangs"), stdin=subprocess.PIPE)
    with recorder.stdin:
        wait_until(lambda: "saved catch" in recorder.said(), "the catch")
    recorder.wait(PATIENCE)
    assert [row["name"] for row in rows(tmp_path / "catch", "trigger == true")] == ["futex"]
    assert run("-i", tmp_path / "catch", "--findings").stdout.startswith("deadlock")


def test_sigusr1_saves_by_hand_and_a_kill_spoils_nothing(night, record, tmp_path):
    (tmp_path / "catches").mkdir()
    options = "--keep", "0.3s", "--catches", 0, "--trigger", "crash", "-w", "catches/c.ptui"
    recorder = record(*options, "-p", night.pid)
    (collector,) = children(recorder.pid)
    time.sleep(0.5)
    for pid in (recorder.pid, collector):  # as systemctl kill does
        os.kill(pid, signal.SIGUSR1)
    wait_until(lambda: "saved catches/c.1.ptui, 300 ms: by hand" in recorder.said(), "the catch")
    assert not has_ended(collector)
    recorder.kill()
    wait_until(lambda: has_ended(collector), "the collector to end")
    assert os.listdir(tmp_path / "catches") == ["c.1.ptui"] and night.poll() is None
    assert rows(tmp_path / "catches/c.1.ptui", "name == getppid")


def test_sigterm_saves_a_window_that_is_still_open(night, record, tmp_path):
    recorder = record("--trigger", FAILURE, "--after", "1h", "-w", "catch", "-p", night.pid)
    night.plant("fail")
    night.plant("hang")
    wait_until((tmp_path / "lock").exists, "the failure")
    recorder.terminate()
    assert recorder.wait(PATIENCE) == 0
    assert len(rows(tmp_path / "catch", "trigger == true")) == 1


def test_a_full_disk_costs_only_the_catch_that_meets_it(night, record, tmp_path):
    (tmp_path / "disk").mkdir()
    mount = "unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=1m none disk && exec "$@"', "sh"
    options = "--keep", "0.1s", "--catches", 0, "--trigger", FAILURE, "-w", "disk/c"
    recorder = record(*options, "-p", night.pid, before=["env", "TMPDIR=disk", *mount])
    disk = Path(f"/proc/{recorder.pid}/cwd/disk")

    def catch(message):
        night.plant("fail")
        wait_until(lambda: message in recorder.said(), message)
        time.sleep(0.2)

    catch("saved disk/c.1")
    first = (disk / "c.1").read_bytes()
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(1 << 20))
    catch("a catch is lost: cannot write disk/c.2: No space")
    (disk / "filler").unlink()
    catch("saved disk/c.3")
    assert (sorted(os.listdir(disk)), (disk / "c.1").read_bytes()) == (["c.1", "c.3"], first)
    recorder.terminate()
    assert recorder.wait(PATIENCE) == 1


def test_a_key_saves_a_catch_and_the_screen_opens_on_a_trigger(night, tmp_path):
    options = "--keep", "0.2s", "--catches", 2, "--trigger", FAILURE, "-w", "c", "-p", night.pid
    with in_tmux(tmp_path, *options) as tmux:
        tmux.wait_for("getppid")
        tmux.press("!")
        tmux.wait_for("saved c.1")
        night.plant("fail")
        tmux.wait_for("ENDED")
        tmux.wait_for("▶")
        tmux.press("q")
        tmux.wait_for("status 0")
        assert "saved c.2" in tmux.text()
    with in_tmux(tmp_path, "-i", "c.2") as tmux:
        tmux.wait_for("▶")
        tmux.press("Enter")
        tmux.wait_for("Bad file descriptor")
        assert f"caught at 0.200 s: {FAILURE}" in tmux.text()


def test_a_long_recording_has_digests_that_agree_with_its_rows(tmp_path):
    copy = "dd if=/dev/zero of=/dev/null bs=1 count=200000 status=none"
    script = f"{copy}; cat /dev/null/rare; {copy}"
    run("-w", tmp_path / "long", "-m", "64M", "sh", "-c", script)
    long, whole = load_session(tmp_path / "long"), opening.open_session(str(tmp_path / "long"))
    whole.keep_all()
    whole.refresh()
    assert long.resident.start and long.totals == whole.totals
    tally = Summary(whole, errnos=True)
    tally.tally.add(whole, whole.columns)
    with open_session(tmp_path / "long") as session:
        assert session.summary() == list(tally.objects())
    found = rows(tmp_path / "long", "file ~ */rare")
    assert [row["errno"] for row in found if row["type"] != "lost"] == ["ENOTDIR"]


def test_a_limit_on_file_sizes_is_named(spawn, tmp_path):
    busy = spawn("dd", "if=/dev/urandom", "of=/dev/null", "bs=64")
    options = "--trigger", FAILURE, "-w", tmp_path / "catch", "-p", busy.pid
    line = "prlimit", "--fsize=8000000", *COMMAND, *options
    done = subprocess.run(list(map(str, line)), capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "cannot hold the recent past in memory: File too large" in done.stderr
