"""Reading chunks, of this release or of any other. What is not known is skipped, and told of."""

import dataclasses
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ptrace_tui.escape import printable
from ptrace_tui.format.columns import COLUMNS, UNKNOWN
from ptrace_tui.format.events import Events, binary_array, events_schema
from ptrace_tui.format.frames import Damaged, Frame, batch_in, expanded, read_body
from ptrace_tui.format.kinds import KINDS
from ptrace_tui.format.records import R, Record, schema_of
from ptrace_tui.format.stints import STINT_SCHEMA, Stints, decode_stints

LATEST_NS = 2**58  # nine years
_OPTIONAL = [name for name, column in COLUMNS.items() if column.absent is not None]
_EVERY_COLUMN = events_schema(tuple(COLUMNS))
_USUAL_COLUMNS = events_schema(tuple(name for name, c in COLUMNS.items() if not c.sparse))
_IS_KNOWN = np.isin(np.arange(256), list(KINDS))
_NAMES_LISTED, _LONGEST_NAME = 8, 40


def _note_names(known: dict[str, None], names: Iterable[str]) -> None:
    for name in names:
        if len(known) <= _NAMES_LISTED:
            known[printable(name[:_LONGEST_NAME])] = None


def _listed(names: Collection[str]) -> str:
    more = ", ..." if len(names) > _NAMES_LISTED else ""
    return ", ".join(list(names)[:_NAMES_LISTED]) + more


@dataclasses.dataclass
class Skipped:
    """What a later release wrote, and this one does not know."""

    rows: int = 0
    chunk_kinds: dict[str, None] = dataclasses.field(default_factory=dict)
    columns: dict[str, None] = dataclasses.field(default_factory=dict)

    def add_chunk(self, frame: Frame) -> None:
        _note_names(self.chunk_kinds, [frame.kind])

    def notes(self) -> list[str]:
        found = []
        if self.rows:
            found.append(f"{self.rows:,} {'row' if self.rows == 1 else 'rows'} of an unknown kind")
        if self.chunk_kinds:
            found.append(f"chunks of an unknown kind ({_listed(self.chunk_kinds)})")
        if self.columns:
            found.append(f"unknown columns ({_listed(self.columns)})")
        return [f"skipped {what}; upgrade ptrace-tui to see all of the session" for what in found]


class ChunkReader:
    """Each method raises Damaged for a chunk that cannot be used. Any thread may call them."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.skipped = Skipped()

    def _batch(self, frame: Frame, schema: pa.Schema, optional: Collection[str]) -> pa.RecordBatch:
        """The columns of the schema that the chunk has."""
        batch = batch_in(read_body(self._descriptor, frame), frame)
        try:
            if not batch.schema.equals(_USUAL_COLUMNS if schema is _EVERY_COLUMN else schema):
                batch = self._known_columns(frame, batch, schema, optional)
            batch.validate(full=True)
        except (pa.ArrowInvalid, UnicodeDecodeError) as error:
            raise Damaged(f"a chunk cannot be read: {error}") from None
        if any(column.null_count for column in batch.columns):
            raise Damaged("a chunk has missing values")
        return batch

    def _known_columns(
        self, frame: Frame, batch: pa.RecordBatch, schema: pa.Schema, optional: Collection[str]
    ) -> pa.RecordBatch:
        names, known = batch.schema.names, schema.names
        expected = pa.schema([f for f in schema if f.name in names or f.name not in optional])
        if any(names.count(name) != 1 for name in expected.names):
            raise Damaged("a chunk lacks a column")
        batch = batch.select(expected.names)
        if not batch.schema.equals(expected):
            raise Damaged("a column has the wrong type")
        _note_names(self.skipped.columns, (f"{frame.kind}.{n}" for n in names if n not in known))
        return batch

    def columns(self, frame: Frame, kind: type[Record]) -> pa.RecordBatch:
        """Records of a kind that has no defaults, without an object for each."""
        return self._batch(frame, schema_of(kind), ())

    def may_hold(self, frame: Frame, text: bytes) -> bool:
        """Whether it is among the chunk's bytes, which takes much less than reading it."""
        return text in expanded(read_body(self._descriptor, frame), frame).to_pybytes()

    def record(self, frame: Frame, kind: type[R]) -> R:
        """For a kind that has a chunk to each."""
        if frame.kind != kind.KIND or frame.rows != 1:
            raise Damaged("a chunk is not one record")
        return self.records(frame, kind)[0]

    def records(self, frame: Frame, kind: type[R]) -> list[R]:
        """A member that has a default may be missing from the file."""
        fields = dataclasses.fields(kind)
        defaults = {f.name: f.default for f in fields if f.default is not dataclasses.MISSING}
        batch = self._batch(frame, schema_of(kind), defaults)
        found = batch.to_pydict()
        columns = [found.get(f.name) or [defaults.get(f.name)] * frame.rows for f in fields]
        return list(map(kind, *columns))

    def events(self, frame: Frame) -> Events:
        """The rows of the kinds that are known."""
        batch = self._batch(frame, _EVERY_COLUMN, _OPTIONAL)
        stored = dict(zip(batch.schema.names, batch.columns, strict=True))
        columns: dict[str, NDArray[Any]] = {
            name: stored[name].to_numpy() if name in stored else np.full(len(batch), absent, dtype)
            for name, (dtype, absent, _, sparse) in COLUMNS.items()
            if name in stored or not sparse
        }
        columns["end_ns"] = np.cumsum(columns["end_ns"])
        events = _known(Events(columns, _payloads(batch)))
        for name, least in (("end_ns", -LATEST_NS), ("dur_ns", UNKNOWN)):
            if events[name].min(initial=0) < least or events[name].max(initial=0) > LATEST_NS:
                raise Damaged("a time is out of range")
        return events

    def stints(self, frame: Frame) -> Stints:
        return decode_stints(self._batch(frame, STINT_SCHEMA, ()))

    def payloads(self, frame: Frame) -> pa.BinaryArray:
        """Those of the rows that `events` gives, for less work."""
        batch = self._batch(frame, _EVERY_COLUMN, _OPTIONAL)
        return _known(Events({"kind": batch["kind"].to_numpy()}, _payloads(batch))).payload


def _known(events: Events) -> Events:
    known = _IS_KNOWN.take(events["kind"])
    return events if known.all() else events.take(np.flatnonzero(known))


def _payloads(batch: pa.RecordBatch) -> pa.BinaryArray:
    bounds = np.zeros(len(batch) + 1, np.int64)
    np.cumsum(batch["payload_size"].to_numpy(), out=bounds[1:])
    data = batch["payloads"][0].as_buffer() if len(batch) else b""
    if bounds[-1] != len(data):
        raise Damaged("payload sizes do not add up")
    return binary_array(data, bounds)
