"""The filter panes, and the look of the screen.

After a change that is meant, UPDATE_SNAPSHOTS=1 pytest tests/ui rewrites the snapshots.
"""

import os
import re
from pathlib import Path

import pytest

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.tui.panes.calls import CallsPane
from ptrace_tui.tui.tabs import PANES
from tests.support.builder import SessionBuilder
from tests.ui.driver import open_screen
from tests.ui.scenes import blocks, hostile, server

SNAPSHOTS = Path(__file__).with_name("snapshots")


@pytest.fixture
def session(tmp_path):
    return server().open(tmp_path / "server.ptui")


def assert_snapshot(name, text):
    path = SNAPSHOTS / f"{name}.txt"
    text = re.sub(r"\d\d:\d\d:\d\d\.", "HH:MM:SS.", text)  # it depends on the time zone
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(text)
    assert text == path.read_text()


async def test_the_look_at_80_by_24(session):
    async with open_screen(session, (80, 24), at_home=True) as ui:
        pages = [ui.text()]
        for keys in "2", "]", "3", "]", "4", "5", "6", "]", "]", "0jjjx":
            await ui.press(*keys)
            pages.append(ui.text())
        assert_snapshot("80x24", "\n".join(pages))


async def test_the_look_at_200_by_60(session):
    async with open_screen(session, (200, 60), at_home=True) as ui:
        await ui.type("tab", *"jjj")
        await ui.until("made at")
        assert_snapshot("200x60", ui.text())
        await ui.pilot.resize_terminal(20, 6)
        await ui.press("6", "]", "1", "3", "?", "escape")
        await ui.pilot.resize_terminal(120, 40)
        await ui.until("./server --port 80")


async def test_enter_narrows_to_a_line_of_each_pane(session):
    cases = {
        "2": ("name == fsync", 1),
        "3jj": ("tid == 101", 1),
        "3G": ("pid == 200", 4),
        "4": ('file == "/srv/data.db"', 4),
        "5": ('file == "TCP:[127.0.0.1:80->127.0.0.1:4000]"', 1),
        "2]j": ("errno == EACCES", 1),
        "3]": ("tid == 101", 1),
    }
    async with open_screen(session) as ui:
        for keys, expected in cases.items():
            await ui.press(*keys, "enter")
            assert (ui.filter, ui.events.count()) == expected
            await ui.type("escape", "0")
            assert ui.workspace.pane is None


async def test_sorting_and_filtering_a_pane(session):
    async with open_screen(session) as ui:
        pane = await ui.pane("calls")
        for key, first in ("<", "openat"), ("<", "getpid"), ("<", "fsync"), ("r", "write"):
            await ui.press(key)
            assert pane.entries[0].key == first
        await ui.pilot.click(pane, (26, 0))
        await ui.press("h")
        assert ui.filter == "name != getpid"
        assert [entry.cells[:3] for entry in pane.entries[:2]] == [("openat", 4, 3), ("read", 2, 0)]
        await ui.press("3", ">", ">")
        assert "└" not in ui.text(), "a sorted table is no tree"


async def test_a_range_of_the_time_line(session):
    async with open_screen(session) as ui:
        await ui.pane("timeline")
        await ui.press("right", "v", "right", "right")
        assert "7.50 ms from 0.0025s: 4 calls, 1 failed" in ui.text()
        await ui.press("enter")
        assert ui.filter == "time >= 2500us and time < 10ms"
        assert ui.model.view.listing.rows(0, 99) == [4, 5, 6, 7, 8, 9, 10]
        await ui.press("escape")
        await ui.pilot.mouse_down(ui.workspace.pane, (9, 3))
        await ui.pilot.mouse_up(ui.workspace.pane, (10, 3))
        await ui.until(lambda: ui.filter == "time >= 0s and time < 5ms")


async def test_a_blocked_call_has_details(session):
    async with open_screen(session, (180, 45)) as ui:
        await ui.pane("waits")
        await ui.until("before tracing did")
        assert "7<pipe:[42]>" in ui.text()


async def test_every_pane_of_an_empty_session_says_so(tmp_path):
    builder = SessionBuilder()
    builder.threads.clear()
    async with open_screen(builder.open(tmp_path / "empty"), (80, 24)) as ui:
        assert "This session has no rows" in ui.text()
        await ui.type(*"jGhHpF^xmyn<>rvd", "enter", "space", "enter", "0")
        ui.workspace.open_details(False)
        for kind in PANES:
            await ui.pane(kind)
            await ui.type("j", "enter", ">", "y")
            assert re.search(r"\b(No|not|Nothing)\b", "".join(ui.text().splitlines()[2:14])), kind


async def test_traced_text_stays_text_everywhere(tmp_path):
    def check():
        assert all(line.isprintable() for line in ui.text().splitlines())
        assert "\u202e" not in ui.text()

    async with open_screen(hostile().open(tmp_path / "hostile"), (200, 50)) as ui:
        assert r"[/x][b \x1b[31m\xc2\x9b\xe2\x80\xae\xff[@click=app.quit]" in ui.text()
        for keys in "y", "j", "x", "F", "s", "n", "f", ["escape", "c", "i"], ["escape"]:
            await ui.press(*keys)
            check()
        for kind in PANES:
            await ui.pane(kind)
            check()
            await ui.type("y", "enter")
            check()
            ui.model.set_filter("")


async def test_a_pool_of_threads_shares_a_line_until_its_process_is_chosen(tmp_path):
    b = server()
    for tid in range(110, 130):
        b.call("getppid", thread=b.thread(100, tid, b"pool"))
    async with open_screen(b.open(tmp_path / "pool")) as ui:
        pane = await ui.pane("tree")
        assert re.search(r"\{18 more threads\} +18 ", ui.text())
        await ui.type(*"jjjjj", "enter")
        assert (ui.filter, len(pane.entries)) == ("pid == 100", 23)


async def test_a_bug_in_a_pane_leaves_the_screen_open(session, monkeypatch):
    monkeypatch.setattr(CallsPane, "compute", lambda *_: 1 / 0)
    async with open_screen(session) as ui:
        ui.send("2")
        while not ui.app.bugs:
            await ui.pilot.pause(0.01)
        ui.app.bugs, bugs = {}, ui.app.bugs
        await ui.type("0", "e")
        assert ui.events.count() == 3
        assert "ZeroDivisionError" in "".join(bugs)


async def test_the_overview_says_what_a_hung_target_is_in(tmp_path):
    builder = SessionBuilder()
    blocks(builder, builder.main, b"pipe:[42]", flags=EventFlag.BEFORE_ATTACH)
    async with open_screen(builder.open(tmp_path / "hung"), (80, 24), at_home=True) as ui:
        await ui.until("main/100 in read waits for data")
        assert "No call has returned yet" in ui.text() and "No problem" not in ui.text()
