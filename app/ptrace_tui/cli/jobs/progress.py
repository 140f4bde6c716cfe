"""A line on standard error, if that is a terminal, that tells how far a long wait has come."""

import os
import time

from ptrace_tui.cli.output import standard_error

_FIRST_AFTER_S, _EVERY_S = 0.3, 0.1
_WIDTH = 30


class _StatusLine:
    def __init__(self, *, wanted: bool = True) -> None:
        self._out = standard_error()
        self._wanted = wanted and os.isatty(self._out.descriptor)
        self._shown = False

    def _draw(self, text: str) -> None:
        if self._wanted:
            self._shown = True
            self._out.write(f"\r{text}\x1b[K".encode())

    def clear(self) -> None:
        if self._shown:
            self._shown = False
            self._out.write(b"\r\x1b[K")


class CompileProgress(_StatusLine):
    def __init__(self) -> None:
        super().__init__(wanted=os.environ.get("TERM", "dumb") != "dumb")
        self._began = time.monotonic()

    def show(self, goes_on: bool) -> None:
        if goes_on:
            seconds = time.monotonic() - self._began
            self._draw(f"ptrace-tui: compiling the BPF programs for this kernel: {seconds:.0f} s")
        else:
            self.clear()


class Progress(_StatusLine):
    """Of rows that are being written. Its clock starts when it is first told of them."""

    _began: tuple[float, float] | None = None  # when, and at what share
    _due = 0.0

    def show(self, share: float, rows: int) -> None:
        now = time.monotonic()
        if not self._began:
            self._began, self._due = (now, share), now + _FIRST_AFTER_S
        began, first_share = self._began
        if now < self._due or share <= 0:
            return
        self._due = now + _EVERY_S
        bar = ("█" * int(share * _WIDTH)).ljust(_WIDTH, "░")
        text = f"{bar} {share:4.0%}  {rows:,} rows"
        if share > first_share:
            text += f"  {(now - began) * (1 - share) / (share - first_share):.0f} s left"
        self._draw(text)
