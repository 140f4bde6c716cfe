"""Raw system calls that Python does not wrap, or not in every build.

A Python built against an old libc, as conda's and uv's are, leaves the newer ones out of `os`.
"""

import contextlib
import ctypes
import os
import re
from functools import cache

from ptrace_tui.syscalls.abi import machine_abis, numbers

P_PIDFD = 3

libc = ctypes.CDLL(None, use_errno=True)
libc.syscall.restype = ctypes.c_long


def checked(result: int) -> int:
    """Of a function of `libc`. Raises OSError."""
    if result == -1:
        code = ctypes.get_errno()
        raise OSError(code, os.strerror(code))
    return result


@cache
def _number(name: str) -> ctypes.c_long:
    return ctypes.c_long(numbers(machine_abis()[0])[name])


def syscall(name: str, *args: object) -> int:
    """Integers are passed as longs, anything else as ctypes would. Raises OSError."""
    words = [ctypes.c_long(arg) if isinstance(arg, int) else arg for arg in args]
    return checked(libc.syscall(_number(name), *words))


def pidfd_open(pid: int) -> int:
    return syscall("pidfd_open", pid, 0)


def robust_list(tid: int) -> int:
    """The address that the thread gave to set_robust_list; 0 if none, or if it is not told."""
    head, size = ctypes.c_size_t(), ctypes.c_size_t()
    with contextlib.suppress(OSError):
        syscall("get_robust_list", tid, ctypes.byref(head), ctypes.byref(size))
    return head.value


def memory_file(name: str) -> int:
    """The descriptor of a new file that is on no disk."""
    close_on_exec = 1
    return syscall("memfd_create", name.encode(), close_on_exec)


def kernel_version(release: str) -> tuple[int, ...]:
    return (*map(int, re.findall(r"\d+", release.partition("-")[0])), 0, 0)[:3]
