"""Sockets, pipes and terminals: which files they are, and what their names tell."""

import re
import stat
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.store.calls import distinct
from ptrace_tui.store.session import Session

_SOCKET = re.compile(rb"[A-Z][A-Za-z0-9]*:\[")
_PIPE = re.compile(rb"pipe:\[|/dev/(pts/|tty|ptmx)")
_UNIX = re.compile(rb"UNIX:\[\d+")
_LOCAL_PORT = re.compile(rb"TCP(?:v6)?:\[[^>]*:(\d+)(?:->|\]$)")


class Medium(IntEnum):
    NONE = 0
    PIPE = 1  # or a terminal
    STREAM = 2  # any socket but the next
    DATAGRAMS = 3  # UDP


def identity(file: bytes) -> bytes:
    """A UNIX socket's name changes with its peer."""
    return unix[0] if (unix := _UNIX.match(file)) else file


def local_port(file: bytes) -> bytes | None:
    """Of TCP."""
    return found[1] if (found := _LOCAL_PORT.match(file)) else None


def is_bound_unix(file: bytes) -> bool:
    """As a server's end is."""
    return file.startswith(b"UNIX:[") and b"," in file


class Media:
    """Of one session's files. Each name is tested once."""

    def __init__(self) -> None:
        self._known: dict[int, Medium] = {}
        self._fifos: set[bytes] = set()
        self._names_seen = 0

    def _of_name(self, file: bytes) -> Medium:
        if _SOCKET.match(file):
            return Medium.DATAGRAMS if file.startswith(b"UDP") else Medium.STREAM
        return Medium.PIPE if _PIPE.match(file) or file in self._fifos else Medium.NONE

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
