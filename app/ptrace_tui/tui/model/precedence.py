"""Keys go before background work, which would keep the interpreter's lock and a CPU from them."""

import contextlib
import os
import threading

_BEHIND_THE_KEYS = 7  # as a nice value
_LONGEST_S = 0.06  # that work waits for one key


class Precedence:
    def __init__(self) -> None:
        self._drawn = threading.Event()
        self._drawn.set()

    def key_came(self) -> None:
        self._drawn.clear()

    def key_shows(self) -> None:
        self._drawn.set()

    @property
    def key_waits(self) -> bool:
        return not self._drawn.is_set()

    def give_way(self) -> None:
        """From a background thread, between two steps of its work."""
        if self.key_waits and not self._drawn.wait(_LONGEST_S):
            self._drawn.set()  # it was no key of ours, or takes long


def stand_back() -> None:
    """Lowers this thread's priority; not far, since the keys wait while it has the lock."""
    with contextlib.suppress(OSError):
        os.nice(_BEHIND_THE_KEYS)
