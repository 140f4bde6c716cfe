"""One run of one program: what its files are found and judged by, learnt while it lives."""

import itertools
import os
import time

from ptrace_tui.symbols.access import Credentials, HeldRoot
from ptrace_tui.system import procfs

_TICK_NS = 10**9 // os.sysconf("SC_CLK_TCK")
_FORKED_ONLY = 0x40  # PF_FORKNOEXEC
_ANCESTORS_MAX = 16

Image = tuple[int, int]  # the start of the stack and the end of the code: one run of one program


def read_image(pid: int) -> Image | None:
    stat = procfs.thread_stat(procfs.living_thread(pid))
    return (stat.start_stack, stat.end_code) if stat else None


def _first_tick(pid: int) -> int:
    """When a process began, or the one of which it is a copy, and whose code it has."""
    stat = procfs.thread_stat(pid)
    for _ in range(_ANCESTORS_MAX):
        if not stat or not int(stat.fields[6]) & _FORKED_ONLY:
            break
        parent = procfs.thread_stat(int(stat.fields[1]))
        if not parent or parent.start_stack != stat.start_stack:
            break
        stat = parent
    return stat.start_ticks if stat else 0


class ProgramRun:
    """From an exec on, with the copies that are forked from it. Times are Unix time."""

    _serials = itertools.count()

    def __init__(self, pid: int, executed_ns: int | None = None) -> None:
        """Without the time of the exec, that of the fork serves."""
        self.serial = next(self._serials)
        self.pid = pid
        status = procfs.status_of(pid)
        self.root = HeldRoot.of(pid)
        self.own_pid = int(status.get("NSpid", str(pid)).split()[-1]) if status else None
        self.first_user = Credentials.of(status) if status else None  # None if it had gone
        self.earlier_user: Credentials | None = None  # of the program that started it
        self.began_ns = self.latest_begin_ns = executed_ns or 0
        if executed_ns is None:
            boot_ns = time.time_ns() - time.clock_gettime_ns(time.CLOCK_BOOTTIME)
            self.began_ns = boot_ns + _first_tick(pid) * _TICK_NS
            self.latest_begin_ns = self.began_ns + _TICK_NS
        self.image: Image | None = None

    def follow(self, earlier: "ProgramRun") -> None:
        """What could not be learnt in time is taken from the program that started this one."""
        self.root = self.root or earlier.root
        self.earlier_user = earlier.first_user or earlier.earlier_user
        if self.own_pid is None and earlier.pid == self.pid:
            self.own_pid = earlier.own_pid
        elif self.own_pid is None and earlier.own_pid == earlier.pid:
            self.own_pid = self.pid

    def user_of(self, pid: int) -> Credentials | None:
        """Of one of its processes. None if that may have been anybody."""
        status = procfs.status_of(procfs.living_thread(pid))
        if status and read_image(pid) == self.image:
            return Credentials.of(status)
        user = self.first_user or self.earlier_user
        if not user or user.uid:
            return user
        # Root may have become somebody else, unseen.
        return user._replace(public_only=True) if self.first_user and pid == self.pid else None
