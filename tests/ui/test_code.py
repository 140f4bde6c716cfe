"""Frames and their source on the screen."""

import pytest

from tests.support.stack_builder import in_python, script, source_record, with_calls_from
from tests.support.stint_builder import StintBuilder
from tests.ui.driver import open_screen

TEXT = b"def handle():\n    log('[/b]')\n\n\ndef main():\n    handle()\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "views.py").write_bytes(TEXT)
    return tmp_path / "views.py"


@pytest.fixture
def session(file, tmp_path):
    log, main = script("log", "/usr/lib/python3.11/logging.py:9"), script("main", f"{file}:6")
    frames = log, script("handle", f"{file}:2"), main
    stacks = in_python(*frames), in_python(*frames, by="os_writev"), in_python(log, main)
    return with_calls_from(*stacks, sources=[source_record(file, TEXT)]).open(tmp_path / "s")


async def test_the_details_show_the_source_of_the_chosen_frame(session, file):
    async with open_screen(session, (160, 40)) as ui:
        await ui.press("enter")
        await ui.until("▸ 2      log('[/b]')")
        assert "▸ handle" in ui.text() and "os_write" not in ui.text()
        await ui.press("J")
        await ui.until("▸ 6      handle()")
        await ui.press("K", "K")
        await ui.until("Not shown: what the file held when it ran")
        await ui.press("a")
        assert "os_write" in ui.text()
        file.write_bytes(TEXT.upper())
        await ui.press("down")
        await ui.until("Not shown: the file has changed since.")


async def test_keys_narrow_to_the_chosen_frame(session, file):
    async with open_screen(session) as ui:
        await ui.press("u")
        assert ui.filter == f'stack.function == "handle" and stack.file == "{file}"'
        assert ui.events.count() == 2
        await ui.press("escape", "J")  # which at first only brings the source into sight
        await ui.until("▸ 2      log('[/b]')")
        await ui.press("J", "L")
        assert ui.filter == f'stack.file == "{file}" and stack.line == 6'
        assert ui.events.count() == 3


async def test_stacks_that_look_alike_are_one_group(session):
    async with open_screen(session, (160, 40)) as ui:
        pane = await ui.pane("stacks")

        def counts():
            return [entry.cells[0] for entry in pane.entries if entry.filter]

        assert counts() == [2, 1]
        await ui.press("a")
        assert counts() == [1, 1, 1]
        await ui.press("a", "enter")
        assert (ui.filter, ui.events.count()) == ("stack.like == 1", 2)
        ui.workspace.open_details(True)
        await ui.press(*["down"] * 4)
        await ui.until("▸ 6      handle()")


async def test_a_flame_has_one_short_tower_for_deep_stacks(file, tmp_path):
    b = StintBuilder()
    b.code = {"eval": in_python()[1], "walk": script("walk", f"{file}:6")}
    b.code["leaf"] = script("leaf", f"{file}:2")
    b.extra.append([source_record(file, TEXT)])
    b.sampled(b.main, 0, 10, "walk;eval;" * 1000 + "leaf")
    b.sampled(b.main, 10, 20, "walk;" * 2000 + "leaf;eval")
    async with open_screen(b.open(tmp_path / "s"), (160, 40)) as ui:
        await ui.press("enter", "b")
        await ui.until("▸ 2      log('[/b]')")
        assert "leaf  20.0 ms, 100%" in ui.text() and ui.text().count("in walk") == 1
