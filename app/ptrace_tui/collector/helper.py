"""Slow work, done in a process of its own so that the drain never pauses for it."""

import contextlib
import os
import select
import socket
import time
import traceback
from collections.abc import Iterable, Iterator
from multiprocessing.connection import Connection
from typing import Protocol

from ptrace_tui.format.records import Note
from ptrace_tui.format.writer import encode_records
from ptrace_tui.shortages import shortage_behind
from ptrace_tui.system.waking import continue_on_input

_REST = 9


class Task(Protocol):
    def run(self, last: bool) -> Iterable[bytes]:
        """Does one round of work and gives the chunks to append. `last` is set at the end."""


class Helper:
    """Forks, then runs a job every `interval` seconds and whenever one of `wake` is readable.

    The job keeps the descriptors that it had, such as those of BPF maps. It ends with the
    collector, however that ends.
    """

    def __init__(self, job: Task, interval: float, wake: Iterable[int] = ()) -> None:
        ours, theirs = socket.socketpair()
        self._pid = os.fork()
        if not self._pid:
            try:
                ours.close()
                _serve(job, interval, list(wake), Connection(theirs.detach()))
            finally:
                os._exit(0)
        theirs.close()
        self._socket = ours
        self._received = bytearray()
        self.alive = True

    def fileno(self) -> int:
        return self._socket.fileno()

    def chunks(self) -> Iterator[bytes]:
        """The chunks that have arrived whole. Call it when the helper is readable."""
        try:
            data = self._socket.recv(1 << 20)
        except ConnectionError:
            data = b""
        self.alive = bool(data)
        received = self._received
        received += data
        while len(received) >= 4 and len(received) >= (end := 4 + int.from_bytes(received[:4])):
            chunk = bytes(received[4:end])
            del received[:end]
            yield chunk

    def wind_up(self) -> None:
        """Asks for the last round."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def finish(self) -> Iterator[bytes]:
        """Waits for the last round."""
        self.wind_up()
        while self.alive:
            yield from self.chunks()
        self._socket.close()
        os.waitpid(self._pid, 0)


def _serve(job: Task, interval: float, wake: list[int], collector: Connection) -> None:
    continue_on_input(collector.fileno())
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, 0)
    poller = select.poll()
    for descriptor in (collector.fileno(), *wake):
        poller.register(descriptor, select.POLLIN)
    last = False
    try:
        while not last:
            began = time.process_time()
            for chunk in job.run(last):
                collector.send_bytes(chunk)
            # A job that only polls rests in proportion, or 10,000 threads would keep it busy.
            pause = interval if wake else max(interval, _REST * (time.process_time() - began))
            last = any(ready == collector.fileno() for ready, _ in poller.poll(pause * 1000))
        for chunk in job.run(last):
            collector.send_bytes(chunk)
    except Exception as error:
        if why := shortage_behind(error):
            text = f"{type(job).__name__} stopped: {why}"
        else:
            text = f"{type(job).__name__} stopped on a bug:\n{traceback.format_exc()}"
        collector.send_bytes(b"".join(encode_records([Note(0, text)])))
