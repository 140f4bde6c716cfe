"""Every key of the event list, the filter bar and the details."""

import time

import pytest

from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.writer import encode_events
from ptrace_tui.store.opening import open_session
from ptrace_tui.tui.actions import ACTIONS
from ptrace_tui.tui.commands.dispatch import MOVES, Commands
from tests.support.builder import SessionBuilder
from tests.support.running import load_session
from tests.ui.driver import open_screen
from tests.ui.scenes import WALL_NS, Growing, moves, opens, server


@pytest.fixture
def session(tmp_path):
    return server().open(tmp_path / "server.ptui", rows_per_chunk=5)


def listed(ui):
    return ui.model.view.listing.rows(0, 1000)


def test_every_action_has_a_method_and_a_key_of_its_own():
    keys = [key for action in ACTIONS.values() for key in action.keys.split()]
    assert len(keys) == len(set(keys))
    own = (a for a in ACTIONS if a not in MOVES and not a.startswith(("tab_", "view_")))
    assert all(hasattr(Commands, action) for action in own)


async def test_moving_by_key_and_mouse(session):
    async with open_screen(session, (100, 24)) as ui:
        page = ui.events.page
        steps = {"j": 1, "down": 2, "k": 1, "pagedown": 1 + page, "up": page, "G": 71, "g": 0}
        for key, row in (steps | {"end": 71, "pageup": 71 - page, "home": 0}).items():
            await ui.press(key)
            assert ui.events.number == row, key
        await ui.press("right")
        assert "openat" not in ui.text()
        await ui.press("left")
        await ui.pilot.click(ui.events, (40, 4), times=2)
        await ui.until("Host: example.test")
        assert ui.events.number == 3
        await ui.pilot.click(ui.events, (99, ui.events.page))
        assert ui.events.top + ui.events.page == 72
        await ui.pilot.click(ui.events, (14, 0))
        await ui.settle()
        assert listed(ui)[:2] == [10, 3]


async def test_narrowing_keys_edit_one_filter_and_escape_steps_back(session):
    async with open_screen(session) as ui:
        await ui.type(*"jjj", "F")
        assert (ui.filter, listed(ui)) == ('file == "/srv/data.db"', [2, 3, 7, 10])
        await ui.press("H", "p")
        assert ui.filter == 'file == "/srv/data.db" and name == read and pid == 100'
        assert ui.filter in ui.text()
        assert listed(ui) == [3]
        await ui.press("escape", "escape", "h")
        assert listed(ui) == [2, 10]
        await ui.press("c", "e")
        assert listed(ui) == [1, 8, 71]
        assert ui.events.number == 8, "the nearest row to where it was"
        await ui.press("e")
        assert (ui.filter, ui.events.number) == ("", 3), "and back on the very row"


async def test_the_filter_bar(session, tmp_path):
    async with open_screen(session, home=tmp_path) as ui:
        await ui.type("f", *"errno == ENOENTT and qq")
        assert "did you mean ENOENT?" in ui.text().splitlines()[-1]
        await ui.press("enter")
        assert (ui.filter, ui.app.focused) == ("", ui.app.filter_input)
        await ui.type("ctrl+u", *"errn", "tab", *"== EAC", "tab")
        await ui.until(lambda: ui.filter.startswith("errno == EACCES"), "the list to follow")
        await ui.press("escape")
        assert ui.filter == ""
        await ui.type("f", *"dur > 1ms or failed", "enter")
        await ui.type("j", "p")
        assert ui.filter == "(dur > 1ms or failed) and pid == 100"
        await ui.type("f", *"and nowhere", "enter")
        assert "No row matches" in ui.text()
    async with open_screen(session, home=tmp_path) as ui:
        await ui.type("f", "up", "up", "enter")
        assert listed(ui) == [1, 3, 8, 10, 71]


