"""Failures that the user can mend. Each is shown as its message, with no traceback."""


class UserError(Exception):
    """The message names the cause and the remedy; `status` is the exit status."""

    status = 1


class UsageError(UserError):
    """A wrong option, filter or probe, or a file that is no session."""

    status = 2


class TracingError(UserError):
    """Tracing could not start or go on."""


class CommandError(UserError):
    """The workload cannot be run: 127 if it is missing, 126 otherwise, as in a shell."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Refused(UserError):
    """An action on the screen makes no sense there; the message says why."""
