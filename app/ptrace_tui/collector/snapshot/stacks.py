"""The stacks of a snapshot. Running threads share the files that were read for the rest."""

from ptrace_tui.collector.blocked.sleeping_stacks import SleepingStacks
from ptrace_tui.symbols.unwind import Snapshot, walk


class AllStacks(SleepingStacks):
    def take_copied(self, pid: int, copy: Snapshot) -> tuple[int, bool]:
        """Gives its tag, and whether it lacks the frames of a Python."""
        if pid not in self._loaded:
            self._loaded[pid] = self._layouts.load(pid)
        found = walk(self._loaded[pid], copy)
        self._tag += 1
        self._samples.append((self._tag, found, b""))
        return self._tag, bool(self._weaver.interpreter_of(found, self._loaded[pid]))
