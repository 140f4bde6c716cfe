"""Which task each line of a log is of, and who forked whom."""

import itertools
from collections.abc import Callable

from ptrace_tui.logs.calls import LoggedCall, usual_abi
from ptrace_tui.logs.descriptors import LoggedFile
from ptrace_tui.logs.tasks import Directory, LoggedProcess, LoggedTask

_UNSEEN_KEPT = 4096  # without -f, no child ever has a line
_CLONE_FILES = 0x400


def _clone_flags(call: LoggedCall) -> int:
    if call.entry.name == "clone3":
        return int.from_bytes((call.values[0] or b"")[:8], "little")
    return call.args[0] if call.entry.name == "clone" else 0


class Family:
    """A line has no id without -f; on standard error, nor while only one task is traced."""

    def __init__(
        self, unknown: LoggedFile, on_fork: Callable[[LoggedTask, LoggedTask], None]
    ) -> None:
        self.tasks: dict[int, LoggedTask] = {}  # those that have had a line, and have not ended
        self.attached: set[int] = set()  # as strace said, and that have had no line yet
        self.first: LoggedTask | None = None
        self.shares_tables = True  # false if the order of two threads' lines is unknown
        # The children that lines further on will show, each with its parent (0 if that has no id).
        self.births: Callable[[], dict[int, int]] = dict
        self.on_change: Callable[[], None] = lambda: None  # an id may mean another task
        self._unseen: dict[int, LoggedTask] = {}
        self._forking: dict[LoggedTask, None] = {}
        self._numbers = itertools.count(1)
        self._unknown, self._on_fork = unknown, on_fork

    def sole(self) -> LoggedTask:
        """For a line without an id."""
        if self.tasks:
            return next(iter(self.tasks.values()))
        if self._unseen:
            return self.find(next(reversed(self._unseen)))
        return self.find(self.attached.pop() if len(self.attached) == 1 else 0)

    def find(self, tid: int, *, resumes: bool = False) -> LoggedTask:
        """For the first line with this id."""
        announced = tid in self.attached
        self.attached.discard(tid)
        nameless = self.tasks.get(0)
        task = self._unseen.pop(tid, None)
        if not task and not resumes and (parent := self._parent_of(tid)) and parent.begun:
            task = parent.begun.child = self._child(parent, tid, _clone_flags(parent.begun.call))
        if not task and nameless and not announced:
            self.identify(nameless, tid)
            return nameless
        if not task:
            directory = Directory(self._unknown)
            task = LoggedTask(tid, LoggedProcess(tid), usual_abi(), directory)
            task.family = next(self._numbers)
        self.first = self.first or task
        self.tasks[tid] = task
        return task

    def identify(self, task: LoggedTask, tid: int) -> None:
        self.ended(task)
        task.tid = task.process.pid = tid
        task.thread, self.tasks[tid] = 0, task

    def begins_a_fork(self, task: LoggedTask) -> None:
        self._forking[task] = None

    def _parent_of(self, tid: int) -> LoggedTask | None:
        """A child may run before the call that made it has returned."""
        self._forking = {t: None for t in self._forking if t.begun and not t.begun.child}
        if not self._forking:
            return None
        births = self.births()
        parents = [task for task in self._forking if task.tid == births.get(tid)]
        if not parents:
            taken = set(births.values()) if tid not in births else set()
            parents = [task for task in self._forking if task.tid not in taken]
        return parents[0] if len(parents) == 1 else None

    def _child(self, parent: LoggedTask, tid: int, flags: int) -> LoggedTask:
        child = parent.child(tid, flags, next(self._numbers))
        if flags & _CLONE_FILES and not self.shares_tables:
            child.table, child.old = {}, set()
        self._on_fork(parent, child)
        return child

    def forked(self, parent: LoggedTask, call: LoggedCall, early: LoggedTask | None) -> None:
        """`early` is the child that was taken for this call's before it returned."""
        self._forking.pop(parent, None)
        tid, flags = call.outcome.task, _clone_flags(call)
        if not 0 < tid < 1 << 31 or early:
            return
        if (stray := self.tasks.get(tid)) and not stray.has_parent and stray is not self.first:
            stray.process = parent.process_of_child(tid, flags, 0)
            stray.has_parent, stray.thread = True, 0
            self._on_fork(parent, stray)
            return
        if stray:  # its end was not logged, and its id is used again
            self.ended(stray)
        self._unseen[tid] = self._child(parent, tid, flags)
        if len(self._unseen) > _UNSEEN_KEPT:
            del self._unseen[next(iter(self._unseen))]

    def ended(self, task: LoggedTask) -> None:
        self.tasks.pop(task.tid, None)
        self.on_change()
