"""The user's terminal, and the ptys that stand in for it."""

import contextlib
import fcntl
import os
import termios
import tty
from typing import NamedTuple

from ptrace_tui.errors import TracingError
from ptrace_tui.system.streams import open_descriptors

Size = tuple[int, int]  # lines and columns

_TIOCGDEV = 0x80045432
_IUTF8 = 0o40000


class Pty(NamedTuple):
    master: int
    slave: int
    replaces: list[int]  # the descriptors at which a workload finds it


def open_pty(size: Size, replaces: list[int]) -> Pty:
    try:
        master, slave = os.openpty()
    except OSError as error:
        raise TracingError(
            f"cannot open a terminal for the command: {error.strerror}; check /dev/pts"
        ) from None
    termios.tcsetwinsize(slave, size)
    modes = termios.tcgetattr(slave)
    modes[tty.IFLAG] |= _IUTF8  # as terminal emulators do: a backspace erases a whole character
    termios.tcsetattr(slave, termios.TCSANOW, modes)
    return Pty(master, slave, replaces)


def has_controlling_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDWR | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def open_terminal() -> int | None:
    """A new descriptor of our controlling terminal, or else of one that a standard stream has."""
    with contextlib.suppress(OSError):
        return os.open("/dev/tty", os.O_RDWR)
    return next((os.dup(stream) for stream in (0, 1, 2) if os.isatty(stream)), None)


def _device(descriptor: int) -> bytes | None:
    """Unlike stat, it sees through /dev/tty."""
    return fcntl.ioctl(descriptor, _TIOCGDEV, bytes(4)) if os.isatty(descriptor) else None


def descriptors_on(*terminals: int) -> list[int]:
    """Those by which a child would reach these terminals."""
    devices = set(map(_device, terminals))
    return [fd for fd in open_descriptors() if os.get_inheritable(fd) and _device(fd) in devices]
