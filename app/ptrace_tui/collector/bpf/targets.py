"""Telling bpf/select.h whom to trace."""

import contextlib
import os
import time
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from ptrace_tui.collector.bpf.constants import THREAD_TARGET, TaskRule
from ptrace_tui.collector.bpf.layouts import RULE
from ptrace_tui.collector.bpf.loader.compiler import Programs
from ptrace_tui.collector.descendants import UNSETTLED, Descendants
from ptrace_tui.collector.feedback import ancestors, carriers
from ptrace_tui.collector.left_out import find_left_out
from ptrace_tui.errors import TracingError
from ptrace_tui.protocol import Target
from ptrace_tui.system.linux import pidfd_open
from ptrace_tui.system.procfs import (
    all_pids,
    has_exited,
    is_alive,
    living_thread,
    proc_is_ours,
    status_of,
    threads_of,
)

_FIRST_PID_NAMESPACE = 0xEFFFFFFC
_SWEEP_EVERY_S = 1
_GATHERING_S = 10
_EXITS_WATCHED = 8


def _has_vanished(key: int) -> bool:
    """Whether no process or thread, not even a zombie, has the id that a key stands for."""
    try:
        os.getpgid(key & ~THREAD_TARGET)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _is_gone(key: int) -> bool:
    """Whether the process or thread that a key of the map stands for has ended."""
    if not proc_is_ours():
        return _has_vanished(key)
    number = key & ~THREAD_TARGET
    status = status_of(number)
    return has_exited(status) or (key != number and status["State"][0] in "ZX")


def _cgroup_id(directory: str) -> int:
    try:
        return os.stat(directory).st_ino
    except OSError as error:
        raise TracingError(f"cannot read the cgroup {directory}: {error.strerror}") from None


