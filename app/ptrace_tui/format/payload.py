"""A row's payload: a run of fields, each a small header and the bytes that were copied."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cstruct import CStruct
from ptrace_tui.format.events import Events
from ptrace_tui.syscalls.plan import Part

# Field flags are plain numbers, since they are tested for every field of every decoded row.
OUT = 1  # the call wrote it
CUT = 2  # there was more
LATE = 4  # an input read at exit; it replaces what was read of that argument at entry
IMAGE = 8  # argv or environment as the new program got it

MASK = b"<masked>"  # stands for a secret that was not recorded

FIELD_HEAD = CStruct("field", "B arg, B part, B flags, B index, I size")
FILE_FIELD = CStruct("file_field", "i descriptor, Q id")  # the content of a Part.FILE
PROCESS_FIELD = CStruct("process_field", "I there, I here")  # and of a Part.PROCESS
_HEAD_DTYPE, _FILE_DTYPE = FIELD_HEAD.dtype(), FILE_FIELD.dtype()
_FIELDS_SCANNED = 512
_WHOLE = int(Part.WHOLE)


class Field(NamedTuple):
    arg: int
    part: int
    flags: int
    item: int  # which message or iovec
    data: bytes


def parse_fields(payload: bytes) -> list[Field]:
    """The fields, as far as they are whole."""
    fields = []
    offset, end = 0, len(payload)
    while offset + FIELD_HEAD.size <= end:
        arg, part, flags, item, size = FIELD_HEAD.unpack_from(payload, offset)
        offset += FIELD_HEAD.size + size
        if offset > end:
            break
        fields.append(Field(arg, part, flags, item, payload[offset - size : offset]))
    return fields


def pack_fields(fields: Iterable[Field]) -> bytes:
    return b"".join(FIELD_HEAD.pack(*field[:4], len(field.data)) + field.data for field in fields)


def string_list(fields: Iterable[Field], part: Part) -> tuple[list[bytes], bool]:
    """An exec's argv or environment, and whether it is whole."""
    fields = list(fields)
    stretches = [field for field in fields if field.part == part]
    late = [field for field in stretches if field.flags & LATE]
    chosen = late or stretches
    *strings, rest = b"".join(field.data for field in chosen).split(b"\0")
    ends = [field for field in fields if field.part == Part.END]
    if chosen:
        whole = any(
            (e.arg, e.flags & LATE) == (chosen[0].arg, chosen[0].flags & LATE) for e in ends
        )
    else:  # an empty list: the environment's argument follows argv's
        others = {f.arg for f in fields if f.part in (Part.ARGV, Part.ENVIRONMENT)}
        whole = len({end.arg for end in ends} - others) >= (1 if others else 2)
    return [*strings, rest] if rest else strings, whole


def whole_of(fields: Iterable[Field]) -> tuple[bytes, bool] | None:
    """What was copied in stretches, if anything, and whether there was more still."""
    stretches = [field for field in fields if field.part == _WHOLE]
    if not stretches:
        return None
    return b"".join(field.data for field in stretches), bool(stretches[-1].flags & CUT)


class FieldTable(NamedTuple):
    """The fields of many rows, in order. `start` and `stop` are offsets into `data`."""

    data: NDArray[np.uint8]
    row: NDArray[np.int64]
    arg: NDArray[np.uint8]
    part: NDArray[np.uint8]
    flags: NDArray[np.uint8]
    start: NDArray[np.int64]
    stop: NDArray[np.int64]

    def where(self, mask: NDArray[Any]) -> "FieldTable":
        return self.take(np.flatnonzero(mask))

    def sized(self, part: Part, size: int) -> "FieldTable":
        return self.where((self.part == part) & (self.stop - self.start == size))

    def descriptors(self) -> tuple["FieldTable", NDArray[Any], NDArray[Any]]:
        """The fields that name one; with its number, and the id of its name."""
        named = self.sized(Part.FILE, FILE_FIELD.size)
        values = gather(self.data, named.start, _FILE_DTYPE)
        return named, values["descriptor"].copy(), values["id"].copy()

    def take(self, places: NDArray[Any]) -> "FieldTable":
        return FieldTable._make((self.data, *(column.take(places) for column in self[1:])))


def gather(data: NDArray[np.uint8], starts: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """The values of one type that lie at these offsets, aligned or not."""
    size = np.dtype(dtype).itemsize
    if not len(starts):
        return np.empty(0, dtype)
    every_offset = np.ndarray(len(data) - size + 1, f"V{size}", data.data, strides=(1,))
    values: NDArray[Any] = every_offset[starts].view(dtype)
    return values


def rows_that_may_name(events: Events) -> NDArray[np.intp]:
    """Those with a payload, unless it is one buffer or struct alone, as most are."""
    data, bounds = events.payload_bytes()
    sizes = np.diff(bounds) - FIELD_HEAD.size
    rows = np.flatnonzero(sizes >= 0)
    heads = gather(data, bounds.take(rows), _HEAD_DTYPE)
    plain = (heads["part"] == Part.DATA.value) | (heads["part"] == Part.STRUCT.value)
    return np.extract(~(plain & (heads["size"] == sizes.take(rows))), rows)


def scan_fields(events: Events, rows: NDArray[Any] | None = None) -> FieldTable:
    """Parses the payloads of some rows, or all, one field of every row at a time."""
    data, bounds = events.payload_bytes()
    row = np.arange(len(events)) if rows is None else rows.astype(np.int64)
    at, end = bounds[row].astype(np.int64), bounds[row + 1]
    found = []
    for _ in range(_FIELDS_SCANNED):
        live = np.flatnonzero(at + FIELD_HEAD.size <= end)
        row, at, end = row[live], at[live] + FIELD_HEAD.size, end[live]
        heads = gather(data, at - FIELD_HEAD.size, _HEAD_DTYPE)
        stop = at + heads["size"]
        columns = row, heads["arg"], heads["part"], heads["flags"], at, stop
        whole = stop <= end
        found.append(columns if whole.all() else tuple(column[whole] for column in columns))
        at = stop
        if not len(row):
            break
    table = FieldTable(data, *map(np.concatenate, zip(*found, strict=True)))
    return table.take(np.argsort(table.start, kind="stable"))
