"""Rows as a Perfetto trace: a track for each thread, and a slice for each call.

The operations of io_uring overlap, so a thread has as many further tracks as they need.
Under --sched each thread has a second track for its states, with an arrow for each wake-up.
"""

import heapq
from bisect import bisect_left
from collections.abc import Iterable

from ptrace_tui.format.columns import figures_of
from ptrace_tui.format.kinds import KINDS, Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import Pause, Waker
from ptrace_tui.report.exports import protobuf as pb
from ptrace_tui.report.remembering import Remembered
from ptrace_tui.report.splits import split_text, waker_name
from ptrace_tui.report.values import values_of
from ptrace_tui.report.writer import Writer
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import stack_for
from ptrace_tui.units import format_duration


def _state(name: str) -> bytes:
    return pb.text(pb.NAME, name) + pb.text(pb.CATEGORY, "sched")


_RUNNING, _THROTTLED, _QUEUED, _WAKES = map(_state, ("running", "throttled", "queued", "wakes"))
_PAUSES: dict[int, bytes] = {
    Pause.SLEEP: _state("sleeping"),
    Pause.DEEP_SLEEP: _state("sleeping"),
    Pause.DISK: _state("disk"),
}
_UNKNOWN = _state("unknown")
_OPERATION, _FOR_EVER = int(Kind.IO_URING), 2**63