class Targets:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._collector = str(os.getpid())  # a worker may be the one that asks for `threads`
        self._cgroup = _cgroup_id(target.cgroup) if target.cgroup else 0
        self._entries = dict.fromkeys(target.pids, TaskRule.TRACED)
        self._entries |= {tid | THREAD_TARGET: TaskRule.TRACED for tid in target.tids}
        self.notes: list[str] = []  # for the user
        if target.wide:
            self._entries |= dict.fromkeys([*target.excluded, *self._our_own()], TaskRule.EXCLUDED)
            self._entries[os.getpid()] = TaskRule.COLLECTOR
        self._tree = Descendants(target) if target.tree else None
        if self._tree:
            self.notes += self._tree.avoid_feedback()
        if target.workload:
            self._entries[target.workload] = TaskRule.HELD
        self._next_sweep = 0.0
        self._vanished: set[int] = set()
        self._survivor = target.workload or None

    def _our_own(self) -> set[int]:
        """The viewer, sudo, and the terminal's chain."""
        target, viewer = self._target, self._target.viewer or os.getppid()
        own = {viewer, *takewhile(lambda pid: pid != viewer, ancestors(os.getpid()))}
        chain = carriers(viewer, all_pids()) - own - {os.getpid(), target.workload or 0}
        if names := [f"{status_of(pid).get('Name')} ({pid})" for pid in sorted(self._fit(chain))]:
            self.notes.append(f"left out, since our output passes through: {', '.join(names)}")
        if not target.cgroup and os.stat("/proc/self/ns/pid").st_ino != _FIRST_PID_NAMESPACE:
            self.notes.append("only the processes of this PID namespace are traced")
        return own | chain

    def _fit(self, pids: set[int]) -> set[int]:
        """Those that the rule picks now."""
        target = self._target
        if target.cgroup:
            members = set()
            for listing in Path(target.cgroup).rglob("cgroup.procs"):
                try:
                    members |= set(map(int, listing.read_text().split()))
                except OSError:  # removed just now, or a threaded cgroup
                    continue
            pids = pids & members
        if target.uid is not None:
            pids = {p for p in pids if str(target.uid) in status_of(p).get("Uid", "").split()[:2]}
        return pids

    def settings(self) -> dict[str, int]:
        """For the compiler."""
        target = self._target
        return {
            "INHERIT": int(target.inherit),
            "TREE": int(target.tree),
            "WIDE": int(target.wide),
            "MOVABLE": int(target.uid is not None or bool(target.cgroup)),
            "SOME_CPUS": int(bool(target.cpus)),
        }

    def foreseen(self) -> Target:
        """With --tree, the descendants of this moment are among its pids. `gather` has the say."""
        return self._target.adding(self._tree.living()) if self._tree else self._target

    def threads(self, module: Programs) -> list[int]:
        """The targets' threads as they are now."""
        target = self._target
        pids = (target.tree and self._processes(module)) or self.foreseen().pids
        if target.wide:
            ours = {pid for pid in all_pids() if status_of(pid).get("PPid") == self._collector}
            pids = sorted(self._fit(set(all_pids())) - self._entries.keys() - ours)
        return [*target.tids, *(tid for pid in pids for tid in threads_of(pid))]

    def _processes(self, module: Programs) -> list[int]:
        """None before `select`."""
        keys = {int.from_bytes(key, "little") for key in module.map("targets")}
        ours = self._tree.ours if self._tree else set()
        return sorted(key for key in keys - ours if not key & THREAD_TARGET)

    def current(self, module: Programs) -> list[int]:
        """The processes and lone threads that are traced now, unless a rule picks them."""
        keys = () if self._target.wide else module.map("targets")
        return [int.from_bytes(key, "little") & ~THREAD_TARGET for key in keys]

    def select(self, module: Programs) -> None:
        """Call it once the programs are attached, so that no exit goes unseen."""
        uid = self._target.uid
        module.map("rules")[0] = RULE.pack(-1 if uid is None else uid, self._cgroup)
        self._map = module.map("targets")
        for pid in self._tree.ours if self._tree else ():
            self._map[pid] = TaskRule.EXCLUDED
        for key, selection in self._entries.items():
            self._map[key] = selection
        for cpu in self._target.cpus:
            module.map("wanted_cpus")[cpu] = 1

    def gather(self, module: Programs) -> list[int]:
        """The descendants that are running. Call it after `select`, just before tracing is on.

        With --tree it makes targets of them. Since `select` the kernel has done so for each that
        was born, which leaves us a set that cannot grow.
        """
        if not self._tree:
            return find_left_out(self._target)
        if not self._tree.take_all(self._take_in, time.monotonic() + _GATHERING_S):
            self.notes.append(UNSETTLED)
        return [pid for pid in self._processes(module) if pid not in self._target.pids]

    def _take_in(self, pid: int) -> bool:
        if self._map.get(pid) or not is_alive(living_thread(pid)):
            return False
        self._map[pid] = self._entries[pid] = TaskRule.TRACED
        return True

    def prune(self) -> None:
        """Call it once tracing is on: drops the targets that ended while it was starting."""
        for pid in self._tree.ours if self._tree else ():
            self._map.discard(pid)
        for key in filter(_is_gone, self._entries):
            self._map.discard(key)

    def exits(self) -> set[int]:
        """Descriptors that are readable once the first targets end, so that we can end at once."""
        found = set()
        for pid in self._target.roots[:_EXITS_WATCHED]:
            with contextlib.suppress(OSError):
                found.add(pidfd_open(pid))
        return found

    def all_gone(self) -> bool:
        target = self._target
        if target.wide and not target.workload:
            return bool(target.cgroup) and not os.path.exists(target.cgroup)
        # Finding a key means searching the whole table, so the last one found is tried first.
        if self._survivor is None or not self._map.get(self._survivor):
            self._survivor = None if target.wide else next(self._keys(), None)
        if self._survivor is not None and time.monotonic() > self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_EVERY_S
            self._sweep(self._survivor)
        return self._survivor is None

    def _keys(self) -> Iterator[int]:
        return (int.from_bytes(key, "little") for key in self._map)

    def _sweep(self, survivor: int) -> None:
        """Drops the ids that went with no exit: the kernel skipped it, or a thread called execve.

        The programs follow such a thread to its new id, and the second look leaves them time to.
        """
        vanished = set(filter(_has_vanished, self._keys())) if _has_vanished(survivor) else set()
        for key in vanished & self._vanished:
            self._map.discard(key)
        self._vanished = vanished
