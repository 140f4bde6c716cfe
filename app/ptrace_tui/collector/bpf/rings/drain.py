"""From the bytes of the rings to rows in order of completion, with no Python run for each."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ptrace_tui.collector.bpf.constants import Aside
from ptrace_tui.collector.bpf.layouts import BATCHED_ROW, EVENT
from ptrace_tui.collector.bpf.records import (
    EVENT_DTYPE,
    event_columns,
    parse_name,
    parse_outsider,
    parse_thread,
)
from ptrace_tui.collector.bpf.splits import attached_bytes, has_splits, split_columns
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.format.events import Events, binary_array, stretches
from ptrace_tui.format.payload import gather
from ptrace_tui.system.allocator import keep_freed_memory

_PERF_HEADER = BATCHED_ROW.offsets["event"]
_BATCH_HEAD = _PERF_HEADER + EVENT.offsets["number"]  # the first member after the head
_SAMPLE = 9
_KIND_AT, _END_AT = (_PERF_HEADER + EVENT.offsets[name] for name in ("head.kind", "end_ns"))
_SIZE_AT = EVENT.offsets["head.size"]
_CHAINS_KEPT = 1024
_TOUCHED_MIB = 32  # enough for a pass over most of a full ring


def touch_memory() -> None:
    """Faults in what the passes will use. Call it after the last fork, which would undo it.

    In a virtual machine a fresh page can take 30 µs, and a slow pass leaves a larger one behind it,
    which needs yet more pages.
    """
    blocks = [b"\1" * (1 << 20) for _ in range(_TOUCHED_MIB)]
    blocks.clear()


def find_records(data: NDArray[np.uint8], marker: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Where each of our records starts and stops, in a run of whole perf records."""
    sizes = data.view(np.uint16)[3::4]
    starts = np.flatnonzero(data.view(np.uint32)[3::2] == marker)
    # A batch's own record is taken to end where its rows begin.
    is_batch = data.take(starts * 8 + _KIND_AT, mode="clip") == Aside.BATCH.value
    stops = starts + np.where(is_batch, _BATCH_HEAD >> 3, sizes[starts] >> 3)
    if np.array_equal(np.append(0, stops), np.append(starts, len(sizes))):
        return starts * 8, stops * 8
    # The kernel put a note of loss between records, or a payload holds the marker. Follow the
    # sizes from the start, in one step for each unbroken run.
    breaks = np.append(np.flatnonzero(stops[:-1] != starts[1:]), len(starts) - 1)
    real = np.zeros(len(starts), bool)
    at = 0
    while at < len(sizes):
        first = int(np.searchsorted(starts, at))
        if first < len(starts) and starts[first] == at and data[at * 8] == _SAMPLE:
            last = breaks[np.searchsorted(breaks, first)]
            real[first : last + 1] = True
            at = int(stops[last])
        else:
            at += max(int(sizes[at]) >> 3, 1)
    return starts[real] * 8, stops[real] * 8


class Drain:
    """Holds back the rows that end after a pass began: another ring may yet get an earlier one."""

    def __init__(self, marker: int, recorder: Recorder) -> None:
        keep_freed_memory(128 << 20)  # each pass needs the same few megabytes
        pa.set_memory_pool(pa.system_memory_pool())
        self._marker = marker
        self._recorder = recorder
        self._held = b""
        self._pieces: dict[int, dict[int, bytes]] = {}

    def run(
        self, read: Callable[[bytearray], None], before_ns: int, origin_ns: int
    ) -> Events | None:
        """Records the threads and names, and returns the rows. Times are the kernel's."""
        buffer = bytearray(self._held)
        read(buffer)
        if not buffer:
            return None
        data = np.frombuffer(buffer, np.uint8)
        starts, stops = find_records(data, self._marker)
        kinds = data[starts + _KIND_AT]
        aside = kinds >= Aside.PIECE.value
        if aside.any():
            self._record_asides(memoryview(buffer), starts[aside], kinds[aside])
            starts, stops = starts[~aside], stops[~aside]
        ends = data.view(np.int64)[(starts + _END_AT) >> 3]
        late = ends >= before_ns
        self._held = b"".join(filter(None, stretches(data, starts[late], stops[late]).to_pylist()))
        if self._held:
            starts, ends = starts[~late], ends[~late]
        if not len(starts):
            return None
        return self._rows(data, starts + _PERF_HEADER, np.argsort(ends, kind="stable"), origin_ns)

    def _record_asides(self, data: memoryview, starts: NDArray[Any], kinds: NDArray[Any]) -> None:
        def places(kind: Aside) -> Any:
            return (starts[kinds == kind.value] + _PERF_HEADER).tolist()

        self._recorder.records(list({parse_thread(data, at): 0 for at in places(Aside.THREAD)}))
        self._recorder.records([parse_outsider(data, at) for at in places(Aside.OUTSIDER)])
        self._recorder.records([parse_name(data, at) for at in places(Aside.NAME)])
        for at in places(Aside.PIECE):
            self._keep_piece(data, at)

    def _rows(
        self, data: NDArray[np.uint8], starts: NDArray[Any], order: NDArray[Any], origin_ns: int
    ) -> Events:
        raw = gather(data, starts[order], EVENT_DTYPE)
        bounds = np.empty(2 * len(raw), np.int32)
        bounds[::2] = starts + EVENT.size
        bounds[1::2] = bounds[::2] + data.view(np.uint16)[(starts + _SIZE_AT) >> 1]
        columns = event_columns(raw, origin_ns)
        if has_splits(columns["flags"]):
            ends = bounds[1::2]
            ends[order] -= attached_bytes(columns["flags"])
            columns |= split_columns(raw, data, ends[order])
        payload = binary_array(data, bounds).take(pa.array(order * 2))
        events = Events(columns, payload)
        pieced = np.flatnonzero(raw["pieces"]).tolist()
        return events.with_payloads(
            {row: self._whole_payload(raw[row], payload[row].as_py()) for row in pieced}
        )

    def _keep_piece(self, data: memoryview, at: int) -> None:
        piece = np.frombuffer(data, EVENT_DTYPE, 1, at)[0]
        payload = bytes(data[at + EVENT.size :][: piece["size"]])
        self._pieces.setdefault(int(piece["chain"]), {})[int(piece["pieces"])] = payload
        if len(self._pieces) > _CHAINS_KEPT:  # the oldest belongs to a call that was filtered out
            del self._pieces[next(iter(self._pieces))]

    def _whole_payload(self, record: NDArray[Any], last: bytes) -> bytes:
        """Without every piece, no payload: a part would read as a shorter argv."""
        pieces = self._pieces.pop(int(record["chain"]), {})
        if sorted(pieces) != list(range(record["pieces"])):
            return b""
        return b"".join([*(pieces[index] for index in sorted(pieces)), last])
