"""Where a path leads, found once and then held, so that no link can be swapped in afterwards."""

import contextlib
import errno
import fcntl
import os
import stat
from collections.abc import Iterator
from typing import Self

from ptrace_tui.errors import UsageError, UserError
from ptrace_tui.shortages import shortage_behind

_MOST_LINKS = 40  # as in the kernel
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


@contextlib.contextmanager
def writing(path: str, remedy: str = "choose another name") -> Iterator[None]:
    """Turns an OSError into a message. A wrong name is a mistake, and a full disk a failure."""
    try:
        yield
    except OSError as error:
        if shortage_behind(error):
            raise
        cause = f"cannot write {path}: {error.strerror}"
        if error.errno in _NO_ROOM:
            raise UserError(f"{cause}; make room, or {remedy}") from None
        raise UsageError(f"{cause}; {remedy}") from None


def lock(descriptor: int, path: str) -> None:
    """Keeps other tracers off a file, for as long as any copy of the descriptor is open."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UsageError(
            f"{path} is being recorded by a ptrace-tui that is still running; "
            "end that one, or choose another name"
        ) from None
    except OSError:
        pass  # its file system has no locks


def unlock(descriptor: int) -> None:
    with contextlib.suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def _invoker() -> tuple[int, int] | None:
    """Under `sudo ptrace-tui`, the ids of whoever typed that."""
    uid, gid = os.environ.get("SUDO_UID", ""), os.environ.get("SUDO_GID", "")
    if os.geteuid() == 0 and uid.isdecimal() and gid.isdecimal():
        return int(uid), int(gid)
    return None


def give_to_invoker(descriptor: int) -> None:
    """For a file that we have just created."""
    if ids := _invoker():
        with contextlib.suppress(OSError, OverflowError):  # some file systems have no owners
            os.fchown(descriptor, *ids)


def is_stranger(uid: int) -> bool:
    """In a user namespace, the machine's root is known only as the owner of /."""
    invoker = _invoker()
    return uid not in (0, os.stat("/").st_uid, os.geteuid(), invoker and invoker[0])


def _names_in(path: str) -> list[str]:
    """Last first."""
    names = [name or "." for name in path.split("/")]
    if path.startswith("/"):
        names[0] = "/"
    return names[::-1]


def _is_in_proc(entry: os.stat_result) -> bool:
    return os.path.ismount("/proc") and entry.st_dev == os.stat("/proc").st_dev


class Place:
    """A name in an open directory. The name was no link when it was found, or is free.

    Where another user could lay a trap, a link of theirs may lead only to a directory of theirs.
    """

    def __init__(self, path: str) -> None:
        """Raises OSError."""
        self.path = path
        self.is_descriptor = False  # such as /dev/stdout: a link that only the kernel can follow
        self._link_owners: set[int] = set()
        self.directory = os.open("/" if path.startswith("/") else ".", os.O_PATH)
        try:
            self.name = self._walk(_names_in(path))
            if self._link_owners - {os.fstat(self.directory).st_uid}:
                why = "another user's link leads it out of their own directories"
                raise PermissionError(errno.EACCES, why)
        except OSError:
            self.close()
            raise

    def _walk(self, names: list[str]) -> str:
        links = 0
        while links <= _MOST_LINKS:
            name = names.pop()
            try:
                entry, target = self._look_at(name)
            except FileNotFoundError:
                if names:
                    raise FileNotFoundError(errno.ENOENT, "its directory does not exist") from None
                return name
            if target and not _is_in_proc(entry):
                if is_stranger(entry.st_uid) and (os.geteuid() == 0 or self.is_public()):
                    self._link_owners.add(entry.st_uid)
                names += _names_in(target)
                links += 1
            elif names:
                self._enter(name, follow=bool(target))
            elif stat.S_ISDIR(entry.st_mode):
                raise IsADirectoryError(errno.EISDIR, "it is a directory")
            else:
                self.is_descriptor = bool(target)
                return name
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))

    def _look_at(self, name: str) -> tuple[os.stat_result, str]:
        """An entry and, if it is a link, its text: both of the same inode."""
        descriptor = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=self.directory)
        try:
            entry = os.fstat(descriptor)
            return entry, os.readlink("", dir_fd=descriptor) if stat.S_ISLNK(entry.st_mode) else ""
        finally:
            os.close(descriptor)

    def _enter(self, name: str, *, follow: bool) -> None:
        flags = os.O_PATH | os.O_DIRECTORY | (0 if follow else os.O_NOFOLLOW)
        inner = os.open(name, flags, dir_fd=self.directory)
        os.close(self.directory)
        self.directory = inner

    def is_public(self) -> bool:
        """Whether anyone can put files in the directory."""
        return bool(os.fstat(self.directory).st_mode & stat.S_IWOTH)

    def open(self, flags: int) -> int:
        flags |= os.O_NOCTTY | (0 if self.is_descriptor else os.O_NOFOLLOW)
        return os.open(self.name, flags, 0o600, dir_fd=self.directory)

    def stat(self, name: str | None = None) -> os.stat_result | None:
        """What has our name just now, or another name beside it."""
        try:
            return os.stat(
                name or self.name, dir_fd=self.directory, follow_symlinks=self.is_descriptor
            )
        except FileNotFoundError:
            return None

    def holds(self, file: os.stat_result, name: str | None = None) -> bool:
        found = self.stat(name)
        return found is not None and os.path.samestat(found, file)

    def remove(self, name: str) -> None:
        with contextlib.suppress(OSError):
            os.unlink(name, dir_fd=self.directory)

    def close(self) -> None:
        os.close(self.directory)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
