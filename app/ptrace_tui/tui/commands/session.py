"""Saving, steering the trace, help and quitting."""

import functools
from collections.abc import Callable

from textual.markup import escape

from ptrace_tui.errors import Refused
from ptrace_tui.escape import printable
from ptrace_tui.tui.actions import GROUPS, VIEW_ACTIONS
from ptrace_tui.tui.commands.group import CommandGroup
from ptrace_tui.tui.dialogs import Dialog, help_text
from ptrace_tui.tui.lines import Canvas
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.model import MORE


class SessionCommands(CommandGroup):
    def copy(self) -> None:
        part = self.workspace.current
        if not isinstance(part, Canvas) or not (text := part.copy_text()):
            raise Refused("There is nothing to copy.")
        self.app.copy_to_clipboard(text)
        self.app.say(f"Copied: {text.splitlines()[0]}")

    def save(self) -> None:
        self.saving.ask()

    def catch(self) -> None:
        if not (catcher := self.model.source.catch) or not self.model.source.growing():
            raise Refused("Only a trace with --keep or --trigger saves catches; see Save.")
        catcher()
        self.app.say("Caught. It is saved once its window has ended.", "good")

    def probes(self) -> None:
        from ptrace_tui.tui.probes import ProbeScreen

        self.app.push_screen(ProbeScreen(self.model.source))

    def record_more(self) -> None:
        if not (trace := self.model.source.trace) or not self.model.source.growing():
            raise Refused("Nothing is being traced.")
        if not (orders := [o for o in MORE if o not in self.session.scheduling.switched_on]):
            raise Refused("--sched and --sample are on already.")
        self.app.say("Switching on; the status line will say when. The first time, it compiles.")

        def ask(_: Check) -> None:
            for order in orders:
                trace.collector.ask({"order": order})

        self._orders.submit(ask)

    def detach(self) -> None:
        if not self.model.source.growing():
            raise Refused("Nothing is being traced.")
        self.model.source.stop()

    def commands(self) -> None:
        app = self.app
        entries: list[tuple[str, Callable[[], object]]] = []
        for action in (a for name, group in GROUPS.items() if name != "Move" for a in group):
            name = f"{action.help}  ({app.keymap.key_of(action.id) or 'no key'})"
            entries.append((name, functools.partial(app.perform, action.id)))
        entries += [(view.help, functools.partial(app.perform, view.id)) for view in VIEW_ACTIONS]
        entries += [(f"Theme: {n}", functools.partial(app.choose_theme, n)) for n in app.themes]
        app.search_commands([(escape(name), run) for name, run in entries], "Type a command")

    def help(self) -> None:
        self.app.push_screen(Dialog("Keys", help_text(self.app.keymap)))

    def quit(self) -> None:
        workload, source = self.model.source.workload, self.model.source
        if workload and workload.poll() is None:
            question = f"{printable(workload.command[0])} is still running."
            answers = {"y": "End it and quit", "d": "Stop tracing, and leave it running here"}
            answers |= {"s": "Save the session, then end it and quit"} if self.model.unsaved else {}
        elif self.model.unsaved and self.session.stop and (workload or not source.growing()):
            question = "This session is not saved."
            answers = {"s": "Save and quit", "q": "Quit without saving"}
        else:
            self.app.exit()
            return
        self.app.push_screen(Dialog("Quit?", [[("plain", question)]], answers), self._leave)

    def _leave(self, answer: str | None) -> None:
        if answer in ("y", "q"):
            self.app.exit()
        elif answer == "s":
            self.saving.ask_name(None, then=self.app.exit)
        elif answer == "d":
            self.app.perform("detach")
