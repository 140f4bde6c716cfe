"""Doing like pieces of work on several cores. Much of it is Python's, so that takes processes."""

import contextlib
import gc
import os
import signal
import warnings
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
U = TypeVar("U")

_CHECK_S = 0.02
_FAILED = object()


def _serve(
    work: Callable[[T], Any], pieces: Sequence[T], results: "Connection", keep: int
) -> NoReturn:
    """Keeps no other descriptor, so that readers see the end when the parent ends."""
    try:
        gc.freeze()  # the parent's objects are not ours to finalise
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)  # the parent decides what these mean
        low, high = sorted((keep, results.fileno()))
        for start, stop in ((0, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX"))):
            os.closerange(start, stop)
        for piece in pieces:
            results.send(work(piece))
    finally:
        os._exit(0)


class _Fork:
    """It runs ahead of whoever takes the results by as much as a pipe holds."""

    def __init__(self, work: Callable[[T], Any], pieces: Sequence[T], keep: int) -> None:
        from multiprocessing.connection import Pipe

        self._results, theirs = Pipe(duplex=False)
        with theirs, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._pid = os.fork()
            if not self._pid:
                _serve(work, pieces, theirs, keep)

    def take(self, check: Callable[[], None]) -> Any:
        try:
            while not self._results.poll(_CHECK_S):
                check()
            return self._results.recv()
        except (EOFError, OSError):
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
