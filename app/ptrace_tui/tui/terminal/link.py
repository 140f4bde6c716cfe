"""Our end of the workload's pty, served by a thread so that a busy screen never stalls it."""

import contextlib
import fcntl
import os
import select
import termios
import threading

_BACKLOG_BYTES = 1 << 20
_UNSENT_MAX = 16 << 20


class Link:
    """Output waits in a backlog, of which only the newest `lines` lines are kept."""

    def __init__(self, master: int, lines: int) -> None:
        self.master = master
        self.hung_up = False  # every process has closed the other end
        self._lines = lines
        self._lock = threading.Lock()
        self._backlog = bytearray()
        self._unchecked = 0
        self._skipped = 0
        self._unsent = bytearray()
        self._closing = False
        self._wake = os.eventfd(0)
        self._thread = threading.Thread(target=self._serve, name="pty", daemon=True)

    def open(self) -> None:
        self._thread.start()

    def close(self) -> None:
        """Stops reading. The master stays open, and is its owner's to close."""
        self._closing = True
        os.eventfd_write(self._wake, 1)
        self._thread.join()
        os.close(self._wake)

    def take(self, size: int) -> tuple[int, bytes]:
        """How many bytes were dropped since the last time, and up to `size` that follow them."""
        with self._lock:
            taken = self._skipped, bytes(self._backlog[:size])
            del self._backlog[:size]
            self._skipped = 0
        return taken

    def send(self, data: bytes) -> None:
        if self._closing or self.hung_up or len(self._unsent) > _UNSENT_MAX:
            return
        with self._lock:
            self._unsent += data
        os.eventfd_write(self._wake, 1)

    def resize(self, lines: int, columns: int) -> None:
        """The kernel tells the workload, with SIGWINCH."""
        with contextlib.suppress(termios.error):
            termios.tcsetwinsize(self.master, (lines, columns))

    def _serve(self) -> None:
        flags = fcntl.fcntl(self.master, fcntl.F_GETFL)
        os.set_blocking(self.master, False)
        poller = select.poll()
        poller.register(self._wake, select.POLLIN)
        while not self._closing and not self.hung_up:
            poller.register(self.master, select.POLLIN | (select.POLLOUT if self._unsent else 0))
            ready = dict(poller.poll())
            if self._wake in ready:
                os.eventfd_read(self._wake)
            with contextlib.suppress(OSError):
                self._write()
            self._read()
        fcntl.fcntl(self.master, fcntl.F_SETFL, flags)

    def _write(self) -> None:
        if self._unsent:
            with self._lock:
                del self._unsent[: os.write(self.master, self._unsent)]

    def _read(self) -> None:
        try:
            data = os.read(self.master, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        with self._lock:
            self._backlog += data
            self._unchecked += len(data)
            if self._unchecked > _BACKLOG_BYTES // 16:
                self._trim()
        self.hung_up = not data

    def _trim(self) -> None:
        backlog, self._unchecked = self._backlog, 0
        start = max(len(backlog) - _BACKLOG_BYTES, 0)
        lines = backlog.count(b"\n", start)
        if lines > self._lines:
            start = len(backlog) - (len(backlog) - start) * self._lines // lines
        if start:
            start = backlog.find(b"\n", start, start + 4096) + 1 or start
            self._skipped += start
            del backlog[:start]
