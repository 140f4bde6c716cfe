"""A window of the recent past, as a session of its own whose clock begins with it."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ptrace_tui.flight.carry import open_stints
from ptrace_tui.format.catches import Mark
from ptrace_tui.format.columns import EventFlag, RawEvent
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.left_out import LeftOut
from ptrace_tui.format.payload import LATE, OUT, pack_fields, parse_fields
from ptrace_tui.format.probes import Probe
from ptrace_tui.format.records import Note
from ptrace_tui.format.snapshot import FoundProcess
from ptrace_tui.format.stints import Stints, Waker
from ptrace_tui.format.tracepoints import Tracepoint
from ptrace_tui.format.writer import encode_records, encode_start
from ptrace_tui.store.extract import Extract
from ptrace_tui.store.saving import copies
from ptrace_tui.store.session import Session

MOST_MARKS = 1000
_AS_THEY_ARE = Probe.KIND, Tracepoint.KIND, FoundProcess.KIND, LeftOut.KIND


@dataclass
class Catch:
    start_ns: int
    until_ns: int
    wall_ns: int  # the Unix time at which the trace's clock read 0, as the machine's clock has it
    marks: list[Mark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _before_its_end(row: RawEvent) -> RawEvent:
    inputs = (f for f in parse_fields(row.payload) if not f.flags & OUT or f.flags & LATE)
    return RawEvent(
        row.kind,
        row.end_ns - row.dur_ns,
        **{name: getattr(row, name) for name in ("thread", "abi", "number", "cpu", "tag", "file")},
        flags=row.flags & EventFlag.BEFORE_ATTACH | EventFlag.NO_RESULT | EventFlag.UNFINISHED,
        args=row.args,
        payload=pack_fields(inputs),
    )


def _clipped(stints: Stints, start_ns: int, until_ns: int) -> Stints:
    """One that outlasts the window becomes a look at it in progress."""
    stints = stints.copy()
    asleep = stints["woken_ns"] > until_ns
    stints["waker"][asleep], stints["woken_by"][asleep] = Waker.NONE, 0
    stints["open"][stints["until_ns"] > until_ns] = 1
    for name in ("ran_ns", "left_ns", "woken_ns", "until_ns"):
        stints[name] = np.clip(stints[name], start_ns, until_ns)
    return stints


class CatchWriter:
    def __init__(self, session: Session, catch: Catch) -> None:
        """The session has the whole window, and a little more at each end."""
        self._session, self._catch = session, catch
        self.extract = Extract(session, catch.start_ns)
        self._outlasting: list[RawEvent] = []

    def _rows(self) -> Iterator[Events]:
        session, catch = self._session, self._catch
        for chunk in session.file.chunks:
            if chunk.frame.last_ns >= catch.start_ns:
                events = session.read_chunk(chunk)
                ends, durations = events["end_ns"], events["dur_ns"]
                late = ends > catch.until_ns
                going_on = late & (durations > 0) & (ends - durations <= catch.until_ns)
                going_on &= events.of_kinds((Kind.SYSCALL, Kind.IO_URING))
                outlasting = events.take(np.flatnonzero(going_on)).to_rows()
                self._outlasting += map(_before_its_end, outlasting)
                # A loss is told of a little after the rows that it lies among.
                since = ends - events["arg2"].view(np.int64)
                late &= ~((events["kind"] == Kind.LOST.value) & (since <= catch.until_ns))
                ends = np.where(late, ends, np.minimum(ends, catch.until_ns))
                events = Events(events.columns | {"end_ns": ends}, events.payload)
                yield events.take(np.flatnonzero(~late & (ends >= catch.start_ns)))

    def _stints(self) -> Iterator[Stints]:
        scheduling, start_ns = self._session.scheduling, self._catch.start_ns
        yield open_stints(self._session, start_ns)
        for frame in scheduling.frames:
            if frame.last_ns > start_ns:
                stints = scheduling.read(frame)
                within = (stints["until_ns"] > start_ns) & (stints["ran_ns"] < self._catch.until_ns)
                yield stints[within]

    def _preface(self) -> Iterator[bytes]:
        session, catch, origin_ns = self._session, self._catch, self._catch.start_ns
        header = dataclasses.replace(session.header, wall_ns=catch.wall_ns + origin_ns)
        yield encode_start(dataclasses.replace(header, command=[]) if origin_ns else header)
        yield from copies(session, _AS_THEY_ARE)
        yield from encode_records(
            [
                dataclasses.replace(on, time_ns=max(on.time_ns - origin_ns, 0))
                for on in session.scheduling.switched_on.values()
                if on.time_ns <= catch.until_ns
            ]
        )
        notes = [Note(max(note.time_ns - origin_ns, 0), note.text) for note in session.notes]
        yield from encode_records(notes + [Note(0, text) for text in catch.notes])
        yield from encode_records(
            [
                dataclasses.replace(
                    mark, time_ns=mark.time_ns - origin_ns, began_ns=mark.began_ns - origin_ns
                )
                for mark in catch.marks
            ]
        )

    def chunks(self) -> Iterator[bytes]:
        session, extract = self._session, self.extract
        start_ns, until_ns = self._catch.start_ns, self._catch.until_ns
        yield from self._preface()
        yield from extract.rows(self._rows())
        blocked = [row.raw for row in session.unfinished() if row.ts_ns <= until_ns]
        yield from extract.unfinished(blocked + self._outlasting)
        yield from extract.waits(until_ns)
        for stints in self._stints():
            yield from extract.stints(_clipped(stints, start_ns, until_ns))
        alive = [
            key
            for key, process in session.processes.items()
            if (process.started_ns or 0) <= until_ns and (process.ended_ns or until_ns) >= start_ns
        ]
        yield from extract.family(alive, start_ns, until_ns)
        yield from extract.end(until_ns, "caught")
