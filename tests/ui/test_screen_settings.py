"""Themes, NO_COLOR and keys of the user's own."""

import itertools

import pytest
from textual.color import Color

from ptrace_tui.errors import UsageError
from ptrace_tui.tui.actions import Keymap
from ptrace_tui.tui.settings import load_settings, remember_theme
from ptrace_tui.tui.themes import Preferences, Themes
from tests.ui.driver import open_screen
from tests.ui.scenes import server


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    (tmp_path / "ptrace-tui" / "themes").mkdir(parents=True)
    return tmp_path / "ptrace-tui"


def style_of(ui, text):
    return next(s.style for strip in ui.strips() for s in strip if text in s.text)


def luminance(color):
    parts = Color.from_rich_color(color).normalized
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in parts]
    return 0.05 + sum(w * c for w, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize(
    ("name", "least"), [("dark", 3), ("light", 3), ("colorblind", 3), ("high-contrast", 7)]
)
def test_text_can_be_read_on_every_kind_of_row(config, name, least):
    kinds = "plain call label number constant string path descriptor file address error muted slow"
    rows = "row", "row-cursor", "row-failed", "row-bar"
    for kind, row in itertools.product([*kinds.split(), "lost", "ended", "badge", "thread0"], rows):
        style = Themes()[name].style(kind, row)
        dim, bright = sorted(map(luminance, (style.color, style.bgcolor)))
        assert bright / dim >= least, (kind, row)


async def test_a_users_theme_and_keys_and_a_remembered_choice(config, tmp_path):
    (config / "themes" / "Mine.TOML").write_bytes(
        b'\xef\xbb\xbfInherit = "Light"\r\n[Styles]\r\nCall = "Bold #FF0000"\r\n'
    )
    (config / "themes" / "broken.toml").write_text('[colors]\ntext = "reddish"\n')
    settings = b'# mine\r\nTheme = "MINE"\r\n[Keys]\r\nFailures = ["q", "Ctrl-E"]\r\n'
    (config / "config.toml").write_bytes(b"\xef\xbb\xbf" + settings)
    session = server().open(tmp_path / "s")
    async with open_screen(session, (220, 30), home=tmp_path) as ui:
        assert style_of(ui, "getpid").color.triplet == (255, 0, 0)
        assert "broken.toml: colors.text is 'reddish'" in ui.text()
        assert style_of(ui, "/root/secret").bgcolor != style_of(ui, "getpid").bgcolor
        await ui.press("q")
        assert ui.filter == "failed"
        await ui.press("ctrl+e", "e", "C")
        assert ui.filter == ""
        assert style_of(ui, "getpid").color.triplet != (255, 0, 0)
    assert (config / "config.toml").read_bytes() == settings.replace(
        b'Theme = "MINE"', b'theme = "colorblind"'
    )
    assert Preferences().first.textual.name == "colorblind"


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        (b"dark = ", "Invalid value"),
        (b"\xff\xfe", "not UTF-8"),
        (b'dark = "yes"', "true or false"),
        (b"colors = 3", "a table"),
        (b"threads = [1]", "write a colour"),
        (b'[styles]\ncal = "red"', "did you mean 'call'"),
        (b'[styles]\ncall = "shiny"', "write a style"),
        (b'inherit = "drak"', "did you mean 'dark'"),
    ],
)
def test_a_broken_theme_is_named_with_its_fault(config, content, fault):
    (config / "themes" / "bad.toml").write_bytes(content)
    with pytest.raises(UsageError, match=rf"bad\.toml: .*{fault}"):
        Preferences("bad")
    assert Preferences().first.textual.name == "dark"


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("theme = dark", "line 1"),
        ('theme = "ligth"', "did you mean 'light'"),
        ('them = "dark"', "did you mean 'theme'"),
        ('[keys]\nqiut = "x"', "did you mean 'quit'"),
        ('[keys]\nquit = "hyper+x"', "is not a key"),
        ("[keys]\nquit = 5", "in quotes"),
        ('[keys]\nquit = "x"\nsave = "x"', "already the key of quit"),
    ],
)
def test_a_wrong_setting_is_named(config, content, fault):
    (config / "config.toml").write_text(content)
    settings = Preferences().settings
    assert Keymap(settings).key_of("help") == "?"
    assert fault in settings.faults[0]


def test_remembering_a_theme_harms_no_settings(config):
    path = config / "config.toml"
    path.write_text('[keys]\nsave = "S"\n')
    remember_theme("light")
    assert (load_settings().theme, load_settings().keys) == ("light", {"save": "S"})
    path.write_text("half = ")
    with pytest.raises(ValueError, match="Invalid"):
        remember_theme("dark")
    assert path.read_text() == "half = "


async def test_without_color_the_cursor_and_failures_still_show(tmp_path):
    async with open_screen(server().open(tmp_path / "s"), no_color=True) as ui:
        await ui.press("j", "C")
        colors = {
            c for t in ui.strips() for s in t if s.style for c in (s.style.color, s.style.bgcolor)
        }
        assert not [color for color in colors if color and color.triplet]
        assert style_of(ui, "server.conf").reverse
        assert style_of(ui, "EACCES").bold
