"""The tabs and their views, and what every table does alike."""

import re

import pytest

from ptrace_tui.format.records import End
from ptrace_tui.report.waterfall import axis
from ptrace_tui.resources import DEMO_SESSION
from ptrace_tui.store.opening import open_session
from ptrace_tui.tui.panes.table import TablePane
from ptrace_tui.tui.tabs import PANES, TABS
from tests.support.builder import SessionBuilder
from tests.ui.driver import open_screen
from tests.ui.scenes import MS, moves, opens, server


@pytest.fixture
def demo():
    return open_session(str(DEMO_SESSION))


def squeezed(text):
    return re.sub(r"[\s│┃↳]", "", text)


async def tables(ui):
    for name in PANES:
        if isinstance(pane := await ui.pane(name), TablePane) and pane.entries:
            yield pane


@pytest.mark.parametrize("width", [80, 135, 136])
async def test_keys_reach_every_view_and_every_tab_shows(demo, width):
    async with open_screen(demo, (width, 24), at_home=True) as ui:
        for number, kinds in enumerate(TABS.values(), 1):
            await ui.press(str(number))
            for kind in kinds:
                assert ui.workspace.pane_id == kind.id
                bar = ui.text().splitlines()[1]
                assert re.match(r" 1 Overview +4 problems +2 Calls .* 7 Code", bar)
                if kind.id != "summary":
                    assert all(other.title in ui.text() for other in kinds), ui.text()
                await ui.press("]")
            await ui.press("[", "0", str(number))
            assert ui.workspace.pane_id == kinds[-1 if number > 1 else 0].id


async def test_at_80_columns_the_selected_line_of_every_table_is_whole(demo):
    async with open_screen(demo, (80, 24)) as ui:
        async for pane in tables(ui):
            await ui.press("down")
            shown = squeezed(ui.text())
            for cell in pane.copy_text().split("  "):
                assert squeezed(cell).strip("·") in shown, ui.text()


async def test_at_80_columns_a_chosen_row_is_whole(tmp_path):
    async with open_screen(server().open(tmp_path / "s"), (80, 24)) as ui:
        await ui.press(*"jjj")
        assert squeezed(ui.events.selected[1].text()) in squeezed(ui.text())


async def test_at_200_columns_a_column_widens_to_its_cells(tmp_path):
    b, name = SessionBuilder(), b"a-name-that-is-much-longer-than-most-are.conf"
    opens(b, b"/etc/" + name, -2)
    async with open_screen(b.open(tmp_path / "s"), (200, 30)) as ui:
        await ui.pane("lookups")
        assert re.search(rf"{name.decode()} +1 +1 +main/100 +never found", ui.text())


async def test_every_table_sorts_and_searches_alike(demo):
    async with open_screen(demo, (160, 40)) as ui:
        async for pane in tables(ui):
            await ui.press(">")
            cells = [entry.cells[pane.sort_column] for entry in pane.entries if entry.cells]
            assert cells == sorted(cells, reverse="▾" in ui.text().splitlines()[2])
            await ui.press("r")
            assert pane.sort_reversed
            word, row = pane.text_of(pane.entries[-1])[-24:].strip(), ui.events.number
            await ui.type("/", *word, "enter")
            assert word in pane.copy_text() and ui.events.number == row
            await ui.type("/", *"no such text", "enter")
            assert "No line of this view has no such text" in ui.text()


async def test_a_search_in_files_goes_round_its_lines(demo):
    async with open_screen(demo) as ui:
        pane, found = await ui.pane("files"), []
        await ui.type("/", *".HTML", "enter")
        for key in "nnN":
            found.append(pane.selected.key.rpartition(b"/")[2])
            await ui.press(key)
        assert found[0] == found[2] != found[1] and {*found} == {b"index.html", b"kettle.html"}


async def test_a_search_in_the_flame_graph_goes_to_a_frame(demo):
    async with open_screen(demo) as ui:
        pane = await ui.pane("flame")
        await ui.type("/", *"check_o", "enter")
        assert pane.copy_text().startswith("check_out")


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        *(("findings", "--sched"), ("files", "5 Net"), ("connections", "4 Files")),
        *(("io_uring", "--engine bpf"), ("faults", "-F maj"), ("requests", "--tls")),
        *(("endpoints", "--tls"), ("flame", "--sample"), ("stacks", "-k"), ("lookups", "%file")),
        *(("probes", "P adds a probe"), ("waits", "6 Time"), ("gaps", "2 Calls")),
    ],
)
async def test_an_empty_view_says_what_fills_it(tmp_path, name, remedy):
    b = SessionBuilder()
    b.call("getpid")
    async with open_screen(b.open(tmp_path / "s")) as ui:
        assert remedy in (await ui.pane(name)).placeholder()
        await ui.press("e")
        assert "c clears it" in (await ui.pane("calls")).placeholder()


async def test_the_time_line_runs_to_the_end_unless_the_filter_sets_one(tmp_path):
    b = SessionBuilder()
    moves(b, "write", 1, b"/log", b"x", gap=MS)
    b.extra.append([End(9000 * MS, "detached", 1, 0, 0)])
    b.now = 9000 * MS
    async with open_screen(b.open(tmp_path / "s")) as ui:
        await ui.pane("timeline")
        assert "╵8.0s" in ui.text()
        await ui.type("f", *"time < 2ms", "enter")
        assert "╵8.0s" not in ui.text()
        await ui.press("c", "3")
        assert re.search(r"╵0s +╵2s +╵4s", ui.text()), "the waterfall's axis"


def test_an_axis_has_each_tick_in_its_own_cell():
    assert axis(0, 3000 * MS, 30) == "╵0s       ╵1s       ╵2s"
    assert axis(1050 * MS, 1350 * MS, 30) == "     ╵1.1s     ╵1.2s     ╵1.3s"
    assert axis(5, 5, 30) == ""


async def test_a_bare_time_means_what_the_column_shows(tmp_path):
    async with open_screen(server().open(tmp_path / "s"), filter="time > 200") as ui:
        assert ui.filter == "time > 200ms", "as --filter reads it"
        await ui.type("c", "t", *"0.2", "enter")
        row = ui.events.number
        await ui.type("f", *"time >= 0.2 and dur < 1")
        assert "read as time >= 0.2s and dur < 1ms" in ui.text()
        await ui.press("enter")
        assert ui.filter == "time >= 0.2s and dur < 1ms"
        assert ui.model.view.listing.rows(0, 1) == [row]


async def test_escape_closes_the_details_before_it_undoes_an_older_filter(tmp_path):
    async with open_screen(server().open(tmp_path / "s")) as ui:
        await ui.press("e", "enter", "escape")
        assert (ui.filter, ui.workspace.details_open) == ("failed", False)
