"""Where the collector's chunks go: a file, or a pipe that must never hold up the drain."""

import contextlib
import ctypes
import errno
import fcntl
import os
import resource
import stat
from collections import deque

from ptrace_tui.errors import TracingError
from ptrace_tui.system.streams import has_hung_up, write_all

_END_ROOM = 8 << 10  # for the last loss row, a note and the end chunk
_ALLOCATE = 256 << 10
_KEEP_SIZE = 1
_PIPE_SIZE = 1 << 20
QUEUE_LIMIT = 64 << 20  # for rows; names and processes may take as much again

_fallocate = ctypes.CDLL(None, use_errno=True).fallocate
_fallocate.argtypes = (ctypes.c_int, ctypes.c_int, ctypes.c_int64, ctypes.c_int64)


class SessionOutput:
    """Appends whole chunks to a descriptor, so that what was written is always a valid session."""

    def __init__(self, descriptor: int) -> None:
        regular = stat.S_ISREG(os.fstat(descriptor).st_mode)
        self._sink = _File(descriptor) if regular else _Pipe(descriptor)
        self._descriptor = descriptor
        self.size = 0
        self._error: OSError | None = None

    @property
    def stop_reason(self) -> str | None:
        """Set once nothing more can be written but the session's last chunks."""
        if not self._error:
            return None
        return "detached" if isinstance(self._error, ConnectionError) else "write-failed"

    @property
    def failure(self) -> str | None:
        """For the session's last note. A reader that went away is no failure."""
        if not self._error or self.stop_reason == "detached":
            return None
        return f"the recording stopped early, since it could not be written: {self._error.strerror}"

    def has_room(self, size: int) -> bool:
        """Whether the disk would take that many bytes more."""
        try:
            self._sink.reserve(size)
        except OSError:
            return False
        return True

    def write(self, chunk: bytes, *, droppable: bool = False, last: bool = False) -> bool:
        """False if it was not written. The `last` chunks may use the room that is kept for them."""
        if self._error and not last:
            return False
        try:
            written = self._sink.write(chunk, droppable, last)
        except OSError as error:
            self._error = self._error or error
            return False
        if written:
            self.size += len(chunk)
        return written

    def flush(self, *, wait: bool = False) -> None:
        """Called on every pass; an output with a queue writes what it can."""
        try:
            self._sink.flush(wait)
        except OSError as error:
            self._error = self._error or error

    def close(self) -> None:
        """Raises if the recording was cut short."""
        self.flush(wait=True)
        os.close(self._descriptor)
        if self._error and self.failure:
            raise TracingError(
                f"the session ends at a failed write ({self._error.strerror}); make room, or "
                "record less with -e or --string-limit"
            )


class _File:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._end = self._allocated = os.lseek(descriptor, 0, os.SEEK_END)
        self._limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]

    def reserve(self, size: int) -> None:
        """Raises unless that much fits, and the last chunks. It stays ours if the disk fills."""
        size += _END_ROOM
        if 0 <= self._limit < self._end + size:
            raise OSError(errno.EFBIG, os.strerror(errno.EFBIG))
        if self._end + size <= self._allocated:
            return
        for length in (size + _ALLOCATE, size):
            if _fallocate(self._descriptor, _KEEP_SIZE, self._end, length) == 0:
                self._allocated = self._end + length
                return
        if (code := ctypes.get_errno()) in (errno.ENOSPC, errno.EDQUOT):
            raise OSError(code, os.strerror(code))

    def write(self, chunk: bytes, droppable: bool, last: bool) -> bool:
        if not last:
            self.reserve(len(chunk))
        try:
            write_all(self._descriptor, chunk)
        except OSError:
            self._cut()
            raise
        self._end += len(chunk)
        return True

    def _cut(self) -> None:
        """Back to the last whole chunk, giving up what was reserved."""
        with contextlib.suppress(OSError):
            os.ftruncate(self._descriptor, self._end)
        self._allocated = os.lseek(self._descriptor, self._end, os.SEEK_SET)

    def flush(self, wait: bool) -> None:
        if wait:
            self._cut()


class _Pipe:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._queue: deque[memoryview] = deque()
        self._queued = 0
        with contextlib.suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
        os.set_blocking(descriptor, False)

    def reserve(self, size: int) -> None:
        """A stream has no end to run into."""

    def write(self, chunk: bytes, droppable: bool, last: bool) -> bool:
        if droppable and self._queued + len(chunk) > QUEUE_LIMIT:
            return False
        if not last and self._queued > 2 * QUEUE_LIMIT:
            raise OSError(errno.ENOBUFS, "its reader has stalled")
        self._queue.append(memoryview(chunk))
        self._queued += len(chunk)
        self.flush(False)
        return True

    def flush(self, wait: bool) -> None:
        if wait:
            os.set_blocking(self._descriptor, True)
        if has_hung_up(self._descriptor):
            raise BrokenPipeError  # noticed even while there is nothing to write
        with contextlib.suppress(BlockingIOError):
            while self._queue:
                written = os.write(self._descriptor, self._queue[0])
                self._queued -= written
                if rest := self._queue.popleft()[written:]:
                    self._queue.appendleft(rest)
