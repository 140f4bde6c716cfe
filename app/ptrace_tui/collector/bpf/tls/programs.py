"""The programs of bpf/tls.c: their plans, and what they tell of the targets."""

import itertools
import time

from ptrace_tui.collector.bpf.constants import (
    CODE_CHANGE_BYTES,
    NUMBERS_PER_ABI,
    TLS_PROBES_MAX,
    SyscallWatch,
)
from ptrace_tui.collector.bpf.layouts import CODE_CHANGE, TLS_PLAN
from ptrace_tui.collector.bpf.loaded import Loaded
from ptrace_tui.collector.bpf.probes.events import Attacher
from ptrace_tui.collector.bpf.probes.plans import source_of
from ptrace_tui.collector.bpf.rings.ring import barrier
from ptrace_tui.collector.bpf.rings.shared import BUSY, RECORD_HEADER, SharedRing
from ptrace_tui.collector.bpf.tracepoints import attach_beside_exit
from ptrace_tui.probes.site import Site
from ptrace_tui.probes.spec import ProbeError
from ptrace_tui.probes.tls_functions import Hooked
from ptrace_tui.syscalls.abi import machine_abis, numbers

_WATCHED = {
    SyscallWatch.RECEIVE: "read recv recvfrom",
    SyscallWatch.RECEIVE | SyscallWatch.VECTOR: "readv",
    SyscallWatch.RECEIVE | SyscallWatch.MESSAGE: "recvmsg",
    SyscallWatch.SEND: "write send sendto",
    SyscallWatch.SEND | SyscallWatch.VECTOR: "writev",
    SyscallWatch.SEND | SyscallWatch.MESSAGE: "sendmsg",
    SyscallWatch.WAIT: "epoll_wait epoll_pwait epoll_pwait2 poll ppoll select pselect6",
    SyscallWatch.START: "fork clone clone3 execve execveat",
    SyscallWatch.MAP: "mmap mmap2",
}


def _pack_plan(hooked: Hooked, site: Site) -> bytes:
    machine = site.machine
    arguments = (*machine.arguments, None, None, None, None)[:4]
    sources = (source_of(machine, one) for one in (*arguments, machine.sp, machine.result))
    link = source_of(machine, machine.link) if machine.link else 0
    return TLS_PLAN.pack(hooked.role, hooked.number, hooked.counting, machine.abi, *sources, link)


class _ChangeRing(SharedRing):
    def take(self) -> dict[int, int]:
        position, end, changes = self._consumed[0], self.end(), dict[int, int]()
        barrier()
        while position < end:
            at = position % self._size
            if int.from_bytes(self._data[at : at + 4], "little") & BUSY:
                break
            barrier()
            changes.setdefault(*CODE_CHANGE.unpack_from(self._data, at + RECORD_HEADER))
            position += RECORD_HEADER + CODE_CHANGE.size
        barrier()
        self._consumed[0] = position
        return changes


class TlsPrograms:
    def __init__(self, loaded: Loaded) -> None:
        """The one on syscalls stays attached until this process ends."""
        module = self._module = loaded.module.sibling("tls.c")
        self._clock_offset = loaded.clock_offset
        self.attacher = Attacher(module)
        self.descriptor = module.map("code_changes").descriptor  # readable if there are changes
        self._ring = _ChangeRing(self.descriptor, CODE_CHANGE_BYTES)
        self._ids = itertools.count(1)
        watches = module.map("syscall_watches")
        for abi, (watch, names) in itertools.product(machine_abis(), _WATCHED.items()):
            for name in numbers(abi).keys() & names.split():
                watches[abi * NUMBERS_PER_ABI + numbers(abi)[name]] = bytes([watch])
        attach_beside_exit(module, "watch_syscall")

    def plan(self, hooked: Hooked, site: Site) -> int:
        """Gives the id to attach the site with."""
        if (probe := next(self._ids)) > TLS_PROBES_MAX:
            raise ProbeError("too many TLS libraries are probed already")
        self._module.map("tls_plans")[probe] = _pack_plan(hooked, site)
        return probe

    def now(self) -> int:
        return time.monotonic_ns() + self._clock_offset

    def changes(self) -> dict[int, int]:
        """The processes that may have new code, each with the time from which they may."""
        return self._ring.take()

    def moved_records_since(self, pid: int, time_ns: int) -> bool:
        """Whether the process has sent or received application data outside any probed call."""
        latest = self._module.map("unprobed_records").get(pid)
        return latest is not None and int.from_bytes(latest, "little") >= time_ns

    def came_to_a_probe(self, pid: int) -> bool:
        """The answer outlasts the process."""
        return self._module.map("probed_processes").get(pid) is not None

    def early_calls(self) -> int:
        """Those that moved bytes, but had begun before their probes were set."""
        return int.from_bytes(self._module.map("early_tls_calls").get(0) or b"", "little")
