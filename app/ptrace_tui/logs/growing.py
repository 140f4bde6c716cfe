"""Reading a log that strace may still be writing."""

import fcntl
import os
import signal
import time
from collections.abc import Callable, Iterator

BLOCK = 1 << 19
_FIRST_BLOCK = 1 << 16  # so that the first rows come soon
_PAUSE_S, _RECENT_S = 0.1, 5
_F_SETSIG, _F_SETLEASE = 10, 1024


def has_a_writer(descriptor: int) -> bool | None:
    """The kernel grants no lease on a file that is open for writing. None if it will not say."""
    try:
        fcntl.fcntl(descriptor, _F_SETSIG, signal.SIGURG)  # should one open it meanwhile
        fcntl.fcntl(descriptor, _F_SETLEASE, fcntl.F_RDLCK)
        fcntl.fcntl(descriptor, _F_SETLEASE, fcntl.F_UNLCK)
    except BlockingIOError:
        return True
    except OSError:
        return None
    return False


def _may_grow(descriptor: int, has_ended: Callable[[], bool]) -> bool:
    if has_ended():
        return False
    recent = time.time() - os.fstat(descriptor).st_mtime < _RECENT_S
    return recent or has_a_writer(descriptor) is not False


def present_blocks(descriptor: int) -> Iterator[bytes]:
    """What the file holds now."""
    at, size, end = 0, _FIRST_BLOCK, os.fstat(descriptor).st_size
    while data := os.pread(descriptor, min(size, end - at), at):
        yield data
        at, size = at + len(data), min(2 * size, BLOCK)


def followed_blocks(descriptor: int, has_ended: Callable[[], bool]) -> Iterator[bytes]:
    """That, and what is added. An empty block stands for each pause."""
    at = 0
    for data in present_blocks(descriptor):
        yield data
        at += len(data)
    while True:
        yield b""
        grows = _may_grow(descriptor, has_ended)
        time.sleep(_PAUSE_S * grows)
        while data := os.pread(descriptor, BLOCK, at):
            yield data
            at += len(data)
        if not grows or os.fstat(descriptor).st_size < at:  # or it was begun anew
            return