async def test_search_time_and_sorting(session):
    async with open_screen(session) as ui:
        await ui.type("/", *"enoent", "enter")
        found = [ui.events.number]
        for key in "nnN":
            await ui.press(key)
            found.append(ui.events.number)
        assert found == [1, 71, 1, 71]
        await ui.type("/", *"200 OK", "enter")
        assert ui.events.number == 4
        await ui.type("/", *"absent", "enter")
        assert "No listed row has absent" in ui.text()
        await ui.type("t", *"2ms", "enter")
        assert ui.events.number == 2
        await ui.type("t", *"soon", "enter")
        assert "is not a time" in ui.text()
        clock = time.strftime("%H:%M:%S", time.localtime(WALL_NS // 10**9))
        await ui.type("t", *f"{clock}.1", "enter")
        assert ui.events.number == 11
        await ui.press("T", "O", "g")
        assert f"{clock}.001" in ui.text()
        assert "AT_FDCWD" in ui.text()
        await ui.press("d")
        assert (listed(ui)[:2], ui.events.number) == ([10, 3], 10)
        await ui.type("/", *"data.db", "enter")
        assert ui.events.number == 3
        await ui.press("d")
        assert (listed(ui)[:2], ui.events.number) == ([0, 1], 3)


async def test_details_hex_origin_copy_and_help(session):
    async with open_screen(session, (150, 36)) as ui:
        await ui.press("j", "enter")
        assert "ENOENT (2): No such file or directory" in ui.text()
        assert "O_RDONLY" in ui.text()
        await ui.press("y")
        assert ui.app.clipboard.startswith('openat(dfd: AT_FDCWD, filename: "/etc/server.conf"')
        await ui.type(*"jjjjjj", "x")
        assert "69 6e 68 65" in ui.text()
        await ui.until("made at 0.002")
        await ui.press("H", "^")
        assert (ui.events.number, ui.filter) == (2, ""), "the parent's open, behind the filter"
        await ui.press("^")
        assert "was given no descriptor" in ui.text()
        await ui.press("tab", "z")
        assert "getpid" not in ui.text()
        await ui.press("z", "shift+tab", "?")
        assert "Only this process" in ui.text()
        await ui.press("G")
        assert "config.toml" in ui.text()
        await ui.press("escape", "i")
        assert "recorded, 0 lost" in ui.text()
        await ui.press("q", "ctrl+t")
        assert "Only a command that ptrace-tui started" in ui.text()
        ui.send("q")
        await ui.until(lambda: ui.app.return_code == 0)


async def test_an_origin_is_not_guessed(tmp_path):
    b = SessionBuilder()
    opens(b, b"/a", 3)
    moves(b, "read", 3, b"/b", b"its open was not recorded")
    async with open_screen(b.open(tmp_path / "s")) as ui:
        await ui.press("j", "^")
        assert ui.events.number == 1
        assert "was not recorded." in ui.text()


async def test_the_man_page(session, tmp_path, monkeypatch):
    man = tmp_path / "man"
    man.write_text('#!/bin/sh\n[ "$3" = openat ] && printf "NAME\\n       $3 - [b]opens\\n"\n')
    man.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    async with open_screen(session) as ui:
        await ui.press("j", "m")
        await ui.until("openat - [b]opens")
        await ui.press("escape", "j", "j", "m")
        await ui.until("No man page for read")


async def test_the_command_palette(session):
    async with open_screen(session) as ui:
        await ui.press("ctrl+p")
        await ui.until("Pause or follow")
        await ui.type(*"failures only")
        await ui.until(lambda: "Pause or follow" not in ui.text() and "Failures only" in ui.text())
        await ui.press("enter")
        await ui.until(lambda: ui.filter == "failed")


async def test_saving(session, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes").write_text("mine")
    async with open_screen(session) as ui:
        await ui.type("s", "enter")
        await ui.until("Saved.")
        assert len(load_session(tmp_path / "session.ptui").columns) == 72
        await ui.press("e", "s", "f")
        await ui.type("ctrl+u", *"session.ptui", "enter")
        await ui.press("r")
        await ui.until("Saved.")
        assert len(load_session(tmp_path / "session.ptui").columns) == 3
        for name, complaint in ("notes", "is not a session"), ("no/dir", "Nothing was saved"):
            await ui.press("s", "a")
            await ui.type("ctrl+u", *name, "enter")
            await ui.until(complaint)
    assert (tmp_path / "notes").read_text() == "mine"


async def test_following_freezing_loss_and_drops(tmp_path):
    b, path = server(), tmp_path / "growing"
    path.write_bytes(b"".join(list(b.chunks())[:-1]))
    source = Growing(open_session(str(path)))

    async def arrive(count, lost=0):
        start = len(b.events)
        for _ in range(count):
            b.call("getppid")
        if lost:
            b.row(Kind.LOST, lost, thread=0)
        with path.open("ab") as file:
            file.write(encode_events(EVENTS, Events.from_rows(b.events[start:])))
        await ui.until(lambda: source.session.columns.stop == len(b.events))
        await ui.settle()

    async with open_screen(source) as ui:
        await arrive(8)
        assert (ui.events.number, "LIVE" in ui.text()) == (79, True)
        await ui.press("k")
        await arrive(100)
        assert ui.events.number == 78
        assert "PAUSED" in ui.text()
        assert "100 new" in ui.text()
        await ui.press("G")
        await arrive(1, lost=1234)
        assert ui.events.number == 181
        assert "1,234 lost" in ui.text()
        assert "-m" in next(line for line in ui.text().splitlines() if line.startswith(" ! "))
        await ui.press("space", "2", "H", "c")
        await arrive(5)
        assert "5 new" in ui.text()
        await ui.press("escape", "0", "g")
        source.session._drop_before(100)
        await ui.settle()
        assert ui.events.number is None or ui.events.number >= 100
        await ui.press("c", "space", "D")
        await ui.until(lambda: ui.model.finished)
        await ui.press("i")
        assert "cut short" in ui.text()
        assert "the oldest 100 rows" in ui.text()
