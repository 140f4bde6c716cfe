"""Sessions that are on no disk, so that a full one cannot stop the flight recorder."""

import contextlib
import gc
from collections.abc import Iterable, Iterator

import pyarrow as pa

from ptrace_tui.format.frames import PREAMBLE
from ptrace_tui.store.session import Session
from ptrace_tui.system.linux import memory_file
from ptrace_tui.system.streams import write_all


def new_session(chunks: Iterable[bytes]) -> Session:
    """Nothing of it is read yet, and more can be written to its descriptor."""
    session = Session(memory_file("ptrace-tui-past"), "the recent past")
    for chunk in (PREAMBLE, *chunks):
        write_all(session.file.descriptor, chunk)
    return session


@contextlib.contextmanager
def memory_session(chunks: Iterable[bytes]) -> Iterator[Session]:
    with contextlib.closing(new_session(chunks)) as session:
        session.refresh()
        yield session


def give_back() -> None:
    """Call it once a session has gone. Its parts refer to each other, and allocators hoard."""
    gc.collect()
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()
