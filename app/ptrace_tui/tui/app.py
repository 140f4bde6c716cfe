"""The screen, and the way from a key to an action."""

import signal
from typing import cast

from textual import events

from ptrace_tui.tui.commands.dispatch import MOVES, Commands
from ptrace_tui.tui.dialogs import Dialog
from ptrace_tui.tui.inputs import LineInput
from ptrace_tui.tui.lines import Move
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.themes import Preferences
from ptrace_tui.tui.window import Window

_CLOSE_A_DIALOG = "quit", "choose", "help", "about", "man"


class TraceApp(Window, inherit_bindings=False):
    def __init__(self, model: Model, look: Preferences) -> None:
        super().__init__(model, look)
        self.commands = Commands(self)
        self._went_to_trigger = False

    def tick(self) -> None:
        if self.model.finished and self.model.session.marks and not self._went_to_trigger:
            self._went_to_trigger = True
            self.commands.go_to_trigger()
        super().tick()

    def perform(self, action: str) -> None:
        self._attempt(lambda: self.commands.run(action))

    def on_pane_narrow(self, message: Pane.Narrow) -> None:
        self._attempt(lambda: self.commands.narrow(message.condition))

    def on_pane_reveal(self, message: Pane.Reveal) -> None:
        self._attempt(lambda: self.commands.reveal(message.row))

    def on_pane_evidence(self, message: Pane.Evidence) -> None:
        self._attempt(lambda: self.commands.show_evidence(message.entry, message.view))

    def on_pane_perform(self, message: Pane.Perform) -> None:
        self.perform(message.action)

    def on_event_list_opened(self) -> None:
        self.perform("choose")

    async def on_event(self, event: events.Event) -> None:
        """Keys are acted on here and now, so that each finds the focus where the last left it."""
        if isinstance(event, events.AppBlur):
            return  # Textual would take the focus away, and with it a half-typed prompt
        if isinstance(event, events.Paste) and self.focused in (self.prompt, self.filter_input):
            cast(LineInput, self.focused).paste(event.text)
        elif not isinstance(event, events.Key) or event.is_forwarded or not await self._take(event):
            await super().on_event(event)
        if isinstance(event, events.Key | events.Paste):
            self._tick_soon()

    async def _take(self, event: events.Key) -> bool:
        action, screen, focused = self.keymap.action_of(event), self.screen, self.screen.focused
        if isinstance(screen, Dialog):
            if event.key in screen.answers:
                screen.dismiss(event.key)
            elif action == "quit" and "q" in screen.answers:
                screen.dismiss("q")
            elif action in MOVES or action == "pause":
                screen.sheet.move("page_down" if action == "pause" else cast(Move, action))
            elif event.key in ("escape", "n") or action in _CLOSE_A_DIALOG:
                screen.dismiss("")
        elif len(self.screen_stack) > 1:
            return False
        elif isinstance(focused, LineInput):
            await focused.take(event)
        elif self.workspace.typing and event.key == "enter" and (stopped := self._stopped()):
            stopped.send_signal(signal.SIGCONT, group=True)  # there is no shell to type fg into
        elif not action or (self.workspace.typing and action != "terminal"):
            return False
        else:
            self.say("")
            self.perform(action)
        return True
