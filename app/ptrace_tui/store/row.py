"""One row, with everything that decoding it takes."""

from typing import NamedTuple

from ptrace_tui.format.columns import EventFlag, RawEvent
from ptrace_tui.format.records import Thread
from ptrace_tui.store.calls import Call
from ptrace_tui.syscalls.roles import Roles, roles

NO_ROW = -1
_BEFORE_ATTACH = int(EventFlag.BEFORE_ATTACH)  # an enum's `&` is too slow for every row
_LOGGED, _INJECTED = int(EventFlag.LOGGED), int(EventFlag.INJECTED)


class Row(NamedTuple):
    number: int  # its place in the session; NO_ROW for a call that has not returned
    call: Call
    thread: Thread
    file: bytes  # empty for none
    status: int  # a Status
    ts_ns: int
    raw: RawEvent

    @property
    def roles(self) -> Roles:
        syscall = self.call.syscall
        return roles(syscall, self.call.abi, self.raw.args) if syscall else Roles()

    @property
    def unfinished(self) -> bool:
        return self.number == NO_ROW

    @property
    def began_before_attach(self) -> bool:
        """If so, `ts_ns` is when it was first seen, and its duration is a lower bound."""
        return bool(self.raw.flags & _BEFORE_ATTACH)

    @property
    def is_logged(self) -> bool:
        """Then its ABI, and so its number, are only ours for its name."""
        return bool(self.raw.flags & _LOGGED)

    @property
    def injected(self) -> bool:
        return bool(self.raw.flags & _INJECTED)
