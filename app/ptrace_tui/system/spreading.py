"""Doing like pieces of work on several cores. Much of it is Python's, so that takes processes."""

import contextlib
import fcntl
import gc
import io
import os
import pickle
import signal
import warnings
from collections.abc import Callable, Generator, Sequence
from typing import Any, NoReturn, TypeVar

from ptrace_tui.system.streams import readable

T = TypeVar("T")
U = TypeVar("U")

_CHECK_MS = 20
_PIPE_SIZE = 1 << 20
_FAILED = object()


def _serve(work: Callable[[T], Any], pieces: Sequence[T], results: int, keep: int) -> NoReturn:
    """Keeps no other descriptor, so that readers see the end when the parent ends."""
    try:
        gc.freeze()  # the parent's objects are not ours to finalise
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)  # the parent decides what these mean
        low, high = sorted((keep, results))
        for start, stop in ((0, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX"))):
            os.closerange(start, stop)
        with open(results, "wb") as pipe:
            for piece in pieces:
                pickle.dump(work(piece), pipe)
                pipe.flush()
    finally:
        os._exit(0)


class _Fork:
    """It runs ahead of whoever takes the results by as much as a pipe holds."""

    def __init__(self, work: Callable[[T], Any], pieces: Sequence[T], keep: int) -> None:
        ours, theirs = os.pipe()
        # With a larger buffer, a whole result could lie there while the pipe seems empty.
        self._results = io.BufferedReader(io.FileIO(ours), buffer_size=1)
        try:
            with contextlib.suppress(OSError):
                fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, _PIPE_SIZE)
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                self._pid = os.fork()
            if not self._pid:
                _serve(work, pieces, theirs, keep)
        except OSError:
            self._results.close()
            raise
        finally:
            os.close(theirs)

    def take(self, check: Callable[[], None]) -> Any:
        try:
            while not readable([self._results.fileno()], _CHECK_MS):
                check()
            return pickle.load(self._results)
        except (EOFError, OSError, pickle.UnpicklingError):
            return _FAILED

    def close(self) -> None:
        self._results.close()
        with contextlib.suppress(ChildProcessError, ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


def spread(
    here: Callable[[T], U],
    there: Callable[[T], U],
    pieces: Sequence[T],
    workers: int,
    keep: int,
    check: Callable[[], None] = lambda: None,
) -> Generator[U, None, None]:
    """The result for each piece, in order. Forks of this process work them out, by `there`: that
    may use the descriptor `keep`, and no lock that another thread takes. Any whose worker has
    failed or could not be started is done `here`. `check` raises to cancel.
    """
    forks: dict[int, _Fork] = {}  # by the place of their pieces in each round
    try:
        with contextlib.suppress(OSError):
            for place in range(workers if workers > 1 else 0):
                check()
                forks[place] = _Fork(there, pieces[place::workers], keep)
        for at, piece in enumerate(pieces):
            check()
            fork = forks.get(at % workers) if forks else None
            result: Any = fork.take(check) if fork else _FAILED
            yield here(piece) if result is _FAILED else result
    finally:
        for fork in forks.values():
            fork.close()
