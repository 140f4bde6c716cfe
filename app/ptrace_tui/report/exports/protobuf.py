"""The few protobuf messages that a Perfetto trace takes.

Encoding them here needs no dependency, and is quicker than building objects. The numbers are those
of Perfetto's trace.proto.
"""

from functools import cache

from ptrace_tui.escape import printable

_PACKET = 1  # of Trace
_TIMESTAMP, _SEQUENCE, _EVENT, _DESCRIPTOR = 8, 10, 11, 60  # of TracePacket
_ANNOTATION, _TYPE, TRACK, CATEGORY, NAME = 4, 9, 11, 22, 23  # of TrackEvent
_FLOW, _LAST_FLOW = 47, 48  # of TrackEvent
UUID, TRACK_NAME, PROCESS, THREAD, PARENT = 1, 2, 3, 4, 5  # of TrackDescriptor
PID, TID, THREAD_NAME, PROCESS_NAME = 1, 2, 5, 6  # of ThreadDescriptor and ProcessDescriptor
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


def number(field: int, value: int) -> bytes:
    return _SHORT_VARINTS[field << 3] + _varint(value)


def nested(field: int, data: bytes) -> bytes:
    return _SHORT_VARINTS[field << 3 | 2] + _varint(len(data)) + data


def text(field: int, value: str | bytes) -> bytes:
    return nested(field, printable(value).encode())


@cache
def _key(key: str) -> bytes:
    return text(_KEY, key)


def annotation(key: str, value: object) -> bytes:
    if value is None:
        return b""
    if isinstance(value, int) and value < 2**63:
        return nested(_ANNOTATION, _key(key) + number(_INT_VALUE, value))
    return nested(_ANNOTATION, _key(key) + text(_STRING_VALUE, str(value)))


BEGIN, END, INSTANT = (number(_TYPE, kind) for kind in (1, 2, 3))
_ONE_SEQUENCE = number(_SEQUENCE, 1)


def event_packet(time_ns: int, event: bytes) -> bytes:
    timestamp = number(_TIMESTAMP, max(time_ns, 0))
    return nested(_PACKET, timestamp + _ONE_SEQUENCE + nested(_EVENT, event))


def track_packet(uuid: int, description: bytes) -> bytes:
    return nested(_PACKET, _ONE_SEQUENCE + nested(_DESCRIPTOR, number(UUID, uuid) + description))


def flow(identity: int, *, last: bool) -> bytes:
    """Puts an event on an arrow."""
    return _varint((_LAST_FLOW if last else _FLOW) << 3 | 1) + identity.to_bytes(8, "little")
