"""A ring for each traced thread, within a budget. See `send` in bpf/output.h."""

import itertools
import mmap
import resource
import select
import time
from typing import NamedTuple

from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.rings.ring import Ring, power_of_two

MAX_THREAD_RINGS = 4096
BUDGET = 256 << 20

_LARGEST, _SMALLEST = 16 << 20, max(32 << 10, mmap.PAGESIZE)
_SPARE_DESCRIPTORS = 1024  # left for probes and the rest
_PER_PASS = 64
_PASS_S = 0.002  # opening and closing rings must not hold up the drain
_RETRY_S = 1


class _Lease(NamedTuple):
    tid: int
    slot: int
    ring: Ring


class ThreadRings:
    def __init__(self, module: Programs, size: int | None) -> None:
        """With no `size`, rings get smaller as threads get more."""
        self._table = module.map("thread_rings")
        self._slots, self._requests = module.map("ring_slots"), module.map("ring_requests")
        self._size = size
        self._left = max(BUDGET, size or 0)
        # A ring takes two descriptors, since Python's mmap keeps a copy.
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        count = max(descriptors - _SPARE_DESCRIPTORS, descriptors // 2) // 2
        self._free = list(range(min(count, MAX_THREAD_RINGS)))
        self._leases: dict[int, _Lease] = {}  # by descriptor
        self._poller = select.epoll()
        self._retry_at = 0.0
        # The machine's first per-thread event waits for an RCU grace period: pay for it now.
        self._primer = Ring(mmap.PAGESIZE, tid=0)

    def fileno(self) -> int:
        """Readable when a ring is filling, or a thread has ended."""
        return self._poller.fileno()

    def provide(self, tids: list[int], deadline: float = float("inf")) -> None:
        expected = len(self._leases) + len(tids)
        for tid in tids:
            share = power_of_two(self._left // (4 * expected))
            size = self._size or max(min(share, _LARGEST), _SMALLEST)
            if not self._free or size > self._left or not self._open(tid, size):
                self._retry_at = time.monotonic() + _RETRY_S
                return
            self._requests.discard(tid)
            if time.monotonic() > deadline:
                return

    def _open(self, tid: int, size: int) -> bool:
        """False if there is no memory for it just now."""
        if self._slots.get(tid):
            return True
        try:
            ring = Ring(size, tid=tid)
        except ProcessLookupError:
            return True
        except OSError:
            return size > _SMALLEST and not self._size and self._open(tid, size // 2)
        lease = self._leases[ring.descriptor] = _Lease(tid, self._free.pop(), ring)
        self._left -= size
        self._poller.register(ring.descriptor, select.EPOLLIN)
        self._table[lease.slot] = ring.descriptor
        self._slots[tid] = lease.slot
        return True

    def drain_into(self, out: bytearray) -> None:
        # An event hangs up when its thread exits or runs a setuid program, and gets no more.
        ended = [fd for fd, events in self._poller.poll(0) if events & select.EPOLLHUP]
        for lease in self._leases.values():
            lease.ring.drain_into(out)
        deadline = time.monotonic() + _PASS_S
        for descriptor in ended:
            self._close(self._leases.pop(descriptor))
            if time.monotonic() > deadline:
                return
        if time.monotonic() > self._retry_at:
            asking = itertools.islice(self._requests, _PER_PASS)
            self.provide([int.from_bytes(key, "little") for key in asking], deadline)

    def _close(self, lease: _Lease) -> None:
        if self._slots.get(lease.tid) == lease.slot.to_bytes(4, "little"):
            self._slots.discard(lease.tid)
        self._table.discard(lease.slot)
        self._poller.unregister(lease.ring.descriptor)
        lease.ring.close()
        self._free.append(lease.slot)
        self._left += lease.ring.size
        self._retry_at = 0
