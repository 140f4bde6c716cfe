"""Work that is slow or that blocks, done in a forked process so that the drain never pauses."""

import contextlib
import os
import pickle
import select
import socket
import traceback
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any

from ptrace_tui.errors import TracingError
from ptrace_tui.shortages import shortage_behind

_LENGTH = 4  # bytes before each pickle, as a Connection has them


@contextlib.contextmanager
def reporting_failure(collector: Connection, name: str) -> Iterator[None]:
    """In a worker: whatever ends it reaches the collector as a TracingError."""
    try:
        yield
    except Exception as error:
        why = shortage_behind(error) or f"{name} has a bug:\n{traceback.format_exc()}"
        with contextlib.suppress(OSError):  # the collector has gone, which may be what ended it
            collector.send(error if isinstance(error, TracingError) else TracingError(why))


class Worker:
    """Forks, and runs `work` there with its end of a connection. This end waits only if told to.

    The work keeps the descriptors that we had, such as those of BPF maps.
    """

    def __init__(self, name: str, work: Callable[[Connection], None]) -> None:
        self._socket, theirs = socket.socketpair()
        self.pid = os.fork()
        if not self.pid:
            try:
                self._socket.close()
                collector = Connection(theirs.detach())
                with reporting_failure(collector, name):
                    work(collector)
            finally:
                os._exit(0)
        theirs.close()
        self._socket.setblocking(False)
        self._received, self._unsent = bytearray(), bytearray()
        self.alive = True  # until all that it sent has been received

    def descriptors(self) -> list[int]:
        """Those to wait on."""
        return [self._socket.fileno()] if self.alive else []

    def send(self, message: object) -> None:
        data = pickle.dumps(message)
        self._unsent += len(data).to_bytes(_LENGTH) + data
        self._flush()

    def _flush(self) -> None:
        with contextlib.suppress(BlockingIOError, ConnectionError):
            while self._unsent:
                del self._unsent[: self._socket.send(self._unsent)]

    def receive(self) -> list[Any]:
        """The messages that have arrived whole."""
        self._flush()
        received, messages = self._received, []
        try:
            received += (data := self._socket.recv(1 << 20))
            self.alive = bool(data)
        except BlockingIOError:
            pass
        except ConnectionError:
            self.alive = False
        while len(received) >= (end := _LENGTH + int.from_bytes(received[:_LENGTH])):
            messages.append(pickle.loads(received[_LENGTH:end]))
            del received[:end]
        return messages

    def wait(self, milliseconds: int | None = None) -> bool:
        """Until `receive` has something to do."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN | (select.POLLOUT if self._unsent else 0))
        return bool(poller.poll(milliseconds))

    def hang_up(self) -> None:
        """Its input ends, as it would if we died."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
