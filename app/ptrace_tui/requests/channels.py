"""Sockets, pipes and terminals: which files they are, and what their names tell."""

import re
import stat
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.store.session import Session

_SOCKET = re.compile(rb"[A-Z][A-Za-z0-9]*:\[")
_UNIX = re.compile(rb"UNIX:\[\??\d+")
_PORTLESS = re.compile(rb"TCP(?:v6)?:\[[^>]*:0->")
_LOCAL_PORT = re.compile(rb"TCP(?:v6)?:\[[^>]*:(\d+)(?:->|\]$)")


class Medium(IntEnum):
    NONE = 0
    PIPE = 1  # or a terminal
    STREAM = 2  # any socket but the next
    DATAGRAMS = 3  # UDP


def is_terminal(file: bytes) -> bool:
    return file.startswith((b"/dev/pts/", b"/dev/tty", b"/dev/ptmx"))


def identity(file: bytes) -> bytes:
    """A UNIX socket's name changes with its peer."""
    return unix[0] if (unix := _UNIX.match(file)) else file


def local_port(file: bytes) -> bytes | None:
    """Of TCP."""
    return found[1] if (found := _LOCAL_PORT.match(file)) else None


def lacks_its_port(file: bytes) -> bool:
    """As release 0.1.0 named a TCP socket once the kernel had closed it."""
    return bool(_PORTLESS.match(file))


def is_bound_unix(file: bytes) -> bool:
    """As a server's end is."""
    return file.startswith(b"UNIX:[") and b"," in file


def is_accepted_unix(file: bytes) -> bool:
    return is_bound_unix(file) and b"->" in file.partition(b",")[0]


class Media:
    """Of one session's files. Each name is tested once."""

    def __init__(self) -> None:
        self._known: dict[int, Medium] = {}
        self._fifos: set[bytes] = set()
        self._names_seen = 0
        self._connected: dict[int, bytes] = {}  # names of TCP, by inode, once any is asked for
        self._connected_seen = 0

    def _of_name(self, file: bytes) -> Medium:
        if _SOCKET.match(file):
            return Medium.DATAGRAMS if file.startswith(b"UDP") else Medium.STREAM
        is_pipe = file.startswith(b"pipe:[") or file in self._fifos
        return Medium.PIPE if is_pipe or is_terminal(file) else Medium.NONE

    def of(self, session: Session, codes: NDArray[Any]) -> NDArray[np.uint8]:
        if len(session.names) > self._names_seen:
            names = list(session.names.values())[self._names_seen :]
            self._fifos |= {name.text for name in names if stat.S_ISFIFO(name.mode & 0xFFFF)}
            self._names_seen += len(names)
        found, inverse = distinct(codes)
        for code in found:
            if code not in self._known:
                self._known[code] = self._of_name(session.files[code])
        return np.array([self._known[code] for code in found], np.uint8).take(inverse)

    def whole_name(self, session: Session, name_id: int) -> int:
        """The file that a socket was while it had its port, or 0."""
        if len(session.names) > self._connected_seen:
            names = list(session.names.values())[self._connected_seen :]
            self._connected_seen += len(names)
            for name in names:
                if name.inode and local_port(name.text) not in (None, b"0"):
                    self._connected[name.inode] = name.text
        own = session.names.get(name_id)
        return session.files.known(self._connected.get(own.inode, b"")) if own else 0
