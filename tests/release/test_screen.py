"""A release's sessions open on the screen, under its settings and themes."""

import os
import tomllib

import pytest
from rich.style import Style

from ptrace_tui.store.opening import open_session
from ptrace_tui.tui.keymap import Keymap
from ptrace_tui.tui.tabs import PANES
from ptrace_tui.tui.themes import Preferences
from tests.release.changes import CHANGES
from tests.release.record import SESSIONS
from tests.ui.driver import open_screen


@pytest.mark.parametrize("path", sorted(SESSIONS.glob("*/*.ptui")), ids=lambda path: path.stem)
async def test_every_pane_shows(path):
    async with open_screen(open_session(os.fspath(path))) as ui:
        assert ui.model.source.session.header.host == "guard"
        for pane in PANES:
            assert (await ui.pane(pane)).computed


@pytest.mark.parametrize("release", CHANGES)
def test_settings_and_themes(release, monkeypatch):
    home = SESSIONS / release / "config"
    monkeypatch.setenv("XDG_CONFIG_HOME", os.fspath(home))
    look = Preferences()
    keymap = Keymap(look.settings)
    assert (look.settings.faults, look.themes.faults) == ([], {})
    assert (keymap.keys_of("search"), keymap.keys_of("filter")) == (["f"], ["/", "Alt+F"])
    assert look.themes.keys() >= {"dark", "light", "colorblind", "high-contrast"}
    theme = tomllib.loads((home / "ptrace-tui" / "themes" / "mine.toml").read_text())
    for name, style in theme["styles"].items():
        assert look.first.style(name).color == Style.parse(style).color
