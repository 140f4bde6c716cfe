"""Getting the processor whenever there is something to drain."""

import contextlib
import os
from pathlib import Path

from ptrace_tui.system.procfs import status_of

_HIGHEST = -20


def raise_priority() -> None:
    """Does what it may; without the privilege, loss is more likely and is counted as ever."""
    with contextlib.suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, _HIGHEST)
    # With autogroups, a nice value counts only within a session. Take a session of our own, so
    # that raising its share raises nobody else's. With use_pty, sudo has made us one already.
    with contextlib.suppress(OSError):
        os.setsid()
    leader = os.getsid(0)
    if leader == os.getpid() or (
        leader == os.getppid() and status_of(leader).get("Name") == "sudo"
    ):
        with contextlib.suppress(OSError):
            Path("/proc/self/autogroup").write_text(str(_HIGHEST))
