"""A trace in progress: a collector, and perhaps a workload."""

import dataclasses
import time
from collections.abc import Callable
from typing import Protocol

from ptrace_tui.collector.orders import Recording, Target, start_order
from ptrace_tui.control.collector import Collector, LocalCollector
from ptrace_tui.control.launch import collector_command
from ptrace_tui.control.workload import LocalWorkload, Workload


class Trace(Protocol):
    remote: bool  # its ids are another machine's
    began_ns: int  # our monotonic clock when the collector said hello; 0 until then

    @property
    def collector(self) -> Collector: ...

    @property
    def workload(self) -> Workload | None: ...

    def begin(self, when_ready: Callable[[], None] | None = None) -> None:
        """Waits until the collector is tracing, calls `when_ready`, then lets the workload run."""

    def interrupt(self) -> None:
        """Does what is left to do when Ctrl+C is typed at our terminal."""

    def close(self) -> None:
        """Detaches. A workload that has started is left to run."""


class LocalTrace:
    remote = False

    def __init__(
        self,
        target: Target,
        recording: Recording,
        session_fd: int,
        *,
        terminal: bool = False,
        streams: dict[int, int] | None = None,
    ) -> None:
        """Starts the collector and returns at once. See LocalWorkload for the last two."""
        command = collector_command(recording.engine)
        self.workload: LocalWorkload | None = None
        self.began_ns = 0
        if target.command:
            self.workload = LocalWorkload(target, recording, terminal=terminal, streams=streams)
            target = dataclasses.replace(target, workload=self.workload.pid)
        self.collector = LocalCollector(command, session_fd, start_order(target, recording))

    def begin(self, when_ready: Callable[[], None] | None = None) -> None:
        self.collector.wait_ready()
        if when_ready:
            when_ready()
        self.began_ns = time.monotonic_ns()
        if self.workload:
            self.workload.release()

    def interrupt(self) -> None:
        if not self.workload:  # a workload gets the signal from the terminal
            self.collector.stop()

    def close(self) -> None:
        if self.workload:
            self.workload.cancel()
        if self.began_ns:
            self.collector.stop()
        else:
            self.collector.abort()
        self.collector.wait()
