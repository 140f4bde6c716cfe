"""Following forks, execs and executable mappings through perf's own records, whatever -e says."""

import contextlib
import fcntl
import os
import select
import struct
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from ptrace_tui.collector.bpf.rings.ring import Ring
from ptrace_tui.collector.bpf.stacks.code_watch import Change, CodeWatch
from ptrace_tui.collector.perf_events import WATERMARK, PerfEvent
from ptrace_tui.symbols.address_space import Layouts, Mapping
from ptrace_tui.symbols.modules import Modules, Region
from ptrace_tui.symbols.runs import ProgramRun
from ptrace_tui.syscalls.plan import PATH_MAX
from ptrace_tui.system.cpus import cpus_that_are
from ptrace_tui.system.procfs import threads_of

_RING_BYTES = 512 << 10
_LONGEST_RECORD = PATH_MAX + 128
_EVENTS_MAX = 4096  # one for each thread and CPU; past this, one for each CPU sees everybody

_SAMPLE_TIME, _SET_OUTPUT = 1 << 2, 0x2405
_INHERIT, _SAMPLE_ID_ALL, _USE_CLOCKID = 1 << 1, 1 << 18, 1 << 25
_REPORTS = 1 << 8 | 1 << 9 | 1 << 13 | 1 << 23 | 1 << 24  # mmap, comm, task, mmap2, comm_exec
_COMM, _FORK, _MMAP2 = 3, 7, 10
_COMM_EXEC = 1 << 13
_HEADER = struct.Struct("=IHHII")  # type, misc, size, then a pid and one more id
_MAPPED = struct.Struct("=3Q2I2Q8x")  # address, size, offset, device, inode, generation


def _reporter(flags: int) -> PerfEvent:
    """An event that counts nothing, wakes us at each record, and keeps BPF's clock."""
    flags |= WATERMARK | _SAMPLE_ID_ALL | _USE_CLOCKID
    return PerfEvent(sample_type=_SAMPLE_TIME, flags=flags, wake_at=1, clock=time.CLOCK_MONOTONIC)


class MappingChanges:
    def __init__(self, modules: Modules, layouts: Layouts, clock_offset: int) -> None:
        self._modules = modules
        self._layouts = layouts
        self._clock_offset = clock_offset
        self._rings: dict[int, Ring] = {}
        self._code = CodeWatch(layouts, clock_offset)
        self._changes: list[Change] = []
        self._lock = threading.Lock()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._failure: Exception | None = None

    def follow(self, pids: Sequence[int]) -> None:
        """Those processes and their descendants; everybody if there are none. Raises OSError."""
        # The rings belong to events on ourselves: one on a target hangs up when that exits.
        for cpu in cpus_that_are("online"):
            self._rings[cpu] = Ring(_RING_BYTES, cpu=cpu, tid=0, event=_reporter(0))
        followed: set[int] = set()  # a thread born while events are opened needs another look
        while new := {tid for pid in pids for tid in threads_of(pid)} - followed:
            followed |= new
            if len(followed) * len(self._rings) > _EVENTS_MAX:
                break
            for tid in new:
                with contextlib.suppress(ProcessLookupError):
                    self._open(tid, _REPORTS | _INHERIT)
        if new or not pids:
            self._open(-1, _REPORTS)

    def _open(self, tid: int, flags: int) -> None:
        """The events stay open until this process ends."""
        for cpu, ring in self._rings.items():
            fcntl.ioctl(_reporter(flags).open(tid=tid, cpu=cpu), _SET_OUTPUT, ring.descriptor)

    def _watch(self) -> None:
        poller = select.poll()
        for ring in self._rings.values():
            poller.register(ring.descriptor, select.POLLIN)
        try:
            while True:
                poller.poll(1000 * max(self._code.next_look - time.monotonic(), 0))
                with self._lock:
                    self._changes += self._drain()
                    if time.monotonic() >= self._code.next_look:
                        self._changes += self._code.look()
        except Exception as error:
            self._failure = error

    def read(self) -> list[Change]:
        """Those up to now. Between readings a thread keeps watch, since a process may be brief."""
        if self._failure:
            raise self._failure
        if not self._watcher.ident:
            self._watcher.start()
        with self._lock:
            changes, self._changes = [*self._changes, *self._drain(), *self._code.look()], []
        return changes

    def _drain(self) -> Iterator[Change]:
        """Opens each mapped file at once, though the layouts are told only in its turn."""
        records = []
        for ring in self._rings.values():
            data = bytearray()
            ring.drain_into(data)
            at = time_ns = 0
            while at < len(data):
                size = _HEADER.unpack_from(data, at)[2]
                record, at = bytes(data[at : at + size]), at + size
                time_ns = int.from_bytes(record[-8:], "little")
                records.append((time_ns, record))
            # The kernel tells of a loss only later. A stale layout would give wrong names.
            if len(data) > _RING_BYTES - _LONGEST_RECORD:
                yield time_ns, self._layouts.forget_all
                yield time.monotonic_ns() + self._clock_offset, self._layouts.forget_all
        for time_ns, record in sorted(records):
            if change := self._parse(record, time_ns):
                yield time_ns, change

    def _unix_ns(self, time_ns: int) -> int:
        return time.time_ns() - (time.monotonic_ns() + self._clock_offset - time_ns)

    def _parse(self, record: bytes, time_ns: int) -> Callable[[], None] | None:
        kind, misc, _, pid, other = _HEADER.unpack_from(record)
        if kind == _COMM and misc & _COMM_EXEC:
            return partial(self._layouts.executed, ProgramRun(pid, self._unix_ns(time_ns)))
        if kind == _FORK and pid != other:
            self._modules.forked(other, pid)
            return partial(self._layouts.forked, other, pid)
        if kind != _MMAP2:
            return None
        start, size, offset, *device, inode, generation = _MAPPED.unpack_from(record, _HEADER.size)
        path = record[_HEADER.size + _MAPPED.size :].partition(b"\0")[0]
        region = Region(start, start + size, offset, os.makedev(*device), inode, generation, path)
        module = self._modules.find(pid, region, self._unix_ns(time_ns))
        return partial(self._layouts.mapped, pid, Mapping.of(region, module))
