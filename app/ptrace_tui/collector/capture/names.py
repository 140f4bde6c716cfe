"""Naming another process's descriptors, in the words of collector/bpf/records.py."""

import itertools
import os
import stat

from ptrace_tui.collector.capture.sockets import SocketFinder
from ptrace_tui.format.records import Name
from ptrace_tui.syscalls.plan import AT_FDCWD
from ptrace_tui.system.descriptors import inode_at

_DELETED = b" (deleted)"
# Other protocols' bodies are not decoded, and some hold keys.
_DECODED_NETLINK = b"NETLINK:[ROUTE:", b"NETLINK:[SOCK_DIAG:", b"NETLINK:[GENERIC:"
_NAMES_KEPT = 65536


def _is_called(path: bytes, inode: int) -> bool:
    found = inode_at(path, follow=False)
    return found is not None and found.number == inode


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
        self._sockets = SocketFinder()
        self.decoded_netlink: set[int] = set()  # the ids of sockets whose messages are kept whole

    def take_new(self) -> list[Name]:
        """The records that have to be written before any row that uses their ids."""
        self._recent.clear()
        new, self._new = self._new, []
        return new

    def renew(self) -> None:
        """Every name is given again, under a new id."""
        self._ids.clear()
        self.decoded_netlink.clear()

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
            if not (found := inode_at(path)):
                return 0
            mode, inode = found.mode, found.number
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
                self.renew()
            identity = self._ids[name] = next(self._unused_ids)
            if name[0].startswith(_DECODED_NETLINK):
                self.decoded_netlink.add(identity)
            self._new.append(Name(identity, *name))
        return identity
