"""Pairing for protocols whose replies carry no id, and come in the order of the requests.

That takes an exact count of both. When the count is lost, those who wait are given up, and the
next request starts it again, on the guess that nothing else is in flight. A reply too many shows
the guess wrong. A client that is known to ask before it has its replies gets no such trust: its
pairs count only once the connection has been at rest, or has come out even many times.
"""

from collections import deque
from collections.abc import Iterable

from ptrace_tui.wire.framing import Framed, Side
from ptrace_tui.wire.request import Doubt, Fate, Pending, Piece
from ptrace_tui.wire.talk import MOST_PENDING, OurEnd

_AT_REST_NS = 20_000_000
_TURNS_AS_PROOF = 16  # in a row, after each of which every request had its reply
_GUESSES_TAKEN_BACK = 32


class Ordered(Framed):
    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self.waiting: deque[Pending] = deque()
        self._unplaced: list[Pending] = []  # asked behind requests that could not be counted
        self._counting = line.whole
        self._hiding = False  # requests may follow those that wait, in bytes that were cut
        self.hidden_in: Piece | None = None  # if they can be in only one call
        self._replied_ns: int | None = None  # of the last bytes, if they were a reply's
        self._overlaps = self._pipelines = False
        self._after_loss = False
        self._blind = False  # the guess may have begun amid a batch of requests
        self._blind_guesses: deque[int] = deque(maxlen=_GUESSES_TAKEN_BACK)  # never borne out
        self._guess = 0
        self._proven, self._even_turns = False, 0
        self._unproven: deque[int] = deque(maxlen=_GUESSES_TAKEN_BACK)  # earlier guesses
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
        self._end_guess()

    def _end_guess(self) -> None:
        """Nothing can show it wrong any more."""
        if not self._guess or self._proven:
            return
        blind = self._blind and not self._even_turns
        if blind and not self._pipelines:
            self._blind_guesses.append(self._guess)
        if self._overlaps or (blind and self._pipelines):
            self.line.tally.wrong.add(self._guess)
        elif self._guess not in self._unproven:
            self._unproven.append(self._guess)

    def _see_overlap(self) -> None:
        self._overlaps = True
        self.line.tally.wrong.update(self._unproven)
        self._unproven.clear()

    def _see_pipelining(self) -> None:
        self._pipelines = True
        self.line.tally.wrong.update(self._blind_guesses)
        self._blind_guesses.clear()

    def refute(self) -> None:
        """A reply cannot be that of the request which has its turn."""
        if self._guess:
            self.line.tally.wrong.add(self._guess)
            self._see_overlap()
            self._lose_count(Doubt.OUT_OF_STEP)

    def _count_from_here(self) -> None:
        since_ns, tally = self._replied_ns, self.line.tally
        at_rest = since_ns is not None and self.piece.ts_ns - since_ns >= _AT_REST_NS
        if self._hiding or not self._counting:
            self._blind = since_ns is None or self._after_loss
            self._after_loss = False
            self._guess, self._proven, self._even_turns = tally.new_guess(), at_rest, 0
            self._counting, self._hiding = True, False
            if self._overlaps:
                self._end_guess()
        elif self._guess and not self._proven:
            self._even_turns += 1
            if at_rest or self._even_turns >= _TURNS_AS_PROOF:
                self._proven = True
                tally.wrong.discard(self._guess)

    def ask(self, request: Pending) -> None:
        """A request begins with this unit."""
        waiting = self.waiting
        if waiting and waiting[0].inferred:
            if not waiting[0].has_enough:
                self._see_overlap()
            self.close_unframed_reply()
        elif self.replies.left or (waiting and self._replied_since(waiting[-1])):
            self._see_overlap()
        if len(waiting) + len(self._unplaced) >= MOST_PENDING:
            self._see_overlap()
            self._lose_count(Doubt.CROWDED)
        if waiting or self._unplaced:
            self._see_pipelining()
        self.requests.owner = request.asked
        if self._hiding and (waiting or self._unplaced or self._replied_ns is None):
            self._unplaced.append(request)
            return
        if not waiting:
            self._count_from_here()
        request.guess = self._guess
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
            hidden.guess, hidden.until_ready = self._guess, True
            self.waiting.append(hidden)
            self._see_pipelining()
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
            self._end_guess()
        elif len(self.waiting) == 1 and doubt is Doubt.CUT:
            side.owner = self.waiting[0].begin_reply()
            self.waiting[0].reply_ends_unseen()
        else:
            self._lose_count(doubt)

    def strayed(self, side: Side) -> None:
        if side.asking:
            self._hiding = True
            self._end_guess()
        elif not side.owner:
            if self.waiting:  # what comes is the rest of an earlier reply
                self._see_overlap()
            self._lose_count(Doubt.CUT)

    def lose(self, doubt: Doubt) -> None:
        super().lose(doubt)
        self._lose_count(doubt)
        self._replied_ns, self._after_loss = None, True

    def pending(self, until_ns: int) -> Iterable[Pending]:
        return [*self.waiting, *self._unplaced]
