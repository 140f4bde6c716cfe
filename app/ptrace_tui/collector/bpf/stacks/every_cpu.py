"""One of perf's software events on each CPU, with a program that it runs."""

import errno
import fcntl
import os

from ptrace_tui.collector.perf_events import DISABLED, PerfEvent
from ptrace_tui.errors import TracingError
from ptrace_tui.system.bpf import attach_perf_event
from ptrace_tui.system.cpus import cpus_that_are

_ENABLE, _DISABLE = 0x2400, 0x2401


class OnEveryCpu:
    def __init__(self, event: PerfEvent, program: int, what: str) -> None:
        """`what` goes after `cannot`."""
        self._event = event._replace(flags=event.flags | DISABLED)
        self._program, self._what = program, what
        self._held: dict[int, tuple[int, int]] = {}  # the event and its link, by CPU
        self._counted = 0
        self.follow_cpus()

    def _close(self, cpu: int) -> None:
        event, link = self._held.pop(cpu)
        fcntl.ioctl(event, _DISABLE)
        self._counted += int.from_bytes(os.read(event, 8), "little")
        os.close(link)
        os.close(event)

    def follow_cpus(self) -> None:
        """Going offline ends a CPU's event for good."""
        online = set(cpus_that_are("online"))
        for cpu in self._held.keys() - online:
            self._close(cpu)
        for cpu in online - self._held.keys():
            try:
                event = self._event.open(cpu=cpu)
            except OSError as error:
                if error.errno == errno.ENODEV:
                    continue
                raise TracingError(
                    f"cannot {self._what} ({error.strerror}); see --doctor"
                ) from None
            self._held[cpu] = event, attach_perf_event(self._program, event, 0)
            fcntl.ioctl(event, _ENABLE)

    def stop(self) -> int:
        """Returns what perf counted."""
        for cpu in list(self._held):
            self._close(cpu)
        return self._counted
