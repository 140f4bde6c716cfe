"""Dialogs: a page to read, and a question with a key for each answer."""

import os
import re
import subprocess
from collections.abc import Mapping

from textual import events
from textual.app import ComposeResult
from textual.screen import ModalScreen

from ptrace_tui.escape import printable
from ptrace_tui.query.fields import FIELDS
from ptrace_tui.report.layout import spread
from ptrace_tui.spans import Spans
from ptrace_tui.tui.actions import GROUPS, TAB_ACTIONS
from ptrace_tui.tui.keymap import Keymap
from ptrace_tui.tui.lines import Document
from ptrace_tui.tui.settings import settings_path
from ptrace_tui.tui.tabs import TABS

_FILTERS = {
    "passwd": "a word in a name, file, buffer or command",
    "name in (read, write) and ret > 4096": "",
    'file ~ "/etc/*" and not failed': "~ is a glob, =~ a regular expression",
    "errno == ENOENT or dur > 10ms": "",
    '%net and data contains "GET /"': "%file, %desc, %process and other classes",
}


class _Sheet(Document):
    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self._title, self._hint = title, hint

    def heading(self, width: int) -> Spans:
        return spread([("heading", f" {self._title}")], [("muted", self._hint)], width)


class Dialog(ModalScreen[str]):
    """Ends with the key of an answer, or with nothing."""

    def __init__(
        self, title: str, paragraphs: list[Spans], answers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(classes="question" if answers else "")
        self.answers = answers or {}
        self.sheet = _Sheet(title, "Esc cancels" if answers else "Esc closes")
        choices = [[("badge", f" {k} "), ("plain", f" {text}")] for k, text in self.answers.items()]
        self._paragraphs = [[], *paragraphs, [], *choices]

    def compose(self) -> ComposeResult:
        yield self.sheet

    def on_mount(self) -> None:
        self.sheet.show(self._paragraphs)
        self.sheet.styles.height = len(self._paragraphs) + 5

    def on_click(self, event: events.Click) -> None:
        answer = event.y - 2 + self.sheet.top - self.sheet.count() + len(self.answers)
        if event.widget is self:
            self.dismiss("")
        elif 0 <= answer < len(self.answers):
            self.dismiss(list(self.answers)[answer])


def help_text(keymap: Keymap) -> list[Spans]:
    def entry(keys: str, text: str) -> Spans:
        return [("key", f"{keys:>13}  "), ("plain", text)]

    lines: list[Spans] = []
    for group, actions in GROUPS.items():
        lines.append([("strong", group)])
        if group == "Tabs":
            for tab in TAB_ACTIONS:
                views = ", ".join(kind.title for kind in TABS[tab.help])
                lines.append(entry(keymap.key_of(tab.id), f"{tab.help}: {views}"))
        lines += [entry(" ".join(keymap.keys_of(action.id)), action.help) for action in actions]
        lines.append([])
    lines.append([("strong", "Filters")])
    lines += [[("string", f"  {text:<38}"), ("muted", why)] for text, why in _FILTERS.items()]
    lines += [[], *(entry(name, field.help) for name, field in FIELDS.items()), []]
    lines.append([("muted", "  Tab completes; ↑ and ↓ go through earlier filters.")])
    return [*lines, [], [("muted", f"Keys can be changed in {printable(str(settings_path()))}")]]


def man_page(name: str, width: int) -> list[Spans] | None:
    """None if there is no such page here."""
    if not re.fullmatch(r"\w+", name, re.ASCII):
        return None
    settings = {"MANWIDTH": str(width), "MANPAGER": "cat", "MAN_KEEP_FORMATTING": "", "MANOPT": ""}
    try:
        done = subprocess.run(
            ["man", "-S", "2:3:7", name],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    text = re.sub(r".\x08|\x1b\[[\d;]*m", "", done.stdout.decode("utf-8", "replace"))
    if done.returncode or "NAME" not in text:
        return None
    lines = [printable(line.expandtabs()) for line in text.splitlines()]
    return [[("heading" if line[:4].strip() else "plain", line)] for line in lines]
