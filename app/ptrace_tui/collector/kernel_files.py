"""Reading tracefs and debugfs, whether or not they are mounted."""

import contextlib
import os
from pathlib import Path

from ptrace_tui.system.linux import syscall

_MOUNT_POINTS = {"tracefs": Path("/sys/kernel/tracing"), "debugfs": Path("/sys/kernel/debug")}
_CLOEXEC, _CREATE, _READ_ONLY = 1, 6, 1


def _read_unmounted(filesystem: str, name: str) -> str:
    """Through a mount that is attached nowhere, and goes with its descriptor."""
    with contextlib.ExitStack() as opened:
        request = syscall("fsopen", filesystem.encode(), _CLOEXEC)
        opened.callback(os.close, request)
        syscall("fsconfig", request, _CREATE, 0, 0, 0)
        root = syscall("fsmount", request, _CLOEXEC, _READ_ONLY)
        opened.callback(os.close, root)
        with open(os.open(name, os.O_RDONLY, dir_fd=root)) as file:
            return file.read()


def read_kernel_file(filesystem: str, name: str) -> str | None:
    """None if it is missing, or out of our reach."""
    with contextlib.suppress(OSError):
        return (_MOUNT_POINTS[filesystem] / name).read_text()
    with contextlib.suppress(OSError):
        return _read_unmounted(filesystem, name)
    return None
