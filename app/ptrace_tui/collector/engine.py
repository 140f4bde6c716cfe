"""What a source of records has to offer."""

from typing import Protocol

from ptrace_tui.protocol import Message

PASS_MS = 50


class Engine(Protocol):
    """Made with a Target, a Recording and a Recorder; raises a UserError if it cannot trace."""

    # Set by `start`: the targets' descendants that were already running. --tree traces them.
    descendants: list[int]

    def start(self) -> list[str]:
        """Switches tracing on, starts the recorder's clock, and gives its notes for the user.

        It writes nothing: the session's header follows.
        """

    def step(self, orders: int) -> bool:
        """Waits at most PASS_MS, records what came, and says whether `orders` is readable."""

    def renew_names(self) -> None:
        """Calls that begin from now on use no name that was recorded before the last time."""

    def finished(self) -> bool:
        """Whether every target has gone."""

    def has_orphans(self) -> bool:
        """Asked once the workload has ended: whether others are known to be traced still."""

    def obey(self, order: Message) -> Message:
        """Carries out an order given while tracing, and returns the reply."""

    def stop(self) -> None:
        """Switches tracing off, stops the clock, and records what is left."""
