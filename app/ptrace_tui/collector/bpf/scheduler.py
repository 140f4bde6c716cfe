"""The worker behind --sched: it holds the programs of bpf/scheduler.c, and empties their ring."""

import contextlib
import mmap
import time
from collections.abc import Callable, Iterator

import numpy as np

from ptrace_tui.collector.bpf.constants import ARRIVAL_STAGE
from ptrace_tui.collector.bpf.layouts import SENT_STINT
from ptrace_tui.collector.bpf.loaded import Loaded
from ptrace_tui.collector.bpf.rings.ring import barrier
from ptrace_tui.collector.bpf.rings.shared import BUSY, RECORD_HEADER, SharedRing
from ptrace_tui.collector.bpf.rounds import REST
from ptrace_tui.collector.bpf.tracepoints import add_stage
from ptrace_tui.format.stints import STINT, Stints, encode_stints
from ptrace_tui.system.bpf import attach_raw_tracepoint, run_once
from ptrace_tui.system.cpus import cpus_that_are

# The end of an interrupt comes before its start, or one could seem to go on.
_TRACEPOINTS = (
    *("irq_handler_exit", "irq_handler_entry", "hrtimer_expire_exit", "hrtimer_expire_entry"),
    *("softirq_exit", "softirq_entry", "netif_receive_skb", "netif_rx", "sched_process_exec"),
    *("sched_wakeup_new", "sched_wakeup", "sched_waking", "sched_switch"),
)
_RECORD = np.dtype([("length", "u4"), ("", f"V{RECORD_HEADER - 4}"), ("stint", SENT_STINT.dtype())])
_TIMES = "ran_ns", "left_ns", "woken_ns", "until_ns"
_LOOK_S = 0.2
_LOOKS_AT_ONCE = 128  # the smallest ring holds their stints


class _StintRing(SharedRing):
    def take(self) -> Stints:
        position = self._consumed[0]
        count = (self.end() - position) // _RECORD.itemsize
        barrier()
        records = np.frombuffer(self._data, _RECORD, count, position % self._size)
        busy = np.flatnonzero(records["length"] & BUSY)
        barrier()
        stints = records["stint"][: busy[0] if len(busy) else count].astype(STINT)
        barrier()
        self._consumed[0] = position + len(stints) * _RECORD.itemsize
        return stints


class SchedulerJob:
    def __init__(self, loaded: Loaded, ring_bytes: int, now: Callable[[], int]) -> None:
        """The programs stay attached until this process ends."""
        self._loaded, self._now = loaded, now
        pages = ring_bytes // mmap.PAGESIZE
        module = self._module = loaded.module.sibling("scheduler.c", STINT_RING_PAGES=pages)
        self._ring = _StintRing(module.map("stints").descriptor, ring_bytes)
        self._next_look = 0.0
        self._look, self._meet = module.program("look_at_clock"), module.program("meet_current")
        add_stage(module, ARRIVAL_STAGE, "arrival")
        for name in _TRACEPOINTS:
            if f"on_{name}" in module:
                attach_raw_tracepoint(module.program(f"on_{name}"), name)
        self._since_ns = time.monotonic_ns() + loaded.clock_offset
        loaded.switch_scheduling(on=True)

    def begin(self) -> int:
        """Call it once tracing is on. Gives the time from which there are stints."""
        for cpu in cpus_that_are("online"):
            with contextlib.suppress(OSError):  # it has gone offline
                run_once(self._meet, on_cpu=cpu)
        return max(self._since_ns - self._loaded.origin_ns, 0)

    def _looks(self, last: bool) -> Iterator[Stints]:
        """A stint is sent when it ends, so those in progress are asked for."""
        began = time.process_time()
        for count, key in enumerate(self._module.map("clocks"), 1):
            run_once(self._look, int.from_bytes(key, "little") | last)
            if not count % _LOOKS_AT_ONCE:
                yield self._ring.take()
        self._next_look = time.monotonic() + max(_LOOK_S, REST * (time.process_time() - began))
        yield self._ring.take()

    def run(self, last: bool) -> list[bytes]:
        parts = [self._ring.take()]
        if last or time.monotonic() >= self._next_look:
            parts += self._looks(last)
        stints, now = np.concatenate(parts, dtype=STINT), self._now()
        for name in _TIMES:
            stints[name] = np.clip(stints[name] - self._loaded.origin_ns, 0, now)
        return encode_stints(stints)
