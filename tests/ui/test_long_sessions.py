"""The screen on a session that stays in its file, and on a catch."""

import pytest

from ptrace_tui.format.catches import Mark
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.opening import open_session
from tests.support.long_sessions import CHUNK_ROWS, short_sections, varied
from tests.ui.driver import open_screen
from tests.ui.scenes import MS, server

STEPS = (
    *(("end",), ("2",), ("]",), ("4",), ("5",), ("6", "]"), ("0", "d"), ("d", "home")),
    *(("/", *"b.conf", "enter"), ("N",), ("t", *"20s", "enter"), ("enter",), ("enter",)),
    *(("home", "f", *"file ~ *conf or failed", "enter"), ("end",), ("2", "["), ("4",), ("6",)),
    *(("1",), ("]",), ("3",), ("]",)),
)


async def screens(path):
    found = []
    async with open_screen(open_session(str(path))) as ui:
        for keys in STEPS:
            await ui.type(*keys)
            # Results line up after the longest call that has been in sight during a scan.
            found.append([line.split() for line in ui.text().splitlines()])
    return found


async def test_it_shows_what_one_in_memory_does(tmp_path):
    builder = varied(1)
    expected = await screens(builder.save(tmp_path / "s"))
    with short_sections():
        path = builder.save(tmp_path / "s", rows_per_chunk=CHUNK_ROWS, digests=True)
        for keys, found, wanted in zip(STEPS, await screens(path), expected, strict=True):
            assert found == wanted, keys


async def test_a_pane_that_needs_too_many_rows_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr("ptrace_tui.tui.model.model.MOST_IN_MEMORY", 500)
    with short_sections():
        path = varied(1).save(tmp_path / "s", rows_per_chunk=CHUNK_ROWS, digests=True)
        async with open_screen(open_session(str(path))) as ui:
            for title in ("findings", "why", "flame", "gaps"):
                await ui.pane(title)
                assert "rows in memory" in ui.text()
            await ui.type("0", "f", *"request > 0", "enter")
            await ui.until("rows in memory")
            assert ui.model.session.resident.start


@pytest.mark.parametrize(
    ("mark", "row", "pane"),
    [
        (lambda e: Mark(e.end_ns, "slow", 100, e.end_ns - e.dur_ns, Kind.SYSCALL), 10, "summary"),
        (lambda e: Mark(e.end_ns + 5 * MS, "by hand"), 15, "summary"),
        (lambda e: Mark(10**12, "stuck", 101, 7 * MS, Kind.SYSCALL), 71, "waits"),
    ],
)
async def test_a_catch_opens_on_its_trigger(tmp_path, mark, row, pane):
    builder = server()
    builder.extra.append([mark := mark(builder.events[10])])
    async with open_screen(open_session(str(builder.save(tmp_path / "s"))), at_home=True) as ui:
        await ui.until(lambda: ui.events.number == row)
        await ui.settle()
        assert ui.workspace.pane_id == pane
        assert f": {mark.text}" in ui.text() and ("▶" in ui.text()) == bool(mark.tid)
