"""What a process has mapped."""

import os
from typing import NamedTuple

from ptrace_tui.system import procfs


class MappedRange(NamedTuple):
    """A line of /proc/PID/maps."""

    start: int
    stop: int
    executable: bool
    offset: int
    device: int
    inode: int  # 0 if no file is behind it
    path: bytes  # as the kernel writes it, so perhaps with " (deleted)"


def _parse(line: bytes) -> MappedRange:
    span, access, offset, device, inode, *path = line.split(None, 5)
    start, stop = (int(end, 16) for end in span.split(b"-"))
    major, minor = (int(part, 16) for part in device.split(b":"))
    file = os.makedev(major, minor), int(inode), b"".join(path)
    return MappedRange(start, stop, b"x" in access, int(offset, 16), *file)


def maps_of(pid: int) -> list[MappedRange]:
    """In the order of their addresses; none if the process has gone."""
    return [_parse(line) for line in procfs.read(pid, "maps").split(b"\n")[:-1]]


def mapped_file(pid: int, start: int, stop: int) -> str:
    """A link to the very file that is mapped there. It opens only with CAP_SYS_ADMIN."""
    return procfs.path_of(pid, f"map_files/{start:x}-{stop:x}")
