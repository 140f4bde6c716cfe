"""A trace in progress: a collector, and perhaps a workload."""

import dataclasses
import os
import signal
import time
from collections.abc import Callable

from ptrace_tui.control.collector import LocalCollector
from ptrace_tui.control.command import other_account
from ptrace_tui.control.launch import collector_command
from ptrace_tui.control.relay import PtyRelay
from ptrace_tui.control.terminals import Pty, open_terminal
from ptrace_tui.control.workload import LocalWorkload
from ptrace_tui.protocol import Recording, Target, start_order


class LocalTrace:
    remote = False

    def __init__(
        self,
        target: Target,
        recording: Recording,
        session_fd: int,
        *,
        pty: Pty | None = None,
        streams: dict[int, int] | None = None,
    ) -> None:
        """Starts the collector and returns at once. The last two are the workload's."""
        command = collector_command(recording.engine)
        self.workload: LocalWorkload | None = None
        self.began_ns = 0
        self._relay: PtyRelay | None = None
        if target.command:
            if not pty and other_account(target.run_as) and (ours := open_terminal()) is not None:
                self._relay = PtyRelay(ours)
            self.workload = LocalWorkload(
                target, recording, pty=self._relay.pty if self._relay else pty, streams=streams
            )
            target = dataclasses.replace(target, workload=self.workload.pid)
            if leader := self.workload.leader:
                target = dataclasses.replace(target, excluded=[*target.excluded, leader.pid])
        if pty:  # its master then ends when the workload and its children have closed it
            os.close(pty.slave)
        self.collector = LocalCollector(command, session_fd, start_order(target, recording))

    def begin(self, when_ready: Callable[[], None] | None = None) -> None:
        self.collector.wait_ready()
        if when_ready:
            when_ready()
        self.began_ns = time.monotonic_ns()
        if self.workload:
            if self._relay:
                self._relay.start(self.workload)
            self.workload.release()

    def interrupt(self, number: int = signal.SIGINT) -> None:
        if not self.workload:
            self.collector.stop()
            return
        self.collector.wake()
        # One that has left our process group, as `timeout` does, missed the terminal's signal.
        if self.workload.leads_group():
            self.workload.send_signal(number, group=True)

    def close(self, patience: float | None = None) -> None:
        try:
            if self.began_ns:
                self.collector.stop()
                self.collector.wait(patience)
            else:
                self.collector.abort()
            if self.workload:
                self.workload.cancel()
        finally:
            if self._relay:
                self._relay.close()
