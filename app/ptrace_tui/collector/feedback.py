"""The processes that carry our own output. Tracing them would make rows out of showing rows."""

import contextlib
import os
import re
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator

from ptrace_tui.system.descriptors import OpenFile, descriptors_of
from ptrace_tui.system.procfs import status_of

_PTMX = os.makedev(5, 2)
_PTY_SLAVE = re.compile(rb"/dev/pts/(\d+)")
# These may be fed through a socket, whose far end /proc does not give.
_REMOTE_SHELLS = ("sshd", "sshd-session", "dropbear")


def ancestors(pid: int) -> Iterator[int]:
    while pid := int(status_of(pid).get("PPid", 0)):
        yield pid


def _read_from(held: OpenFile) -> bytes | None:
    """The pipe or terminal, named as its writers see it, whose output this descriptor gets."""
    with contextlib.suppress(OSError):
        if held.link.startswith(b"pipe:") and os.lstat(held.path).st_mode & stat.S_IRUSR:
            return held.link
        if held.link.endswith(b"/ptmx") and os.stat(held.path).st_rdev == _PTMX:
            index = held.fields().get("tty-index")
            return b"/dev/pts/%d" % int(index) if index else None
    return None


def carriers(viewer: int, among: Iterable[int]) -> set[int]:
    """Those that read what the viewer writes, those that read what they write, and so on."""
    tables = {pid: list(descriptors_of(pid)) for pid in among}
    readers = defaultdict(set)
    for pid, table in tables.items():
        for source in filter(None, map(_read_from, table)):
            readers[source].add(pid)
    found = {pid for pid in ancestors(viewer) if status_of(pid).get("Name") in _REMOTE_SHELLS}
    queue = [viewer]
    while queue:
        for held in tables.get(queue.pop(), ()):
            # A tmux server writes to each client's terminal by a descriptor of its own.
            if held.fd in (1, 2) or _PTY_SLAVE.fullmatch(held.link):
                queue += readers[held.link] - found
                found |= readers[held.link]
    return found - {viewer}
