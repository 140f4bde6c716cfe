"""A stack and the source of one of its frames, as the details show them."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.escape import printable
from ptrace_tui.report.layout import clip
from ptrace_tui.spans import Spans
from ptrace_tui.store.code.frame import StackFrame
from ptrace_tui.store.code.outline import Elision, Outline
from ptrace_tui.store.code.sources import Excerpt
from ptrace_tui.store.stacks import Stack

_WRAPPED = 3  # lines


class Code(NamedTuple):
    """What a row, or a line of a pane, stands for."""

    stack: Stack | None = None
    frame: StackFrame | None = None  # if not the stack's own


class FrameChoice(NamedTuple):
    """The lines of a stack, and the frame that is chosen."""

    lines: Outline = ()
    frame: StackFrame | None = None
    depth: int = -1  # among the lines, if it is there

    @classmethod
    def first(cls, code: Code, every_frame: bool) -> "FrameChoice":
        if not code.stack:
            return cls(frame=code.frame)
        lines = code.stack.frames if every_frame else code.stack.outline(False)
        frame = code.frame or code.stack.own_frame
        return cls(lines, frame, lines.index(frame) if frame in lines else -1)

    def moved(self, step: int) -> "FrameChoice":
        """To the next frame outward for 1, and inward for -1, if there is one."""
        for depth in range(self.depth + step, len(self.lines) if step > 0 else -1, step):
            if isinstance(frame := self.lines[depth], StackFrame):
                return FrameChoice(self.lines, frame, depth)
        return self


def stack_lines(choice: FrameChoice) -> Iterator[Spans]:
    for depth, line in enumerate(choice.lines):
        if isinstance(line, Elision):
            yield [("comment", f"  {line.text}")]
            continue
        place = f" inlined, {line.place}" if line.inlined else f" {line.place}"
        mark = ("accent", "▸ " if depth == choice.depth else "  ")
        yield [mark, ("call" if line.symbol else "address", line.name), ("muted", place)]


def source_lines(frame: StackFrame, excerpt: Excerpt, width: int) -> Iterator[Spans]:
    """With a heading. Long lines but the frame's own are cut: wrapped code is hard to read."""
    place = f"{frame.short_file}:{frame.line}" if frame.file and frame.line else ""
    yield [("heading", "Source  "), ("call", frame.name), ("muted", f" {place}")]
    if excerpt.problem:
        yield [("comment", f"Not shown: {excerpt.problem}.")]
    if not excerpt.lines:
        return
    if excerpt.path != frame.file and not os.path.isabs(excerpt.path):
        yield [("muted", f"found as ./{printable(excerpt.path)}")]
    indents = (len(text) - len(text.lstrip(" ")) for _, text in excerpt.lines if text)
    margin, digits = min(indents, default=0), len(str(excerpt.lines[-1][0]))
    for number, text in excerpt.lines:
        if number == frame.line:
            line = [("accent", f"▸ {number:>{digits}}  "), ("strong", text[margin:])]
            yield clip(line, _WRAPPED * width)
        else:
            yield clip([("muted", f"  {number:>{digits}}  "), ("plain", text[margin:])], width)
