"""What an xterm sends for a key."""

from textual.keys import key_to_character

_CURSOR = {"up": "A", "down": "B", "right": "C", "left": "D", "end": "F", "home": "H"}
_FUNCTION = {"f1": "P", "f2": "Q", "f3": "R", "f4": "S"}
_NUMBERED = {"insert": 2, "delete": 3, "pageup": 5, "pagedown": 6} | {
    f"f{key}": code for key, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)
}
_PLAIN = {"enter": "\r", "tab": "\t", "escape": "\x1b", "backspace": "\x7f", "space": " "}
_WITH_CONTROL = {
    "space": "\0",
    "at": "\0",
    "backspace": "\b",
    "left_square_bracket": "\x1b",
    "backslash": "\x1c",
    "right_square_bracket": "\x1d",
    "circumflex_accent": "\x1e",
    "underscore": "\x1f",
    "slash": "\x1f",
    "minus": "\x1f",
}
_MODIFIERS = {"shift": 1, "alt": 2, "ctrl": 4}


def encode_key(key: str, character: str | None, *, application_cursor: bool) -> str:
    """Takes Textual's name for the key and its character. Empty if a terminal sends nothing."""
    *modifiers, name = key.split("+")
    if not _MODIFIERS.keys() >= set(modifiers):
        return ""
    code = 1 + sum(_MODIFIERS.get(modifier, 0) for modifier in modifiers)
    if final := _CURSOR.get(name) or _FUNCTION.get(name):
        if code > 1:
            return f"\x1b[1;{code}{final}"
        return ("\x1bO" if application_cursor or name in _FUNCTION else "\x1b[") + final
    if name in _NUMBERED:
        held = f";{code}" if code > 1 else ""
        return f"\x1b[{_NUMBERED[name]}{held}~"
    if key == "shift+tab":
        return "\x1b[Z"
    if "ctrl" in modifiers and len(name) == 1 and "@" <= name.upper() <= "_":
        text = chr(ord(name.upper()) & 0x1F)
    elif "ctrl" in modifiers and name in _WITH_CONTROL:
        text = _WITH_CONTROL[name]
    else:
        # Under the kitty protocol a modified key has a name alone, and that of its unshifted self.
        named = (key_to_character(name) or "") if modifiers or len(name) == 1 else ""
        if "shift" in modifiers:
            named = named.upper() * named.isalpha()
        text = _PLAIN.get(name) or character or named
    return "\x1b" + text if text and "alt" in modifiers else text
