"""A blocked call, as those who look into it need it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.records import Thread
from ptrace_tui.format.waits import Wait
from ptrace_tui.syscalls.abi import Abi, names
from ptrace_tui.syscalls.roles import Roles, roles
from ptrace_tui.syscalls.table import lookup
from ptrace_tui.system import procfs
from ptrace_tui.system.descriptors import OpenFile, descriptor
from ptrace_tui.system.memory import read_memory
from ptrace_tui.system.sleeping import calls_are_hidden, sleeping_call

MOST_RECORDED = 32  # holders of one thing, or descriptors of one event loop


class InProgress(NamedTuple):
    thread: Thread
    event: RawEvent  # its `end_ns` is when the call began


@dataclass(frozen=True)
class Blocked:
    pid: int
    tid: int
    began_ns: int
    name: str
    abi: Abi
    args: tuple[int, ...]
    number: int = -1

    @classmethod
    def of(cls, call: InProgress) -> "Blocked":
        thread, event = call.thread, call.event
        abi = Abi(event.abi)
        name = names(abi).get(event.number, "").removesuffix("_time64")
        return cls(thread.pid, thread.tid, event.end_ns, name, abi, event.args, event.number)

    @property
    def roles(self) -> Roles:
        return roles(lookup(self.abi, self.number), self.abi, self.args)

    def goes_on(self) -> bool:
        """Whether the thread is still in it: on a busy machine, an engine's word may be stale."""
        now = sleeping_call(self.tid)
        if not now:
            return calls_are_hidden(self.tid)
        if names(self.abi).get(now.number) == "restart_syscall":
            return self.name == "restart_syscall" or self._has_first_argument(now.args[0])
        return now.number == self.number and self._has_first_argument(now.args[0])

    def _has_first_argument(self, register: int) -> bool:
        return register % 2**32 == self.args[0] % 2**32

    def int_arg(self, index: int) -> int:
        return (self.args[index] + 2**31) % 2**32 - 2**31

    def descriptor(self, index: int = 0) -> OpenFile | None:
        return self.numbered(self.int_arg(index))

    def numbered(self, fd: int) -> OpenFile | None:
        return descriptor(self.pid, self.tid, fd)

    def memory(self, index: int, size: int) -> bytes:
        return read_memory(self.tid, self.args[index], size)


def held_by(wait: Wait, holders: dict[int, str]) -> list[Wait]:
    """A copy for each holder, with the detail given for it; the wait itself if there is none."""
    wait = replace(wait, omitted=max(len(holders) - MOST_RECORDED, 0))
    return [
        replace(wait, holder=pid, holder_comm=procfs.comm_of(pid), detail=holders[pid])
        for pid in sorted(holders)[:MOST_RECORDED]
    ] or [wait]
