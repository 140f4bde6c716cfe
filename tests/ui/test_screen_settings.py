"""Themes, NO_COLOR and keys of the user's own."""

import itertools

import pytest
from textual.color import Color

from ptrace_tui.errors import UsageError
from ptrace_tui.tui.keymap import Keymap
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
        (b"dark = ", "line 1: it has no value"),
        (b"\xff\xfe", "not UTF-8"),
        (b"dark = True", "write true in lower case"),
        (b"[colors]\naccent = #a30", 'line 2: the value needs quotes; write accent = "#a30"'),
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
        ("theme = dark", 'line 1: the value needs quotes; write theme = "dark"'),
        ("# mine\r\n\r\ntheme = \u201cdark\u201d\r\n", "line 3: it has curly quotes; type plain"),
        ('theme\u00a0= "dark"', "line 1: it has a no-break space (U+00A0); type the line again"),
        ('theme = "dark"\u200b', "line 1: it has a zero width space"),
        ('My settings\ntheme = "dark"', "line 1: it is no setting; write name"),
        ('theme: "dark"', "write = after theme, not a colon"),
        ('theme = "dark', "never closed"),
        ('theme = "dark"\ntheme = "light"', "line 2: it is there twice"),
        ('theme = "dark"\nTheme = "light"', "theme is there twice, in other letter case"),
        ("[keys]\nquit = [q, x]", "line 2: each item of a list needs quotes"),
        ('[keys]\nquit = "q", "x"', "put several in a list"),
        ("[keys\n", "between two brackets"),
        ('[keys]\ntheme = "dark"', "move this one above"),
        ('[keys]\nhelp = "ctrl+i"', "most terminals send it as tab"),
        ('[keys]\nhelp = "Ctrl-["', "most terminals send it as escape"),
        ('[keys]\nhelp = "ctrl+1"', "most terminals cannot send it"),
        ('theme = "ligth"', "did you mean 'light'"),
        ('them = "dark"', "did you mean 'theme'"),
        ('[keys]\nqiut = "x"', "did you mean 'quit'"),
        ('[keys]\nquit = "hyper+x"', "is not a key"),
        ("[keys]\nquit = 5", "in quotes"),
        ('[keys]\nquit = "x"\nsave = "x"', "already the key of quit"),
    ],
)
def test_a_wrong_setting_is_named(config, content, fault):
    (config / "config.toml").write_bytes(content.encode())
    settings = Preferences().settings
    assert Keymap(settings).key_of("help") == "?"
    assert fault in settings.faults[0]


def keymap_of(config, text):
    (config / "config.toml").write_text(f"[keys]\n{text}")
    settings = load_settings()
    return Keymap(settings), settings.faults


@pytest.mark.parametrize(
    "text", ['save = "q"\nman = "ctrl+c"', 'save = ["q", "ctrl+c"]', "quit = []", 'quit = "ctrl+m"']
)
def test_there_is_always_a_key_to_quit_by(config, text):
    keymap, (fault,) = keymap_of(config, text)
    assert "Ctrl+C" in keymap.keys_of("quit")
    assert "no key to quit by" in fault or "send it as enter" in fault


def test_the_quit_keys_may_go_once_quit_has_another(config):
    keymap, faults = keymap_of(config, 'save = ["q", "ctrl+c"]\nquit = "Q"')
    assert (keymap.keys_of("quit"), faults) == (["Q"], [])


def test_keys_by_textuals_names_and_actions_by_their_former_ones(config):
    keymap, faults = keymap_of(config, 'man = ["Shift+E", "comma", "ctrl+space"]\npane_6 = "B"')
    assert (keymap.keys_of("man"), faults) == (["E", ",", "Ctrl+@"], [])
    assert keymap.keys_of("view_waits") == ["B"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_line_ending_is_read_and_kept(config, end):
    path, text = config / "config.toml", end.join(["", 'theme = "dark"', "[keys]", 'man = "M"', ""])
    path.write_bytes(text.encode())
    remember_theme("light")
    assert (load_settings().theme, load_settings().keys) == ("light", {"man": "M"})
    assert path.read_bytes().decode() == text.replace("dark", "light")


def test_colours_are_written_as_textual_takes_them(config):
    (config / "themes" / "mine.toml").write_text(
        'threads = ["rgb(1, 2, 3)"]\n[colors]\naccent = "#a30"\ngood = "Red"\n'
        '[styles]\ncall = "bold #a30 on hsl(0, 0%, 100%)"\npath = "tomato"'
    )
    style = Preferences("mine").first.style
    colours = [style(name).color.triplet for name in ("thread0", "accent", "good", "call", "path")]
    assert colours == [(1, 2, 3), (170, 51, 0), (255, 0, 0), (170, 51, 0), (255, 99, 71)]
    assert style("call").bgcolor.triplet == (255, 255, 255)


def test_remembering_a_theme_harms_no_settings(config):
    path = config / "config.toml"
    path.write_text('[keys]\nsave = "S"\n')
    remember_theme("light")
    assert (load_settings().theme, load_settings().keys) == ("light", {"save": "S"})
    path.write_text("half = ")
    with pytest.raises(ValueError, match="no value"):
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
