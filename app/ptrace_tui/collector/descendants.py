"""The processes that a target had started before the attach. Only --tree takes them in."""

import os
import time
from collections.abc import Callable

from ptrace_tui.collector.feedback import ancestors, carriers
from ptrace_tui.format.snapshot import FoundProcess
from ptrace_tui.graphs import reachable
from ptrace_tui.protocol import Target
from ptrace_tui.system.procfs import children_of, comm_of, has_exited, read, status_of

# One walk can miss a process: the kernel passes over a child when the one before it goes just
# then, and an orphan may move to a parent whose children have been read.
_QUIET_WALKS = 3
_COMMAND_MAX = 4096

UNSETTLED = (
    "the targets' descendants came and went faster than they could be taken in, so some may not be "
    "traced"
)


def found_process(pid: int, *, readable: bool = True) -> FoundProcess:
    """`readable` says whether its memory is, where its arguments are."""
    arguments = read(pid, "cmdline", _COMMAND_MAX) if readable else b""
    command = arguments.replace(b"\0", b" ").strip() or comm_of(pid)
    return FoundProcess(pid, int(status_of(pid).get("PPid", 0)), command)


class Descendants:
    """They never include ptrace-tui, which can be a child of the shell that it traces."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.ours = {os.getpid(), target.viewer or os.getpid()}  # as is whatever these start
        self._helpers = set(ancestors(os.getpid()))
        self._passed_over = {*target.pids, *target.excluded}
        self._met = set(target.pids)

    def _children(self, pid: int) -> list[int]:
        return [child for child in children_of(pid) if child not in self.ours]

    def _is_wanted(self, pid: int) -> bool:
        return pid not in self._passed_over and pid not in self._helpers

    def living(self) -> list[int]:
        family = filter(self._is_wanted, reachable(self._target.pids, self._children))
        return sorted(pid for pid in family if not has_exited(status_of(pid)))

    def all(self) -> list[int]:
        """With zombies, and from several walks, since nothing keeps them from changing."""
        walks = [set(reachable(self._target.pids, self._children)) for _ in range(_QUIET_WALKS)]
        return sorted(filter(self._is_wanted, set().union(*walks)))

    def avoid_feedback(self) -> list[str]:
        """Leaves out those that carry our output. Gives the notes for the user."""
        family = set(reachable(self._target.pids, self._children))
        viewer = self._target.viewer or os.getppid()
        self._helpers |= carriers(viewer, {viewer, *family, *self._helpers})
        left = sorted(self._helpers & family - self._passed_over)
        names = ", ".join(f"{status_of(pid).get('Name')} ({pid})" for pid in left)
        return [f"left out, since they run us or carry our output: {names}"] if left else []

    def _take_new(self, take: Callable[[int], bool], deadline: float) -> bool:
        """Says whether there was news. It stays where there is, to catch up with quick forks."""
        any_news, parents = False, list(self._met)
        while parents and time.monotonic() < deadline:
            parent = parents.pop()
            new = [pid for pid in self._children(parent) if pid not in self._met]
            self._met.update(new)
            if [pid for pid in reversed(new) if self._is_wanted(pid) and take(pid)]:
                any_news = True
                parents.append(parent)
            parents += new
        return any_news or bool(parents)

    def take_all(
        self, take: Callable[[int], bool], deadline: float, pause: Callable[[], None] = lambda: None
    ) -> bool:
        """Offers each to `take`, zombies too, which says whether that one is news. It walks until
        there is no more, with a `pause` before each walk. False if the deadline comes first."""
        quiet = 0
        while quiet < _QUIET_WALKS and time.monotonic() < deadline:
            pause()
            quiet = 0 if self._take_new(take, deadline) else quiet + 1
        return quiet == _QUIET_WALKS
