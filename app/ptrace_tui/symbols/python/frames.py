"""A thread's Python frames as they were found, before anything vouches for them."""

from collections.abc import Sequence
from typing import NamedTuple

from ptrace_tui.symbols.python.layouts import PythonLayout
from ptrace_tui.symbols.python.objects import Content


class FoundFrame(NamedTuple):
    """An object that could not be read is given by its address."""

    name: Content | int
    file: Content | int
    lines: Content | int
    first_line: int
    instruction: int
    entered: int  # an address in the native frame that runs it, if C called it; else 0


class FoundFrames:
    """Innermost first. Equal ones should be one object, by which answers are remembered."""

    def __init__(self, layout: PythonLayout, frames: Sequence[FoundFrame], complete: bool) -> None:
        self.layout = layout
        self.frames = frames
        self.complete = complete
