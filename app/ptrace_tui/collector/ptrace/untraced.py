"""Following children that are made with CLONE_UNTRACED.

The kernel would not attach such a child to us. Its calls would be missing, and those that our
seccomp filter picks would fail with ENOSYS. So the flag is taken out as the call begins, and put
back before the parent or the child runs on.
"""

import contextlib
from typing import NamedTuple

from ptrace_tui.collector.ptrace import requests
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.memory import read_number

CLONING_CALLS = ("clone", "clone3")
_CLONE_VM, _CLONE_UNTRACED = 0x100, 0x800000


class _Flags(NamedTuple):
    abi: Abi
    value: int
    address: int | None  # None if they are in the first argument's register


class UntracedClones:
    def __init__(self) -> None:
        self._changed: dict[int, _Flags] = {}

    def __contains__(self, tid: int) -> bool:
        return tid in self._changed

    def take_flag(self, tid: int, abi: Abi, name: str, first_argument: int) -> bool:
        """At the entry of one of CLONING_CALLS. False if it has the flag and keeps it."""
        if name == "clone":
            flags = _Flags(abi, first_argument, None)
        else:
            flags = _Flags(abi, read_number(tid, first_argument, 8) or 0, first_argument)
        if not flags.value & _CLONE_UNTRACED:
            return True
        try:
            _write(tid, flags._replace(value=flags.value & ~_CLONE_UNTRACED))
        except OSError:
            return False
        # On Arm the result replaces the first argument, so there is nothing to put back.
        if name == "clone3" or abi in (Abi.X86_64, Abi.I386):
            self._changed[tid] = flags
        return True

    def pass_on(self, parent: int, child: int) -> None:
        """The child has a copy of the registers, and of the memory unless it shares that."""
        flags = self._changed.get(parent)
        if flags and (flags.address is None or not flags.value & _CLONE_VM):
            self._changed[child] = flags

    def restore(self, tid: int) -> None:
        """At the thread's first stop after the kernel has read the flags, or at its death."""
        if flags := self._changed.pop(tid, None):
            with contextlib.suppress(OSError):
                _write(tid, flags)


def _write(tid: int, flags: _Flags) -> None:
    if flags.address is None:
        requests.set_first_argument(tid, flags.abi, flags.value)
    else:
        requests.write_word(tid, flags.address, flags.value)
