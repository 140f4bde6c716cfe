"""Following a stream by the lengths in it, across the bytes that were not recorded.

A protocol reads it in units, such as a header with its body. It need see only enough of a unit to
tell its length: the rest is counted off. If that much was not recorded, the framing is lost until
a later call begins with something that the protocol knows.
"""

from collections.abc import Callable

from ptrace_tui.wire.request import Doubt, Piece, Transmission
from ptrace_tui.wire.talk import OurEnd, Talk

MORE, GARBLED = 0, -1  # in place of a unit's length
MOST_HELD = 20_000  # bytes of a unit whose length cannot be told yet

# Gets bytes, where the unit starts in them, and whether no more of it can be had.
Reader = Callable[[bytes, int, bool], int]


class Side:
    """One direction."""

    __slots__ = "asking", "held", "left", "lost", "owner", "parts", "read", "start", "then"

    def __init__(self, start: Reader, *, asking: bool, lost: bool) -> None:
        self.start = self.read = start  # of a message, and of the next unit
        self.asking, self.lost = asking, lost
        self.owner: Transmission | None = None  # whose the bytes are
        self.then: Callable[[], None] | None = None  # to call at the end of this unit
        self.left = 0  # of this unit
        self.held = b""
        self.parts: list[tuple[Piece, int, int]] = []  # where those came from

    def lose(self) -> None:
        self.lost, self.read, self.then = True, self.start, None
        self.left, self.held, self.parts = 0, b"", []


class Framed(Talk):
    READS_BYTES = True
    piece: Piece  # that is being read

    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self.requests = Side(self.read_request, asking=True, lost=False)
        self.replies = Side(self.read_reply, asking=False, lost=not line.whole)

    def read_request(self, data: bytes, at: int, last: bool) -> int:
        raise NotImplementedError

    def read_reply(self, data: bytes, at: int, last: bool) -> int:
        raise NotImplementedError

    def resumes(self, side: Side, data: bytes, size: int) -> bool:
        """Whether a call of this size, which begins with these bytes, begins with a message."""
        raise NotImplementedError

    def framing_lost(self, side: Side, doubt: Doubt) -> None:
        """Until it is found, bytes go to the side's owner, if it is left one."""
        raise NotImplementedError

    def strayed(self, side: Side) -> None:
        """A later call does not begin with a message either. The same holds of the owner."""

    def took_unframed(self, side: Side, ending: bytes) -> None:
        """The owner has been given more. These are its last bytes, if they were recorded."""

    def lose(self, doubt: Doubt) -> None:
        for side in (self.requests, self.replies):
            side.lose()
            side.owner = None

    def take(self, piece: Piece) -> None:
        self.piece, offset = piece, piece.offset
        side = self.requests if piece.sent == self.line.asks else self.replies
        if side.lost:
            side.lost = not self.resumes(side, piece.stretches[0][0], piece.size)
            if side.lost:
                self.strayed(side)
        for index, (data, missing) in enumerate(piece.stretches):
            size = len(data) + missing
            done = 0 if side.lost else self._follow(side, data, size, offset)
            if self.successor:
                rest = [(data[done:], min(missing, size - done)), *piece.stretches[index + 1 :]]
                if left := piece.offset + piece.size - offset - done:
                    self.successor.take(
                        piece._replace(size=left, stretches=rest, offset=offset + done)
                    )
                return
            if done < size and side.owner:
                side.owner.add(piece, offset + done, size - done)
                self.took_unframed(side, b"" if missing else data)
            elif self.NAME:
                self.line.tally.unread_bytes += size - done
            offset += size

    def _follow(self, side: Side, data: bytes, size: int, offset: int) -> int:
        """Returns how many of the bytes it could."""
        held = len(side.held)
        if held:
            data, side.held = side.held + data, b""
            size, offset = size + held, offset - held
        at, seen = 0, len(data)
        while at < size and not self.successor:
            if not side.left:
                last = seen < size or seen - at >= MOST_HELD
                length = side.read(data, at, last) if at < seen else MORE
                if length == MORE and not last:
                    side.held, new = data[at:], max(at, held)
                    side.parts.append((self.piece, offset + new, size - new))
                    break
                if length <= MORE:
                    cut = length == MORE and seen < size
                    self.line.tally.cuts += cut and bool(self.NAME)
                    side.lose()
                    self.framing_lost(side, Doubt.CUT if cut else Doubt.GARBLED)
                    return max(at - held, 0)
                side.left = max(length, held - at)
            stop = min(at + side.left, size)
            side.left -= stop - at
            if at < held:
                self._give_parts(side)
                at = held
            if side.owner and at < stop:
                side.owner.add(self.piece, offset + at, stop - at)
            at = stop
            if side.then and not side.left:
                then, side.then = side.then, None
                then()
        return at - held if self.successor else size - held

    @staticmethod
    def _give_parts(side: Side) -> None:
        if side.owner:
            for part in side.parts:
                side.owner.add(*part)
        side.parts = []
