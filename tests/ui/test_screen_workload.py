"""On the screen, a workload runs as a shell's foreground job would."""

import os
import signal

import pytest

from tests.support.running import has_ended, load_session, wait_until
from tests.ui.tmux import in_tmux

pytestmark = pytest.mark.privileged

AS_A_JOB = "group=1 foreground=1 session=0 setpgid=0"


def test_only_a_change_of_the_users_terminal_is_a_resize(tmp_path, build):
    with in_tmux(tmp_path, build("job")) as tmux:
        tmux.wait_for("\ngroup=")
        tmux.press("o", "1", "o", "C-t")
        tmux.wait_for("other keys go to the workload")
        tmux.press("C-t", "z")
        wait_until(lambda: "\ngroup=" not in tmux.text())
        tmux.press("z", "C-t", "one", "Enter")
        tmux.wait_for("\nresizes=0 columns=159 got one")
        tmux.press("C-t", "o")
        wait_until(lambda: "\nresizes=" not in tmux.text())
        tmux("resize-window", "-x", "150", "-y", "45")
        tmux.wait_for("SIGWINCH")
        tmux.press("C-t", "two", "Enter")
        tmux.wait_for("\nresizes=1 columns=149 got two")


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_it_is_a_job_that_keys_stop_continue_and_end(tmp_path, build, engine):
    with in_tmux(tmp_path, "--engine", engine, build("job"), after="2>errors") as tmux:
        tmux.wait_for("\ngroup=")
        assert f"\n{AS_A_JOB}" in tmux.text()
        tmux.press("C-t", "C-z")
        tmux.wait_for("Enter continues it")
        tmux.press("Enter")
        tmux.wait_for("other keys go to the workload")
        tmux.press("é", "BSpace", "on", "Enter")
        tmux.wait_for("\nresizes=0 columns=159 got on")
        tmux.press("C-c")
        tmux.wait_for("exit 130")
        tmux.press("C-t", "q", "q")
        tmux.wait_for("status 130\nrestored")
    assert (tmp_path / "errors").read_text() == "complaint\n"


def test_its_children_outlive_it(tmp_path):
    script = "(until [ -e go ]; do sleep 0.1; done; echo late$((6*7))) & exit 5"
    with in_tmux(tmp_path, "-e", "chdir", "sh", "-c", script) as tmux:
        tmux.wait_for("exit 5  ")
        (tmp_path / "go").touch()
        wait_until(lambda: "ENDED" in tmux.text())
        tmux.wait_for("\nlate42")


def test_it_is_hung_up_on_when_the_viewer_is_killed(tmp_path):
    with in_tmux(tmp_path, "sh", "-c", "echo $$ >workload; echo up$?; exec sleep 1000") as tmux:
        tmux.wait_for("\nup0")
        os.kill(tmux.viewer, signal.SIGKILL)
        wait_until(lambda: has_ended(int((tmp_path / "workload").read_text())))


def test_quitting_a_live_screen_says_nothing(tmp_path, spawn):
    with in_tmux(tmp_path, "-p", spawn("sleep", "1000").pid, after="2>errors") as tmux:
        tmux.wait_for("LIVE")
        tmux.press("q")
        tmux.wait_for("status 0\nrestored")
    assert (tmp_path / "errors").read_text() == ""


def test_quitting_offers_to_save_and_leaves_the_output_in_the_terminal(tmp_path):
    script = r"seq 60; printf '\033[31mred\033[m\n\033[?1049hgone'"
    with in_tmux(tmp_path, "sh", "-c", script, size=(80, 24)) as tmux:
        tmux.wait_for("ENDED")
        tmux.press("q")
        tmux.wait_for("Quit without saving")
        tmux.press("s")
        tmux.wait_for("save as")
        tmux.press("Enter")
        tmux.wait_for("status 0\nrestored")
        whole = tmux("capture-pane", "-p", "-e", "-S", "-100")
    assert whole.startswith("".join(f"{n}\n" for n in range(1, 61)) + "\x1b[31mred")
    assert "gone" not in whole and "Saved. Open it with: ptrace-tui -i session.ptui" in whole
    assert load_session(tmp_path / "session.ptui").end


def test_a_session_that_has_a_file_is_not_offered_one(tmp_path):
    with in_tmux(tmp_path, "-w", "kept.ptui", "true") as tmux:
        tmux.wait_for("ENDED")
        tmux.press("q")
        tmux.wait_for("status 0")
