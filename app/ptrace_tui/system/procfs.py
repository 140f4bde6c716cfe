"""Reading /proc. A process may go at any moment, so whatever cannot be read is simply absent.

Wherever a pid is asked for, a thread's id serves as well.
"""

import os
from collections.abc import Iterable
from typing import NamedTuple

READ_MAX = 1 << 26

_PF_EXITING, _PF_KTHREAD = 0x4, 0x200000
# What a thread lets go of as it exits, though the rest of its process goes on using it.
_SHARED = ("auxv", "cmdline", "environ", "exe", "fdinfo/", "maps", "mount", "net/", "root/")


def _read(path: str, limit: int) -> bytes:
    parts = []
    try:
        file = os.open(path, os.O_RDONLY)  # in half the time of open()
        try:
            while limit and (part := os.read(file, min(limit, 1 << 16))):
                parts.append(part)
                limit -= len(part)
        finally:
            os.close(file)
    except OSError:
        return b""
    return b"".join(parts)


def read(pid: int, name: str, limit: int = READ_MAX) -> bytes:
    """A file of the process, through a living thread if need be."""
    data = _read(f"/proc/{pid}/{name}", limit)
    if not data and name.startswith(_SHARED):
        return _read(path_of(pid, name), limit)
    return data


def text_of(pid: int, name: str) -> str:
    return os.fsdecode(read(pid, name))


def fields_of(pid: int, name: str) -> dict[str, str]:
    """A file of `key:<tab>value` lines, such as fdinfo/3."""
    return dict(line.partition(":\t")[::2] for line in text_of(pid, name).split("\n") if line)


def status_of(pid: int) -> dict[str, str]:
    """Empty if there is no such process or thread."""
    return fields_of(pid, "status")


def has_exited(status: dict[str, str]) -> bool:
    """A leader that has ended is a zombie too, but its process lives while other threads do."""
    return not status or (status["State"][0] in "ZX" and int(status["Threads"]) <= 1)


class Stat(NamedTuple):
    """A `stat` file, whose fields proc(5) describes. Times are in clock ticks."""

    comm: bytes
    fields: list[bytes]  # from the third on

    @classmethod
    def parse(cls, text: bytes) -> "Stat | None":
        head, _, tail = text.rpartition(b") ")
        return cls(head.partition(b"(")[2], tail.split(b" ", 37)) if tail else None

    @property
    def state(self) -> str:
        return self.fields[0].decode()

    @property
    def exiting(self) -> bool:
        """Set before the thread lets go of its memory and files, and so before it is a zombie."""
        return bool(int(self.fields[6]) & _PF_EXITING)

    @property
    def kernel_thread(self) -> bool:
        return bool(int(self.fields[6]) & _PF_KTHREAD)

    @property
    def cpu_ticks(self) -> int:
        return int(self.fields[11]) + int(self.fields[12])

    @property
    def threads(self) -> int:
        return int(self.fields[17])

    @property
    def start_ticks(self) -> int:
        return int(self.fields[19])

    @property
    def end_code(self) -> int:
        return int(self.fields[24])

    @property
    def start_stack(self) -> int:
        return int(self.fields[25])

    @property
    def cpu(self) -> int:
        return int(self.fields[36])


def stat_of(pid: int) -> Stat | None:
    """With the times of all the process's threads added up."""
    return Stat.parse(read(pid, "stat"))


def thread_stat(tid: int) -> Stat | None:
    return Stat.parse(read(tid, f"task/{tid}/stat"))


def is_alive(tid: int) -> bool:
    """Of the thread alone."""
    stat = thread_stat(tid)
    return stat is not None and not stat.exiting


def living_thread(pid: int) -> int:
    """`pid` itself, unless that thread has exited and another of its process has not.

    The other may exit too, so ask again instead of keeping the answer.
    """
    return pid if is_alive(pid) else next(filter(is_alive, threads_of(pid)), pid)


def path_of(pid: int, name: str) -> str:
    """The way to a process's `exe`, `root`, `cwd`, `fd`, `map_files` or `ns` just now."""
    return f"/proc/{living_thread(pid)}/{name}"


def numbers_in(directory: str) -> list[int]:
    try:
        return sorted(int(name) for name in os.listdir(directory) if name.isdecimal())
    except OSError:
        return []


def all_pids() -> list[int]:
    return numbers_in("/proc")


def threads_of(pid: int) -> list[int]:
    """With the leader, even once that has exited.

    Listed twice, since the kernel passes over threads when the one before them goes just then.
    """
    directory = f"/proc/{pid}/task"
    return sorted({*numbers_in(directory), *numbers_in(directory)})


def children_of(pid: int) -> list[int]:
    lists = (read(pid, f"task/{tid}/children") for tid in threads_of(pid))
    return [int(word) for text in lists for word in text.split()]


def comm_of(tid: int) -> bytes:
    return read(tid, "comm").removesuffix(b"\n")


def nested_ids(pid: int, key: str = "NSpid") -> list[int]:
    """An id in each PID namespace, from that of /proc inwards. `key` may also be NSpgid."""
    return [int(word) for word in status_of(pid).get(key, "").split()]


def known_as(viewer: int, wanted: int, candidates: Iterable[int]) -> int | None:
    """The candidate whose id is `wanted` in the PID namespace of `viewer`."""
    depth = len(nested_ids(viewer)) - 1
    if depth <= 0:
        return wanted if wanted in candidates else None
    return next((c for c in candidates if nested_ids(c)[depth : depth + 1] == [wanted]), None)


def proc_is_ours() -> bool:
    """False where /proc was mounted for another PID namespace, so that its ids are not ours."""
    return os.path.realpath("/proc/self") == f"/proc/{os.getpid()}"


def own_pid() -> int:
    """This process's id as /proc has it, which is `os.getpid()` only if `proc_is_ours`."""
    try:
        return int(os.readlink("/proc/self"))
    except OSError:
        return 0
