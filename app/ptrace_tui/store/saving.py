"""Saving a session, or some of its rows, under a new name."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ptrace_tui.format.catches import Mark
from ptrace_tui.format.digests import DIGEST_KINDS, Digester
from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.frames import Damaged, Frame
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.left_out import LeftOut
from ptrace_tui.format.probes import Probe
from ptrace_tui.format.records import Count, End, HeaderEntry, Note
from ptrace_tui.format.snapshot import FoundProcess, ThreadState
from ptrace_tui.format.stints import SwitchedOn
from ptrace_tui.format.tracepoints import Tracepoint
from ptrace_tui.format.writer import encode_records, encode_start
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.extract import Extract
from ptrace_tui.store.file import Chunk
from ptrace_tui.store.new_file import NewFile
from ptrace_tui.store.places import writing
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session

_OF_ANY_PART = tuple(
    kind.KIND for kind in (Probe, Tracepoint, SwitchedOn, Note, Mark, LeftOut, Count, ThreadState)
)


class Chosen(NamedTuple):
    mask: Callable[[int, int], Mask]  # of the rows between two numbers
    stop: int  # no later row has been judged
    unfinished: Sequence[Row]
    why: str  # as a restriction of the header


def copies(session: Session, kinds: Sequence[str]) -> Iterator[bytes]:
    """Every chunk of these kinds, as it is."""
    return (_copy(session, f) for f in session.file.side_frames[:] if f.kind in kinds)


def _copy(session: Session, frame: Frame) -> bytes:
    return os.pread(session.file.descriptor, frame.end - frame.offset, frame.offset)


def _start(session: Session, *restrictions: str) -> bytes:
    every = [*session.header.restrictions, *restrictions]
    if session.start:
        every.append("--max-size, which dropped the oldest rows")
    return encode_start(dataclasses.replace(session.header, restrictions=every))


def _reason(session: Session) -> str:
    return session.end.reason if session.end else "saved"


def _whole(session: Session) -> Iterator[bytes]:
    """In the order of the original, so that names still come before their uses. It gets digests
    if it had none."""
    file, stop = session.file, session.stop
    chunks = [chunk.frame for chunk in file.chunks[:] if session.start <= chunk.start <= stop]
    digester = None if file.sections else Digester()
    left_out = HeaderEntry.KIND, End.KIND, *(DIGEST_KINDS if digester else ())
    others = [frame for frame in file.side_frames[:] if frame.kind not in left_out]
    yield _start(session)
    for frame in sorted([*chunks, *others, *session.scheduling.frames], key=lambda f: f.offset):
        yield (data := _copy(session, frame))
        if digester and frame.kind == EVENTS:
            try:
                events = file.read.events(frame)
            except Damaged:
                events = Events.from_rows([])
            if len(events) == frame.rows:
                yield digester.add(events, data)
            else:
                digester = Digester()
    totals, rows = session.totals, sum(frame.rows for frame in chunks)
    end = End(session.last_ns, _reason(session), rows, totals.lost_calls, totals.lost_other)
    yield from encode_records([end])


def _may_report_loss(session: Session, chunk: Chunk) -> bool:
    sections = session.file.sections_between(chunk.start, chunk.stop)
    any_loss = session.totals.lost_calls or session.totals.lost_other
    return bool(any_loss) and all(section.has_loss for section in sections)


def _chosen_rows(session: Session, chosen: Chosen) -> Iterator[Events]:
    """No filter hides a loss."""
    for chunk in session.file.chunks_between(session.start, chosen.stop):
        stop = min(chunk.stop, chosen.stop)
        wanted = chosen.mask(chunk.start, stop)
        if wanted.any() or _may_report_loss(session, chunk):
            events = session.read_chunk(chunk).slice(0, stop - chunk.start)
            if not session.file.is_damaged(chunk.frame):
                yield events.take(np.flatnonzero(wanted | (events["kind"] == Kind.LOST.value)))


def _part(session: Session, chosen: Chosen) -> Iterator[bytes]:
    extract, states = Extract(session), session.file.records(ThreadState)
    yield _start(session, chosen.why)
    counted = (thread.id for _, thread, _ in session.counts)
    yield from extract.threads([*counted, *(state.thread for state in states)])
    yield from copies(session, _OF_ANY_PART)
    yield from extract.rows(_chosen_rows(session, chosen))
    yield from extract.unfinished([row.raw for row in chosen.unfinished])
    yield from extract.stacks.of_tags(np.array([state.tag for state in states], np.int64))
    yield from extract.waits(session.last_ns)
    times = [*(extract.span or ()), *(row.ts_ns for row in chosen.unfinished)]
    first, last = min(times, default=0), max(times, default=-1)
    last = session.last_ns if chosen.unfinished else last
    for frame in session.scheduling.frames[:]:
        if frame.first_ns <= last and frame.last_ns >= first:
            stints = session.scheduling.read(frame)
            yield from extract.stints(
                stints[(stints["ran_ns"] <= last) & (stints["until_ns"] >= first)]
            )
    yield from extract.family((), since_ns=0, until_ns=2**63)
    pids = {pid for pid, _ in extract.processes}
    yield from encode_records([p for p in session.file.records(FoundProcess) if p.pid in pids])
    lacking = (f"of the session that this was taken from, {text}" for text in session.damage())
    yield from encode_records([Note(0, text) for text in lacking] if session.file.damaged else [])
    yield from extract.end(session.last_ns, _reason(session))


def save_chunks(path: str, chunks: Iterable[bytes]) -> None:
    """The path gets a whole session or stays as it was."""
    file = NewFile(path)
    try:
        with writing(path):
            with open(file.descriptor, "wb", closefd=False) as out:
                out.writelines(chunks)
            os.fsync(file.descriptor)
        file.commit()
    finally:
        file.abandon()
        os.close(file.descriptor)


def save_session(session: Session, path: str, chosen: Chosen | None = None) -> None:
    """Saves what has been read so far, or only some rows and what they refer to."""
    with session.trimmer.reading:
        save_chunks(path, _part(session, chosen) if chosen else _whole(session))
