"""The operations of io_uring that have been in flight for a while, as changes between looks."""

import time
from collections.abc import Iterator
from itertools import islice

from ptrace_tui.collector.bpf.constants import Flight
from ptrace_tui.collector.bpf.earlier_operations import EarlierOperations
from ptrace_tui.collector.bpf.layouts import SUBMISSION, THREAD
from ptrace_tui.collector.bpf.loaded import Loaded
from ptrace_tui.collector.bpf.records import parse_thread, unfinished_event
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.format.columns import EventFlag, RawEvent
from ptrace_tui.format.events import BLOCKED, Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.operations import Landed
from ptrace_tui.format.payload import Field, pack_fields
from ptrace_tui.format.records import Thread
from ptrace_tui.format.writer import encode_events, encode_records
from ptrace_tui.syscalls.plan import NO_ARG, Part
from ptrace_tui.system.bpf import run_once

_INTERVAL_S = 0.2
_SLICE_S = 0.002  # a look is spread over passes, so that the drain never waits long
_KEYS_AT_ONCE = 32
_LISTED_AFTER_NS = 50_000_000

_Key = tuple[int, int]  # the thread's id, and when the operation began


class InFlight:
    def __init__(self, loaded: Loaded, pids: list[int], recorder: Recorder) -> None:
        """`pids` are attached to."""
        self._loaded, self._now, self._mask = loaded, recorder.now, recorder.mask
        self._earlier = EarlierOperations(loaded.module, pids)
        self._early_starts: dict[bytes, int] = {}
        self._operations = loaded.module.map("operations")
        self._recorded: set[_Key] = set()
        self._look: Iterator[None] | None = None
        self._next_look = 0.0
        self._chunks: list[bytes] = []
        self.pending = 0  # at the end of the latest look

    def _pending_state(self, key: bytes) -> bytes | None:
        """Gives an operation that has ended in silence its row."""
        settle = self._loaded.module.program("settle_operation")
        if run_once(settle, int.from_bytes(key, "little")) != Flight.GOES_ON:
            return None
        state = self._operations.get(key)
        is_pending = state and SUBMISSION.unpack_from(state, THREAD.offsets["submission"])[1]
        return state if is_pending and self._operations.get(key) == state else None

    def _row(self, key: bytes, thread: Thread, state: bytes) -> RawEvent:
        facts, _ = SUBMISSION.unpack_from(state, THREAD.offsets["submission"])
        event = unfinished_event(Kind.IO_URING, thread, state, self._loaded.origin_ns)
        if event.end_ns < 0:  # each gets a nanosecond of its own, since its start is its identity
            start_ns = self._early_starts.setdefault(key, len(self._early_starts))
            event = event._replace(end_ns=start_ns, flags=event.flags | EventFlag.BEFORE_ATTACH)
        ring = pack_fields([Field(NO_ARG, Part.RING, 0, 0, facts)])
        return event._replace(payload=event.payload + ring)

    def _looking(self, least_ns: int) -> Iterator[None]:
        """Yields wherever it may be put off. Keys come first: deleting one restarts the listing."""
        yield from self._earlier.adopting()
        keys: list[bytes] = []
        listing = iter(self._operations)
        while some := list(islice(listing, _KEYS_AT_ONCE)):
            keys += some
            yield
        current: set[_Key] = set()
        new, pending = [], 0
        for key in keys:
            if state := self._pending_state(key):
                pending += 1
                thread = parse_thread(state)
                row = self._row(key, thread, state)
                flight = thread.tid, row.end_ns
                if row.end_ns <= self._now() - least_ns:
                    current.add(flight)
                    if flight not in self._recorded:
                        new.append(row)
            yield
        self._chunks += encode_records([Landed(*flight) for flight in self._recorded - current])
        if new:
            parts = self._mask(Events.from_rows(new)).split()
            self._chunks += [encode_events(BLOCKED, part) for part in parts]
        self._recorded, self.pending = current, pending

    def go_on(self) -> None:
        if not self._look and time.monotonic() >= self._next_look:
            self._look = self._looking(_LISTED_AFTER_NS)
        deadline = time.monotonic() + _SLICE_S
        for _ in self._look or ():
            if time.monotonic() > deadline:
                return
        if self._look:
            self._look, self._next_look = None, time.monotonic() + _INTERVAL_S

    def look_at_all(self, *, last: bool = False) -> None:
        self._look = None
        for _ in self._looking(0 if last else _LISTED_AFTER_NS):
            pass

    def take_chunks(self) -> list[bytes]:
        chunks, self._chunks = self._chunks, []
        return chunks
