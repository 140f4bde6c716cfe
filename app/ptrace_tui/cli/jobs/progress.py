"""A progress bar on standard error, for a long export."""

import os
import time

from ptrace_tui.cli.output import standard_error

_FIRST_AFTER_S, _EVERY_S = 0.3, 0.1
_WIDTH = 30


class Progress:
    def __init__(self, *, wanted: bool) -> None:
        self._out = standard_error()
        self._wanted = wanted and os.isatty(self._out.descriptor)
        self._began = time.monotonic()
        self._due = self._began + _FIRST_AFTER_S
        self._shown = False

    def show(self, share: float, rows: int) -> None:
        now = time.monotonic()
        if not self._wanted or now < self._due or share <= 0:
            return
        self._due, self._shown = now + _EVERY_S, True
        bar = ("█" * int(share * _WIDTH)).ljust(_WIDTH, "░")
        left = (now - self._began) * (1 - share) / share
        self._out.write(f"\r{bar} {share:4.0%}  {rows:,} rows  {left:.0f} s left\x1b[K".encode())

    def clear(self) -> None:
        if self._shown:
            self._shown = False
            self._out.write(b"\r\x1b[K")
