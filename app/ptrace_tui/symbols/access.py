"""Opening a path that a process chose: within its root, and only if its user could."""

import errno
import os
import stat
import weakref
from typing import BinaryIO, NamedTuple

from ptrace_tui.system import procfs

_LINKS_MAX, _STEPS_MAX = 40, 1024
_READS_ANYTHING = 1 << 1 | 1 << 2  # CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH
_STEP = os.O_PATH | os.O_NOFOLLOW
_ACCESS_LIST = "system.posix_acl_access"


class Credentials(NamedTuple):
    uid: int
    groups: frozenset[int] = frozenset()
    privileged: bool = False
    public_only: bool = False  # a file must be one that anybody may read, wherever it lies

    @classmethod
    def of(cls, status: dict[str, str]) -> "Credentials":
        """Privilege counts for root alone: another's may hold only in its user namespace."""
        uid, gid = (int(status[key].split()[-1]) for key in ("Uid", "Gid"))
        groups = frozenset({gid, *map(int, status.get("Groups", "").split())})
        return cls(uid, groups, not uid and bool(int(status["CapEff"], 16) & _READS_ANYTHING))

    def may(self, wanted: int, handle: int, facts: os.stat_result) -> bool:
        """`wanted` is R_OK or X_OK. An access list, which may single anybody out, counts as no."""
        if self.public_only and wanted == os.R_OK and not facts.st_mode & stat.S_IROTH:
            return False
        if self.privileged or facts.st_uid == self.uid:
            return self.privileged or bool(facts.st_mode >> 6 & wanted)
        bits = facts.st_mode >> 3 if facts.st_gid in self.groups else facts.st_mode
        return bool(bits & wanted) and not _has_access_list(handle)


NOBODY = Credentials(-1)


def _has_access_list(handle: int) -> bool:
    try:
        return bool(os.getxattr(f"/proc/self/fd/{handle}", _ACCESS_LIST))
    except OSError:
        return False


class Opened(NamedTuple):
    stream: BinaryIO
    facts: os.stat_result
    changed_ns: int  # the last change to the file, or to a link on the way to it


class HeldRoot:
    """Outlives its process. So do the mounts under it, which go with their namespace."""

    _held: "weakref.WeakValueDictionary[tuple[int, ...], HeldRoot]" = weakref.WeakValueDictionary()

    def __init__(self, directory: str, namespace: str) -> None:
        self._directory = self._hold(os.open(directory, os.O_PATH | os.O_DIRECTORY))
        self._hold(os.open(namespace, os.O_RDONLY))

    def _hold(self, descriptor: int) -> int:
        weakref.finalize(self, os.close, descriptor)
        return descriptor

    @classmethod
    def of(cls, pid: int) -> "HeldRoot | None":
        """None if the process has gone, or is closed to us."""
        return cls._through(pid) or cls._through(procfs.living_thread(pid))

    @classmethod
    def _through(cls, tid: int) -> "HeldRoot | None":
        directory, namespace = f"/proc/{tid}/root", f"/proc/{tid}/ns/mnt"
        try:
            facts = os.stat(directory)
            key = facts.st_dev, facts.st_ino, os.stat(namespace).st_ino
            return cls._held.get(key) or cls._held.setdefault(key, cls(directory, namespace))
        except OSError:
            return None

    def open(self, path: bytes, user: Credentials, *, follow_last: bool = True) -> Opened:
        """A regular file. Raises OSError, which is PermissionError if it is closed to the user.

        Each step is taken from the descriptor of the last, so nothing can be swapped on the way.
        """
        if b"\0" in path:
            raise FileNotFoundError(errno.ENOENT, "no name has a NUL")
        handles, left, links = [self._directory], path.split(b"/"), list[int]()
        try:
            for _ in range(_STEPS_MAX):
                if not left:
                    return _open_for_reading(handles[-1], user, links)
                if not user.may(os.X_OK, handles[-1], os.fstat(handles[-1])):
                    raise PermissionError(errno.EACCES, "its user may not reach it")
                if (part := left.pop(0)) == b"..":
                    _close_from(handles, len(handles) - 1)
                elif part not in (b"", b"."):
                    handles.append(os.open(part, _STEP, dir_fd=handles[-1]))
                    if stat.S_ISLNK((facts := os.fstat(handles[-1])).st_mode):
                        if len(links) == _LINKS_MAX or not (left or follow_last):
                            raise OSError(errno.ELOOP, "it is a symbolic link")
                        links.append(facts.st_ctime_ns)
                        target = os.readlink(b"", dir_fd=handles[-1])
                        left[:0] = target.split(b"/")
                        _close_from(handles, 0 if target.startswith(b"/") else len(handles) - 1)
            raise OSError(errno.ENAMETOOLONG, "its path is too long")
        finally:
            _close_from(handles, 0)


def _close_from(handles: list[int], first: int) -> None:
    """Never the root."""
    while len(handles) > max(first, 1):
        os.close(handles.pop())


def _open_for_reading(handle: int, user: Credentials, links: list[int]) -> Opened:
    facts = os.fstat(handle)
    if not stat.S_ISREG(facts.st_mode):
        raise OSError(errno.EINVAL, "it is not a regular file")
    if facts.st_size and not facts.st_blocks and not os.fstatvfs(handle).f_blocks:
        raise OSError(errno.EINVAL, "it is one of the kernel's files")  # which act when read
    if not user.may(os.R_OK, handle, facts):
        raise PermissionError(errno.EACCES, "its user may not read it")
    descriptor = os.open(f"/proc/self/fd/{handle}", os.O_RDONLY | os.O_NONBLOCK)
    changed_ns = max(facts.st_mtime_ns, facts.st_ctime_ns, *links)
    return Opened(open(descriptor, "rb", buffering=0), facts, changed_ns)
