"""Saving from the screen: which rows, under what name, and the writing itself."""

import functools
import os
import shlex
import threading
from collections.abc import Callable

from ptrace_tui.errors import Refused, UserError
from ptrace_tui.escape import printable
from ptrace_tui.format.frames import Damaged
from ptrace_tui.store.new_file import check_replaceable
from ptrace_tui.store.saving import Chosen, save_session
from ptrace_tui.tui.dialogs import Dialog
from ptrace_tui.tui.model.view import View
from ptrace_tui.tui.window import Window


class Saving:
    def __init__(self, app: Window) -> None:
        self.app, self.model, self.session = app, app.model, app.model.session
        self.threads: list[threading.Thread] = []
        self.said = ""  # of the last file that was saved

    def ask(self) -> None:
        view = self.model.view

        def choose(which: str | None) -> None:
            if which:
                self.ask_name(view if which == "f" else None)

        if not view.text:
            choose("a")
            return
        answers = {"a": "All rows", "f": f"The {len(view.selection):,} rows that match the filter"}
        self.app.push_screen(Dialog("Save", [[("plain", "Which rows?")]], answers), choose)

    def ask_name(self, view: View | None, then: Callable[[], object] = lambda: None) -> None:
        """For the rows of a view, or for all. `then` is called if they are saved."""
        name = "filtered.ptui" if view else "session.ptui"
        self.app.ask("save as", "", name, functools.partial(self._save_as, view, then))

    def _save_as(self, view: View | None, then: Callable[[], object], name: str) -> None:
        path = os.path.expanduser(name)

        def start(answer: str | None) -> None:
            if answer:
                self.app.say(f"Saving {name}…")
                self.threads.append(threading.Thread(target=self._write, args=(view, path, then)))
                self.threads[-1].start()

        if not name or "\0" in name:
            raise Refused("Nothing was saved: give a file name.")
        try:
            check_replaceable(path)
        except UserError as error:
            raise Refused(f"Nothing was saved: {error}") from None
        if os.path.exists(path):
            question = [[("plain", f"{printable(name)} exists.")]]
            self.app.push_screen(Dialog("Save", [*question], {"r": "Replace it"}), start)
        else:
            start("new")

    def _write(self, view: View | None, path: str, then: Callable[[], object]) -> None:
        is_all = self.model.finished and not view
        try:
            save_session(self.session, path, self._chosen(view) if view else None)
        except (UserError, OSError, Damaged) as error:
            self.model.failures.put(Refused(f"Nothing was saved: {error}"))
            self.model.wake()
        else:
            self.model.unsaved &= not is_all
            self.said = f"Saved. Open it with: ptrace-tui -i {shlex.quote(path)}"
            self.app.soon(lambda: self.app.say(self.said, "good"))
            self.app.soon(then)

    def _chosen(self, view: View) -> Chosen:
        session = self.session
        if view.behind:  # which goes on scanning, and may be given up
            view = View(session, view.text)
            view.catch_up(lambda: None)
        assert view.filter
        unfinished = view.filter.keep_blocked(session, session.unfinished())
        why = f"--filter {shlex.quote(view.text)}"
        return Chosen(view.selection.mask, view.selection.scanned, unfinished, why)
