"""The session's clock, which runs only while tracing is on."""

import mmap
import os
import time

_POLL_S = 0.002


class Clock:
    """Its state is in shared memory, so that workers can be forked before it starts."""

    def __init__(self) -> None:
        self._times = memoryview(mmap.mmap(-1, 16)).cast("q")  # of the start and the stop, or 0
        self._owner = os.getpid()

    @property
    def origin_ns(self) -> int:
        """The monotonic time at which it read 0."""
        return self._times[0]

    def start(self, origin_ns: int) -> None:
        self._times[0] = origin_ns

    def stop(self) -> None:
        self._times[1] = self._times[1] or time.monotonic_ns()

    def now(self) -> int:
        started, stopped = self._times
        return (stopped or time.monotonic_ns()) - started if started else 0

    def wait_for_start(self) -> None:
        """For a worker. It gives up if the collector has gone."""
        while not self.origin_ns and os.getppid() == self._owner:
            time.sleep(_POLL_S)
