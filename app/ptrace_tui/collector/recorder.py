"""From an engine's records to the chunks of a session, within the limits that the user set."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ptrace_tui.collector.clock import Clock
from ptrace_tui.collector.lanes import side_by_side
from ptrace_tui.collector.output import SessionOutput
from ptrace_tui.collector.secrets.masking import Masking, calls_named
from ptrace_tui.format.columns import EventFlag, RawEvent
from ptrace_tui.format.digests import Digester, Summed, summed_ahead
from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.header import Header
from ptrace_tui.format.kinds import COUNTED, PROCESS_KINDS, Kind
from ptrace_tui.format.records import End, Note, Record
from ptrace_tui.format.writer import encode_events, encode_processes, encode_records, encode_start
from ptrace_tui.protocol import Recording
from ptrace_tui.units import format_size

_END_RESERVE = 4096


class _Encoded(NamedTuple):
    events: Events
    processes: bytes
    rows: bytes
    summed: Summed | None


def _encoded(part: Events) -> _Encoded:
    return _Encoded(part, encode_processes(part), encode_events(EVENTS, part), summed_ahead(part))


class Recorder:
    """Engines hand over names and threads before the rows that use them, and rows in order."""

    def __init__(self, output: SessionOutput, recording: Recording) -> None:
        self.output = output
        self._recording = recording
        self.clock = Clock()
        self.first_row_ns: int | None = None
        self.stop_reason: str | None = None  # set once a limit is reached
        self._runs_a_command = False
        self._calls = 0
        self._rows = 0
        self._lost = [0, 0]
        self._unreported = [0, 0]
        # The last two times at which all loss was reported. What is counted after the later one
        # may have been lost since the earlier.
        self._whole_until = 0, 0
        self._rings_unseen = ""
        self._digester = Digester()
        self.mask = Masking(recording)

    def now(self) -> int:
        return self.clock.now()

    def begin(self, header: Header) -> None:
        self._runs_a_command = bool(header.command)
        self.output.write(encode_start(header))

    def chunk(self, chunk: bytes, *, droppable: bool = False, last: bool = False) -> bool:
        if last:  # room is kept for these
            return self.output.write(chunk, last=True)
        if self._over_max_size(len(chunk)):
            self.stop_reason = "max-size"
        return self.stop_reason != "max-size" and self.output.write(chunk, droppable=droppable)

    def _over_max_size(self, more: int) -> bool:
        limit = self._recording.max_size
        return limit is not None and self.output.size + more + _END_RESERVE > limit

    def records(self, records: Sequence[Record]) -> None:
        for chunk in encode_records(records):
            self.chunk(chunk)

    def note(self, text: str) -> None:
        self.records([Note(self.now(), text)])

    def cannot_see_rings(self, why: str) -> None:
        """The user is told if a target turns out to use io_uring."""
        self._rings_unseen = why

    def events(self, *batches: Events) -> None:
        """Several are encoded side by side."""
        parts = [part for events in batches for part in self._admitted(events)]
        for encoded in side_by_side(_encoded, parts, len(batches)):
            self._write_rows(encoded)

    def _admitted(self, events: Events) -> Iterable[Events]:
        if self.stop_reason or not len(events):
            return ()
        if self._rings_unseen and calls_named(events, "io_uring_setup", "io_uring_enter").any():
            self.note(f"io_uring is in use, but its operations have no rows: {self._rings_unseen}")
            self._rings_unseen = ""
        if self.first_row_ns is None:
            self.first_row_ns = int(events["end_ns"][0])
        return self.mask(self._within_event_limit(self._after_the_delay(events))).split()

    def _write_rows(self, encoded: _Encoded) -> None:
        """What does not fit is halved until it does: a chunk can be larger than all the room."""
        if self._is_full():
            return
        part, processes, rows, summed = encoded
        size = len(processes) + len(rows)
        if len(part) > 1 and (self._over_max_size(size) or not self.output.has_room(size)):
            self._write_rows(_encoded(part.slice(0, len(part) // 2)))
            self._write_rows(_encoded(part.slice(len(part) // 2, len(part))))
            return
        if processes:
            self.chunk(processes)
        if self.chunk(rows, droppable=True):
            self._count_rows(part, rows, summed)
        elif not self._is_full():
            calls = int(np.count_nonzero(part["kind"] == Kind.SYSCALL.value))
            self._add_loss(calls, len(part) - calls)

    def _count_rows(self, events: Events, chunk: bytes, summed: Summed | None = None) -> None:
        """A session is whole without a digest, so none is a reason to stop."""
        self._rows += len(events)
        digest = self._digester.add(events, chunk, summed)
        if digest and not self._over_max_size(len(digest)) and self.output.has_room(len(digest)):
            self.chunk(digest, droppable=True)

    def _is_full(self) -> bool:
        """Rows past this point are not lost: the recording has stopped."""
        return self.stop_reason == "max-size" or bool(self.output.stop_reason)

    def _after_the_delay(self, events: Events) -> Events:
        """What tells who the processes are is kept from the start."""
        if not self._recording.delay_ns or self.first_row_ns is None:
            return events
        began_ns = self.first_row_ns if self._runs_a_command else 0
        due = events["end_ns"] >= began_ns + self._recording.delay_ns
        injected = events["flags"] & int(EventFlag.INJECTED) != 0
        return events.take(np.flatnonzero(due | injected | events.of_kinds(PROCESS_KINDS)))

    def _within_event_limit(self, events: Events) -> Events:
        if self._recording.max_events is None:
            return events
        counted = np.flatnonzero(events.of_kinds(COUNTED))
        room = self._recording.max_events - self._calls
        self._calls += len(counted)
        if len(counted) < room:
            return events
        self.stop_reason = "max-events"
        return events.slice(0, int(counted[room - 1]) + 1)

    def _add_loss(self, calls: int, other: int) -> None:
        self._unreported = [self._unreported[0] + calls, self._unreported[1] + other]

    def lost(self, calls: int, other: int) -> None:
        """Tell of a loss before handing over the rows around it, which may reach a limit."""
        if not self.stop_reason:
            self._add_loss(calls, other)

    def report_loss(self, *, last: bool = False) -> None:
        """Adds a row for what was lost since the last one, if anything was."""
        now = self.now()
        if not any(self._unreported):
            self._whole_until = self._whole_until[1], now
            return
        span_ns = max(now - self._whole_until[0], 1)
        row = RawEvent(Kind.LOST, now, args=(*self._unreported, span_ns, 0, 0, 0))
        events = Events.from_rows([row])
        chunk = encode_events(EVENTS, events)
        if self.chunk(chunk, droppable=True, last=last):
            self._count_rows(events, chunk)
            self._lost = [a + b for a, b in zip(self._lost, self._unreported, strict=True)]
            self._unreported = [0, 0]
            self._whole_until = self._whole_until[1], now

    def end(self, reason: str) -> None:
        self.report_loss(last=True)
        last: list[Record] = [End(self.now(), reason, self._rows, *self._lost)]
        if reason == "max-size":
            size = format_size(self._recording.max_size or 0)
            last.insert(0, Note(self.now(), f"the recording stopped at --max-size ({size})"))
        if reason == "terminated":
            last.insert(0, Note(self.now(), "the collector got SIGTERM, and stopped tracing"))
        if self.output.failure:
            last.insert(0, Note(self.now(), self.output.failure))
        for record in last:
            self.chunk(b"".join(encode_records([record])), last=True)
        self.output.close()