class PerfettoWriter(Writer):
    def prepare(self) -> None:
        self._described = Remembered(self._description).get
        self._uuids: dict[object, int] = {}
        self._tracks: dict[int, bytes] = {}  # by Thread.id, which a new name changes
        self._state_tracks: dict[int, bytes] = {}
        self._lanes: dict[object, list[tuple[int, bytes]]] = {}  # heaps, by when each is free
        self._packets: list[bytes] = []
        self._stints_until = 0  # an offset in the session's file
        self._open: dict[object, tuple[int, ...]] = {}  # each thread's stint in progress
        self._arrows = 0

    def _description(self, row: Row) -> bytes:
        values = values_of(self.session, row, with_args=False)
        notes = {"text": values.text, "file": values.file, "ret": values.ret, "errno": values.errno}
        if values.type == "lost":
            notes["count"] = row.raw.args[0]
        annotations = b"".join([pb.annotation(key, value) for key, value in notes.items()])
        return pb.text(pb.NAME, values.name) + pb.text(pb.CATEGORY, values.type) + annotations

    def _describe_track(self, key: object, description: bytes) -> bytes:
        uuid = self._uuids.setdefault(key, len(self._uuids) + 1)
        self._packets.append(pb.track_packet(uuid, description))
        return pb.number(pb.TRACK, uuid)

    def _track(self, thread: Thread) -> bytes:
        if not thread.tid:
            name = "the traced process" if thread.id else "lost rows"
            return self._describe_track(None, pb.text(pb.TRACK_NAME, name))
        process, pid = process_key(thread), pb.number(pb.PID, thread.pid)
        if process not in self._uuids or thread.pid == thread.tid:
            called = pb.text(pb.PROCESS_NAME, thread.comm)
            self._describe_track(process, pb.nested(pb.PROCESS, pid + called))
        description = pid + pb.number(pb.TID, thread.tid) + pb.text(pb.THREAD_NAME, thread.comm)
        return self._describe_track((process, thread.tid), pb.nested(pb.THREAD, description))

    def _track_under(self, thread: Thread, name: str, number: int = 0) -> bytes:
        key = process_key(thread), thread.tid
        if key not in self._uuids:
            self._track(thread)
        description = pb.text(pb.TRACK_NAME, name) + pb.number(pb.PARENT, self._uuids[key])
        return self._describe_track((key, name, number), description)

    def _state_track(self, thread: Thread) -> bytes:
        if thread.id not in self._state_tracks:
            self._state_tracks[thread.id] = self._track_under(thread, "state")
        return self._state_tracks[thread.id]

    def _lane(self, row: Row) -> bytes:
        lanes = self._lanes.setdefault((process_key(row.thread), row.thread.tid), [])
        if lanes and lanes[0][0] <= row.ts_ns:
            track = heapq.heappop(lanes)[1]
        else:
            track = self._track_under(row.thread, "io_uring", len(lanes))
        heapq.heappush(lanes, (_FOR_EVER if row.unfinished else row.raw.end_ns, track))
        return track

    def _slice(self, track: bytes, start_ns: int, end_ns: int, event: bytes) -> None:
        if start_ns < end_ns:
            self._packets.append(pb.event_packet(start_ns, pb.BEGIN + track + event))
            self._packets.append(pb.event_packet(end_ns, pb.END + track))

    def _stint(self, thread: Thread, stint: tuple[int, ...]) -> None:
        _, woken_by, ran, left, woken, until, throttled, cpu, pause, waker, _ = stint
        track, arrow = self._state_track(thread), b""
        self._slice(track, ran, left, _RUNNING + pb.annotation("cpu", cpu))
        name = waker_name(self.session, waker, woken_by) or None
        self._slice(
            track, left, woken, _PAUSES.get(pause, _UNKNOWN) + pb.annotation("woken by", name)
        )
        other = self.session.threads.by_id(woken_by)
        if waker == Waker.THREAD and other.tid and woken < until:
            self._arrows += 1
            wakes = (
                pb.INSTANT + self._state_track(other) + _WAKES + pb.annotation("tid", thread.tid)
            )
            self._packets.append(pb.event_packet(woken, wakes + pb.flow(self._arrows, last=False)))
            arrow = pb.flow(self._arrows, last=True)
        self._slice(track, woken, woken + throttled, _THROTTLED + arrow)
        self._slice(track, woken + throttled, until, _QUEUED + (b"" if throttled else arrow))

    def _write(self) -> None:
        self.out.write(b"".join(self._packets))
        self._packets = []

    def _new_stints(self) -> None:
        """As they come, since a long live session drops the old ones."""
        scheduling = self.session.scheduling
        first = bisect_left(scheduling.frames, self._stints_until, key=lambda frame: frame.offset)
        for frame in scheduling.frames[first:]:
            self._stints_until = frame.end
            for stint in scheduling.read(frame).tolist():
                thread = self.session.threads.by_id(stint[0])
                self._open.pop(key := (process_key(thread), thread.tid), None)
                if thread.tid and stint[-1]:
                    self._open[key] = stint
                elif thread.tid:
                    self._stint(thread, stint)
            self._write()

    def rows(self, rows: Iterable[Row]) -> None:
        packets = self._packets
        for row in rows:
            raw, thread = row.raw, row.thread
            track = self._tracks.get(thread.id) or self._tracks.setdefault(
                thread.id, self._track(thread)
            )
            if raw.kind == _OPERATION and thread.tid:
                track = self._lane(row)
            event = track + self._described(row)
            if raw.tag and (frames := stack_for(self.session, row).shown(self.look.all_frames)):
                event += pb.annotation("stack", " < ".join(frame.name for frame in frames))
            if 0 <= raw.run_ns < raw.dur_ns:
                event += pb.annotation("spent", split_text(figures_of(raw)))
            if row.began_before_attach:
                event += pb.annotation("began", "before tracing did")
            elif row.ts_ns < 0:  # in a catch; Perfetto has no time before 0
                event += pb.annotation("began", f"{format_duration(-row.ts_ns)} before the catch")
            if self.session.marked and (mark := self.session.mark_of(row)):
                event += pb.annotation("trigger", mark.text)
            start_ns = max(row.ts_ns, 0)
            if row.unfinished:
                packets.append(pb.event_packet(start_ns, pb.BEGIN + event))
            elif raw.dur_ns > 0 and KINDS[raw.kind].timed and self.session.header.has_times:
                packets.append(pb.event_packet(start_ns, pb.BEGIN + event))
                packets.append(pb.event_packet(raw.end_ns, pb.END + track))
            else:
                packets.append(pb.event_packet(start_ns, pb.INSTANT + event))
        self._write()
        self._new_stints()

    def finish(self) -> None:
        self._new_stints()
        for stint in self._open.values():
            self._stint(self.session.threads.by_id(stint[0]), stint)
        self._write()

    def remark(self) -> str:
        lacks = not self.session.header.has_times
        return "the log has no times, so its rows are marks 1 ns apart" if lacks else ""
