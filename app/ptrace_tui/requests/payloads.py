"""Where a row's recorded bytes lie among those that it moved."""

import struct
from typing import NamedTuple

from ptrace_tui.format.payload import CUT, FIELD_HEAD, LATE, OUT, Field, parse_fields
from ptrace_tui.syscalls.plan import Part
from ptrace_tui.wire.request import Stretch

_DATA, _HEAD = int(Part.DATA), FIELD_HEAD.size
_WORDS_IN_BATCHED_HEADER = 8  # of an mmsghdr; the last is the length received
_INET6_ADDRESS = b"\x0a\0"


class Datagram(NamedTuple):
    """Or all that a call moved, unless it moves several messages."""

    peer: bytes
    size: int
    stretches: list[Stretch]


def _peer(address: bytes) -> bytes:
    """Without the parts that are not the same in both directions."""
    if address.startswith(_INET6_ADDRESS):
        return address[:4] + bytes(4) + address[8:24]
    return address[:8]


def _words(data: bytes, word: int) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // word}{'Q' if word == 8 else 'I'}", data)


def _laid_out(buffers: list[tuple[bytes, int]], size: int) -> list[Stretch]:
    """From each buffer's recorded bytes and true length, of which so many in all were moved."""
    stretches: list[Stretch] = []
    parts: list[bytes] = []
    for data, length in buffers:
        taken = min(length, size)
        size -= taken
        parts.append(data[:taken])
        if len(data) < taken:
            stretches.append((b"".join(parts), taken - len(data)))
            parts = []
    if parts or size or not stretches:
        stretches.append((b"".join(parts), size))
    return stretches


def _without_vectors(fields: list[Field], size: int) -> Datagram:
    buffers = [field for field in fields if field.part == _DATA]
    whole = []
    for field in [field for field in buffers if field.flags & LATE] or buffers:
        whole.append(field.data)
        if field.flags & CUT:
            break
    data = b"".join(whole)[:size]
    addresses = [field.data for field in fields if field.part == Part.ADDRESS]
    return Datagram(_peer(addresses[-1]) if addresses else b"", size, [(data, size - len(data))])


def _with_vectors(fields: list[Field], word: int, size: int) -> list[Datagram]:
    found: list[Datagram] = []
    header, address = b"", b""
    for at, field in enumerate(fields):
        if field.part == Part.STRUCT:
            header, address = field.data, b""
        elif field.part == Part.ADDRESS:
            address = field.data
        elif field.part == Part.VECTOR and size:
            lengths = _words(field.data, word)[1::2]
            recorded: dict[int, bytes] = {}
            for buffer in fields[at + 1 : at + 1 + len(lengths)]:
                if buffer.part != _DATA:
                    break
                recorded[buffer.item] = buffer.data
            own = size
            if len(header) == _WORDS_IN_BATCHED_HEADER * word:
                received = _words(header, word)[-1] % 2**32
                own = min(received if field.flags & OUT else sum(lengths), size)
            buffers = [(recorded.get(item, b""), length) for item, length in enumerate(lengths)]
            found.append(Datagram(_peer(address), own, _laid_out(buffers, own)))
            size -= own
    if size or not found:
        found.append(Datagram(b"", size, [(b"", size)]))
    return found


def _is_one_buffer(payload: bytes) -> bool:
    """As most are."""
    size = len(payload) - _HEAD
    return size > 0 and payload[1] == _DATA and int.from_bytes(payload[4:8], "little") == size


def datagrams_of(payload: bytes, abi: int, size: int) -> list[Datagram]:
    """Together they have this size."""
    if _is_one_buffer(payload):
        return [Datagram(b"", size, stretches_of(payload, abi, size))]
    fields = parse_fields(payload)
    vectors = [field for field in fields if field.part == Part.VECTOR]
    if not vectors:
        return [_without_vectors(fields, size)]
    last_copy = vectors[-1].flags & (OUT | LATE)
    fields = [field for field in fields if field.flags & (OUT | LATE) == last_copy]
    return _with_vectors(fields, 4 if abi % 2 else 8, size)


def stretches_of(payload: bytes, abi: int, size: int) -> list[Stretch]:
    if _is_one_buffer(payload):
        data = payload[_HEAD : _HEAD + size]
        return [(data, size - len(data))]
    return [part for datagram in datagrams_of(payload, abi, size) for part in datagram.stretches]


def recorded_size(payload: bytes) -> int:
    return sum(len(field.data) for field in parse_fields(payload) if field.part == _DATA)


def bytes_at(stretches: list[Stretch], offset: int, size: int) -> bytes:
    """Up to the first that is missing."""
    parts = []
    for data, missing in stretches:
        if offset < len(data) + missing:
            parts.append(data[offset : offset + size])
            size -= len(parts[-1])
            if missing or not size:
                break
        offset = max(offset - len(data) - missing, 0)
    return b"".join(parts)
