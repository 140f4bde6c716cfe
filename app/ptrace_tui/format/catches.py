"""What the flight recorder adds to a session."""

from dataclasses import dataclass
from typing import ClassVar

RENEWAL_NS = 5 * 10**9
NO_KIND = -1


@dataclass(frozen=True, slots=True)
class Tick:
    """The collector's clock, a few times a second. It is only in the stream, never in a catch."""

    KIND: ClassVar[str] = "tick"
    time_ns: int
    wall_ns: int  # the Unix time then
    renewed: bool  # a call that begins from now on uses no name from before the last such tick


@dataclass(frozen=True, slots=True)
class Mark:
    """A trigger fired. A thread, a start and a kind tell a row, whether or not it has returned."""

    KIND: ClassVar[str] = "marks"
    time_ns: int
    text: str  # the trigger, and what it found
    tid: int = 0
    began_ns: int = 0
    kind: int = NO_KIND  # if no row fired it
