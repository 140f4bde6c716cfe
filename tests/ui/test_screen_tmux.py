"""The screen in a real terminal, on real traces."""

import os
import signal
from pathlib import Path

import pytest

from tests.support.running import children, wait_until
from tests.ui.scenes import server
from tests.ui.tmux import in_tmux

OPENER = """
import os, time
while True:
    try:
        os.open("NAME", os.O_WRONLY)
    except OSError:
        time.sleep(1)
"""


@pytest.mark.privileged
def test_a_live_attach_and_a_collector_that_dies(tmp_path, spawn):
    target = spawn("python3", "-c", OPENER)
    with in_tmux(tmp_path, "-e", "openat", "-p", target.pid) as tmux:
        tmux.wait_for('openat(dfd: CWD, filename: "NAME", flags: WRONLY')
        tmux.wait_for("= -1 ENOENT (No such file or directory)")
        tmux.wait_for("LIVE")
        tmux.press("Space")
        tmux.wait_for(" new ")
        for collector in children(tmux.viewer):
            os.kill(collector, signal.SIGKILL)
        tmux.wait_for("tracing stopped: the collector was killed by signal 9")
        tmux.press("q", "q")
        tmux.wait_for("status 1")
    assert target.poll() is None


@pytest.mark.privileged
def test_an_interactive_workload(tmp_path):
    script = 'echo name?; read name; echo "hello $name"; read more; exit 3'
    with in_tmux(tmp_path, "sh", "-c", script.replace("name?", "who$((6*7))")) as tmux:
        tmux.wait_for("\nwho42")
        tmux.press("3", "]")
        tmux.wait_for("0</dev/pts/")
        assert any(f"read({label}0</dev/pts/" in tmux.text() for label in ("fd: ", ""))
        tmux.press("q")
        tmux.wait_for("is still running")
        tmux.press("n")
        wait_until(lambda: "is still running" not in tmux.text())
        tmux.press("C-t", "quentin", "Enter")
        tmux.wait_for("\nhello quentin")
        tmux.press("Enter", "C-t")
        tmux.wait_for("ENDED")
        tmux.wait_for("exit 3")
        tmux.press("o")
        wait_until(lambda: "\nhello quentin" not in tmux.text())
        tmux.press("q")
        tmux.wait_for("This session is not saved")
        tmux.press("q")
        tmux.wait_for("who42\nquentin\nhello quentin\nstatus 3\nrestored")


@pytest.mark.privileged
def test_old_rows_are_dropped_and_quitting_ends_the_workload(tmp_path):
    script = "echo $$ >workload; exec dd if=/dev/urandom of=/dev/null bs=64"
    with in_tmux(tmp_path, "--max-size", "4M", "sh", "-c", script) as tmux:
        tmux.wait_for("LIVE")
        tmux.press("4", "f", "data contains ab", "Enter", "Tab", "g", "Enter")
        tmux.wait_for("PAUSED")
        tmux.press("i")
        tmux.wait_for("This session")
        tmux.press("q")
        wait_until(lambda: "dropped" in tmux.text() or "lost " in tmux.text())
        tmux.press("q")
        tmux.wait_for("is still running")
        tmux.press("y")
        tmux.wait_for("restored")
        assert "status 129" in tmux.text()
    assert not Path("/proc", (tmp_path / "workload").read_text().strip()).exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_restores_the_terminal(tmp_path, number):
    with in_tmux(tmp_path, "-i", server().save(tmp_path / "s"), "-Z") as tmux:
        tmux.wait_for("/root/secret")
        os.kill(tmux.viewer, number)
        tmux.wait_for("restored")
        modes = tmux("display", "-p", "#{alternate_on} #{mouse_any_flag} #{cursor_flag}")
        assert modes.split() == ["0", "0", "1"]
