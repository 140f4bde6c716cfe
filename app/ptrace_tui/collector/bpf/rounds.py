"""A feature whose worker does its job in rounds, and sends chunks for the session."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection
from typing import ClassVar

from ptrace_tui.collector.bpf.feature import Feature
from ptrace_tui.collector.worker import Worker
from ptrace_tui.errors import TracingError
from ptrace_tui.protocol import Message
from ptrace_tui.system.waking import continue_on_input

REST = 9  # a pause is so many times the work at least, or 10,000 threads would keep it busy

Round = Callable[[bool], Iterable[bytes]]  # is told whether it is the last


def await_order(collector: Connection) -> bool:
    """False if the collector hangs up instead."""
    try:
        collector.recv()
    except EOFError:
        return False
    return True


def run_rounds(
    collector: Connection,
    one_round: Round,
    interval: float,
    rest: float = REST,
    on_order: Callable[[], None] = lambda: None,
) -> None:
    """Until the collector hangs up, and once more."""
    last = False
    while True:
        began = time.process_time()
        for chunk in one_round(last):
            collector.send(chunk)
        if last:
            return
        if collector.poll(max(interval, rest * (time.process_time() - began))):
            last = not await_order(collector)
            if not last:
                on_order()


class RoundsFeature(Feature):
    ORDER: ClassVar[str] = ""  # of the viewer's, which is passed on to the worker

    def fork(self, name: str, work: Callable[[Connection], None]) -> None:
        def serve(collector: Connection) -> None:
            continue_on_input(collector.fileno())
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, 0, 0)
            work(collector)

        self._name, self._worker = name, Worker("it", serve)
        self._arrived: list[bytes | TracingError] = []
        self._failure: str | None = None
        self._may_end = False

    def await_worker(self) -> None:
        """Until its first chunk, an empty one, says that it is ready. Raises why it is not."""
        while not self._arrived and self._worker.wait():
            self.before_pass()
        if isinstance(self._arrived[0], TracingError):
            raise self._arrived[0]

    def obey(self, order: Message) -> Message | None:
        if order.get("order") != self.ORDER:
            return None
        if self._failure:
            raise TracingError(self._failure)
        self._worker.send(order)
        return {}

    def descriptors(self) -> list[int]:
        return self._worker.descriptors()

    def before_pass(self) -> None:
        if self._worker.alive:
            self._arrived += self._worker.receive()
            if not self._worker.alive and not self._may_end:
                self._arrived.append(TracingError("its process was killed"))

    def after_pass(self) -> None:
        """Only now, since what the worker found may refer to names that were still in the rings."""
        for message in self._arrived:
            if not isinstance(message, TracingError):
                self.recorder.chunk(message)
            elif not self._failure:
                self._failure = f"{self._name} stopped: {message}"
                self.recorder.note(self._failure)
        self._arrived = []

    def wants_last_round(self) -> bool:
        return True

    def hang_up(self) -> None:
        self._may_end = True
        self._worker.hang_up()

    def stop(self) -> None:
        self.hang_up()
        while self._worker.alive and self._worker.wait():
            self.before_pass()
            if self.wants_last_round():
                self.after_pass()
        os.waitpid(self._worker.pid, 0)
