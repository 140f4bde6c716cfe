"""The rows that a filter has let through."""

import bisect
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.store.columns import Mask
from ptrace_tui.store.session import Session

_BLOCK = 1 << 16
_NONE, _ALL = np.zeros(_BLOCK // 8, np.uint8), np.full(_BLOCK // 8, 0xFF, np.uint8)


class _Block(NamedTuple):
    before: int  # matches in earlier blocks
    bits: NDArray[np.uint8]

    def mask(self) -> Mask:
        return np.unpackbits(self.bits, count=_BLOCK).view(np.bool_)


class Selection:
    """One bit a row at most. One thread appends; any thread may read."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._blocks: list[_Block] = []
        self._base = self.scanned = session.start
        self._matches = 0

    def append(self, start: int, mask: Mask) -> None:
        """Rows between `scanned` and `start` were dropped unjudged, and do not match."""
        index, used = divmod(self.scanned - self._base, _BLOCK)
        earlier = self._blocks[index].mask()[:used] if used else mask[:0]
        joined = np.concatenate((earlier, np.zeros(start - self.scanned, np.bool_), mask))
        total = self._blocks[index].before if used else self._matches
        blocks = []
        for at in range(0, len(joined), _BLOCK):
            count = int(np.count_nonzero(own := joined[at : at + _BLOCK]))
            bits = _ALL if count == _BLOCK else np.packbits(own) if count else _NONE
            blocks.append(_Block(total, bits))
            total += count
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
        return self._matches_before(self._session.start)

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
