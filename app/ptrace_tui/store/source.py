"""A session together with whatever is still writing it."""

import time
from collections.abc import Callable
from typing import Protocol

from ptrace_tui.format.records import Note
from ptrace_tui.live import Trace
from ptrace_tui.store.session import Session


class Feeder(Protocol):
    """Something of ours that copies into the session's file."""

    problem: str | None  # why the copy is not whole

    @property
    def running(self) -> bool: ...

    def stop(self) -> None: ...


class Source:
    def __init__(
        self,
        session: Session,
        trace: Trace | None = None,
        begin: Callable[[Callable[[], object]], None] | None = None,
        feed: Feeder | None = None,
    ) -> None:
        self.session = session
        self.trace = trace
        self.live = trace is not None
        self.workload = trace.workload if trace else None
        self._begin = begin
        self._feed = feed
        self.at_rest = False  # what it is fed from is whole, so it grows only by being read
        self.catch: Callable[[], None] | None = None  # has the flight recorder save one
        self.done = False  # nothing more will be read

    def begin(self, take_signals: Callable[[], object] = lambda: None) -> None:
        """Waits until tracing is on and lets the workload run. Call it once, when ready to show.

        sudo or ssh may be asking for a password until then, so leave the terminal alone.
        `take_signals` runs before the file or the workload can tell anyone that tracing is on.
        """
        if self._begin:
            self._begin(take_signals)
        else:
            take_signals()

    def growing(self) -> bool:
        if self._feed:
            return self._feed.running
        return self.trace is not None and self.trace.collector.running()

    def rest(self, seconds: float) -> None:
        """Less long if a trace ends meanwhile."""
        if self.trace and self.growing() and not self._feed:
            self.trace.collector.wait(seconds)
        else:
            time.sleep(seconds)

    def arriving(self) -> bool:
        """Whether new rows are news."""
        return self.growing() and not self.at_rest

    def refresh(self, seconds: float | None = None) -> bool:
        """As Session.refresh, and sets `done`."""
        growing = self.growing()
        progress = self.session.refresh(seconds)
        done = not growing and not progress
        if done and not self.done and self._feed and self._feed.problem:
            self.session.notes.append(Note(self.session.last_ns, self._feed.problem))
        self.done = done
        return progress

    def now_ns(self) -> int:
        """The session's clock: running while it grows, and at its end after."""
        session = self.session
        if not self.trace or not self.growing() or not session.header.wall_ns:
            return session.last_ns
        if self.trace.remote:  # another machine's wall clock is not ours
            return max(time.monotonic_ns() - self.trace.began_ns, session.last_ns)
        return max(time.time_ns() - session.header.wall_ns, session.last_ns)

    def live_ns(self) -> int | None:
        """The same, but None unless it grows."""
        return self.now_ns() if self.growing() else None

    def stop(self) -> None:
        """Detaches; `refresh` goes on to read the rest."""
        if self.trace:
            self.trace.collector.stop()
        if self._feed:
            self._feed.stop()

    def exit_status(self) -> int:
        """Waits for a workload that is still running."""
        return self.workload.wait() if self.workload else 0
