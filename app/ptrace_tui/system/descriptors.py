"""The files that another process has open."""

import contextlib
import ctypes
import os
import struct
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.syscalls.plan import AT_FDCWD
from ptrace_tui.system import procfs
from ptrace_tui.system.linux import pidfd_open, syscall

_AT_SYMLINK_NOFOLLOW, _AT_STATX_DONT_SYNC = 0x100, 0x4000
_STATX_TYPE_MODE_INO_SIZE = 0x303
_STATX = struct.Struct("=28xH2xQQ88xQ")
_PIDFD_THREAD = os.O_EXCL
_StatxBuffer = ctypes.c_char * 256
_statx = ctypes.CDLL(None).statx  # three times as quick as system.linux.syscall


class Inode(NamedTuple):
    mode: int
    number: int
    size: int
    device: int


def inode_at(path: bytes, *, follow: bool = True) -> Inode | None:
    """From the kernel's cache: the file's server may hang, or be a process that we have stopped."""
    found = _StatxBuffer()
    flags = _AT_STATX_DONT_SYNC if follow else _AT_STATX_DONT_SYNC | _AT_SYMLINK_NOFOLLOW
    if _statx(AT_FDCWD, path, flags, _STATX_TYPE_MODE_INO_SIZE, found):
        return None
    return Inode._make(_STATX.unpack_from(found))


class OpenFile(NamedTuple):
    pid: int
    tid: int  # the living thread through which it is read
    fd: int
    link: bytes

    @property
    def path(self) -> bytes:
        return b"/proc/%d/fd/%d" % (self.tid, self.fd)

    def info(self) -> bytes:
        return procfs.read(self.tid, f"fdinfo/{self.fd}")

    def fields(self) -> dict[str, str]:
        return procfs.fields_of(self.tid, f"fdinfo/{self.fd}")

    def inode(self) -> Inode | None:
        return inode_at(self.path)

    def is_on(self, inode: Inode) -> bool:
        own = self.inode() if self.link.startswith(b"/") else None
        return own is not None and (own.device, own.number) == (inode.device, inode.number)


def descriptor(pid: int, tid: int, fd: int) -> OpenFile | None:
    try:
        return OpenFile(pid, tid, fd, os.readlink(b"/proc/%d/fd/%d" % (tid, fd)))
    except OSError:
        return None


def descriptors_of(pid: int) -> Iterator[OpenFile]:
    tid = pid
    if not (numbers := procfs.numbers_in(f"/proc/{pid}/fd")):
        tid = procfs.living_thread(pid)
        numbers = procfs.numbers_in(f"/proc/{tid}/fd")
    return filter(None, (descriptor(pid, tid, fd) for fd in numbers))


def _pidfd_of(tid: int) -> int:
    try:
        return pidfd_open(tid)
    except OSError:  # it is not its process's first thread
        with contextlib.suppress(OSError):  # from Linux 6.9
            return syscall("pidfd_open", tid, _PIDFD_THREAD)
        return pidfd_open(int(procfs.status_of(tid).get("Tgid", tid)))


@contextlib.contextmanager
def borrowed(tid: int, fd: int, inode: int) -> Iterator[int]:
    """A duplicate of the thread's descriptor, if that is still on the inode. Raises OSError.

    Before Linux 6.9, there is none to be had once the process's first thread has exited.
    """
    with contextlib.ExitStack() as stack:
        process = _pidfd_of(tid)
        stack.callback(os.close, process)
        duplicate = syscall("pidfd_getfd", process, fd, 0)
        stack.callback(os.close, duplicate)
        if os.fstat(duplicate).st_ino != inode:
            raise FileNotFoundError("the descriptor is another file by now")
        yield duplicate
