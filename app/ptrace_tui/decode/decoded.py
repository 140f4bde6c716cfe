"""A decoded row, and its text."""

from dataclasses import dataclass
from functools import lru_cache

from ptrace_tui.decode.values import Number, Value, is_partial_name
from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.kinds import CALLS, KINDS, Kind
from ptrace_tui.spans import Span
from ptrace_tui.store.row import Row
from ptrace_tui.syscalls.errnos import RESTART_CODES, errno_meaning, errno_name

_INJECTED = int(EventFlag.INJECTED)


def injection_mark(flags: int) -> str:
    delayed = flags & EventFlag.DELAYED
    return (
        "(INJECTED)"
        if not delayed
        else "(INJECTED) (DELAYED)"
        if flags & EventFlag.FORGED
        else "(DELAYED)"
    )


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
    flags: int = 0  # of its row

    @property
    def is_call(self) -> bool:
        return self.kind in CALLS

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
        about = KINDS[self.kind]
        out: list[Span] = [("call", self.name), ("plain", "(")]
        closing: Span = "plain", ")"
        if not about.is_call:
            out = [(about.style, f"{about.mark} "), (about.style, f"{self.name} ")]
            closing = about.style, f" {about.mark}"
        separator = ""
        for name, value in self.args:
            if not value.is_zero():
                out.append(("label", f"{separator}{name}: "))
                value.write(out, full)
                separator = ", "
        out.append(closing)
        return out

    def mark(self) -> list[Span]:
        """Says that it was tampered with, if it was."""
        return [("lost", f" {injection_mark(self.flags)}")] if self.flags & _INJECTED else []

    def tail(self, full: bool = False) -> list[Span]:
        return self.outcome(full) + self.mark()

    def outcome(self, full: bool = False) -> list[Span]:
        """` = result`; nothing for a row that is no call."""
        if self.kind not in CALLS:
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
        return out

    def spans(self, full: bool = False) -> list[Span]:
        return self.head(full) + self.tail(full)

    def text(self, full: bool = False) -> str:
        return "".join([text for _, text in self.spans(full)])


class DecodedHit(Decoded):
    """Of a probe or a tracepoint."""

    __slots__ = ()

    def outcome(self, full: bool = False) -> list[Span]:
        """Only the return of a function that has a value has a result to be unsure of."""
        return [] if self.result is None else super().outcome(full)


def notice(row: Row, facts: dict[str, Value]) -> Decoded:
    """A row that is no call: the registers that its kind names, and these facts."""
    named = dict(zip(row.call.about.registers, map(Number, row.raw.args), strict=False))
    return Decoded(row.call.kind, row.call.name, list((named | facts).items()), flags=row.raw.flags)
