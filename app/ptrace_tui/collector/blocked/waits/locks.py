"""Who holds a file lock.

/proc/locks names whoever took a lock, who may be long dead. The `lock:` lines of fdinfo are on the
descriptors that keep it now.
"""

import fcntl
import os
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

from ptrace_tui.collector.blocked.waits.call import Blocked, held_by
from ptrace_tui.collector.blocked.waits.search import OpenFiles, Search
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.system.descriptors import Inode, OpenFile

_END = 2**63
_SETLKW, _OFD_SETLKW = 7, 38
_LINE = re.compile(rb"^lock:.*? (FLOCK|POSIX|OFDLCK) +\w+ +(READ|WRITE) .* (\d+) (\d+|EOF)$", re.M)
_KINDS = {b"FLOCK": "flock", b"POSIX": "POSIX lock", b"OFDLCK": "OFD lock"}


class _Lock(NamedTuple):
    kind: bytes
    exclusive: bool
    first: int = 0
    last: int = _END

    def excludes(self, other: "_Lock") -> bool:
        same_family = (self.kind == b"FLOCK") == (other.kind == b"FLOCK")
        overlap = self.first <= other.last and other.first <= self.last
        return same_family and overlap and (self.exclusive or other.exclusive)

    def __str__(self) -> str:
        text = f"{'exclusive' if self.exclusive else 'shared'} {_KINDS[self.kind]}"
        if (self.first, self.last) == (0, _END):
            return text
        return f"{text} on bytes {self.first}-{'end' if self.last == _END else self.last}"


def _held(descriptor: OpenFile) -> Iterator[_Lock]:
    for kind, mode, first, last in _LINE.findall(descriptor.info()):
        yield _Lock(kind, mode == b"WRITE", int(first), _END if last == b"EOF" else int(last))


def _wanted(call: Blocked, own: OpenFile, inode: Inode) -> _Lock | None:
    command = call.int_arg(1)
    if call.name == "flock":
        return _Lock(b"FLOCK", bool(command & fcntl.LOCK_EX))
    layout = "=hhqq" if call.abi is Abi.I386 else "=hh4xqq"
    if call.abi.word == 4 and command == _SETLKW:
        layout = "=hhii"
    data = call.memory(2, struct.calcsize(layout))
    if not data:
        return None
    mode, whence, first, length = struct.unpack(layout, data)
    if whence == os.SEEK_CUR:
        first += int(own.fields().get("pos", 0))
    elif whence == os.SEEK_END:
        first += inode.size
    last = first + max(length, 0) - 1 if length else _END
    kind = b"OFDLCK" if command == _OFD_SETLKW else b"POSIX"
    return _Lock(kind, mode == fcntl.F_WRLCK, first + min(length, 0), last)


def look_at_lock(call: Blocked, search: Search) -> list[Wait]:
    own = call.descriptor()
    inode = own and own.inode()
    if not own or not inode or not (wanted := _wanted(call, own, inode)):
        return []

    def is_own(held: OpenFile, lock: _Lock) -> bool:
        """A POSIX lock belongs to a process, and the other kinds to an open file."""
        if lock.kind != wanted.kind or held.pid != call.pid:
            return False
        return lock.kind == b"POSIX" or held.fd == own.fd

    def find(files: OpenFiles) -> Iterator[tuple[OpenFile, str]]:
        for held in files.on(own.link, inode):
            for lock in _held(held):
                if lock.excludes(wanted) and not is_own(held, lock):
                    yield held, str(lock)

    holders, scanned = search.holders(call.pid, find)
    return held_by(Wait(Reason.LOCK, own.fd, own.link, scanned=scanned), holders)
