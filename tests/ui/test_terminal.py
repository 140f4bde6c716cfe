"""The terminal pane, with real programs on a real pty."""

import asyncio
import os
import sys
import time

import pytest
from textual import events
from textual.app import App

from ptrace_tui.tui.terminal import TerminalPane
from tests.support.running import PATIENCE

# A shell's trap can miss a signal that arrives as it starts a command.
SIGNAL_WAITER = """
import os, signal
wanted = signal.SIGWINCH, signal.SIGINT
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("waiting")
while signal.sigwait(wanted) == signal.SIGWINCH:
    print(*reversed(os.get_terminal_size()))
print("interrupted")
"""


class Host(App):
    BINDINGS = [("ctrl+t", "count"), ("q", "count")]

    def __init__(self, master, shown):
        super().__init__()
        self.pane = TerminalPane(master)
        self.pane.display = shown
        self.own_keys = 0

    def compose(self):
        yield self.pane

    def action_count(self):
        self.own_keys += 1

    async def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, self.pane.text[-500:]
            await asyncio.sleep(0.02)

    async def shows(self, text):
        await self.until(lambda: text in self.pane.text)


@pytest.fixture
def host(spawn):
    master, slave = os.openpty()

    def start(script, shown=True):
        spawn("setsid", "--ctty", "sh", "-c", script, stdin=slave, stdout=slave, stderr=slave)
        os.close(slave)
        return Host(master, shown)

    yield start
    os.close(master)


async def test_keys_paste_colour_and_size_reach_the_workload(host):
    app = host(rf"""
        printf '\033[31mname?\033[m\n'; read a; read b; echo "got $a $b"
        exec {sys.executable} -Sc '{SIGNAL_WAITER}'
    """)
    async with app.run_test(size=(60, 12)) as pilot:
        await app.shows("name?")
        assert next(iter(app.pane.render_line(0))).style.color.name == "red"
        await pilot.press("q", "x", "backspace", "ctrl+t", "enter")
        app.pane.post_message(events.Paste("[b]pasted\n"))
        await app.shows("got q [b]pasted\nwaiting")
        assert app.own_keys == 1
        await pilot.resize_terminal(41, 9)
        await app.shows("9 40")
        await pilot.press("ctrl+c")
        await app.until(lambda: app.pane.ended)
        assert "interrupted" in app.pane.text
        await pilot.press("q")
        assert app.own_keys == 2


async def test_output_while_hidden_can_be_scrolled_back_to(host):
    app = host("seq 500; read a; echo more; read a", shown=False)
    async with app.run_test(size=(60, 10)) as pilot:
        await app.shows("500")
        app.pane.display = True
        app.pane.focus()
        await pilot.pause()
        assert app.pane.text.split() == [str(number) for number in range(1, 501)]
        assert app.pane.render_line(8).text.strip() == "500"
        await pilot.press("shift+pageup")
        await app.until(lambda: app.pane.render_line(8).text.strip() == "490")
        await pilot.press("left_shift")  # terminals with the kitty protocol report it alone
        assert app.pane.render_line(8).text.strip() == "490"
        await pilot.press("enter")
        await app.shows("more")
        assert app.pane.render_line(8).text.strip() == "more"


async def test_a_flood_does_not_wait_for_the_screen(host, tmp_path):
    app = host("read a; seq 400000; touch done")
    async with app.run_test() as pilot:
        await pilot.press("enter")
        deadline = time.monotonic() + PATIENCE
        while not (tmp_path / "done").exists():  # the screen's thread does nothing meanwhile
            assert time.monotonic() < deadline
            time.sleep(0.02)
        await app.until(lambda: app.pane.ended)
        assert app.pane.text.split()[-5000:] == [str(n) for n in range(395001, 400001)]
