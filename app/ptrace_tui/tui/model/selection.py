"""The rows that a filter lets through, in the order in which they are listed."""

import bisect
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.session import Session

SLOWEST_KEPT = 100_000
_BLOCK = 1 << 16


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
        return self._session.columns.stop

    def __len__(self) -> int:
        return len(self._session.columns)

    def place_of(self, row: int) -> int:
        columns = self._session.columns
        return min(max(row - columns.start, 0), len(columns))

    def rows(self, start: int, stop: int) -> list[int]:
        columns = self._session.columns
        return list(range(columns.start, columns.stop)[start:stop])

    def mask(self, start: int, stop: int) -> Mask:
        return np.ones(stop - start, np.bool_)


class _Block(NamedTuple):
    before: int  # matches in earlier blocks
    bits: NDArray[np.uint8]

    def mask(self) -> Mask:
        return np.unpackbits(self.bits, count=_BLOCK).view(np.bool_)


class Selection:
    """One bit a row. One thread appends; any thread may read."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._blocks: list[_Block] = []
        self._base = self.scanned = session.columns.start
        self._matches = 0

    def append(self, start: int, mask: Mask) -> None:
        """Rows between `scanned` and `start` were dropped unjudged, and do not match."""
        index, used = divmod(self.scanned - self._base, _BLOCK)
        earlier = self._blocks[index].mask()[:used] if used else mask[:0]
        joined = np.concatenate((earlier, np.zeros(start - self.scanned, np.bool_), mask))
        total = self._blocks[index].before if used else self._matches
        blocks = []
        for at in range(0, len(joined), _BLOCK):
            blocks.append(_Block(total, np.packbits(joined[at : at + _BLOCK])))
            total += int(np.count_nonzero(joined[at : at + _BLOCK]))
        self._blocks[index:] = blocks
        self.scanned, self._matches = start + len(mask), total

    def _matches_before(self, row: int) -> int:
        row = min(row, self.scanned)
        if row <= self._base:
            return 0
        index, last = divmod(row - 1 - self._base, _BLOCK)
        block = self._blocks[index]
        return block.before + int(np.count_nonzero(block.mask()[: last + 1]))

    def _dropped(self) -> int:
        return self._matches_before(self._session.columns.start)

    def __len__(self) -> int:
        return max(self._matches - self._dropped(), 0)

    def place_of(self, row: int) -> int:
        return max(self._matches_before(row) - self._dropped(), 0)

    def rows(self, start: int, stop: int) -> list[int]:
        dropped = self._dropped()
        at, stop = start + dropped, min(stop + dropped, self._matches)
        found: list[int] = []
        while at < stop:
            index = bisect.bisect_right(self._blocks, at, key=lambda block: block.before) - 1
            block = self._blocks[index]
            places = np.flatnonzero(block.mask())[at - block.before : stop - block.before]
            found += (places + self._base + index * _BLOCK).tolist()
            at += len(places)
        return found

    def mask(self, start: int, stop: int) -> Mask:
        """For rows that have been scanned."""
        first, skipped = divmod(start - self._base, _BLOCK)
        blocks = self._blocks[first : (stop - self._base - 1) // _BLOCK + 1]
        masks = [block.mask() for block in blocks] or [np.zeros(0, np.bool_)]
        return np.concatenate(masks)[skipped : skipped + stop - start]


class Slowest:
    """The longest calls seen so far, longest first."""

    def __init__(self, start: int) -> None:
        self.start = self.scanned = start
        self._rows = self._durations = np.empty(0, np.int64)

    def add(self, columns: Columns, mask: Mask) -> None:
        floor = self._durations[-1] if len(self._durations) == SLOWEST_KEPT else -1
        places = np.flatnonzero(mask & (columns.dur > floor))
        if len(places):
            durations = np.concatenate((self._durations, columns.dur[places]))
            order = np.argsort(-durations, kind="stable")[:SLOWEST_KEPT]
            self._rows = np.concatenate((self._rows, places + columns.start))[order]
            self._durations = durations[order]
        self.scanned = columns.stop

    def __len__(self) -> int:
        return len(self._rows)

    def place_of(self, row: int) -> int:
        places = np.flatnonzero(self._rows == row)
        return int(places[0]) if len(places) else 0

    def rows(self, start: int, stop: int) -> list[int]:
        return list(self._rows[start:stop].tolist())
