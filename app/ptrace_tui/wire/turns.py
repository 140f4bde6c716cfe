"""Any other protocol: calls in one direction are a request, and those that follow are its reply."""

from collections.abc import Iterable

from ptrace_tui.wire.request import Doubt, Pending, Piece
from ptrace_tui.wire.talk import MOST_PENDING, OurEnd, Talk


class Turns(Talk):
    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self.guess = line.tally.new_guess()  # that no protocol will be recognised
        self.has_replies = self.has_finished = False
        self._latest: dict[bytes, Pending] = {}  # by peer

    def finish(self, request: Pending) -> None:
        self.has_finished = True
        super().finish(request)

    def take(self, piece: Piece) -> None:
        asking = piece.sent == self.line.asks
        request = self._latest.get(piece.peer)
        if request and asking and request.reply:
            self.finish(self._latest.pop(piece.peer))
            request = None
        if not request:
            if len(self._latest) >= MOST_PENDING:
                self._retire(next(iter(self._latest)), Doubt.CROWDED)
            request = self._latest[piece.peer] = Pending()
            request.at_least, request.guess, request.peer = 1, self.guess, piece.peer
        if asking:
            request.asked.add(piece, piece.offset, piece.size)
        else:
            self.has_replies |= bool(request.asked.calls)
            request.begin_reply().add(piece, piece.offset, piece.size)

    def _retire(self, peer: bytes, doubt: Doubt) -> None:
        request = self._latest.pop(peer)
        if not request.reply:
            request.give_up(doubt)
        self.finish(request)

    def lose(self, doubt: Doubt) -> None:
        for peer in list(self._latest):
            self._retire(peer, doubt)

    def pending(self, until_ns: int) -> Iterable[Pending]:
        return self._latest.values()
