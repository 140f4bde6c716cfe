"""Saving a session, or some of its rows, under a new name."""

import dataclasses
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.events import EVENTS
from ptrace_tui.format.frames import Frame
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import End, HeaderEntry
from ptrace_tui.format.writer import encode_events, encode_records, encode_start
from ptrace_tui.store.new_file import NewFile
from ptrace_tui.store.places import writing
from ptrace_tui.store.session import Session


def _copy(session: Session, frame: Frame) -> bytes:
    return os.pread(session.file.descriptor, frame.end - frame.offset, frame.offset)


def _chunks(session: Session, rows: NDArray[Any] | None, why: str) -> Iterator[bytes]:
    """In the order of the original, so that names still come before their uses."""
    columns = session.columns
    chunks = {
        chunk.frame: chunk
        for chunk in session.file.chunks[:]
        if columns.start <= chunk.start and chunk.stop <= columns.stop
    }
    others = [f for f in session.file.side_frames[:] if f.kind not in (HeaderEntry.KIND, End.KIND)]
    restrictions = list(session.header.restrictions)
    if rows is not None:
        restrictions.append(why)
    if columns.start:
        restrictions.append("--max-size, which dropped the oldest rows")
    yield encode_start(dataclasses.replace(session.header, restrictions=restrictions))
    count = 0
    for frame in sorted(
        [*chunks, *others, *session.scheduling.frames], key=lambda frame: frame.offset
    ):
        chunk = chunks.get(frame)
        if not chunk or rows is None:
            count += frame.rows if chunk else 0
            yield _copy(session, frame)
            continue
        events = session.events(chunk)
        wanted = events["kind"] == Kind.LOST  # no filter hides a loss
        wanted[rows[slice(*np.searchsorted(rows, (chunk.start, chunk.stop)))] - chunk.start] = True
        for part in events.take(np.flatnonzero(wanted)).split():
            count += len(part)
            yield encode_events(EVENTS, part)
    reason = session.end.reason if session.end else "saved"
    yield from encode_records(
        [End(session.last_ns, reason, count, session.totals.lost_calls, session.totals.lost_other)]
    )


def save_session(
    session: Session, path: str, rows: NDArray[Any] | None = None, why: str = "a filter"
) -> None:
    """Saves what has been read so far, or the rows with these numbers, which `why` chose.

    The path gets a whole session or stays as it was.
    """
    file = NewFile(path)
    try:
        with writing(path):
            with open(file.descriptor, "wb", closefd=False) as out, session.trimmer.reading:
                out.writelines(_chunks(session, None if rows is None else np.sort(rows), why))
            os.fsync(file.descriptor)
        file.commit()
    finally:
        file.abandon()
        os.close(file.descriptor)
