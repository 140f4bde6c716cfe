"""A trace in progress, as the reading side sees it. control/ has what stands behind it."""

import signal
from collections.abc import Callable
from typing import Protocol

from ptrace_tui.protocol import Message


class Workload(Protocol):
    """A traced command, here or on another machine."""

    command: list[str]
    pid: int
    terminal: int | None  # the master of its own pty, if it has one
    status: int | None  # as a shell would give it, once it has ended

    @property
    def stop_signal(self) -> int:
        """What has stopped it, or 0. It is known only for one that has a pty."""

    def poll(self) -> int | None: ...

    def wait(self) -> int: ...

    def send_signal(self, number: int, *, group: bool = False) -> None:
        """`group` reaches its children too, as a terminal does, if it leads a process group."""

    def hang_up(self) -> None:
        """Does to it what closing its terminal's window would."""


class Collector(Protocol):
    # Called now and then if `Trace.begin` has to wait for a compile, and with False after any wait.
    while_compiling: Callable[[bool], object]

    def ask(self, order: Message) -> Message:
        """Gives an order and waits for the reply. Raises UsageError if it is refused."""

    def running(self) -> bool:
        """Whether the session may still grow."""

    def is_stopped(self) -> bool:
        """By SIGSTOP, as far as we can tell."""

    def wake(self) -> None:
        """Continues it if it was stopped, as any order does. Under ptrace its targets wait too."""

    def stop(self) -> None:
        """Tells it to detach. It ends the session and exits soon after."""

    def wait(self, patience: float | None = None) -> None: ...

    def check(self) -> None:
        """Raises if it has ended badly."""


class Trace(Protocol):
    remote: bool  # its ids are another machine's
    began_ns: int  # our monotonic clock when the collector said hello; 0 until then

    @property
    def collector(self) -> Collector: ...

    @property
    def workload(self) -> Workload | None: ...

    def begin(self, when_ready: Callable[[], None] | None = None) -> None:
        """Waits until the collector is tracing, calls `when_ready`, then lets the workload run."""

    def interrupt(self, number: int = signal.SIGINT) -> None:
        """Does what is left to do when Ctrl+C or Ctrl+\\ is typed at our terminal."""

    def close(self, patience: float | None = None) -> None:
        """Detaches, and waits for the collector. A workload that has started is left to run."""
