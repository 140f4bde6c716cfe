"""Which key does which action, once the user's settings have had their say."""

import re

from textual.events import Key
from textual.keys import Keys, key_to_character

from ptrace_tui.tui.actions import ACTIONS, FORMER_NAMES
from ptrace_tui.tui.settings import UserSettings, unknown

_NAMED_KEYS = {key.value for key in Keys}
_SPELLINGS = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown"}
_SPELLINGS |= {"del": "delete", "ctrl+space": "ctrl+@", "ctrl+\\": "ctrl+backslash"}
_SPELLINGS |= {"ctrl+]": "ctrl+right_square_bracket"}
_SENT_AS = {"ctrl+i": "tab", "ctrl+m": "enter", "ctrl+h": "backspace", "ctrl+[": "escape"}
_UNSENT = re.compile(r"ctrl\+(shift\+)?[0-9]|ctrl\+shift\+[a-z]|(ctrl|shift)\+(enter|space|escape)")
_SHOWN = {"up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "Esc"}
_SHOWN |= {"pageup": "PgUp", "pagedown": "PgDn"}


def _key_name(written: object) -> str:
    if not isinstance(written, str):
        raise ValueError(f'{written!r} is not a key; write it in quotes, like "x" or "ctrl+x"')
    if len(written) == 1 and written.isprintable():
        return "space" if written == " " else written
    name = re.sub(r"\s*[-+]\s*(?=.)", "+", written.strip().lower()).replace("control+", "ctrl+")
    name = _SPELLINGS.get(name, name)
    if re.fullmatch(r"shift\+[a-z]", name):
        return name[-1].upper()
    if name in _SENT_AS or _UNSENT.fullmatch(name):
        how = f"send it as {_SENT_AS[name]}" if name in _SENT_AS else "cannot send it"
        raise ValueError(
            f'{written!r} cannot work: most terminals {how}; choose a key like "ctrl+x"'
        )
    if name in _NAMED_KEYS or re.fullmatch(r"alt\+[a-z0-9]", name):
        return name
    if name and (character := key_to_character(name)) and character.isprintable():
        return character
    raise ValueError(f'{written!r} is not a key; write it like "x", "ctrl+x" or "f5"')


def _keys_by_action(chosen: dict[str, list[str]]) -> dict[str, str]:
    kept = (action for action in ACTIONS.values() if action.id not in chosen)
    own = {key: action for action, keys in chosen.items() for key in keys}
    return {key: action.id for action in kept for key in action.keys.split()} | own


class Keymap:
    """A key that the user gives to an action is taken from the one that had it. An entry that is
    refused changes nothing."""

    def __init__(self, settings: UserSettings) -> None:
        chosen: dict[str, list[str]] = {}
        for name in sorted(settings.keys, key=lambda name: name != "quit"):
            try:
                chosen = self._with(chosen, FORMER_NAMES.get(name, name), settings.keys[name])
            except ValueError as error:
                settings.complain(f"keys.{name}: {error}")
        self._actions = _keys_by_action(chosen)

    @staticmethod
    def _with(chosen: dict[str, list[str]], action: str, written: object) -> dict[str, list[str]]:
        if action == "theme":
            raise ValueError("a line below [keys] belongs to it; move this one above")
        if action not in ACTIONS:
            raise ValueError(unknown("action", action, ACTIONS))
        keys = [_key_name(key) for key in (written if isinstance(written, list) else [written])]
        for other, taken in chosen.items():
            for key in set(taken) & set(keys):
                raise ValueError(f"{key!r} is already the key of {other}")
        wanted = chosen | {action: keys}
        if "quit" not in _keys_by_action(wanted).values():
            raise ValueError('it would leave no key to quit by; give it one, like quit = "Q"')
        return wanted

    def action_of(self, event: Key) -> str | None:
        typed = event.character if event.is_printable and "+" not in event.key else None
        return self._actions.get(typed or event.key) or self._actions.get(event.key)

    def keys_of(self, action: str) -> list[str]:
        """As they are shown."""
        keys = (key for key, owner in self._actions.items() if owner == action)
        return [key if len(key) == 1 else _SHOWN.get(key, key.title()) for key in keys]

    def key_of(self, action: str) -> str:
        return next(iter(self.keys_of(action)), "")
