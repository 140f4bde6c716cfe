"""A decoded row, and its text."""

from dataclasses import dataclass
from functools import lru_cache

from ptrace_tui.decode.values import Span, Value, is_partial_name
from ptrace_tui.format.events import Kind
from ptrace_tui.syscalls.errnos import RESTART_CODES, errno_meaning, errno_name

_FRAMES: dict[Kind, tuple[Span, str]] = {
    Kind.SIGNAL: (("signal", "--- "), " ---"),
    Kind.FORK: (("process", "+++ "), " +++"),
    Kind.EXEC: (("process", "+++ "), " +++"),
    Kind.EXIT: (("process", "+++ "), " +++"),
    Kind.LOST: (("lost", "!!! "), " !!!"),
}


@lru_cache(256)
def _failure(errno: int) -> tuple[Span, Span]:
    name = errno_name(errno)
    meaning: Span = ("comment", f" ({errno_meaning(errno)})")
    return ("comment", f"? {name}") if errno in RESTART_CODES else ("error", f"-1 {name}"), meaning


@dataclass(slots=True)
class Decoded:
    """For a row that is no call, `args` holds its facts under their JSON names."""

    kind: Kind
    name: str
    args: list[tuple[str, Value]]
    result: Value | None = None  # None if there is none, or there is an errno
    errno: int = 0
    unfinished: bool = False

    @property
    def is_call(self) -> bool:
        return self.kind <= Kind.PROBE

    def truncated(self, file: bytes) -> list[str]:
        """The JSON names of what was recorded only in part, given the row's file."""
        names = [name for name, value in self.args if value.is_cut()]
        if self.result and self.result.is_cut():
            names.append("ret")
        if self.is_call and is_partial_name(file):
            names.append("file")
        return names

    def head(self, full: bool = False) -> list[Span]:
        """`name(args)`, or the whole of a row that is no call."""
        frame = _FRAMES.get(self.kind)
        out: list[Span] = [("call", self.name), ("plain", "(")]
        if frame:
            out = [frame[0], (frame[0][0], self.name + " ")]
        separator = ""
        for name, value in self.args:
            if not value.is_zero():
                out.append(("label", f"{separator}{name}: "))
                value.write(out, full)
                separator = ", "
        out.append((frame[0][0], frame[1]) if frame else ("plain", ")"))
        return out

    def tail(self, full: bool = False) -> list[Span]:
        """` = result`; nothing for a row that is no call."""
        if self.kind in _FRAMES:
            return []
        if self.unfinished:
            return [("comment", " ...")]
        out: list[Span] = [("plain", " = ")]
        if self.errno:
            out += _failure(self.errno)
        elif self.result is None:
            out.append(("comment", "?"))
        else:
            self.result.write(out, full)
            if self.name == "io_uring_setup":
                out.append(("comment", " (operations on this ring make no syscalls of their own)"))
        return out

    def spans(self, full: bool = False) -> list[Span]:
        return self.head(full) + self.tail(full)

    def text(self, full: bool = False) -> str:
        return "".join([text for _, text in self.spans(full)])
