"""The viewer ends promptly when told to, even with its collector stopped or its terminal gone."""

import fcntl
import os
import select
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

from tests.support.running import (
    COMMAND,
    PATIENCE,
    children,
    has_ended,
    load_session,
    state,
    wait_until,
)
from tests.ui.scenes import server

pytestmark = pytest.mark.privileged

BUSY = "dd", "if=/dev/urandom", "of=/dev/null", "bs=200", "count=3M"


@pytest.fixture
def stop():
    """Stops a process, which is continued at the latest when the test is over."""
    stopped = []

    def stop_process(pid):
        stopped.append(pid)
        os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: state(pid) == "T", "it to stop")

    yield stop_process
    for pid in stopped:
        if not has_ended(pid):
            os.kill(pid, signal.SIGCONT)


def collector_of(viewer):
    (found,) = (
        p for p in children(viewer) if "collector" in Path(f"/proc/{p}/cmdline").read_text()
    )
    return found


def is_held(pid):
    """A tracee is in a stop at most times, so this looks for one that lasts."""
    before = Path(f"/proc/{pid}/status").read_text()
    time.sleep(0.2)
    return "State:\tt" in before and Path(f"/proc/{pid}/status").read_text() == before


class Terminal:
    """A pty whose session ptrace-tui leads, as it does after `exec`."""

    def __init__(self, spawn, *args, before=(), **streams):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (30, 100))
        streams = {"stdin": slave, "stdout": slave, "stderr": slave} | streams
        self.viewer = spawn(*before, "setsid", "--ctty", *COMMAND, *args, **streams)
        self._slave, self._shown = slave, b""

    def _read(self):
        while select.select([self.master], [], [], 0)[0]:
            self._shown += os.read(self.master, 1 << 16)
        return self._shown

    def wait_for(self, text):
        wait_until(lambda: text.encode() in self._read(), text)

    def status(self):
        def ended():
            self._read()
            return self.viewer.poll() is not None

        wait_until(ended, "the viewer to end")
        self.hang_up()
        return self.viewer.returncode

    def hang_up(self):
        os.close(self._slave)
        os.close(self.master)


def signal_on_creation(directory, pid, number):
    """The kernel signals the process inside the very call that puts a name in the directory."""
    watch = os.open(directory, os.O_RDONLY)
    fcntl.fcntl(watch, fcntl.F_SETSIG, number)
    fcntl.fcntl(watch, fcntl.F_SETOWN, pid)
    fcntl.fcntl(watch, fcntl.F_NOTIFY, fcntl.DN_CREATE)
    return watch


@pytest.mark.parametrize(
    ("options", "number", "status"),
    [
        ("--no-tui -p {pid}", signal.SIGTERM, 0),
        ("--no-tui -p {pid}", signal.SIGINT, 0),
        ("--format json -p {pid}", signal.SIGHUP, 0),
        ("--no-tui sleep 1000", signal.SIGTERM, 143),
        ("--no-tui --engine ptrace sleep 1000", signal.SIGTERM, 143),
        ("-p {pid}", signal.SIGTERM, 0),
        ("sleep 1000", signal.SIGINT, 129),
    ],
)
def test_a_signal_in_the_instant_that_tracing_begins_is_like_any_other(
    spawn, tmp_path, options, number, status
):
    words = options.format(pid=spawn("sleep", "1000").pid).split()
    held = ["sh", "-c", 'kill -STOP $$; exec "$@"', "sh"]
    terminal = Terminal(spawn, "-w", "session", *words, before=held)
    wait_until(lambda: state(terminal.viewer.pid) == "T")
    watch = signal_on_creation(tmp_path, terminal.viewer.pid, number)
    terminal.viewer.send_signal(signal.SIGCONT)
    assert terminal.status() == status
    os.close(watch)
    assert load_session(tmp_path / "session").damage() == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_collector_finishes_the_session(spawn, attach, stop, number):
    tracer = attach("-p", spawn("sleep", "1000").pid)
    stop(collector_of(tracer.pid))
    tracer.send_signal(number)
    assert tracer.wait(PATIENCE) == 0
    assert load_session(tracer.session).damage() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_tracee_is_left_waiting_for_a_stopped_tracer(spawn, attach, stop, number):
    target = spawn(*BUSY)
    tracer = attach("--engine", "ptrace", "-p", target.pid)
    collector = collector_of(tracer.pid)
    ours = [collector, *children(collector)]
    for pid in ours:
        stop(pid)
    wait_until(lambda: is_held(target.pid), "the target to wait")
    tracer.send_signal(number)
    tracer.wait(PATIENCE)
    wait_until(lambda: all(map(has_ended, ours)), "the collector to end")
    status = Path(f"/proc/{target.pid}/status").read_text()
    assert "TracerPid:\t0\n" in status
    assert "stop" not in status


