"""The probes dialog, on a real trace."""

import pytest

from ptrace_tui.cli.jobs.source import open_source
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.probes import Probe
from tests.support.builder import SessionBuilder
from tests.support.probing import Puppet, build_probed
from tests.ui.driver import open_screen, screen_settings


@pytest.mark.privileged
async def test_a_probe_is_completed_added_and_removed(build, spawn):
    puppet = Puppet(spawn, build_probed(build))
    options = screen_settings("-e", "write", "-p", puppet.pid)
    with open_source(options, terminal=False) as source:
        source.begin()
        async with open_screen(source) as ui:
            await ui.press("P")
            await ui.until("No probe is set")
            await ui.type(*"probed:twin", "enter")
            await ui.until("probed:twin@probed_twin.c")

            await ui.type("ctrl+u", *"pro", "tab")
            await ui.until("probed:sum_to")
            await ui.type(*"rel", "tab")
            await ui.until(lambda: ui.app.focused.value == "probed:relay")
            await ui.type("%", "tab")
            await ui.until(lambda: ui.app.focused.value == "probed:relay%return")
            await ui.press("enter")
            await ui.until("Added probed:relay%return")
            puppet.order("c")

            await ui.press("ctrl+x")
            await ui.until("Removed probed:relay%return")
            puppet.order("c")
            await ui.press("escape")
            assert puppet.end() == 0
            await ui.until(lambda: source.done)
            await ui.settle()
            assert ui.text().count("relay(function: ") == 1
            assert f"value: {puppet.pid})" in ui.text()


async def test_a_saved_session_lists_its_probes_as_text(tmp_path):
    builder = SessionBuilder()
    builder.extra.append([Probe(1, "[/f]\x1b", "a:[/b]\x1b[2J", "[red]there", "[[1]]")])
    builder.row(Kind.PROBE, number=1, result=255)
    async with open_screen(builder.open(tmp_path / "saved.ptui")) as ui:
        assert "[/f]\\x1b()" in ui.text() and "= 0xff" in ui.text()
        await ui.press("P")
        await ui.until("a:[/b]\\x1b[2J  [red]there")
        assert "no probe can be added" in ui.text()
        await ui.press("ctrl+x", "tab", "escape")
        assert "no probe can be added" not in ui.text()
