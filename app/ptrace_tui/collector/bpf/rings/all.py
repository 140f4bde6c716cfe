"""All the rings of a run: one for each CPU and, with `--buffers pid`, one for each thread."""

import errno
import mmap
import resource
from collections.abc import Callable, Iterable

from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.bpf.rings.batches import Batches
from ptrace_tui.collector.bpf.rings.ring import Ring, power_of_two
from ptrace_tui.collector.bpf.rings.threads import MAX_THREAD_RINGS, ThreadRings
from ptrace_tui.errors import TracingError
from ptrace_tui.protocol import Recording
from ptrace_tui.system.cpus import cpus_that_are
from ptrace_tui.system.limits import raise_limit
from ptrace_tui.units import format_size

DEFAULT_RING = 16 << 20
_ALL_RINGS = 256 << 20
_ALL_SPARE_RINGS = 32 << 20  # when they only stand in for the threads' own
_SMALLEST_DEFAULT = 64 << 10
_NO_MEMORY = (errno.EPERM, errno.ENOMEM)  # from mmap, EPERM is the locked-memory limit


def ring_settings(recording: Recording) -> dict[str, int]:
    """For the compiler."""
    if recording.buffers == "pid":
        return {"THREAD_RINGS": MAX_THREAD_RINGS, "BATCHED_CPUS": 0}
    return {"THREAD_RINGS": 0, "BATCHED_CPUS": 1 << max(cpus_that_are("possible")).bit_length()}


class Rings:
    def __init__(self, module: Programs, recording: Recording) -> None:
        self.notes: list[str] = []  # for the user
        raise_limit(resource.RLIMIT_MEMLOCK)
        raise_limit(resource.RLIMIT_NOFILE)
        self._table, self._stale = module.map("cpu_rings"), module.map("stale_cpus")
        self._rings: dict[int, Ring] = {}
        cpus = cpus_that_are("online")
        per_thread = recording.buffers == "pid"
        share = power_of_two((_ALL_SPARE_RINGS if per_thread else _ALL_RINGS) // len(cpus))
        # The viewer rounds -m by its own pages, which may be smaller.
        asked = recording.ring_bytes and max(recording.ring_bytes, mmap.PAGESIZE)
        wanted = asked or max(min(DEFAULT_RING, share), _SMALLEST_DEFAULT)
        self._size = wanted
        self._open_all(cpus)
        if self._size < wanted:
            self.notes.append(
                f"the locked-memory limit cut each buffer from {format_size(wanted)} to "
                f"{format_size(self._size)}; if calls are lost, raise ulimit -l or add CAP_IPC_LOCK"
            )
        for cpu, ring in self._rings.items():
            self._table[cpu] = ring.descriptor
        self._threads = ThreadRings(module, asked) if per_thread else None
        self._batches = None if per_thread else Batches(module, self._size)

    def _open_all(self, cpus: list[int]) -> None:
        """Halves the size until every CPU can have it."""
        while True:
            try:
                for cpu in cpus:
                    self._rings[cpu] = Ring(self._size, cpu=cpu)
                return
            except OSError as error:
                if error.errno not in _NO_MEMORY or self._size == mmap.PAGESIZE:
                    raise TracingError(
                        f"cannot open a perf buffer ({error.strerror}); --doctor shows the limits"
                    ) from None
            while self._rings:
                self._rings.popitem()[1].close()
            self._size //= 2

    def provide(self, threads: Callable[[], Iterable[int]]) -> None:
        """Opens rings for the threads that exist before tracing starts, if they get their own."""
        if self._threads:
            self._threads.provide(list(threads()))

    def descriptors(self) -> list[int]:
        """Those to wait on."""
        own = [self._threads.fileno()] if self._threads else []
        return own + [ring.descriptor for ring in self._rings.values()]

    def flush(self) -> tuple[int, int]:
        """Brings in the rows that wait in the kernel, and counts those that it could not."""
        return self._batches.flush() if self._batches else (0, 0)

    def lacks_any(self) -> bool:
        """Whether a CPU waits for the next pass to give it a ring."""
        return any(self._stale)

    def begin_pass(self, out: bytearray) -> list[tuple[Ring, int]]:
        """The CPUs' rings that have records, with their bytes. All other records go to `out`."""
        # The threads' rings come first: a name that spilled into a CPU's ring is then read no
        # later than the row that uses it.
        if self._threads:
            self._threads.drain_into(out)
        for key in list(self._stale):
            self._reopen(int.from_bytes(key, "little"), out)
            self._stale.discard(key)
        return [(ring, size) for ring in self._rings.values() if (size := ring.waiting())]

    def _reopen(self, cpu: int, out: bytearray) -> None:
        """For a CPU that has come online. Going offline ends its perf events for good."""
        try:
            ring = Ring(self._size, cpu=cpu)
        except OSError:  # its records count as lost, and the next of them asks again
            return
        self._table[cpu] = ring.descriptor
        if old := self._rings.get(cpu):
            old.drain_into(out)
            old.close()
        self._rings[cpu] = ring
