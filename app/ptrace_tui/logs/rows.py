"""Rows on their way to a chunk."""

import numpy as np
import pyarrow as pa

from ptrace_tui.format.columns import ARGS, UNKNOWN_CPU
from ptrace_tui.format.cstruct import CStruct
from ptrace_tui.format.events import Events

_WHEN = "I tag, B kind, q end_ns, q dur_ns, Q thread, Q file"
_WHAT = "B abi, i number, B flags, q result, " + ", ".join(f"Q {name}" for name in ARGS)
# A row is these two, one after the other. The second is the same whenever its text is.
WHEN, WHAT = CStruct("when", _WHEN), CStruct("what", _WHAT)
ROW = CStruct("row", f"{_WHEN}, {_WHAT}")
_DTYPE = ROW.dtype()


class RowBuffer:
    """Packing each row as it comes is far quicker than making columns of tuples."""

    def __init__(self) -> None:
        self.packed: list[bytes] = []
        self.payloads: list[bytes] = []

    def set_tag(self, place: int, tag: int) -> None:
        self.packed[place] = tag.to_bytes(4, "little") + self.packed[place][4:]

    def thread_at(self, place: int) -> int:
        return int(WHEN.unpack_from(self.packed[place])[4])

    def take(self) -> Events:
        rows = np.frombuffer(b"".join(self.packed), _DTYPE)
        columns = {name: rows[name].copy() for name in ROW.offsets}
        columns["cpu"] = np.full(len(rows), UNKNOWN_CPU, np.uint16)
        events = Events(columns, pa.array(self.payloads, pa.binary()))
        self.packed, self.payloads = [], []
        return events
