"""Adding a session's rows to a tally: from digests where they tell, and else on every core."""

from collections.abc import Callable, Iterator
from typing import ClassVar, Self

from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.file import RowSection
from ptrace_tui.store.parts import RowPart, RowStretch, parts_of
from ptrace_tui.store.session import Session
from ptrace_tui.store.sweeping import Effort, sweep


class RowTally:
    """Its memory does not grow with the number of rows. One thread may add while others read."""

    NAMES_FILES: ClassVar[bool] = False  # it needs the columns that tell of files

    def add(self, session: Session, columns: Columns, mask: Mask | None = None) -> None:
        """`mask` picks the rows that count; without one, all do."""
        raise NotImplementedError

    def add_part(self, session: Session, part: RowPart, mask: Mask) -> None:
        self.add(session, part.columns, mask)

    def add_section(self, session: Session, section: RowSection) -> bool:
        """Adds all of its rows unread, if its digest tells enough."""
        return False

    def fresh(self) -> Self:
        """An empty one like it. What it then takes in can be pickled, for `merge`."""
        return type(self)()

    def merge(self, session: Session, other: Self) -> None:
        """`other` has later rows."""
        raise NotImplementedError


def add_stretch(
    tally: RowTally,
    session: Session,
    stretch: RowStretch,
    mask: Mask,
    check: Callable[[], None] = lambda: None,
) -> None:
    section = stretch.whole_section
    if not mask.any() or (section and mask.all() and tally.add_section(session, section)):
        return
    for part in parts_of(session, stretch, mask, named=tally.NAMES_FILES):
        check()
        first = part.columns.start - stretch.start
        tally.add_part(session, part, mask[first : first + len(part.columns)])


def add_stretches(
    tally: RowTally,
    session: Session,
    stretches: list[RowStretch],
    choose: Callable[[RowStretch], Mask],
    effort: Effort,
) -> Iterator[int]:
    """After each, it yields the row that it has come to. `choose` may run in a fork."""

    def work(stretch: RowStretch) -> RowTally:
        own = tally.fresh()
        add_stretch(own, session, stretch, choose(stretch), effort.check)
        return own

    resident = session.resident
    stored = [stretch for stretch in stretches if stretch.start < resident.start]
    for stretch, own in zip(stored, sweep(session, stored, work, effort), strict=True):
        tally.merge(session, own)
        yield stretch.stop
    for stretch in stretches[len(stored) :]:
        effort.check()
        add_stretch(tally, session, stretch, choose(stretch), effort.check)
        yield stretch.stop
