"""Pairing for protocols whose replies carry no id, and come in the order of the requests.

That takes an exact count of both. When the count is lost, those who wait are given up, and the
next request starts it again, on the guess that nothing else is in flight. See trust.py.
"""

from collections import deque
from collections.abc import Iterable

from ptrace_tui.wire.framing import Framed, Side
from ptrace_tui.wire.request import Doubt, Fate, Pending, Piece
from ptrace_tui.wire.talk import MOST_PENDING, OurEnd
from ptrace_tui.wire.trust import Trust

_AT_REST_NS = 20_000_000


class Ordered(Framed):
    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self.waiting: deque[Pending] = deque()
        self._unplaced: list[Pending] = []  # asked behind requests that could not be counted
        self._counting = line.whole
        self._hiding = False  # requests may follow those that wait, in bytes that were cut
        self.hidden_in: Piece | None = None  # if they can be in only one call
        self._replied_ns: int | None = None  # of the last bytes, if they were a reply's
        self._after_loss = False
        self._trust = Trust(line.tally)
        line.tally.joined += not line.whole

    def take(self, piece: Piece) -> None:
        if piece.sent == self.line.asks:
            self.hidden_in = None
            super().take(piece)
            self._replied_ns = None
            return
        if self._unplaced:
            self._give_up(self._unplaced, Doubt.CUT)
        super().take(piece)
        self._replied_ns = piece.end_ns

    def _give_up(self, requests: deque[Pending] | list[Pending], doubt: Doubt) -> None:
        for request in requests:
            if request.has_enough:
                request.ending = Fate.COMPLETE
            else:
                request.give_up(doubt)
            self.finish(request)
        requests.clear()

    def _lose_count(self, doubt: Doubt) -> None:
        self._give_up(self.waiting, doubt)
        self._give_up(self._unplaced, doubt)
        self._counting, self._hiding, self.hidden_in = False, False, None
        self.replies.owner = None
        self._trust.end()

    def refute(self) -> None:
        """A reply cannot be that of the request which has its turn."""
        if self._trust.guess:
            self._trust.refute()
            self._lose_count(Doubt.OUT_OF_STEP)

    def _count_from_here(self) -> None:
        since_ns = self._replied_ns
        at_rest = since_ns is not None and self.piece.ts_ns - since_ns >= _AT_REST_NS
        if self._hiding or not self._counting:
            self._trust.begin(at_rest=at_rest, blind=since_ns is None or self._after_loss)
            self._counting, self._hiding, self._after_loss = True, False, False
        else:
            self._trust.come_out_even(at_rest=at_rest)

    def ask(self, request: Pending) -> None:
        """A request begins with this unit."""
        waiting = self.waiting
        if waiting and waiting[0].inferred:
            if not waiting[0].has_enough:
                self._trust.see_overlap()
            self.close_unframed_reply()
        elif self.replies.left or (waiting and self._replied_since(waiting[-1])):
            self._trust.see_overlap()
        if len(waiting) + len(self._unplaced) >= MOST_PENDING:
            self._trust.see_overlap()
            self._lose_count(Doubt.CROWDED)
        if waiting or self._unplaced:
            self._trust.see_pipelining()
        self.requests.owner = request.asked
        if self._hiding and (waiting or self._unplaced or self._replied_ns is None):
            self._unplaced.append(request)
            return
        if not waiting:
            self._count_from_here()
        request.guess = self._trust.guess
        waiting.append(request)

    def _replied_since(self, request: Pending) -> bool:
        return self._replied_ns is not None and request.asked.last_row != self.piece.row

    def close_unframed_reply(self) -> None:
        if self.waiting and self.waiting[0].inferred:
            self._lose_count(Doubt.CUT)

    def answered(self) -> Pending | None:
        """The request that the reply which is being read belongs to."""
        if not self.waiting and (piece := self.hidden_in):
            hidden = Pending.hidden_in(piece)
            hidden.guess, hidden.until_ready = self._trust.guess, True
            self.waiting.append(hidden)
            self._trust.see_pipelining()
        if self.waiting:
            self.replies.owner = self.waiting[0].begin_reply()
            return self.waiting[0]
        self.replies.owner = None
        self.line.tally.unasked += 1
        if self._counting and not self._hiding:
            self.refute()
        return None

    def complete(self) -> None:
        """The reply that is being read has ended."""
        if self.replies.owner and self.waiting:
            request = self.waiting.popleft()
            request.ending = Fate.COMPLETE
            self.finish(request)
            if self.requests.owner is request.asked:
                self.requests.owner = None
        self.replies.owner = None

    def framing_lost(self, side: Side, doubt: Doubt) -> None:
        if side.asking:
            first = not self._hiding and self._counting and doubt is Doubt.CUT
            self.hidden_in = self.piece if first else None
            self._hiding = True
            self._trust.end()
        elif len(self.waiting) == 1 and doubt is Doubt.CUT:
            side.owner = self.waiting[0].begin_reply()
            self.waiting[0].reply_ends_unseen()
        else:
            self._lose_count(doubt)

    def took_unframed(self, side: Side, ending: bytes) -> None:
        if not side.asking and self.waiting:
            self.waiting[0].seems_ended = self.reply_seems_ended(self.waiting[0], ending)

    def reply_seems_ended(self, request: Pending, ending: bytes) -> bool | None:
        raise NotImplementedError

    def strayed(self, side: Side) -> None:
        if side.asking:
            self._hiding = True
            self._trust.end()
        elif not side.owner:
            if self.waiting:  # what comes is the rest of an earlier reply
                self._trust.see_overlap()
            self._lose_count(Doubt.CUT)

    def lose(self, doubt: Doubt) -> None:
        super().lose(doubt)
        self._lose_count(doubt)
        self._replied_ns, self._after_loss = None, True

    def pending(self, until_ns: int) -> Iterable[Pending]:
        return [*self.waiting, *self._unplaced]
