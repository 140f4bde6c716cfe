"""Themes: TOML files that give each kind of text a style."""

import contextlib
import dataclasses
import re
from pathlib import Path
from typing import Any

from rich.errors import StyleSyntaxError
from rich.style import Style
from textual.color import Color, ColorParseError
from textual.theme import BUILTIN_THEMES, Theme

from ptrace_tui.errors import UsageError
from ptrace_tui.resources import data_directory
from ptrace_tui.tui.settings import config_directory, load_settings, unknown
from ptrace_tui.tui.toml_files import read_toml

DEFAULT_THEME = "dark"
_THREAD_STYLES = 6
_STYLE_WORD = re.compile(r"\S+\(.*?\)|\S+")

# What a theme's [styles] may leave out, in terms of its [colors].
_DERIVED = {
    "plain": "{text}",
    "strong": "bold {text}",
    "muted": "{muted}",
    "comment": "{muted}",
    "rule": "{border}",
    "accent": "{accent}",
    "heading": "bold {accent}",
    "key": "bold {accent}",
    "good": "{good}",
    "warning": "{warning}",
    "error": "bold {bad}",
    "bad": "{bad}",
    "lost": "bold {background} on {bad}",
    "slow": "{warning}",
    "slower": "bold {background} on {warning}",
    "match": "bold {background} on {warning}",
    "mistake": "bold underline {bad}",
    "badge": "bold {background} on {accent}",
    "live": "bold {background} on {good}",
    "held": "bold {background} on {warning}",
    "ended": "bold {background} on {muted}",
    "picked": "{warning} on {cursor}",
    "row": "on {background}",
    "row-bar": "on {surface}",
    "row-cursor": "on {cursor}",
    "row-resting": "on {surface}",
    "row-failed": "on {failure}",
}
_WITHOUT_COLOR = {
    "bold": "strong heading key call error signal slow",
    "bold reverse": "lost slower badge live held ended",
    "bold underline": "match mistake",
    "reverse": "row-cursor picked",
    "underline": "row-resting flame0 flame1 flame2 flame3 flame4 flame5",
}


def thread_style(tid: int) -> str:
    return f"thread{tid % _THREAD_STYLES}"


def flame_style(number: int) -> str:
    return f"flame{number % _THREAD_STYLES}"


class Palette:
    def __init__(self, textual: Theme, styles: dict[str, Style]) -> None:
        self.textual = textual
        self._styles = styles
        self._blends: dict[tuple[str, str], Style] = {}

    def style(self, name: str, row: str = "row") -> Style:
        """A kind of text on a kind of row. An unknown kind is plain."""
        blend = self._blends.get((name, row))
        if blend is None:
            plain = self._styles["plain"]
            blend = plain + self._styles.get(row) + self._styles.get(name)
            self._blends[name, row] = blend
        return blend


def colorless() -> Palette:
    """For NO_COLOR: the terminal's own colours, with bold, underline and reverse."""
    styles = {n: Style.parse(s) for s, names in _WITHOUT_COLOR.items() for n in names.split()}
    ansi = BUILTIN_THEMES["ansi-dark"]
    variables = ansi.variables | {
        "input-cursor-text-style": "reverse",
        "block-cursor-text-style": "reverse",
        "block-cursor-blurred-text-style": "reverse",
    }
    theme = dataclasses.replace(ansi, name="no-color", variables=variables)
    return Palette(theme, styles | {"plain": Style(color="default", bgcolor="default")})


def _color(what: str, value: object) -> str:
    with contextlib.suppress(ColorParseError, ValueError):
        if isinstance(value, str):
            return Color.parse(value.strip().lower()).hex6.lower()
    raise ValueError(f'{what} is {value!r}; write a colour like "#1d2130", "#a30" or "red"')


def _style_word(word: str) -> str:
    """A style is Rich's, and a colour that Rich does not know is Textual's."""
    try:
        return word if word in ("on", "not") or Style.parse(word) else ""
    except StyleSyntaxError:
        return _color("", word)


