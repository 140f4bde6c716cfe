"""Planted causes are named on a real terminal, with no key pressed or one."""

import os
import re
import shlex
import shutil

import pytest

from tests.support.delays import ALONE, cpu_quota
from tests.support.running import ROOT, wait_until
from tests.support.servers import Nginx
from tests.ui.tmux import in_tmux

pytestmark = pytest.mark.privileged

SYMPTOMS = ROOT / "tests" / "workloads" / "symptoms.py"
SMALL, LARGE = (80, 24), (160, 45)
NAMED = {
    "pipe_deadlock": r"1 problem .* deadlock .* python3/\d+ waits to write pipe:.* cat/\d+",
    "held_lock": r"blocked .* flock/\d+ in flock waits for the lock on .*held by python3/\d+",
    "missing_library": r"missing-library python3/\d+ never found libpricing.so.3",
    "blocked_loop": r"stalled-event-loop .* stood still for .* in clock_nanosleep",
    "computing_loop": r"stalled-event-loop .* since its last call, and has not gone on",
    "unanswered_query": r"no reply .* select \* from orders for update → no reply",
    "leak": r"fd-leak python3/\d+ has not closed 200 descriptors from openat \(/etc/passwd",
    "crash": r"fatal-signal python3/\d+ was killed by SIGSEGV at address 0x8",
    "bad_exit": r"exited with 1 .* after cat/\d+ exited with 1 it said cat: /etc/shop/prices.csv: "
    r"No such .* failed ENOENT openat\(CWD, \"/etc/shop/prices.csv",
}


def sentences(tmux):
    """The screen as one line, without its scroll bars."""
    return " ".join(re.sub("[│┃]", " ", tmux.text()).split())


def shows(tmux, pattern):
    try:
        wait_until(lambda: re.search(pattern, sentences(tmux)), pattern)
    except AssertionError as error:
        raise AssertionError(f"{error}:\n{tmux.text()}") from None


def with_symptom(directory, name, size, before=""):
    shutil.copy(SYMPTOMS, directory)
    command = *shlex.split(before), "python3", "symptoms.py", name
    return in_tmux(directory, *command, size=size, before=shlex.join(ALONE))


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("name", NAMED)
def test_a_cause_is_named_with_no_key_pressed(tmp_path, name, size):
    with with_symptom(tmp_path, name, size) as tmux:
        shows(tmux, NAMED[name])
        assert "No problem" not in tmux.text()


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])
def test_throttling_is_named_after_the_one_key_that_is_offered(tmp_path, size):
    with cpu_quota(20) as limited, with_symptom(tmp_path, "spinning", size, limited) as tmux:
        shows(tmux, r"no calls .* python3/\d+ is in no call.* W records scheduling")
        tmux.press("W")
        shows(tmux, r"problem throttled python3/\d+ waited .* on a cgroup's CPU quota")


def test_the_badge_counts_from_another_tab(tmp_path):
    script = "read go <gate; exec python3 symptoms.py pipe_deadlock"
    shutil.copy(SYMPTOMS, tmp_path)
    os.mkfifo(tmp_path / "gate")
    with in_tmux(tmp_path, "sh", "-c", script, size=SMALL, before=shlex.join(ALONE)) as tmux:
        shows(tmux, "1 Overview 2 Calls .* waits for the other end of the FIFO")
        tmux.press("2")
        shows(tmux, "By name")
        (tmp_path / "gate").write_text("\n")
        shows(tmux, "1 Overview 1 problem 2 Calls .* 7 Code .*By name")


@pytest.mark.parametrize("size", [SMALL, LARGE], ids=["small", "large"])
def test_a_healthy_nginx_raises_nothing(tmp_path, size):
    tmp_path.chmod(0o755)
    nginx = Nginx(tmp_path)
    command = "--", *nginx.command, "-g", "user root;"
    with in_tmux(tmp_path, *command, size=size, before=shlex.join(ALONE)) as tmux:
        nginx.wait_until_ready()
        nginx.work()
        shows(tmux, r"✓ No problem has been seen .* waiting +\d+\.\d+ s .* requests .* GET /")
        assert not re.search(
            "problem |no reply|blocked|no calls", sentences(tmux).replace("No problem", "")
        )
        nginx.hang_up()
