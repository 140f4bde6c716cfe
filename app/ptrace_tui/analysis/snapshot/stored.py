"""The records that only a snapshot has."""

import contextlib

from ptrace_tui.format.frames import Damaged
from ptrace_tui.format.records import R
from ptrace_tui.store.session import Session


def stored(session: Session, kind: type[R]) -> list[R]:
    found: list[R] = []
    session.file.read.skipped.chunk_kinds.pop(kind.KIND, None)
    for frame in session.file.side_frames:
        if frame.kind == kind.KIND:
            with contextlib.suppress(Damaged):
                found += session.file.read.records(frame, kind)
    return found
