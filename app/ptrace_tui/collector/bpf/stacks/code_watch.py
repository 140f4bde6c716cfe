"""Measuring generated code, and giving times to its changes.

Neither a perf map nor a JVM says when its code was replaced, only that it was between two looks.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

from ptrace_tui.symbols.address_space import Layouts

Change = tuple[int, Callable[[], None]]  # when it happened, and what tells the layouts

_BUSY_S, _IDLE_S = 0.004, 0.05
_REST = 20  # a pause is so many times the work at least


class CodeWatch:
    def __init__(self, layouts: Layouts, clock_offset: int) -> None:
        self._layouts = layouts
        self._clock_offset = clock_offset
        self._looked_ns = 0
        self.next_look = 0.0  # by the monotonic clock

    def look(self) -> Iterator[Change]:
        began, watched = time.thread_time(), list(self._layouts.generated)
        earlier_ns, self._looked_ns = self._looked_ns, time.monotonic_ns() + self._clock_offset
        for code in watched:
            if moments := code.poll():
                yield earlier_ns, partial(self._layouts.reached, code, moments[0])
                yield self._looked_ns, partial(self._layouts.reached, code, moments[1])
        pause = _BUSY_S if any(code.is_measured for code in watched) else _IDLE_S
        self.next_look = time.monotonic() + max(pause, _REST * (time.thread_time() - began))