def test_ctrl_c_reaches_a_workload_that_waits_for_a_stopped_collector(attach, stop):
    tracer = attach("--engine", "ptrace", *BUSY, start_new_session=True, stderr=subprocess.DEVNULL)
    collector = collector_of(tracer.pid)
    (workload,) = set(children(tracer.pid)) - {collector}
    wait_until(lambda: Path(f"/proc/{workload}/comm").read_text() == "dd\n")
    stop(collector)
    wait_until(lambda: is_held(workload), "the workload to wait")
    os.killpg(tracer.pid, signal.SIGINT)
    assert tracer.wait(PATIENCE) == 130


def test_the_screen_ends_though_the_collector_is_stopped(spawn, stop):
    terminal = Terminal(spawn, "--engine", "ptrace", *BUSY)
    terminal.wait_for("urandom")
    terminal.wait_for("LIVE")
    stop(collector_of(terminal.viewer.pid))
    terminal.viewer.terminate()
    assert terminal.status() == 129  # the workload's, which is hung up on


@pytest.mark.parametrize("case", ["saved", "attached", "command", "text", "nohup", "text-nohup"])
def test_a_terminal_that_hangs_up_gives_129(spawn, tmp_path, case):
    saved, session = ["-i", server().save(tmp_path / "saved")], tmp_path / "session"
    attached = ["-w", session, "-p", spawn("sleep", "1000").pid]
    args, shown = {
        "saved": (saved, "SAVED"),
        "nohup": (saved, "SAVED"),
        "attached": (attached, "LIVE"),
        "command": (["-w", session, "sleep", "1000"], "LIVE"),
        "text": ([*attached, "--format", "text"], "nanosleep"),
        "text-nohup": ([*attached, "--format", "text"], "nanosleep"),
    }[case]
    before = ["env", "--ignore-signal=HUP"] if "nohup" in case else []
    terminal = Terminal(spawn, *args, before=before)
    terminal.wait_for(shown)
    terminal.hang_up()
    assert terminal.viewer.wait(PATIENCE) == 129
    assert args is saved or load_session(session).damage() == []


def test_the_second_signal_of_a_hang_up_skips_no_rows(spawn, tmp_path):
    os.mkfifo(tmp_path / "rows")
    with open(os.open(tmp_path / "rows", os.O_RDONLY | os.O_NONBLOCK), "rb") as rows:
        options = "--engine", "ptrace", "--format", "json", "-o", "rows", "-w", "session"
        terminal = Terminal(spawn, *options, "-p", spawn(*BUSY).pid)
        wait_until((tmp_path / "session").exists, "tracing to start")
        wait_until(lambda: load_session(tmp_path / "session").totals.syscalls > 5000, "a backlog")
        terminal.hang_up()
        wait_until(lambda: load_session(tmp_path / "session").end, "tracing to stop")
        terminal.viewer.send_signal(signal.SIGHUP)
        os.set_blocking(rows.fileno(), True)
        printed = rows.read().count(b'"syscall",')
    assert printed >= load_session(tmp_path / "session").totals.syscalls
    assert terminal.viewer.wait(PATIENCE) == 129
