"""The processes that the picker offers."""

import os
import pwd
import time
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from ptrace_tui.escape import printable
from ptrace_tui.graphs import reachable
from ptrace_tui.system import procfs

_COMMAND_MAX = 4096


class ListedProcess(NamedTuple):
    pid: int
    user: str
    state: str
    threads: int
    age_s: float
    cpu_s: float
    name: str
    command: str
    parent: int = 0

    def matches(self, words: list[str]) -> bool:
        text = f"{self.pid} {self.user} {self.name} {self.command}".lower()
        return all(word in text for word in words)


@cache
def _user_name(uid: int) -> str:
    try:
        return printable(pwd.getpwuid(uid).pw_name)
    except KeyError:
        return str(uid)


def _candidate(pid: int) -> ListedProcess | None:
    stat, status = procfs.stat_of(pid), procfs.status_of(pid)
    if not stat or stat.kernel_thread or procfs.has_exited(status):
        return None
    tick = os.sysconf("SC_CLK_TCK")
    age_s = time.clock_gettime(time.CLOCK_BOOTTIME) - stat.start_ticks / tick
    state = (procfs.thread_stat(procfs.living_thread(pid)) or stat).state
    name = printable(stat.comm)
    arguments = procfs.read(pid, "cmdline", _COMMAND_MAX).rstrip(b"\0").replace(b"\0", b" ")
    command = printable(arguments) or name
    user = _user_name(int(status["Uid"].split()[1]))
    return ListedProcess(
        pid,
        user,
        state,
        stat.threads,
        age_s,
        stat.cpu_ticks / tick,
        name,
        command,
        int(status["PPid"]),
    )


def descendants_of(pids: list[int], processes: list[ListedProcess]) -> set[int]:
    children = defaultdict(list)
    for process in processes:
        children[process.parent].append(process.pid)
    return set(reachable(pids, children.__getitem__)) - set(pids)


def list_processes() -> list[ListedProcess]:
    """The user's own first, and the newest first. Kernel threads and zombies make no calls."""
    pids = (pid for pid in procfs.all_pids() if pid != os.getpid())
    own = os.environ.get("SUDO_USER") or _user_name(os.getuid())
    found = filter(None, map(_candidate, pids))
    return sorted(found, key=lambda process: (process.user != own, process.age_s, -process.pid))
