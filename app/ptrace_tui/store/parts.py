"""Going through rows without holding them: a stretch at a time, and each stretch in parts."""

from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.format.digests import SECTION_ROWS
from ptrace_tui.format.events import Events
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.file import RowSection, runs_of
from ptrace_tui.store.files import Files
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.session import Session


class RowStretch(NamedTuple):
    start: int
    stop: int
    section: RowSection | None = None  # that it is all or a part of

    @property
    def whole_section(self) -> RowSection | None:
        return self.section if self.section and self.section[:2] == self[:2] else None


class RowPart(NamedTuple):
    columns: Columns
    files: Files  # the session's, or a table in passing
    events: Events | None = None  # if they had to be read


def _cut(start: int, stop: int) -> Iterator[RowStretch]:
    for at in range(start, stop, SECTION_ROWS):
        yield RowStretch(at, min(at + SECTION_ROWS, stop))


def stretches_between(session: Session, start: int, stop: int) -> list[RowStretch]:
    at, stop = max(start, session.start), min(stop, session.stop)
    found: list[RowStretch] = []
    for section in session.file.sections_between(at, stop) if at < stop else ():
        found += _cut(at, section.start)
        found.append(RowStretch(max(at, section.start), min(stop, section.stop), section))
        at = section.stop
    return [*found, *_cut(at, stop)]


def parts_of(
    session: Session, stretch: RowStretch, wanted: Mask | None = None, *, named: bool = False
) -> Iterator[RowPart]:
    """In order. It may leave out rows that are not `wanted`, and unless they are to be `named`, the
    columns that tell of files: see `index_events`."""
    start, stop, resident = stretch.start, stretch.stop, session.resident
    stored_stop = min(stop, resident.start)
    chunks = session.file.chunks_between(max(start, session.start), stored_stop)
    if wanted is not None:
        chunks = [c for c in chunks if wanted[max(c.start - start, 0) : c.stop - start].any()]
    for run in runs_of(chunks) if start < stored_stop else ():
        first, last = max(run[0].start, start), min(run[-1].stop, stored_stop)
        events = Events.joined(list(map(session.read_chunk, run)))
        events = events.slice(first - run[0].start, last - run[0].start)
        files = session.in_passing.table()
        tables = session.calls, session.threads, files if named else None
        yield RowPart(index_events(first, events, *tables), files, events)
    if stop > max(start, resident.start):
        yield RowPart(resident.between(start, stop), session.files)
