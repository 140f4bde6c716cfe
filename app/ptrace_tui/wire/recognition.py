"""Telling a connection's protocol by what goes over it. Until then, it is taken in turns."""

from ptrace_tui.wire import dns, encrypted, http1, http2, postgres, redis
from ptrace_tui.wire.request import Doubt, Piece
from ptrace_tui.wire.talk import OurEnd, Talk
from ptrace_tui.wire.turns import Turns

_MOST_TURNS, _MOST_PIECES = 32, 100_000  # that are looked at
_MOST_JOINED = 256  # pieces at the start of a turn, for a peer that takes a few bytes at a time
_LOOKED_AT = 4096


def _start_of(pieces: list[Piece]) -> tuple[bytes, int]:
    """Their bytes up to the first cut, and their size."""
    parts = []
    for data, missing in (stretch for piece in pieces for stretch in piece.stretches):
        parts.append(data)
        if missing:
            break
    return b"".join(parts), sum(piece.size for piece in pieces)


class Recogniser:
    """Passes a connection's pieces to the protocol that it speaks at the time."""

    def __init__(self, line: OurEnd, *, recognising: bool, role_is_known: bool) -> None:
        self.line = line
        self.talk: Talk = Turns(line)
        self._role_is_known = role_is_known
        self._begin_looking(recognising)

    def _begin_looking(self, looking: bool) -> None:
        self._looking = looking
        self._turn: list[Piece] = []
        self._turn_before: list[Piece] = []
        self._turn_size = self._turns = self._pieces = 0
        self._joining = True

    @property
    def reads_bytes(self) -> bool:
        return self._looking or self.talk.READS_BYTES

    def lose(self, doubt: Doubt) -> None:
        self.talk.lose(doubt)
        self.line.whole = False
        if self._looking:
            self._turn, self._turn_before = [], []

    def take(self, piece: Piece) -> None:
        if self._looking and self._look(piece):
            return
        self.talk.take(piece)
        while successor := self.talk.successor:
            self.talk = successor
            self._begin_looking(isinstance(successor, Turns))

    def _look(self, piece: Piece) -> bool:
        """True if a protocol has taken it."""
        self._pieces += 1
        if not self._turn or self._turn[0].sent != piece.sent or self.line.datagrams:
            self._turn_before, self._turn, self._turn_size = self._turn, [], 0
            self._turns, self._joining = self._turns + 1, True
        self._joining &= len(self._turn) < _MOST_JOINED and self._turn_size < _LOOKED_AT
        if self._joining:
            self._turn.append(piece)
            self._turn_size += piece.size
            if self._try(self._turn) or self._try_inline():
                return True
        if piece is not self._turn[0] and self._try([piece]):
            return True
        if self._turns >= _MOST_TURNS or self._pieces >= _MOST_PIECES:
            self._begin_looking(False)
        return False

    def _protocol(self, data: bytes, size: int, sent: bool, first: bool) -> type[Talk] | None:
        line = self.line
        if dns.recognises(data, size, datagram=line.datagrams):
            return dns.Dns
        if line.datagrams:
            return None
        if http1.recognises(data, size):
            return http1.Http1
        if http2.recognises(data, size):
            return http2.Http2
        if encrypted.begins(data) or encrypted.recognises(data, size):
            return encrypted.Encrypted
        if self._role_is_known and sent != line.asks:
            return None
        if postgres.recognises(data, size):
            return postgres.Postgres
        return redis.Redis if redis.recognises(data, opening=first and line.whole) else None

    def _try(self, pieces: list[Piece]) -> bool:
        data, size = _start_of(pieces)
        first = self._pieces == len(pieces)
        protocol = self._protocol(data, size, pieces[0].sent, first)
        if not protocol:
            return False
        hello = encrypted.begins(data)
        if protocol is not encrypted.Encrypted or hello:
            self.line.asks = pieces[0].sent
        # A server of HTTP/2 may have spoken first.
        greeting = self._turn_before if protocol is http2.Http2 and self._turns == 2 else []
        if self._pieces != len(greeting) + len(pieces):
            greeting, self.line.whole = [], False
        self._adopt(protocol, greeting + pieces, keep_turns=hello)
        return True

    def _try_inline(self) -> bool:
        """Other protocols have such commands too, so the reply decides."""
        asked, replied = self._turn_before, self._turn
        if self.line.datagrams or not asked or len(replied) > 4 or not self._all_joined(asked):
            return False
        if not redis.recognises_inline(_start_of(asked)[0], _start_of(replied)[0]):
            return False
        self.line.asks = asked[0].sent
        self.line.whole &= self._pieces == len(asked) + len(replied)
        self._adopt(redis.Redis, asked + replied, keep_turns=False)
        return True

    @staticmethod
    def _all_joined(turn: list[Piece]) -> bool:
        return len(turn) < _MOST_JOINED and sum(piece.size for piece in turn[:-1]) < _LOOKED_AT

    def _adopt(self, protocol: type[Talk], pieces: list[Piece], *, keep_turns: bool) -> None:
        """What came before was the protocol's too, unless it now begins to be encrypted."""
        if isinstance(self.talk, Turns) and self.talk.has_finished and not keep_turns:
            self.line.tally.retracted.add(self.talk.guess)
        self.talk = protocol(self.line)
        self._begin_looking(False)
        for piece in pieces:
            self.take(piece)
