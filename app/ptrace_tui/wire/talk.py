"""What a protocol is: something that follows one connection."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from ptrace_tui.wire.request import Doubt, Pending, Piece

MOST_PENDING = 16_384  # requests of one connection


@dataclass
class Tally:
    """What all of a session's connections have found besides requests.

    Where a connection was not followed from its start, or not all the way, its pairs rest on a
    guess. Each guess has a number, so that its requests can be taken back when it proves wrong.
    """

    guesses: int = 0
    wrong: set[int] = field(default_factory=set)  # these requests may have others' replies
    retracted: set[int] = field(default_factory=set)  # and these were no requests
    joined: int = 0  # connections with replies in order that were met in mid-stream
    unasked: int = 0  # replies whose requests were not seen
    unread_bytes: int = 0  # that could not be placed in any message
    cuts: int = 0  # times that the framing was lost in bytes that were not recorded

    def new_guess(self) -> int:
        self.guesses += 1
        return self.guesses


@dataclass
class OurEnd:
    """One end of a connection."""

    tally: Tally
    finish: Callable[["Talk", Pending], None]  # takes a request that will not change
    asks: bool  # we send the requests
    whole: bool  # it has been seen from its start
    datagrams: bool = False


class Talk:
    """By itself, a connection that carries no more requests, such as a WebSocket."""

    NAME: ClassVar[str] = ""  # as JSON has it
    READS_BYTES: ClassVar[bool] = False  # if not, pieces may come without them, many as one

    def __init__(self, line: OurEnd) -> None:
        self.line = line
        self.successor: Talk | None = None  # once it is set, pieces go there

    def finish(self, request: Pending) -> None:
        self.line.finish(self, request)

    def take(self, piece: Piece) -> None:
        """Pieces come in the order of their times."""

    def lose(self, doubt: Doubt) -> None:
        """Pieces may be missing here."""

    def pending(self, until_ns: int) -> Iterable[Pending]:
        """The requests that are not finished, if the connection ended or stands at this time."""
        return ()
