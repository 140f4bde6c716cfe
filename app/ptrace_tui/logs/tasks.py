"""The threads and processes of a log."""

import itertools
from dataclasses import dataclass, field

from ptrace_tui.format.records import Thread
from ptrace_tui.logs.calls import LoggedCall
from ptrace_tui.logs.descriptors import LoggedFile, Table
from ptrace_tui.syscalls.abi import Abi

_CLONE_FS, _CLONE_FILES, _CLONE_THREAD = 0x200, 0x400, 0x10000


@dataclass(eq=False, slots=True)
class LoggedProcess:
    pid: int  # 0 while the log has not said
    start: int = 0  # tells apart those with one pid; 0 if its fork is not in the log


@dataclass(eq=False, slots=True)
class Directory:
    """A working directory, which threads share."""

    opened: LoggedFile


@dataclass(eq=False, slots=True)
class Begun:
    """A call that another thread's line has interrupted."""

    text: str
    call: LoggedCall  # as far as it goes
    time_ns: int
    opened: LoggedFile | None  # what its descriptor was then
    child: "LoggedTask | None" = None  # whose lines came before it returned
    shown: bool = False  # the session has it as blocked


@dataclass(eq=False, slots=True)
class LoggedTask:
    tid: int
    process: LoggedProcess
    abi: Abi
    directory: Directory
    table: Table = field(default_factory=dict)
    family: int = 0  # tasks of one family are known to share a table or not to
    comm: bytes = b""
    said_comm: str = ""  # by -Y
    thread: int = 0  # the id of its record; 0 until it has one under this name
    begun: Begun | None = None
    has_parent: bool = False
    old: set[int] = field(default_factory=set)  # descriptors that an exec may have closed

    def rename(self, comm: bytes) -> None:
        if comm[:15] != self.comm:
            self.comm, self.thread = comm[:15], 0

    def child(self, tid: int, flags: int, start: int) -> "LoggedTask":
        shares = flags & _CLONE_FILES
        return LoggedTask(
            tid,
            self.process_of_child(tid, flags, start),
            self.abi,
            self.directory if flags & _CLONE_FS else Directory(self.directory.opened),
            self.table if shares else dict(self.table),
            self.family,
            self.comm,
            has_parent=True,
            old=self.old if shares else set(self.old),
        )

    def process_of_child(self, tid: int, flags: int, start: int) -> LoggedProcess:
        return self.process if flags & _CLONE_THREAD else LoggedProcess(tid, start)


class ThreadRecords:
    """Made as late as can be, since the first process's id often shows only after a while."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._new: list[tuple[int, LoggedTask, bytes]] = []

    def add(self, task: LoggedTask) -> int:
        task.thread = next(self._ids)
        self._new.append((task.thread, task, task.comm))
        return task.thread

    def take_new(self) -> list[Thread]:
        new, self._new = self._new, []
        return [Thread(n, t.process.pid, t.tid, t.process.start, comm) for n, t, comm in new]
