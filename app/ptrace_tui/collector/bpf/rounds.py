"""A feature whose worker does its job in rounds, and sends chunks for the session."""

import contextlib
import os
import time
from collections.abc import Callable, Iterable
from multiprocessing.connection import Connection

from ptrace_tui.collector.bpf.feature import Feature
from ptrace_tui.collector.worker import Worker
from ptrace_tui.errors import TracingError
from ptrace_tui.format.events import Events
from ptrace_tui.system.waking import continue_on_input

_REST = 9  # a pause is so many times the work at least, or 10,000 threads would keep it busy

Round = Callable[[bool], Iterable[bytes]]  # is told whether it is the last


def run_rounds(collector: Connection, one_round: Round, interval: float) -> None:
    """Until the collector hangs up, and once more."""
    last = False
    while True:
        began = time.process_time()
        for chunk in one_round(last):
            collector.send(chunk)
        if last:
            return
        last = collector.poll(max(interval, _REST * (time.process_time() - began)))


class RoundsFeature(Feature):
    def fork(self, name: str, work: Callable[[Connection], None]) -> None:
        def serve(collector: Connection) -> None:
            continue_on_input(collector.fileno())
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, 0, 0)
            work(collector)

        self._name, self._worker = name, Worker("it", serve)
        self._arrived: list[bytes | TracingError] = []

    def descriptors(self) -> list[int]:
        return self._worker.descriptors()

    def before_pass(self) -> None:
        self._arrived = self._worker.receive()

    def after_pass(self, events: Events | None) -> None:
        """Only now, since what the worker found may refer to names that were still in the rings."""
        for message in self._arrived:
            if isinstance(message, TracingError):
                self.recorder.note(f"{self._name} stopped: {message}")
            else:
                self.recorder.chunk(message)
        self._arrived = []

    def wants_last_round(self) -> bool:
        return True

    def stop(self) -> None:
        self._worker.hang_up()
        while self._worker.alive and self._worker.wait():
            self.before_pass()
            if self.wants_last_round():
                self.after_pass(None)
        os.waitpid(self._worker.pid, 0)
