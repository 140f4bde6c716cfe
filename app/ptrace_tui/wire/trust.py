"""How far the pairs of one connection can be trusted, once they rest on a guess.

The guess is that nothing unseen was in flight when the count of requests began again. A reply too
many shows it wrong, but only for as long as that count lasts. So a guess that ends unproven is
taken back if the client turns out to be one for which it was risky.
"""

from collections import deque

from ptrace_tui.wire.talk import Tally

_TURNS_AS_PROOF = 16  # in a row, after each of which every request had its reply
_TAKEN_BACK = 32  # earlier guesses; a client shows its habits well within so many


class Trust:
    def __init__(self, tally: Tally) -> None:
        self.guess = 0  # none is needed while a connection has been counted from its start
        self._tally = tally
        self._proven = self._blind = False
        self._even_turns = 0
        self._overlaps = self._pipelines = False
        self._unproven: deque[int] = deque(maxlen=_TAKEN_BACK)
        self._unproven_and_blind: deque[int] = deque(maxlen=_TAKEN_BACK)

    def begin(self, *, at_rest: bool, blind: bool) -> None:
        """It is `blind` if it may begin amid a batch of requests."""
        self.guess = self._tally.new_guess()
        self._proven, self._blind, self._even_turns = at_rest, blind, 0
        if self._overlaps and not at_rest:
            self._tally.wrong.add(self.guess)  # until it is proven

    def come_out_even(self, *, at_rest: bool) -> None:
        if self.guess and not self._proven:
            self._even_turns += 1
            if at_rest or self._even_turns >= _TURNS_AS_PROOF:
                self._proven = True
                self._tally.wrong.discard(self.guess)

    def end(self) -> None:
        """Nothing can show it wrong any more."""
        if not self.guess or self._proven:
            return
        blind = self._blind and not self._even_turns
        if self._overlaps or (blind and self._pipelines):
            self._tally.wrong.add(self.guess)
        elif self.guess not in self._unproven:
            self._unproven.append(self.guess)
            if blind:
                self._unproven_and_blind.append(self.guess)

    def refute(self) -> None:
        self._tally.wrong.add(self.guess)
        self.see_overlap()

    def see_overlap(self) -> None:
        """The client asks while replies are on their way."""
        self._overlaps = True
        self._tally.wrong.update(self._unproven)
        self._unproven.clear()

    def see_pipelining(self) -> None:
        """It asks several things at once."""
        self._pipelines = True
        self._tally.wrong.update(self._unproven_and_blind)
        self._unproven_and_blind.clear()
