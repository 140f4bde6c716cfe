"""What is known of some rows without reading them, and what a filter can tell from that."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.store.columns import Mask
from ptrace_tui.store.file import RowSection
from ptrace_tui.store.sections import Alike, mentions_of
from ptrace_tui.store.session import Session


class Verdict(NamedTuple):
    """For each cell, whether any of its rows may pass, and whether all of them must."""

    may: Mask
    must: Mask


class Sketch:
    def __init__(
        self, session: Session, cells: Alike, rows: tuple[int, int], starts_ns: tuple[int, int]
    ) -> None:
        """The cells are by thread. The pairs are each of the least and the greatest."""
        self.session, self.cells, self.rows, self.starts_ns = session, cells, rows, starts_ns

    def verdict(self, may: bool | Mask, must: bool | Mask = False) -> Verdict:
        size = len(self.cells.rows)
        return Verdict(np.broadcast_to(may, size), np.broadcast_to(must, size))

    def amended(self, field: str, verdict: Verdict) -> Verdict:
        """A sketch may know less of a field than its cells suggest, or more."""
        return verdict

    def has_text(self, text: bytes) -> bool:
        """Whether a path or an address that the rows give may have this in it."""
        return True

    def uses_any(self, names: NDArray[np.uint32]) -> bool:
        """Given the low bits of their ids, sorted."""
        return True


class SectionSketch(Sketch):
    def __init__(self, session: Session, section: RowSection, cells: Alike) -> None:
        rows = section.start, section.stop - 1
        super().__init__(session, cells, rows, (section.first_start_ns, section.last_start_ns))
        self._section = section
        self._known: tuple[NDArray[np.uint32], bytes] | None = None

    def _mentions(self) -> tuple[NDArray[np.uint32], bytes] | None:
        self._known = self._known or mentions_of(self.session, self._section)
        return self._known

    def has_text(self, text: bytes) -> bool:
        return not (mentions := self._mentions()) or text in mentions[1]

    def uses_any(self, names: NDArray[np.uint32]) -> bool:
        if not (mentions := self._mentions()):
            return True
        used = mentions[0]
        return bool((names.searchsorted(used, "right") > names.searchsorted(used)).any())
