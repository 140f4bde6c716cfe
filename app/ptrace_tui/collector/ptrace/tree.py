"""Seizing the targets' descendants, for --tree.

Each stays stopped until all are seized, so the family comes to rest from the top down.
"""

import time
from collections.abc import Callable, Collection
from functools import partial

from ptrace_tui.collector.descendants import UNSETTLED, Descendants
from ptrace_tui.errors import TracingError
from ptrace_tui.protocol import Target
from ptrace_tui.system.procfs import thread_stat

_PATIENCE_S = 5.0
_UNINTERRUPTIBLE_S = 0.2  # it may be in a fork, but also hung, or waiting for a child of vfork
_POLL_S = 0.001
_REFUSALS_TOLD = 3


def _state(tid: int) -> str:
    stat = thread_stat(tid)
    return stat.state if stat else "X"


class TreeSeizure:
    def __init__(
        self, target: Target, seize: Callable[[int], None], note: Callable[[str], None]
    ) -> None:
        """Make it before anything is seized. `seize` raises TracingError."""
        self._seize, self._note = seize, note
        self._descendants = Descendants(target)
        self._refusals: list[str] = []
        self._at_rest: set[int] = set()
        for text in self._descendants.avoid_feedback():
            note(text)

    def _take(self, pid: int) -> bool:
        """One that has ended is news too: it may have left a child."""
        try:
            self._seize(pid)
        except TracingError as error:
            self._refusals.append(str(error))
        return True

    def _await_stops(self, seized: Collection[int], deadline: float) -> None:
        """A fork that was under way when its thread was seized is not reported to us."""
        began = time.monotonic()
        for tid in set(seized) - self._at_rest:
            while (now := time.monotonic()) < deadline and _state(tid) in (
                "RD" if now < began + _UNINTERRUPTIBLE_S else "R"
            ):
                time.sleep(_POLL_S)
            self._at_rest.add(tid)

    def run(self, seized: Collection[int]) -> None:
        """`seized` are the threads so far, and grows."""
        deadline = time.monotonic() + _PATIENCE_S
        pause = partial(self._await_stops, seized, deadline)
        if not self._descendants.take_all(self._take, deadline, pause):
            self._note(f"{UNSETTLED}; --engine bpf misses none")
        for refusal in self._refusals[:_REFUSALS_TOLD]:
            self._note(f"a descendant is not traced: {refusal}")
        if len(self._refusals) > _REFUSALS_TOLD:
            self._note(f"{len(self._refusals):,} descendants in all could not be traced")
