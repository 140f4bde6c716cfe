"""What /proc says of a thread."""

import os

from ptrace_tui.format.records import Thread
from ptrace_tui.system.procfs import Stat, thread_stat

_STAT = "/proc/{0}/task/{0}/stat"  # the process's own file would add up all its threads
_FILES_KEPT = 64


class Activities:
    """`thread_stat` for every call: it keeps the files open until `forget`."""

    def __init__(self) -> None:
        self._files: dict[int, int] = {}

    def read(self, tid: int) -> Stat | None:
        try:
            if (file := self._files.get(tid)) is None:
                if len(self._files) >= _FILES_KEPT:
                    self.forget()
                file = self._files[tid] = os.open(_STAT.format(tid), os.O_RDONLY)
            return Stat.parse(os.pread(file, 1024, 0))
        except OSError:
            return thread_stat(tid)  # the id may be another thread's by now

    def forget(self) -> None:
        while self._files:
            os.close(self._files.popitem()[1])


def identify(pid: int, tid: int, process_start_ns: int, comm: bytes) -> Thread:
    """The id is a hash of the rest, as in bpf/identity.h."""
    identity = hash((pid, tid, process_start_ns, comm)) % 2**64 | 1
    return Thread(identity, pid, tid, process_start_ns, comm)
