"""Textual's hold on the terminal, made to survive stray bytes and the terminal's end."""

import codecs
import contextlib
import io
import os
import select
import sys
import threading
from collections.abc import Callable
from typing import Any

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from ptrace_tui.system.streams import write_all

_TICK_S = 0.05
_MOUSE = b"\x1b[<"


def hung_up() -> bool:
    """Whether the screen's terminal is gone."""
    return not os.isatty(1)


class _Painter(io.TextIOBase):
    """An error would end Textual's writer, and the app would wait for it for ever."""

    def write(self, text: str) -> int:
        assert sys.__stdout__
        with contextlib.suppress(OSError):
            write_all(1, text.encode(sys.__stdout__.encoding, "replace"))
        return len(text)


class TerminalDriver(LinuxDriver):
    def __init__(self, app: App[Any], **options: Any) -> None:
        self._this_thread = threading.local()
        self._served = app
        self.key_came: Callable[[], None] = getattr(app, "key_came", lambda: None)
        # Textual paints on standard error, which may be redirected.
        stderr, vars(sys)["__stderr__"] = sys.__stderr__, _Painter()
        try:
            super().__init__(app, **options)
        finally:
            vars(sys)["__stderr__"] = stderr

    @property
    def fileno(self) -> int:
        """The terminal; but the thread that parses keys gets them through a pipe."""
        return getattr(self._this_thread, "keys", self._terminal)

    @fileno.setter
    def fileno(self, descriptor: int) -> None:
        self._terminal = descriptor

    def run_input_thread(self) -> None:
        self._this_thread.keys, sink = os.pipe()
        reader = threading.Thread(target=self._read_keys, args=[sink], daemon=True)
        reader.start()
        try:
            super().run_input_thread()
        finally:
            os.close(self._this_thread.keys)
        reader.join()
        os.close(sink)

    def _read_keys(self, sink: int) -> None:
        """A byte that is no UTF-8, from a Latin-1 terminal or a Meta key, would end the app."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        with contextlib.suppress(OSError):
            while not self.exit_event.is_set() and not hung_up():
                if select.select([self._terminal], [], [], _TICK_S)[0]:
                    data = os.read(self._terminal, 1024)
                    if not data.startswith(_MOUSE):  # which reports its every move
                        self.key_came()
                    write_all(sink, decoder.decode(data).encode())
        if hung_up():
            self._served.call_later(self._served.exit)
