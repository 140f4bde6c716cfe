"""Every action, once. The keys, the footer, the help and the command palette come from here."""

import re
from typing import NamedTuple

from textual.events import Key
from textual.keys import Keys

from ptrace_tui.tui.settings import UserSettings, unknown


class Action(NamedTuple):
    id: str  # its name under [keys] in the settings
    keys: str  # separated by spaces
    help: str


GROUPS: dict[str, list[Action]] = {
    "Move": [
        Action("up", "up k", "Up a line"),
        Action("down", "down j", "Down a line"),
        Action("page_up", "pageup ctrl+b", "Up a page"),
        Action("page_down", "pagedown ctrl+f", "Down a page"),
        Action("first", "home g", "The first row"),
        Action("last", "end G", "The last row, and follow new ones"),
        Action("left", "left", "Scroll long lines back"),
        Action("right", "right", "Scroll long lines on"),
        Action("choose", "enter", "Details of a call, or narrow to a pane's line"),
    ],
    "Find": [
        Action("pause", "space", "Pause or follow; recording goes on"),
        Action("search", "/", "Search"),
        Action("next_match", "n", "The next match"),
        Action("previous_match", "N", "The match before"),
        Action("go_to_time", "t", "Go to a time"),
        Action("origin", "^", "Go to where this descriptor was opened"),
        Action("why", "w", "Explain this row, request or process; again, the whole run"),
    ],
    "Filter": [
        Action("filter", "f", "Edit the filter"),
        Action("back", "escape", "Back one filter"),
        Action("failures", "e", "Failures only, or not"),
        Action("hide_call", "h", "Hide this call"),
        Action("only_call", "H", "Only this call"),
        Action("only_process", "p", "Only this process"),
        Action("only_file", "F", "Only this file"),
        Action("only_function", "u", "Only rows from the chosen frame's function"),
        Action("only_line", "L", "Only rows from the chosen frame's line"),
        Action("clear_filter", "c", "Clear the filter"),
    ],
    "Panes": [
        Action("next_pane", "]", "The next pane"),
        Action("previous_pane", "[", "The pane before"),
        Action("close_pane", "0", "Close the pane"),
        Action("next_focus", "tab", "Focus the next part of the screen"),
        Action("previous_focus", "shift+tab", "Focus the part before"),
        Action("zoom", "z", "Give the whole screen to the part in focus"),
        Action("sort_next", ">", "Sort by the next column"),
        Action("sort_previous", "<", "Sort by the column before"),
        Action("sort_reverse", "r", "Reverse the pane's order"),
        Action("mark", "v", "Start a range on the time line"),
        Action("flame", "b", "The flame graph; again, its other side: on or off CPU"),
        Action("terminal", "ctrl+t", "The workload's terminal, and back"),
        Action("toggle_terminal", "o", "Show or hide the workload's output"),
    ],
    "Show": [
        Action("slowest", "d", "Sort calls by duration, or by time again"),
        Action("wall_clock", "T", "Wall-clock or relative times"),
        Action("prefixes", "O", "Constants in full or in short"),
        Action("hex", "x", "Buffers as hex or as text"),
        Action("man", "m", "The man page of this call"),
        Action("about", "i", "About this session, with all its warnings"),
        Action("next_theme", "C", "The next theme"),
    ],
    "Code": [
        Action("outer_frame", "J", "Choose the frame below, its caller, and show its source"),
        Action("inner_frame", "K", "Choose the frame above"),
        Action("all_frames", "a", "Every frame, or without an interpreter's own"),
        Action("edit", "E", "Open the chosen frame in $EDITOR"),
    ],
    "Session": [
        Action("copy", "y", "Copy"),
        Action("save", "s", "Save the session, or the filtered rows"),
        Action("catch", "!", "Under --keep, save a catch now"),
        Action("probes", "P", "Add or remove probes"),
        Action("record_more", "W", "Switch on --sched and --sample"),
        Action("detach", "D", "Stop tracing, and keep the screen"),
        Action("commands", "ctrl+p :", "The command palette"),
        Action("help", "? f1", "Help"),
        Action("quit", "q ctrl+c", "Quit"),
    ],
}
PANE_ACTIONS = [Action(f"pane_{n}", str(n), f"Pane {n}") for n in range(1, 10)]
ACTIONS = {a.id: a for group in (*GROUPS.values(), PANE_ACTIONS) for a in group}

_NAMED_KEYS = {key.value for key in Keys} | {"space", "backspace"}
_SPELLINGS = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown"}
_SHOWN = {"up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "Esc"}
_SHOWN |= {"pageup": "PgUp", "pagedown": "PgDn"}


def _key_name(written: object) -> str:
    if not isinstance(written, str):
        raise ValueError(f'{written!r} is not a key; write it in quotes, like "x" or "ctrl+x"')
    if len(written) == 1 and written.isprintable():
        return "space" if written == " " else written
    name = re.sub(r"\s*[-+]\s*", "+", written.strip().lower())
    name = _SPELLINGS.get(name, name)
    if name not in _NAMED_KEYS and not re.fullmatch(r"alt\+[a-z0-9]", name):
        raise ValueError(f'{written!r} is not a key; write it like "x", "ctrl+x" or "f5"')
    return name


class Keymap:
    """A key that the user gives to an action is taken from the one that had it."""

    def __init__(self, settings: UserSettings) -> None:
        chosen: dict[str, str] = {}
        rebound = set()
        for action, written in settings.keys.items():
            try:
                if action not in ACTIONS:
                    raise ValueError(unknown("action", action, ACTIONS))
                keys = [_key_name(k) for k in (written if isinstance(written, list) else [written])]
                for key in chosen.keys() & keys:
                    raise ValueError(f"{key!r} is already the key of {chosen[key]}")
            except ValueError as error:
                settings.complain(f"keys.{action}: {error}")
            else:
                rebound.add(action)
                chosen |= dict.fromkeys(keys, action)
        kept = (action for action in ACTIONS.values() if action.id not in rebound)
        self._actions = {key: action.id for action in kept for key in action.keys.split()} | chosen

    def action_of(self, event: Key) -> str | None:
        typed = event.character if event.is_printable and "+" not in event.key else None
        return self._actions.get(typed or event.key) or self._actions.get(event.key)

    def keys_of(self, action: str) -> list[str]:
        """As they are shown."""
        keys = (key for key, owner in self._actions.items() if owner == action)
        return [key if len(key) == 1 else _SHOWN.get(key, key.title()) for key in keys]

    def key_of(self, action: str) -> str:
        return next(iter(self.keys_of(action)), "")
