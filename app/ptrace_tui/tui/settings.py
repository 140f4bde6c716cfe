"""The user's settings: one TOML file, of which only the `theme` line is ever rewritten."""

import contextlib
import difflib
import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from ptrace_tui.store.places import Place
from ptrace_tui.store.replacing import Replacement
from ptrace_tui.system.streams import write_all
from ptrace_tui.tui.toml_files import read_toml

_HISTORY_KEPT = 200
_THEME_LINE = re.compile(r"""(?<![^\r\n])[ \t]*["']?theme["']?[ \t]*=[^\r\n]*""", re.IGNORECASE)


def config_directory() -> Path:
    return platformdirs.user_config_path("ptrace-tui")


def settings_path() -> Path:
    return config_directory() / "config.toml"


def _history_path() -> Path:
    return platformdirs.user_state_path("ptrace-tui") / "filters"


def unknown(what: str, name: str, known: Collection[str]) -> str:
    near = difflib.get_close_matches(name, known, 1)
    advice = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(sorted(known))}"
    return f"there is no {what} {name!r}; {advice}"


def _replace(path: Path, text: str) -> None:
    """Writes all or nothing. Under `sudo -E`, leaves no file of root's in the user's home."""
    owner = next(p for p in (path, *path.parents) if p.exists()).stat().st_uid
    if owner not in (os.geteuid(), 0):
        raise PermissionError(0, "it belongs to another user")
    os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
    with Place(str(path)) as place:
        new = Replacement(place)
        try:
            write_all(new.descriptor, text.encode(errors="replace"))
            new.take_name(place.stat())
        finally:
            new.discard()
            os.close(new.descriptor)


@dataclass
class UserSettings:
    theme: str = ""
    keys: dict[str, Any] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    def complain(self, fault: object) -> None:
        self.faults.append(f"{settings_path().name}: {fault}; the file is {settings_path()}")


def load_settings() -> UserSettings:
    """Whatever is wrong is named in `faults`, and the rest still counts."""
    settings = UserSettings()
    try:
        table = read_toml(settings_path()) if os.path.exists(settings_path()) else {}
    except ValueError as error:
        settings.complain(error)
        return settings
    kinds = {"theme": (str, "a name in quotes"), "keys": (dict, "a table: [keys]")}
    for name, value in table.items():
        if name not in kinds:
            settings.complain(unknown("setting", name, kinds))
        elif isinstance(value, kinds[name][0]):
            setattr(settings, name, value)
        else:
            settings.complain(f"{name} must be {kinds[name][1]}")
    return settings


def remember_theme(name: str) -> None:
    """Raises OSError or ValueError, and leaves a file that it cannot parse alone."""
    path, text = settings_path(), ""
    if path.exists():
        read_toml(path)
        text = path.read_bytes().decode("utf-8-sig")
    line = 'theme = "{}"'.format(re.sub(r'["\\]', r"\\\g<0>", name))
    top, *tables = re.split(r"(?<![^\r\n])(?=[ \t]*\[)", text, maxsplit=1)
    top, found = _THEME_LINE.subn(lambda _: line, top, 1)
    if not found:
        top = line + ("\r\n" if "\r\n" in text else "\n") + top
    _replace(path, "".join([top, *tables]))


def load_history() -> list[str]:
    try:
        lines = _history_path().read_text("utf-8", "replace").splitlines()
    except OSError:
        return []
    return [line for line in lines if line and line.isprintable()]


def save_history(filters: list[str]) -> None:
    with contextlib.suppress(OSError):  # it still serves for this run
        _replace(_history_path(), "".join(f"{text}\n" for text in filters[-_HISTORY_KEPT:]))
