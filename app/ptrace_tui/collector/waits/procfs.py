"""Reading /proc. A process may go at any moment, so whatever cannot be read is simply absent."""

import ctypes
import os
import struct
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ptrace_tui.system.linux import syscall

_AT_FDCWD = -100
_AT_STATX_DONT_SYNC = 0x4000  # never asks a server, which may be the very thing that hangs
_STATX_TYPE_INO_SIZE = 0x301
_STATX = struct.Struct("=28xH2xQQ88xQ")


def read(path: str, limit: int = 1 << 20) -> bytes:
    try:
        with open(f"/proc/{path}", "rb") as file:
            return file.read(limit)
    except OSError:
        return b""


def numbered(path: str) -> list[int]:
    try:
        return [int(name) for name in os.listdir(f"/proc/{path}") if name.isdigit()]
    except OSError:
        return []


def field(text: bytes, name: bytes) -> list[bytes]:
    """The words after `name:` in a status or fdinfo file."""
    return (b"\n" + text).partition(b"\n" + name + b":")[2].partition(b"\n")[0].split()


def memory(tid: int, address: int, size: int) -> bytes:
    """Exactly so many bytes, or none."""
    try:
        with open(f"/proc/{tid}/mem", "rb", buffering=0) as file:
            data = os.pread(file.fileno(), size, address)
    except (OSError, OverflowError):
        return b""
    return data if len(data) == size else b""


def comm(tid: int) -> bytes:
    return read(f"{tid}/comm").removesuffix(b"\n")


def children(pid: int) -> list[int]:
    lists = (read(f"{pid}/task/{tid}/children") for tid in numbered(f"{pid}/task"))
    return [int(word) for text in lists for word in text.split()]


def known_as(viewer: int, wanted: int, candidates: Iterable[int]) -> int | None:
    """The candidate whose id is `wanted` in the PID namespace of `viewer`."""
    depth = max(len(field(read(f"{viewer}/status"), b"NSpid")) - 1, 0)
    if not depth:
        return wanted if wanted in candidates else None
    for candidate in candidates:
        if field(read(f"{candidate}/status"), b"NSpid")[depth : depth + 1] == [b"%d" % wanted]:
            return candidate
    return None


class Inode(NamedTuple):
    mode: int
    number: int
    size: int
    device: int


class Descriptor(NamedTuple):
    pid: int  # or a tid, whose directory serves as well
    fd: int
    link: bytes

    @property
    def path(self) -> str:
        return f"/proc/{self.pid}/fd/{self.fd}"

    def info(self) -> bytes:
        return read(f"{self.pid}/fdinfo/{self.fd}")

    def inode(self) -> Inode | None:
        found = ctypes.create_string_buffer(256)
        path = self.path.encode()
        try:
            syscall("statx", _AT_FDCWD, path, _AT_STATX_DONT_SYNC, _STATX_TYPE_INO_SIZE, found)
        except OSError:
            return None
        return Inode(*_STATX.unpack_from(found))

    def is_on(self, inode: Inode) -> bool:
        own = self.inode() if self.link.startswith(b"/") else None
        return own is not None and (own.device, own.number) == (inode.device, inode.number)


def descriptor(pid: int, fd: int) -> Descriptor | None:
    try:
        return Descriptor(pid, fd, os.readlink(b"/proc/%d/fd/%d" % (pid, fd)))
    except OSError:
        return None


class OpenFiles:
    """The descriptors of some processes, as many as can be listed in so many seconds."""

    def __init__(self, pids: Iterable[int], seconds: float) -> None:
        self.by_link: dict[bytes, list[Descriptor]] = {}
        self.whole = True
        deadline = time.monotonic() + seconds
        for pid in pids:
            for fd in numbered(f"{pid}/fd"):
                if time.monotonic() > deadline:
                    self.whole = False
                    return
                if found := descriptor(pid, fd):
                    self.by_link.setdefault(found.link, []).append(found)

    def on(self, link: bytes, inode: Inode | None = None) -> Iterator[Descriptor]:
        """Those of one pipe or socket, or with `inode`, of one file under whatever name."""
        if inode is None or not link.startswith(b"/"):
            yield from self.by_link.get(link, ())
            return
        for same_name in self.by_link.values():
            yield from (found for found in same_name if found.is_on(inode))
