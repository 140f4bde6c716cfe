"""What every protocol takes, pieces of a stream, and what it gives: requests."""

from enum import IntEnum
from typing import NamedTuple

CALLS_SHOWN, BYTES_SHOWN = 256, 4096  # of a message
NOT_RECORDED = b"(not recorded)"

Stretch = tuple[bytes, int]  # bytes that were recorded, and how many follow them that were not


class Piece(NamedTuple):
    """One call's transfer, one datagram, or many calls whose bytes nobody needs."""

    row: int
    last_row: int
    calls: int
    ts_ns: int  # data leaves as a write begins, and has come when a read ends
    last_ns: int  # the same, of its last call
    end_ns: int  # when that call ended
    thread: int
    sent: bool
    size: int
    more: bool  # it moved more than `size`, but how much was not recorded
    stretches: list[Stretch]
    peer: bytes = b""  # of a datagram on a socket that is not connected
    offset: int = 0  # among its row's bytes


class Fate(IntEnum):
    COMPLETE = 0
    WAITING = 1
    CLOSED = 2
    RESET = 3
    REPEATED = 4  # it was asked again
    UNKNOWN = 5
    NO_REQUEST = 6  # a greeting, a farewell, or a stream that goes one way


class Doubt(IntEnum):
    """Why it is unknown how a request ended."""

    NONE = 0
    LOST = 1
    CUT = 2
    GARBLED = 3
    OUT_OF_STEP = 4
    CROWDED = 5
    ENCRYPTED = 6
    LEFT_OUT = 7
    UNREAD = 8


class Transmission:
    """The bytes of a request or of a reply: when they went, and where they are in the session."""

    __slots__ = (
        *("calls", "end_ns", "first_thread", "last_ns", "last_row", "more", "places", "row"),
        *("sent", "size", "thread", "ts_ns"),
    )

    def __init__(self) -> None:
        self.size = self.calls = self.ts_ns = self.last_ns = self.end_ns = 0
        self.first_thread = self.thread = 0
        self.row = self.last_row = -1
        self.sent = self.more = False
        self.places: list[tuple[int, int, int]] = []  # a row, an offset and a size

    def add(self, piece: Piece, offset: int, size: int) -> None:
        places = self.places
        if piece.row == self.last_row:
            if places[-1][0] == piece.row and places[-1][1] + places[-1][2] == offset:
                places[-1] = piece.row, places[-1][1], places[-1][2] + size
                self.size += size
                return
        else:
            if not self.calls:
                self.row, self.ts_ns, self.sent = piece.row, piece.ts_ns, piece.sent
                self.first_thread = piece.thread
            self.calls += piece.calls
            self.last_row, self.last_ns, self.end_ns = piece.last_row, piece.last_ns, piece.end_ns
            self.thread = piece.thread
            self.more |= piece.more
        if self.size < BYTES_SHOWN and len(places) < CALLS_SHOWN:
            places.append((piece.row, offset, size))
        self.size += size


class Pending:
    """A request that is being followed. Its texts are traced bytes."""

    __slots__ = (
        *("asked", "at_least", "chosen", "doubt", "ended_ns", "ending", "failed", "first_known"),
        *("gaps", "group", "guess", "inferred", "outcome", "owed", "peer", "quiet", "reply"),
        *("seems_ended", "since_ns", "status", "text", "until_close", "until_ready"),
    )

    def __init__(self, text: bytes = b"", group: bytes = b"") -> None:
        self.text, self.group = text, group  # `GET /cart/7`, `GET /cart/*`
        self.outcome = self.status = b""  # `ERR no such key`, `ERR`
        self.failed = False
        self.peer = b""  # a socket address, if its socket has no one peer
        self.asked = Transmission()
        self.reply: Transmission | None = None
        self.since_ns = 0  # its last call before the reply began
        self.first_known = True  # whether the reply's first byte was seen for what it is
        self.ending = Fate.WAITING
        self.ended_ns = 0  # if it ended apart from its connection, and is not complete
        self.doubt = Doubt.NONE
        self.at_least = 0  # if not 0, a reply of this size is taken to be complete
        self.inferred = False  # its framing was lost, so its last byte is the last that came
        self.seems_ended: bool | None = None  # by what can be told of such a reply
        self.until_close = False
        self.until_ready = False  # its reply ends when the server says that it is ready
        self.owed = 0  # messages of its reply that are known to be coming
        self.quiet = False  # only a step towards requests, unless it gets no answer
        self.guess = 0  # the assumption on which its pairing rests; see Tally
        self.gaps = 0  # that its connection had had when it began
        self.chosen = False  # by a filter, through rows that have been dropped

    def begin_reply(self) -> Transmission:
        if self.reply is None:
            self.reply, self.since_ns = Transmission(), self.asked.last_ns
        return self.reply

    @classmethod
    def hidden_in(cls, piece: Piece) -> "Pending":
        """One that only its reply tells of: it was among the bytes of this call that were cut."""
        request = cls(NOT_RECORDED, NOT_RECORDED)
        request.asked.add(piece, piece.offset + piece.size, 0)
        return request

    @property
    def has_enough(self) -> bool:
        return bool(self.at_least and self.reply and self.reply.size >= self.at_least)

    def give_up(self, doubt: Doubt) -> None:
        self.ending, self.doubt = Fate.UNKNOWN, doubt

    def reply_ends_unseen(self) -> None:
        self.at_least, self.inferred = max(self.at_least, 1), True
