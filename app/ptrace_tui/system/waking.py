"""A process that has been stopped must still hear that it is to end."""

import fcntl
import os
import signal


def continue_on_input(descriptor: int) -> None:
    """Has the kernel send us SIGCONT whenever this pipe or socket gets data, or ends.

    The other end then needs no right to signal us, and need not even be alive.
    """
    fcntl.fcntl(descriptor, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGCONT)
    fcntl.fcntl(descriptor, fcntl.F_SETFL, fcntl.fcntl(descriptor, fcntl.F_GETFL) | os.O_ASYNC)
