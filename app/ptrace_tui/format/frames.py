"""The container: a preamble, then checksummed frames that each hold one Arrow record batch."""

import contextlib
import ctypes
import os
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from ptrace_tui.format.kinds import VERSION
from ptrace_tui.format.magic import MAGIC
from ptrace_tui.shortages import shortage_behind

PREAMBLE = MAGIC + struct.pack("<I", VERSION)
SYNC = b"\xf5PTF"

MAX_BODY = 64 << 20  # a chunk, compressed or expanded
MAX_ROWS = 1 << 16

# sync, kind, rows, stored size, expanded size, first and last time, CRC-32 of the body
_FIELDS = struct.Struct("<4s8sIIIqqI")
FRAME_SIZE = _FIELDS.size + 4  # and the CRC-32 of those

_MESSAGE_HEADER, _BATCH_COMPRESSION = 2, 3  # fields in Arrow's Message.fbs
_ZSTD = pa.Codec("zstd", 1)


class Damaged(Exception):
    """Bytes that are not what the format says they must be."""


class Frame(NamedTuple):
    offset: int
    kind: str
    rows: int
    size: int
    expanded: int
    first_ns: int
    last_ns: int
    checksum: int

    @property
    def end(self) -> int:
        return self.offset + FRAME_SIZE + self.size


def encode_chunk(kind: str, batch: pa.RecordBatch, first_ns: int = 0, last_ns: int = 0) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    plain = sink.getvalue()
    body = _ZSTD.compress(plain, asbytes=True)
    sizes = batch.num_rows, len(body), plain.size
    fields = _FIELDS.pack(SYNC, kind.encode(), *sizes, first_ns, last_ns, zlib.crc32(body))
    return b"".join((fields, zlib.crc32(fields).to_bytes(4, "little"), body))


def parse_frame(data: bytes, offset: int) -> Frame:
    """The frame at the start of `data`, which was read from `offset`."""
    fields, checksum = data[: _FIELDS.size], data[_FIELDS.size : FRAME_SIZE]
    if not fields.startswith(SYNC) or zlib.crc32(fields).to_bytes(4, "little") != checksum:
        raise Damaged("no frame")
    _, kind, *numbers = _FIELDS.unpack(fields)
    frame = Frame(offset, kind.rstrip(b"\0").decode("ascii", "replace"), *numbers)
    if max(frame.size, frame.expanded) > MAX_BODY or frame.rows > MAX_ROWS:
        raise Damaged("a chunk is over the size limit")
    return frame


def punch_hole(descriptor: int, start: int, stop: int) -> None:
    """Gives a stretch's space back to the file system, where that is possible."""
    keep_size, punch = 1, 2
    span = ctypes.c_long(start), ctypes.c_long(stop - start)
    ctypes.CDLL(None).fallocate(descriptor, keep_size | punch, *span)


def _flatbuffer_field(data: bytes, table: int, index: int) -> int | None:
    """Where a table's field points, or None if it is absent."""
    vtable = table - struct.unpack_from("<i", data, table)[0]
    present = 4 + 2 * index < struct.unpack_from("<H", data, vtable)[0]
    offset = struct.unpack_from("<H", data, vtable + 4 + 2 * index)[0] if present else 0
    return table + offset + struct.unpack_from("<I", data, table + offset)[0] if offset else None


def _only_batch(stream: pa.Buffer) -> pa.RecordBatch:
    """Arrow has a compression of its own, with no bound on what it expands to. It is refused."""
    reader = pa.BufferReader(stream)
    first, message = pa.ipc.read_message(reader), pa.ipc.read_message(reader)
    if (first.type, message.type) != ("schema", "record batch"):
        raise Damaged("a chunk is not one record batch")
    metadata = message.metadata.to_pybytes()
    header = _flatbuffer_field(metadata, struct.unpack_from("<I", metadata)[0], _MESSAGE_HEADER)
    if header is None or _flatbuffer_field(metadata, header, _BATCH_COMPRESSION) is not None:
        raise Damaged("a chunk is compressed twice")
    return pa.ipc.open_stream(stream).read_next_batch()


def read_body(descriptor: int, frame: Frame) -> bytes:
    return os.pread(descriptor, frame.size, frame.offset + FRAME_SIZE)


@contextlib.contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, LookupError, ValueError, EOFError, struct.error) as error:
        if shortage_behind(error):
            raise
        raise Damaged(f"a chunk cannot be read: {error}") from None


def expanded(body: bytes, frame: Frame) -> pa.Buffer:
    if zlib.crc32(body) != frame.checksum:
        raise Damaged("a checksum does not match")
    with _as_damage():
        return pa.decompress(body, frame.expanded, "zstd")


def batch_in(body: bytes, frame: Frame) -> pa.RecordBatch:
    """Its content is not checked yet."""
    stream = expanded(body, frame)
    with _as_damage():
        batch = _only_batch(stream)
    if batch.num_rows != frame.rows:
        raise Damaged("a chunk has the wrong number of rows")
    return batch
