"""From the bytes of the rings to rows in order of completion, with no Python run for each."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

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
from ptrace_tui.collector.bpf.rings.ring import Ring
from ptrace_tui.collector.bpf.splits import attached_bytes, has_splits, split_columns
from ptrace_tui.collector.lanes import most_lanes, side_by_side
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.format.events import ROWS_PER_CHUNK, Events, binary_array, stretches
from ptrace_tui.format.kernels import taken
from ptrace_tui.format.payload import gather
from ptrace_tui.system.allocator import keep_freed_memory

_PERF_HEADER = BATCHED_ROW.offsets["event"]
_BATCH_HEAD = _PERF_HEADER + EVENT.offsets["number"]  # the first member after the head
_SAMPLE = 9
_KIND_AT, _END_AT = (_PERF_HEADER + EVENT.offsets[name] for name in ("head.kind", "end_ns"))
_SIZE_AT, _FLAGS_AT = EVENT.offsets["head.size"], EVENT.offsets["head.flags"]
_CHAINS_KEPT = 1024
_BYTES_WORTH_A_LANE = 4 << 20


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


class _CpuGroup(NamedTuple):
    """CPUs whose rings one thread reads, each into its place in a stretch of the pass's bytes."""

    start: int
    rings: list[tuple[Ring, int, int]]


class _Gathered(NamedTuple):
    rows: NDArray[Any]  # where each begins
    ends: NDArray[Any]  # and when it ended
    asides: NDArray[Any]
    late: bytes


def _groups(rings: list[tuple[Ring, int]], first: int, size: int, count: int) -> list[_CpuGroup]:
    """Of about equal size. The first has the `first` bytes too, which are there already."""
    groups, at = [_CpuGroup(0, [])], first
    for ring, length in rings:
        if (at + length // 2) * count >= size * len(groups) and at:
            groups.append(_CpuGroup(at, []))
        groups[-1].rings.append((ring, at, at + length))
        at += length
    return groups


def _payloads(data: NDArray[np.uint8], starts: NDArray[Any]) -> pa.BinaryArray:
    """A view in which every other value is the payload of a row."""
    bounds = np.empty(2 * len(starts), np.int32)
    bounds[::2] = starts + EVENT.size
    sizes = data.view(np.uint16).take((starts + _SIZE_AT) >> 1)
    bounds[1::2] = bounds[::2] + (sizes - attached_bytes(data.take(starts + _FLAGS_AT)))
    return binary_array(data, bounds)


class Drain:
    """Holds back the rows that end after a pass began: another ring may yet get an earlier one.

    One thread does a small pass. A large one means that we are behind, and is shared out: first
    by groups of CPUs and then, once the rows are in order, by chunks.
    """

    def __init__(self, marker: int, recorder: Recorder) -> None:
        keep_freed_memory(128 << 20)  # each pass needs the same few megabytes
        pa.set_memory_pool(pa.system_memory_pool())
        pa.array([0])  # the first imports pandas, if that is installed: rings would overflow
        self._marker = marker
        self._recorder = recorder
        self._held = b""
        self._pieces: dict[int, dict[int, bytes]] = {}
        self._most_lanes = most_lanes()

    def run(
        self,
        begin_pass: Callable[[bytearray], list[tuple[Ring, int]]],
        before_ns: int,
        origin_ns: int,
    ) -> Iterator[list[Events]]:
        """Records the threads and names, and gives the rows, a batch for each lane at a time.

        Times are the kernel's.
        """
        first = bytearray(self._held)
        rings = begin_pass(first)
        if not (size := len(first) + sum(length for _, length in rings)):
            return
        data = np.empty(size, np.uint8)
        data[: len(first)] = np.frombuffer(first, np.uint8)
        lanes = min(max(size // _BYTES_WORTH_A_LANE, 1), self._most_lanes)
        groups = _groups(rings, len(first), size, lanes)
        found = side_by_side(partial(self._read, data, len(first), before_ns), groups, lanes)
        self._held = b"".join(part.late for part in found)
        self._record_asides(data, np.concatenate([part.asides for part in found]))
        starts = np.concatenate([part.rows for part in found]) + _PERF_HEADER
        if not len(starts):
            return
        order = np.argsort(np.concatenate([part.ends for part in found]), kind="stable")
        chunks = np.array_split(order, -(-len(order) // ROWS_PER_CHUNK))
        rows = partial(self._rows, data, starts, _payloads(data, starts), origin_ns)
        for at in range(0, len(chunks), lanes):
            yield side_by_side(rows, chunks[at : at + lanes], lanes)

    def _read(
        self, data: NDArray[np.uint8], first: int, before_ns: int, group: _CpuGroup
    ) -> _Gathered:
        for ring, start, stop in group.rings:
            ring.read_into(data[start:stop])
        own = data[group.start : group.rings[-1][2] if group.rings else first]
        starts, stops = find_records(own, self._marker)
        aside = own.take(starts + _KIND_AT) >= Aside.PIECE.value
        ends = own.view(np.int64).take((starts + _END_AT) >> 3, mode="clip")
        late = (ends >= before_ns) & ~aside
        held = b"".join(filter(None, stretches(own, starts[late], stops[late]).to_pylist()))
        due = ~(aside | late)
        starts += group.start
        return _Gathered(starts[due], ends[due], starts[aside], held)

    def _record_asides(self, array: NDArray[np.uint8], starts: NDArray[Any]) -> None:
        data, kinds = array.data, array.take(starts + _KIND_AT)

        def places(kind: Aside) -> Any:
            return (starts[kinds == kind.value] + _PERF_HEADER).tolist()

        self._recorder.records(list({parse_thread(data, at): 0 for at in places(Aside.THREAD)}))
        self._recorder.records([parse_outsider(data, at) for at in places(Aside.OUTSIDER)])
        self._recorder.records([parse_name(data, at) for at in places(Aside.NAME)])
        for at in places(Aside.PIECE):
            self._keep_piece(data, at)

    def _rows(
        self,
        data: NDArray[np.uint8],
        starts: NDArray[Any],
        payloads: pa.BinaryArray,
        origin_ns: int,
        chosen: NDArray[Any],
    ) -> Events:
        starts = starts.take(chosen)
        raw = gather(data, starts, EVENT_DTYPE)
        columns = event_columns(raw, origin_ns)
        if has_splits(columns["flags"]):
            splits = starts + EVENT.size + raw["size"] - attached_bytes(columns["flags"])
            columns |= split_columns(raw, data, splits)
        payload = taken(payloads, chosen * 2)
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
