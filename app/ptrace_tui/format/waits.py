"""What a blocked call was found to be waiting for."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar


class Reason(StrEnum):
    LOCK = "lock"  # `detail` is the holder's lock: `exclusive flock`
    PIPE = "pipe"  # `detail` is `read` or `write`, as for the next two
    SOCKET = "socket"
    UNACCEPTED = "unaccepted"  # the holder listens, and has not accepted this connection
    FIFO = "fifo"  # an open, until somebody opens the other end
    CHILD = "child"
    THREAD = "thread"  # a join
    MUTEX = "mutex"  # `detail` is its address
    CONDITION = "condition"  # a condition variable with several waiters; `detail` as above
    WATCH = "watch"  # one descriptor of a poll, select or epoll; `detail` is what is awaited


@dataclass(frozen=True, slots=True)
class Wait:
    """One thing awaited, and one process that holds it. The records with equal `tid`, `began_ns`
    and `seen_ns` are one look at a call, and replace any earlier look."""

    KIND: ClassVar[str] = "waits"
    reason: str
    fd: int = -1
    file: bytes = b""
    detail: str = ""
    queued: int = -1  # bytes sent that the other end has not read; -1 if unknown
    holder: int = 0  # a pid; 0 if none was found
    holder_tid: int = 0  # 0 unless one thread of it is meant
    holder_comm: bytes = b""
    scanned: bool = False  # the search went through every process, not just the traced ones
    omitted: int = 0  # descriptors or holders beyond those recorded
    cycle: int = 0  # the lowest tid of the deadlock that the call is part of, or 0
    pid: int = 0
    tid: int = 0
    began_ns: int = 0
    seen_ns: int = 0
