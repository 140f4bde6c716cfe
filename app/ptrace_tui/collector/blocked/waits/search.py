"""Searching for holders: among the traced processes, and only then among the rest."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from ptrace_tui.collector.blocked.waits.sockets import PeerFinder
from ptrace_tui.graphs import reachable
from ptrace_tui.system import procfs
from ptrace_tui.system.descriptors import Inode, OpenFile, descriptors_of

T = TypeVar("T")

_TRACED_SECONDS = 0.1
_SCAN_SECONDS = 0.5


class OpenFiles:
    """The descriptors of some processes, as many as can be listed in so many seconds."""

    def __init__(self, pids: Iterable[int], seconds: float) -> None:
        self.by_link: dict[bytes, list[OpenFile]] = {}
        self.whole = True
        deadline = time.monotonic() + seconds
        for pid in pids:
            for found in descriptors_of(pid):
                if time.monotonic() > deadline:
                    self.whole = False
                    return
                self.by_link.setdefault(found.link, []).append(found)

    def on(self, link: bytes, inode: Inode | None = None) -> Iterator[OpenFile]:
        """Those of one pipe or socket, or with `inode`, of one file under whatever name."""
        if inode is None or not link.startswith(b"/"):
            yield from self.by_link.get(link, ())
            return
        for same_name in self.by_link.values():
            yield from (found for found in same_name if found.is_on(inode))


class Search:
    """One round's view of the system. Nothing is listed until a call needs it, nor twice."""

    def __init__(self, traced: Iterable[int], suspects: Iterable[int]) -> None:
        """`suspects` are untraced processes that an earlier round found to be holders."""
        self._roots = list(traced)
        self._suspects = set(suspects)
        self._listed: set[int] = set()
        self._siblings: dict[int, dict[int, int]] = {}
        self.sockets = PeerFinder()
        self.may_scan = False
        self.scan_seconds = 0.0

    @cached_property
    def _traced(self) -> OpenFiles:
        def pids() -> Iterator[int]:
            for pid in reachable(self._roots, procfs.children_of):
                self._listed.add(pid)
                yield pid
            yield from self._suspects - self._listed
            self._listed |= self._suspects

        return OpenFiles(pids(), _TRACED_SECONDS)

    @cached_property
    def _others(self) -> OpenFiles:
        began = time.monotonic()
        skipped = {os.getpid(), *(self._listed if self._traced.whole else ())}
        newest_first = sorted(set(procfs.all_pids()) - skipped, reverse=True)
        files = OpenFiles(newest_first, _SCAN_SECONDS)
        self.scan_seconds = time.monotonic() - began
        return files

    def siblings(self, pid: int) -> dict[int, int]:
        """The threads of a process, by the ids that its own PID namespace has for them."""
        if pid not in self._siblings:
            tids = procfs.threads_of(pid)
            if len(procfs.nested_ids(pid)) > 1:
                self._siblings[pid] = {own: t for t in tids for own in procfs.nested_ids(t)[-1:]}
            else:
                self._siblings[pid] = {tid: tid for tid in tids}
        return self._siblings[pid]

    def holders(
        self, pid: int, find: Callable[[OpenFiles], Iterable[tuple[OpenFile, T]]]
    ) -> tuple[dict[int, T], bool]:
        """What `find` says of each holder, by pid, and whether every process was searched."""
        found = {held.pid: fact for held, fact in find(self._traced)}
        if found.keys() - {pid} or not self.may_scan:
            return found, False
        return found | {held.pid: fact for held, fact in find(self._others)}, self._others.whole
