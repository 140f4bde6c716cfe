"""What a section's digest says, in the terms of a session."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import TIMED, Cells
from ptrace_tui.format.columns import UNKNOWN
from ptrace_tui.format.digests import Mentions, Tallies
from ptrace_tui.format.frames import Damaged
from ptrace_tui.store.columns import Columns
from ptrace_tui.store.file import RowSection
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.session import Session


class Alike(NamedTuple):
    """Cells, each with the columns of a row that stands for all of its own."""

    columns: Columns  # only `call`, `status` and a failure's `result`; by thread, `thread` too
    key: NDArray[np.int64]
    rows: NDArray[np.int64]
    total_ns: NDArray[np.int64]
    least_ns: NDArray[np.int64]  # as with rows, -1 if unknown
    most_ns: NDArray[np.int64]
    step_ns: int  # of the keys by time


def tallies_of(session: Session, section: RowSection, table: str) -> Alike | None:
    """`table` is a member of Tallies. None if they are damaged, and the rows have to be read."""
    try:
        tallies = session.file.read.record(section.tallies, Tallies)
        cells = Cells.from_bytes(getattr(tallies, table), section.stop - section.start)
        events = cells.as_events(cells.key if table == "by_thread" else None)
        columns = index_events(0, events, session.calls, session.threads, None)
    except (Damaged, ValueError):
        session.file.note_damage(section.tallies)
        return None
    timed = cells.outcome & TIMED != 0
    least, most = (np.where(timed, ns, UNKNOWN) for ns in (cells.least_ns, cells.most_ns))
    total = cells.total_ns * timed
    return Alike(columns, cells.key, cells.rows, total, least, most, max(tallies.step_ns, 1))


def mentions_of(session: Session, section: RowSection) -> tuple[NDArray[np.uint32], bytes] | None:
    try:
        mentions = session.file.read.record(section.mentions, Mentions)
        return np.frombuffer(mentions.names, "<u4"), mentions.texts
    except (Damaged, ValueError):
        session.file.note_damage(section.mentions)
        return None
