"""Rows as a Perfetto trace: a track for each thread, and a slice for each call.

The few protobuf messages that this takes are encoded here, which needs no dependency and is
quicker than building objects. The numbers are those of Perfetto's trace.proto.
"""

from collections.abc import Iterable
from functools import cache

from ptrace_tui.escape import printable
from ptrace_tui.format.kinds import KINDS
from ptrace_tui.format.records import Thread
from ptrace_tui.report.remembering import Remembered
from ptrace_tui.report.values import values_of
from ptrace_tui.report.writer import Writer
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import stack_of

_PACKET = 1  # of Trace
_TIMESTAMP, _SEQUENCE, _EVENT, _DESCRIPTOR = 8, 10, 11, 60  # of TracePacket
_ANNOTATION, _TYPE, _TRACK, _CATEGORY, _NAME = 4, 9, 11, 22, 23  # of TrackEvent
_UUID, _TRACK_NAME, _PROCESS, _THREAD = 1, 2, 3, 4  # of TrackDescriptor
_PID, _TID, _THREAD_NAME, _PROCESS_NAME = 1, 2, 5, 6  # of ThreadDescriptor and ProcessDescriptor
_INT_VALUE, _STRING_VALUE, _KEY = 4, 6, 10  # of DebugAnnotation


def _long_varint(value: int) -> bytes:
    value &= 2**64 - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)
    return bytes(out)


_SHORT_VARINTS = [_long_varint(value) for value in range(2048)]


def _varint(value: int) -> bytes:
    return _SHORT_VARINTS[value] if 0 <= value < 2048 else _long_varint(value)


def _number(field: int, value: int) -> bytes:
    return _SHORT_VARINTS[field << 3] + _varint(value)


def _bytes(field: int, data: bytes) -> bytes:
    return _SHORT_VARINTS[field << 3 | 2] + _varint(len(data)) + data


def _text(field: int, text: str | bytes) -> bytes:
    return _bytes(field, printable(text).encode())


@cache
def _key(key: str) -> bytes:
    return _text(_KEY, key)


def _annotation(key: str, value: object) -> bytes:
    if value is None:
        return b""
    if isinstance(value, int) and value < 2**63:
        return _bytes(_ANNOTATION, _key(key) + _number(_INT_VALUE, value))
    return _bytes(_ANNOTATION, _key(key) + _text(_STRING_VALUE, str(value)))


_BEGIN, _END, _INSTANT = (_number(_TYPE, kind) for kind in (1, 2, 3))
_ONE_SEQUENCE = _number(_SEQUENCE, 1)


def _event(time_ns: int, event: bytes) -> bytes:
    timestamp = _number(_TIMESTAMP, max(time_ns, 0))
    return _bytes(_PACKET, timestamp + _ONE_SEQUENCE + _bytes(_EVENT, event))


class PerfettoWriter(Writer):
    def prepare(self) -> None:
        self._described = Remembered(self._description).get
        self._uuids: dict[object, int] = {}
        self._tracks: dict[int, bytes] = {}  # by Thread.id, which a new name changes
        self._packets: list[bytes] = []

    def _description(self, row: Row) -> bytes:
        values = values_of(self.session, row, with_args=False)
        notes = {"text": values.text, "file": values.file, "ret": values.ret, "errno": values.errno}
        if values.type == "lost":
            notes["count"] = row.raw.args[0]
        annotations = b"".join([_annotation(key, value) for key, value in notes.items()])
        return _text(_NAME, values.name) + _text(_CATEGORY, values.type) + annotations

    def _describe_track(self, key: object, description: bytes) -> int:
        uuid = self._uuids.setdefault(key, len(self._uuids) + 1)
        descriptor = _bytes(_DESCRIPTOR, _number(_UUID, uuid) + description)
        self._packets.append(_bytes(_PACKET, _ONE_SEQUENCE + descriptor))
        return uuid

    def _track(self, thread: Thread) -> bytes:
        if not thread.tid:
            return _number(_TRACK, self._describe_track(None, _text(_TRACK_NAME, "lost rows")))
        process, pid = process_key(thread), _number(_PID, thread.pid)
        if process not in self._uuids or thread.pid == thread.tid:
            self._describe_track(process, _bytes(_PROCESS, pid + _text(_PROCESS_NAME, thread.comm)))
        description = pid + _number(_TID, thread.tid) + _text(_THREAD_NAME, thread.comm)
        uuid = self._describe_track((process, thread.tid), _bytes(_THREAD, description))
        return _number(_TRACK, uuid)

    def rows(self, rows: Iterable[Row]) -> None:
        packets = self._packets = []
        for row in rows:
            raw, thread = row.raw, row.thread
            track = self._tracks.get(thread.id) or self._tracks.setdefault(
                thread.id, self._track(thread)
            )
            event = track + self._described(row)
            if raw.tag and (frames := stack_of(self.session, row)):
                event += _annotation("stack", " < ".join(frame.name for frame in frames))
            if row.began_before_attach:
                event += _annotation("began", "before tracing did")
            if row.unfinished:
                packets.append(_event(row.ts_ns, _BEGIN + event))
            elif raw.dur_ns > 0 and KINDS[raw.kind].timed:
                packets.append(_event(row.ts_ns, _BEGIN + event))
                packets.append(_event(raw.end_ns, _END + track))
            else:
                packets.append(_event(row.ts_ns, _INSTANT + event))
        self.out.write(b"".join(packets))
