"""Making the bytes of a session: its start, then chunks of records and of rows."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

import numpy as np
import pyarrow as pa

from ptrace_tui.format.columns import COLUMNS
from ptrace_tui.format.events import PROCESSES, Events, binary_array, events_schema
from ptrace_tui.format.frames import PREAMBLE, encode_chunk
from ptrace_tui.format.header import Header
from ptrace_tui.format.kernels import numbers
from ptrace_tui.format.kinds import PROCESS_KINDS
from ptrace_tui.format.records import Record, schema_of

_RECORDS_PER_CHUNK = 4096


def encode_start(header: Header) -> bytes:
    return PREAMBLE + b"".join(encode_records(header.to_records()))


def encode_records(records: Sequence[Record]) -> Iterator[bytes]:
    """Chunks for records of one kind."""
    for start in range(0, len(records), _RECORDS_PER_CHUNK):
        some = records[start : start + _RECORDS_PER_CHUNK]
        schema = schema_of(type(some[0]))
        columns = [pa.array(list(map(attrgetter(f.name), some)), f.type) for f in schema]
        yield encode_chunk(some[0].KIND, pa.record_batch(columns, schema=schema))


def encode_events(kind: str, events: Events) -> bytes:
    """One chunk, for a part that `Events.split` gave."""
    times = events["end_ns"]
    columns = events.columns | {"end_ns": np.diff(times, prepend=0)}
    data, bounds = events.payload_bytes()
    in_first = np.full(len(bounds), bounds[-1] - bounds[0], np.int32)
    in_first[0] = 0
    names = tuple(name for name in COLUMNS if name in columns)
    arrays = [numbers(columns[name]) for name in names]
    arrays.append(numbers(np.diff(bounds).view(np.uint32)))
    arrays.append(binary_array(data[bounds[0] : bounds[-1]], in_first))
    batch = pa.record_batch(arrays, schema=events_schema(names))
    return encode_chunk(kind, batch, int(times.min()), int(times.max()))


def encode_processes(events: Events) -> bytes:
    """The chunk that repeats the forks, execs and exits among these rows; empty if none is."""
    places = np.flatnonzero(events.of_kinds(PROCESS_KINDS))
    return encode_events(PROCESSES, events.take(places)) if len(places) else b""
