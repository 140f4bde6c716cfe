"""Keeping probes in the processes that are to have them, as their threads come and go."""

import contextlib
import itertools
import os
import signal
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from ptrace_tui.collector.bpf.probes.events import Attacher, Sentinel, SiteBatch, hold_breakpoints
from ptrace_tui.system.procfs import proc_is_ours, status_of, threads_of

_CLOSING_MAX = 32
_SPENT_MAX = 32
_KILL_BIT = 1 << (signal.SIGKILL - 1)


@dataclass
class _Process:
    """Its probes belong to one of its threads, and work in all of them while that one lives."""

    sentinel: Sentinel
    links: dict[int, list[int]] = field(default_factory=dict)
    holds: dict[int, list[int]] = field(default_factory=dict)  # see hold_breakpoints
    spent: dict[int, list[int]] = field(default_factory=dict)  # the holds of threads that have gone

    @property
    def tables(self) -> list[dict[int, list[int]]]:
        return [self.links, self.holds, self.spent]


def process_of(task: int) -> int:
    """0 if it has gone. Threads can be targets only where /proc is ours."""
    return int(status_of(task).get("Tgid", 0)) if proc_is_ours() else task


def _is_killed(tid: int) -> bool:
    """As every thread is when its process exits."""
    return bool(int(status_of(tid).get("SigPnd", "0"), 16) & _KILL_BIT)


def _watch(pid: int) -> Sentinel | None:
    """On its first thread, or else on another. Those listed may go as they are tried."""
    with contextlib.suppress(ProcessLookupError):
        return Sentinel(pid)
    tried = {pid}
    while proc_is_ours() and (new := [tid for tid in threads_of(pid) if tid not in tried]):
        tried.update(new)
        for tid in itertools.filterfalse(_is_killed, new):
            with contextlib.suppress(ProcessLookupError):
                return Sentinel(tid)
    return None


class Breakpoints:
    def __init__(self, attacher: Attacher, everywhere: bool) -> None:
        self._attacher = attacher
        self._everywhere = everywhere
        self._batches: dict[int, SiteBatch] = {}  # like every table of links, by their first sites
        self._links: dict[int, list[int]] = {}  # of probes that are not scoped to processes
        self._processes: dict[int, _Process] = {}
        self._closer = ThreadPoolExecutor(_CLOSING_MAX)
        self._closing: deque[Future[None]] = deque()

    def _scoped(self) -> dict[int, SiteBatch]:
        return {probe: batch for probe, batch in self._batches.items() if probe not in self._links}

    @property
    def follows_processes(self) -> bool:
        return bool(self._scoped())

    def add_batch(self, probe: int, batch: SiteBatch, pids: Iterable[int]) -> None:
        """Raises OSError."""
        self._batches[probe] = batch
        if self._everywhere or not batch.file:
            self._links[probe] = self._attacher.attach(batch)
        else:
            for pid in pids:
                self.enter(pid)

    def has(self, pid: int) -> bool:
        return pid in self._processes

    def enter(self, pid: int) -> bool:
        """Gives the process the probes that it lacks; false if it has gone. Raises OSError."""
        if pid not in self._processes:
            if not (sentinel := _watch(pid)):
                return False
            self._processes[pid] = _Process(sentinel)
        process = self._processes[pid]
        tid = process.sentinel.tid
        try:
            for probe, batch in self._scoped().items():
                if probe not in process.links:
                    process.links[probe] = self._attacher.attach(batch, pid, tid)
            if tid != pid and self._attacher.links_outlive_threads:
                for probe, batch in self._scoped().items():
                    if probe not in process.holds:
                        process.holds[probe] = hold_breakpoints(batch, tid)
        except ProcessLookupError:
            return False  # its sentinel says so next
        return True

    def hand_over(self, pid: int) -> bool:
        """Keeps the probes of a process that has lost a thread, if it can. Enter it afterwards."""
        heir = _watch(pid) if self._attacher.links_outlive_threads else None
        if not heir:
            return False
        if heir.tid == pid:  # after an exec
            heir.close()
            return False
        process = self._processes[pid]
        process.sentinel.close()
        process.sentinel = heir
        for probe, holds in process.holds.items():
            process.spent.setdefault(probe, []).extend(holds)
        process.holds.clear()
        return True

    def drop_spent(self, pid: int) -> None:
        """Seldom, since any detach takes out the breakpoints that no living thread holds."""
        process = self._processes[pid]
        if any(len(holds) >= _SPENT_MAX for holds in process.spent.values()):
            self._detach(itertools.chain(*process.spent.values()), wait=True)
            process.spent.clear()

    def holder(self, pid: int) -> int:
        """The thread that the process's probes belong to."""
        return self._processes[pid].sentinel.tid

    def sentinels(self) -> dict[int, int]:
        """Pids, by the descriptors that hang up when `leave` is due."""
        return {process.sentinel.descriptor: pid for pid, process in self._processes.items()}

    def leave(self, pid: int, *, wait: bool) -> None:
        """Wait, if the process is to be entered again: two probes would make two rows."""
        process = self._processes.pop(pid)
        process.sentinel.close()
        links = [link for table in process.tables for some in table.values() for link in some]
        self._detach(links, wait=wait)

    def _detach(self, links: Iterable[int], *, wait: bool) -> None:
        """In threads, since the kernel waits for running handlers after each.

        Processes can end faster than that, so only so many links may be left to close.
        """
        self._closing.extend(self._closer.submit(os.close, link) for link in links)
        while len(self._closing) > (0 if wait else _CLOSING_MAX):
            self._closing.popleft().result()

    def _unlink(self, probes: list[int]) -> None:
        tables = [self._links]
        for process in self._processes.values():
            tables += process.tables
        links = [link for table in tables for probe in probes for link in table.pop(probe, [])]
        self._detach(links, wait=True)

    def close(self) -> None:
        """Quicker than leaving the links to our exit, which closes them one by one."""
        self._unlink(list(self._batches))
