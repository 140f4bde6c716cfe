"""Driving the screen in a test."""

import asyncio
import contextlib
import os
import tempfile
import time
from unittest import mock

from textual import events
from textual.keys import _character_to_key

from ptrace_tui.cli.options.parser import parse_arguments
from ptrace_tui.cli.options.reading import settings_of
from ptrace_tui.store.source import Source
from ptrace_tui.tui.app import TraceApp
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.panes.base import Pane
from ptrace_tui.tui.themes import Preferences
from tests.support.running import PATIENCE


class Driver:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.model = app, pilot, app.model
        self.workspace = app.workspace
        self.events = app.workspace.events

    async def until(self, condition, what="the condition"):
        """A string stands for its being on the screen."""
        test = (lambda: condition in self.text()) if isinstance(condition, str) else condition
        deadline = time.monotonic() + PATIENCE
        while not test():
            assert not self.app.bugs, "".join(self.app.bugs.values())
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text()}"
            await asyncio.sleep(0.005)
            self.app.tick()

    def _settled(self):
        source, parts = self.model.source, self.workspace.parts()
        read = self.model.finished or (source.growing() and not source.session.file.unread)
        panes = [part for part in parts if isinstance(part, Pane) and part.display]
        panes.append(self.workspace.overview)
        current = all(p.current or (p.CLOCKED and p.computed and source.growing()) for p in panes)
        return read and current and not self.model.busy

    async def settle(self):
        """Waits until the screen shows the result of all that was asked."""
        for _ in range(2):
            await self.pilot.pause(0)
            self.app.tick()
            await self.until(self._settled, "the screen to settle")
        await self.pilot.pause(0)

    def send(self, *keys):
        for key in keys:
            typed = key if len(key) == 1 else " " if key == "space" else None
            self.app.post_message(
                events.Key(_character_to_key(key) if len(key) == 1 else key, typed)
            )

    async def press(self, *keys):
        for key in keys:
            self.send(key)
            await self.settle()

    async def type(self, *keys):
        """All at once, as a quick typist would: type("f", *"failed", "enter")."""
        self.send(*keys)
        await self.settle()

    async def pane(self, name):
        self.workspace.open_pane(name)
        await self.settle()
        return self.workspace.pane

    def strips(self):
        return self.app.screen._compositor.render_strips()

    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips()) + "\n"

    @property
    def filter(self):
        return self.model.view.text


@contextlib.asynccontextmanager
async def open_screen(source, size=(120, 36), home=None, filter="", at_home=False, **look):
    """Of a Session or a Source. Settings come from `home`, which is empty by default.
    Unless it is to stay `at_home`, the overview is closed, which leaves the rows alone."""
    source = source if isinstance(source, Source) else Source(source)
    with tempfile.TemporaryDirectory() as empty:
        places = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME"), str(home or empty))
        with mock.patch.dict(os.environ, places):
            os.environ.pop("NO_COLOR", None)
            model = Model(source, filter)
            app = TraceApp(model, Preferences(**look))
            model.start()
            try:
                async with app.run_test(size=size) as pilot:
                    driver = Driver(app, pilot)
                    await driver.settle()
                    if not at_home:
                        await driver.pane(None)
                    yield driver
            finally:
                model.close()
            assert not app.bugs, "".join(app.bugs.values())


def screen_settings(*words):
    """As if we were on a terminal."""
    with mock.patch("os.isatty", return_value=True):
        return settings_of(parse_arguments(list(map(str, words))))
