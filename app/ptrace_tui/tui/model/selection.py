"""The rows that a filter lets through, in the order in which they are listed."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.store.columns import Mask
from ptrace_tui.store.session import Session

SLOWEST_KEPT = 100_000


class Listing(Protocol):
    def __len__(self) -> int: ...

    def place_of(self, row: int) -> int:
        """Where the row is listed, or would be."""

    def rows(self, start: int, stop: int) -> list[int]:
        """The numbers of the rows between two places."""


class Everything:
    """The selection of the empty filter."""

    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def scanned(self) -> int:
        """Rows before this one have been judged."""
        return self._session.stop

    def __len__(self) -> int:
        return self._session.stop - self._session.start

    def place_of(self, row: int) -> int:
        return min(max(row - self._session.start, 0), len(self))

    def rows(self, start: int, stop: int) -> list[int]:
        return list(range(self._session.start, self._session.stop)[start:stop])

    def mask(self, start: int, stop: int) -> Mask:
        return np.ones(stop - start, np.bool_)


class Slowest:
    """The longest calls seen so far, longest first."""

    def __init__(self, start: int) -> None:
        self.start = self.scanned = start
        self._rows = self._durations = np.empty(0, np.int64)

    @property
    def floor_ns(self) -> int:
        """What a call must outlast to be listed."""
        return int(self._durations[-1]) if len(self._durations) == SLOWEST_KEPT else -1

    def add(self, rows: NDArray[np.int64], durations: NDArray[np.int64], scanned: int) -> None:
        if (longer := durations > self.floor_ns).any():
            durations = np.concatenate((self._durations, durations[longer]))
            order = np.argsort(-durations, kind="stable")[:SLOWEST_KEPT]
            self._rows = np.concatenate((self._rows, rows[longer]))[order]
            self._durations = durations[order]
        self.scanned = scanned

    def __len__(self) -> int:
        return len(self._rows)

    def place_of(self, row: int) -> int:
        places = np.flatnonzero(self._rows == row)
        return int(places[0]) if len(places) else 0

    def rows(self, start: int, stop: int) -> list[int]:
        return list(self._rows[start:stop].tolist())
