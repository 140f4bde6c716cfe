"""HTTP/2's compressed headers, read from any point of a connection and up to any cut.

hpack's decoder needs every block, whole. But entries are numbered from the newest, so a table that
starts empty and never evicts is right about each one that it has.
"""

from collections import deque
from functools import lru_cache
from typing import NamedTuple

from hpack import HPACKError
from hpack.hpack import decode_integer
from hpack.huffman_table import decode_huffman
from hpack.table import HeaderTable

_STATIC = HeaderTable.STATIC_TABLE
_MOST_ENTRIES = 2048  # as many as a table of 64 KiB can have
_LONGEST_INTEGER = 6
_LONGEST_NAME, _LONGEST_VALUE = 32, 1024  # of those that are decoded
_VALUED = {b":method", b":path", b":authority", b":status", b"grpc-status"}
_VALUED |= {b"content-type", b"content-length"}
_PADDED, _PRIORITY = 0x08, 0x20
HEADERS, PUSH_PROMISE, CONTINUATION = 1, 5, 9  # the types of frame that carry a block


class HeaderField(NamedTuple):
    name: bytes  # empty if it is unknown
    value: bytes | None  # None if it is unknown, or of no use
    start: int = 0  # of the value's bytes in the block, if it is written there
    stop: int = 0


def block_bounds(kind: int, flags: int, length: int, payload: bytes) -> tuple[int, int]:
    """Within a frame's payload, of which this is the start."""
    if kind == CONTINUATION:
        return 0, length
    padded = bool(flags & _PADDED and payload)
    start = padded + (4 if kind == PUSH_PROMISE else 5 if flags & _PRIORITY else 0)
    return start, max(length - (payload[0] if padded else 0), start)


def _integer(block: bytes, at: int, bits: int) -> tuple[int, int]:
    """With the offset that follows it."""
    if (small := block[at] & (1 << bits) - 1) < (1 << bits) - 1:
        return small, at + 1
    value, size = decode_integer(block[at : at + _LONGEST_INTEGER], bits)
    return value, at + size


_unpacked = lru_cache(4096)(decode_huffman)


def _string(block: bytes, at: int, longest: int) -> tuple[bytes | None, int, int]:
    """Its text, if it is whole and no longer than that; and its bounds."""
    size, start = _integer(block, at, 7)
    if size > longest or start + size > len(block):
        return None, start, start + size
    text = block[start : start + size]
    return _unpacked(text) if block[at] & 0x80 else text, start, start + size


class KnownHeaders:
    """One direction's table."""

    def __init__(self) -> None:
        self._entries: deque[HeaderField] = deque(maxlen=_MOST_ENTRIES)

    def forget(self) -> None:
        """A block may have gone unread."""
        self._entries.clear()

    def _entry(self, index: int) -> HeaderField:
        if 0 < index <= len(_STATIC):
            return HeaderField(*_STATIC[index - 1])
        index -= len(_STATIC) + 1
        return self._entries[index] if 0 <= index < len(self._entries) else HeaderField(b"", None)

    def _literal(self, block: bytes, at: int) -> HeaderField:
        remembered = block[at] & 0x40
        index, at = _integer(block, at, 6 if remembered else 4)
        name: bytes | None = self._entry(index).name
        if not index:
            name, _, at = _string(block, at, _LONGEST_NAME)
        value, start, stop = _string(block, at, _LONGEST_VALUE if name in _VALUED else -1)
        if remembered:
            self._entries.appendleft(HeaderField(name or b"", value))
        return HeaderField(name or b"", value, start, stop)

    def read(self, block: bytes, *, whole: bool) -> list[HeaderField]:
        """As far as it goes."""
        fields, at = [], 0
        try:
            while at < len(block):
                if block[at] & 0x80:
                    index, at = _integer(block, at, 7)
                    fields.append(self._entry(index))
                elif block[at] & 0xE0 == 0x20:  # the table's size
                    _, at = _integer(block, at, 5)
                else:
                    fields.append(self._literal(block, at))
                    at = fields[-1].stop
        except (HPACKError, IndexError):
            whole = False
        if not whole or at != len(block):
            self.forget()
        return fields
