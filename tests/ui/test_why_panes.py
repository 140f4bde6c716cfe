"""The keys that explain, the flame graph, and switching both on while tracing."""

import shlex

import pytest

from tests.support.builder import SessionBuilder
from tests.support.delays import ALONE
from tests.support.stint_builder import with_a_chain
from tests.ui.driver import open_screen
from tests.ui.tmux import in_tmux


async def test_a_row_is_explained_and_each_cause_leads_to_its_rows(tmp_path):
    async with open_screen(
        with_a_chain().open(tmp_path / "s"), (160, 40), filter="name == read"
    ) as ui:
        await ui.press("enter")
        assert "1.00 s asleep, 8.00 ms queued" in ui.text() and "by parser/102" in ui.text()
        await ui.press("w")
        assert "1.01 s of read of main/100" in ui.text()
        await ui.press("enter")
        assert (ui.events.count(), ui.events.selected[0].call.name) == (1, "nanosleep")
        await ui.press("down", "enter")
        assert (
            ui.events.count() == 100 and "slept in nanosleep, from retry (shop.c:20)" in ui.text()
        )
        await ui.press("escape", "escape", "w")
        assert ui.filter == "name == read" and "to its end" in ui.text()


async def test_a_process_a_thread_and_a_request_are_explained(tmp_path):
    b = with_a_chain()
    socket = b.name(b"TCP:[127.0.0.1:5->127.0.0.1:80]")
    b.called(b.main, "write", 0.75, 0.9, 4, 0, 1, result=1, file=socket)
    b.called(b.main, "read", 1009.6, 1009.75, 4, 0, 1, result=1, file=socket)
    async with open_screen(b.open(tmp_path / "s"), (160, 40)) as ui:
        await ui.press("3", "w")
        assert "main (pid 100), to its end" in ui.text()
        await ui.press("3", "down", "down", "w")
        assert "of sleeper/101 from" in ui.text()
        await ui.press("5", "]", "w")
        assert (
            "1.01 s of the request of main/100" in ui.text() and "slept in nanosleep" in ui.text()
        )


async def test_the_flame_graph_zooms_and_narrows_the_rows(tmp_path):
    async with open_screen(with_a_chain().open(tmp_path / "s"), (120, 40)) as ui:
        await ui.press("b")
        [line] = (line for line in ui.text().splitlines() if "tokenize" in line and "check" in line)
        assert line.index("check") == pytest.approx(80, abs=2)
        assert "tokenize  200 ms, 67%" in ui.text()
        await ui.press("right", "enter")
        assert (ui.filter, ui.events.count()) == ('stack ~ "check"', 50)
        assert "check  100 ms, 100%" in ui.text() and "tokenize" not in ui.text()
        await ui.press("escape", "up")
        assert "parse  300 ms, 100%" in ui.text() and "tokenize" in ui.text()
        await ui.press("b")
        assert "off CPU" in ui.text() and "collect  1.00 s, 59%" in ui.text()


async def test_without_the_data_they_say_which_option_adds_it(tmp_path):
    builder = SessionBuilder()
    builder.call("read", dur=5000)
    async with open_screen(builder.open(tmp_path / "s"), (160, 40)) as ui:
        await ui.press("w")
        assert "was in read" in ui.text() and "record with --sched" in ui.text()
        await ui.press("b")
        assert "Trace with --sample" in ui.text()
        await ui.press("b")
        assert "Trace with --sched --sample, or with -k" in ui.text()
        await ui.press("W")
        assert "Nothing is being traced" in ui.text()


@pytest.mark.privileged
def test_both_are_switched_on_while_attached(build, tmp_path):
    start = f'{build("delays")} spins 600000 & exec "$@" -p $!'
    with in_tmux(tmp_path, before=shlex.join([*ALONE, "sh", "-c", start, "-"])) as tmux:
        tmux.wait_for("LIVE")
        tmux.press("b")
        tmux.wait_for("No sample was taken")
        tmux.press("W")
        tmux.wait_for("sample sched")
        tmux.wait_for("__libc_start_main")
        tmux.press("w")
        tmux.wait_for("computed in spins (delays.c:")
        tmux.press("q")
        tmux.wait_for("status 0")