def _style(name: str, value: object) -> Style:
    with contextlib.suppress(StyleSyntaxError, ValueError):
        if isinstance(value, str):
            words = map(_style_word, _STYLE_WORD.findall(value.lower()))
            return Style.parse(" ".join(words)).update_link(None)
    raise ValueError(f'styles.{name} is {value!r}; write a style like "bold #8fb8ff on #000000"')


def _merged(table: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    for key, value in table.items():
        if key not in base:
            raise ValueError(unknown("setting", key, [*base, "inherit"]))
        if type(value) is not type(base[key]):
            kinds = {bool: "true or false", list: "a list of colours", dict: f"a table: [{key}]"}
            raise ValueError(f"{key} must be {kinds[type(base[key])]}")
    merged = base | table
    for section, known in ("colors", base["colors"]), ("styles", base["styles"] | _DERIVED):
        for name in table.get(section, {}).keys() - known.keys():
            raise ValueError(unknown(section[:-1], name, known))
        merged[section] = base[section] | table.get(section, {})
    return merged


def _palette(name: str, table: dict[str, Any]) -> Palette:
    colors = {key: _color(f"colors.{key}", value) for key, value in table["colors"].items()}
    texts = {key: text.format(**colors) for key, text in _DERIVED.items()} | table["styles"]
    threads = [_color("one of threads", value) for value in table["threads"]] or [colors["text"]]
    texts |= {thread_style(n): threads[n % len(threads)] for n in range(_THREAD_STYLES)}
    for n in range(_THREAD_STYLES):
        texts[flame_style(n)] = f"{colors['background']} on {texts[thread_style(n)]}"
    theme = Theme(
        name,
        primary=colors["accent"],
        accent=colors["accent"],
        warning=colors["warning"],
        error=colors["bad"],
        success=colors["good"],
        foreground=colors["text"],
        background=colors["background"],
        surface=colors["surface"],
        panel=colors["surface"],
        dark=table["dark"],
        variables={
            "border-blurred": colors["border"],
            "scrollbar": colors["muted"],
            "scrollbar-background": colors["background"],
            "block-cursor-background": colors["cursor"],
            "block-cursor-foreground": colors["text"],
        },
    )
    return Palette(theme, {key: _style(key, text) for key, text in texts.items()})


def _theme_files(directory: Path) -> list[Path]:
    try:
        return sorted(path for path in directory.iterdir() if path.suffix.lower() == ".toml")
    except OSError:
        return []


class Themes(dict[str, Palette]):
    """Ours, then the user's. A file that is broken is left out, and named in `faults`."""

    def __init__(self) -> None:
        ours = {path.stem: read_toml(path) for path in _theme_files(data_directory("themes"))}
        super().__init__({name: _palette(name, table) for name, table in ours.items()})
        self.faults: dict[str, str] = {}
        for path in _theme_files(config_directory() / "themes"):
            name = path.stem.lower()
            try:
                table = read_toml(path)
                base = str(table.pop("inherit", name if name in ours else DEFAULT_THEME)).lower()
                if base not in ours:
                    raise ValueError(unknown("built-in theme", base, ours))
                self[name] = _palette(name, _merged(table, ours[base]))
            except ValueError as error:
                self.faults[name] = f"theme {path.name}: {error}; the file is {path}"

    def fault_of(self, name: str) -> str | None:
        """Why this theme cannot be used."""
        return None if name in self else self.faults.get(name) or unknown("theme", name, self)


class Preferences:
    """The user's settings and themes, and the palette to start with."""

    def __init__(self, asked: str | None = None, *, no_color: bool = False) -> None:
        """Raises UsageError if the theme that is asked for cannot be used."""
        self.settings = load_settings()
        self.themes = Themes()
        self.no_color = no_color
        name = (asked or self.settings.theme or DEFAULT_THEME).strip().lower()
        if fault := self.themes.fault_of(name):
            if asked:
                raise UsageError(f"--theme: {fault}")
            if name not in self.themes.faults:
                self.settings.complain(fault)
            name = DEFAULT_THEME
        self.first = colorless() if no_color else self.themes[name]
