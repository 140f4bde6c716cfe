"""Naming another process's descriptors, in the words of collector/bpf/records.py."""

import ctypes
import itertools
import os
import stat
import struct

from ptrace_tui.collector.capture.sockets import Sockets
from ptrace_tui.format.records import Name

AT_FDCWD = -100

_DELETED = b" (deleted)"
_NAMES_KEPT = 65536
_AT_SYMLINK_NOFOLLOW, _AT_STATX_DONT_SYNC = 0x100, 0x4000
_STATX_TYPE_MODE_INODE = 0x103
_STATX = struct.Struct("=28xH2xQ")
_found = ctypes.create_string_buffer(256)
_statx = ctypes.CDLL(None).statx  # three times as quick as system.linux.syscall


def _mode_and_inode(path: bytes, flags: int = 0) -> tuple[int, int]:
    """From the kernel's cache: the file's server may hang, or be a process that we have stopped."""
    if _statx(AT_FDCWD, path, flags | _AT_STATX_DONT_SYNC, _STATX_TYPE_MODE_INODE, _found):
        raise FileNotFoundError(path)
    mode, inode = _STATX.unpack_from(_found)
    return mode, inode


def _is_called(path: bytes, inode: int) -> bool:
    try:
        return _mode_and_inode(path, _AT_SYMLINK_NOFOLLOW)[1] == inode
    except OSError:
        return False


def _path_name(tid: int, text: bytes, inode: int) -> tuple[bytes, bool]:
    """The path from the root that the thread itself sees, and whether the file is deleted."""
    deleted = text.endswith(_DELETED) and not _is_called(text, inode)
    if deleted:
        text = text.removesuffix(_DELETED)
    root = os.readlink(b"/proc/%d/root" % tid)
    if root != b"/" and (text + b"/").startswith(root + b"/"):
        text = text.removeprefix(root) or b"/"
    return text, deleted and not text.startswith(b"/memfd:")


class Names:
    """Gives ids to names. Its ids are even and those from BPF odd, so a session can hold both."""

    def __init__(self) -> None:
        self._ids: dict[tuple[bytes, int, int, bool], int] = {}
        self._unused_ids = itertools.count(2, 2)
        self._new: list[Name] = []
        self._recent: dict[bytes, tuple[bytes, int]] = {}  # by link: its text, and the id
        self._sockets = Sockets()

    def take_new(self) -> list[Name]:
        """The records that have to be written before any row that uses their ids."""
        self._recent.clear()
        new, self._new = self._new, []
        return new

    def of_descriptor(self, tid: int, descriptor: int, *, fresh: bool = True) -> int:
        """0 if it is not open. AT_FDCWD stands for the working directory.

        Unless `fresh`, a link that reads as it did since `take_new` is taken for the same file.
        """
        if descriptor == AT_FDCWD:
            return self._of_link(tid, b"/proc/%d/cwd" % tid, descriptor, fresh)
        return self._of_link(tid, b"/proc/%d/fd/%d" % (tid, descriptor), descriptor, fresh)

    def of_program(self, tid: int) -> int:
        return self._of_link(tid, b"/proc/%d/exe" % tid, -1, fresh=True)

    def _of_link(self, tid: int, path: bytes, descriptor: int, fresh: bool) -> int:
        try:
            text = link = os.readlink(path)
            if not fresh and (recent := self._recent.get(path)) and recent[0] == link:
                return recent[1]
            mode, inode = _mode_and_inode(path)
            deleted, settled = False, True
            if link.startswith(b"/"):
                text, deleted = _path_name(tid, link, inode)
            elif stat.S_ISSOCK(mode):
                text = self._sockets.name(tid, descriptor, inode)
                settled = text.startswith(b"TCP") and b"->" in text
        except OSError:
            return 0
        identity = self._id_of((text, inode, mode, deleted))
        self._recent[path] = link if settled else b"", identity
        return identity

    def _id_of(self, name: tuple[bytes, int, int, bool]) -> int:
        if (identity := self._ids.get(name)) is None:
            if len(self._ids) >= _NAMES_KEPT:
                self._ids.clear()
            identity = self._ids[name] = next(self._unused_ids)
            self._new.append(Name(identity, *name))
        return identity
