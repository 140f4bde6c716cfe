"""What an output format has to offer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from ptrace_tui.report.strace_style import StraceStyle
from ptrace_tui.report.summary import Summary
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.qualifiers import NOTHING
from ptrace_tui.syscalls.selection import NameSet


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...


@dataclass(frozen=True)
class Look:
    color: bool = False
    full_constants: bool = False
    wall_clock: bool = False
    all_frames: bool = False  # a runtime's own too
    comms: bool = True
    reads: NameSet = NOTHING  # the descriptors whose bytes are dumped
    writes: NameSet = NOTHING
    # Under --strace:
    strace: StraceStyle | None = None
    write_apart: Callable[[int, bytes], None] | None = None  # to the file of one task, for -ff
    tell: Callable[[str], None] | None = None  # one of strace's own messages


class Writer:
    """`rows` or `numbered` comes any number of times; then perhaps `summary`; then `finish`."""

    # Whether, once it has written some rows, copies of it can write the later ones apart.
    independent_batches = False
    rows_at_once = 2048

    def __init__(self, session: Session, out: Sink, look: Look) -> None:
        self.session = session
        self.out = out
        self.look = look
        self.prepare()

    def prepare(self) -> None:
        """Sets up. The session may still be empty."""

    def rows(self, rows: Iterable[Row]) -> None:
        """Writes the next rows. Calls that never returned come last, as `unfinished` rows."""
        raise NotImplementedError

    def numbered(self, numbers: NDArray[Any]) -> None:
        """The same, for rows of the session by their rising numbers."""
        self.rows(self.session.rows(numbers))

    def still_blocked(self, rows: Iterable[Row]) -> None:
        """These calls of a live session have been blocked for a while, and may yet return."""

    def summary(self, summary: Summary) -> bool:
        """False if the format has no place for it."""
        return False

    def finish(self) -> None:
        """Writes whatever ends the output."""

    def remark(self) -> str:
        """For the user, once it is finished."""
        return ""
