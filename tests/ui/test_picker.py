import json
import subprocess
import sys

import pytest

from ptrace_tui.errors import UsageError
from ptrace_tui.tui.picker.app import Picker, ProcessList
from ptrace_tui.tui.picker.processes import ListedProcess
from tests.support.running import ENVIRONMENT

PROCESSES = [
    ListedProcess(4211, "ada", "S", 1, 5, 0, "tail", "tail -f /var/log/nginx/error.log", 812),
    ListedProcess(812, "www-data", "R", 4, 7200, 3, "nginx", "nginx: worker [bold]process", 42),
    ListedProcess(42, "root", "D", 1, 90000, 1, "rsync", "rsync -a /srv /mnt"),
]


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))


def lines(picker):
    listing = picker.query_one(ProcessList)
    return [listing.render_line(y).text for y in range(listing.size.height)]


@pytest.mark.parametrize(
    ("keys", "chosen"),
    [
        (["down", "enter"], [812]),
        ([*"NGINX", "enter"], [812]),
        ([*"42", "enter"], [42]),
        (["tab", "down", "tab", "enter"], [42, 4211]),
        ([*"zz", "enter", "escape"], None),
    ],
)
async def test_keys_choose(keys, chosen):
    picker = Picker(look=lambda: PROCESSES)
    async with picker.run_test() as pilot:
        await pilot.press(*keys)
    assert picker.return_value == chosen


async def test_commands_stay_text_and_the_cursor_keeps_its_process():
    picker = Picker(look=lambda: PROCESSES)
    async with picker.run_test() as pilot:
        await pilot.press("down")
        row = "812 www-data running 4 2h nginx: worker [bold]process"
        assert " ".join(lines(picker)[2].split()) == row
        picker.query_one(ProcessList).update(PROCESSES[1:])
        await pilot.press("enter")
    assert picker.return_value == [812]


async def test_the_descendants_are_offered_and_shown():
    picker = Picker(look=lambda: PROCESSES)
    async with picker.run_test() as pilot:
        await pilot.press("down", "down")
        assert "^T without 2 descendants" in picker.query_one("_Keys").render_line(0).text
        await pilot.press("ctrl+t")
        assert "^T with 2 descendants" in picker.query_one("_Keys").render_line(0).text
        assert ["○" in line for line in lines(picker)[1:4]] == [True, True, False]
        await pilot.press("enter")
    assert (picker.return_value, picker.listing.takes_tree) == ([42], True)


def test_an_unknown_theme_is_refused():
    with pytest.raises(UsageError, match="did you mean 'dark'"):
        Picker("drak")


@pytest.mark.privileged
def test_real_processes_are_listed_escaped_and_without_zombies():
    script = """if True:
        import json, os, subprocess
        from ptrace_tui.tui.picker.processes import list_processes
        sleeper = subprocess.Popen(["\\x1b[31m) x", "60"], executable="sleep")
        zombie = subprocess.Popen(["true"])
        os.waitid(os.P_PID, zombie.pid, os.WEXITED | os.WNOWAIT)
        while not open(f"/proc/{sleeper.pid}/cmdline").read():
            pass
        print(json.dumps([sleeper.pid, [(p.pid, p.user, p.command) for p in list_processes()]]))
    """
    command = ["unshare", "--pid", "--fork", "--mount-proc", sys.executable, "-c", script]
    pid, listed = json.loads(subprocess.check_output(command, env=ENVIRONMENT))
    assert listed == [[pid, "root", "\\x1b[31m) x 60"]]
