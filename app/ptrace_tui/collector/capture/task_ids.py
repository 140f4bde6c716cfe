"""Ids from a PID namespace within ours, and what they are here. Mirrors bpf/task_ids.h."""

import contextlib
import fcntl
from collections.abc import Iterable
from functools import lru_cache

from ptrace_tui.collector.capture.payload import Payload, signed_int
from ptrace_tui.format.payload import PROCESS_FIELD
from ptrace_tui.syscalls.plan import NO_ARG, Part
from ptrace_tui.system import procfs

_NS_GET_PID_FROM_PIDNS = 0x8004B706


@lru_cache(4096)
def _is_nested(tid: int) -> bool:
    """That never changes for a thread. If its id is used again, we err towards knowing less."""
    return len(procfs.nested_ids(tid)) > 1


def _among_kin(tid: int, there: int) -> int:
    status = procfs.status_of(tid)
    pid, parent = (int(status.get(key, 0)) for key in ("Tgid", "PPid"))
    kin = [tid, parent, *procfs.threads_of(pid), *procfs.children_of(pid)]
    return procfs.known_as(tid, there, kin) or 0


def _here(tid: int, there: int) -> int:
    """0 if it is not known. Before Linux 6.11 the kernel cannot be asked."""
    with contextlib.suppress(OSError), open(f"/proc/{tid}/ns/pid", "rb") as namespace:
        return fcntl.ioctl(namespace, _NS_GET_PID_FROM_PIDNS, there)
    return _among_kin(tid, there)


def add_ids(payload: Payload, registers: Iterable[int]) -> None:
    """One below -1 stands for a group, whose id is its leader's."""
    if not _is_nested(payload.tid):
        return
    for given in map(signed_int, registers):
        if given not in (0, -1, -(2**31)) and (here := _here(payload.tid, abs(given))):
            payload.add(NO_ARG, Part.PROCESS, PROCESS_FIELD.pack(abs(given), here))
