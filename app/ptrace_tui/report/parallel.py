"""Writing many rows on several cores. Decoding is Python's work, so that takes processes."""

import contextlib
import io
import os
import signal
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from numpy.typing import NDArray

from ptrace_tui.report.writer import Writer

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Batches = Sequence[NDArray[Any]]

_BATCH = 2048
_MOST_WORKERS = 8
_BATCHES_WORTH_A_WORKER = 3


def _work(writer: Writer, batches: Batches, results: "Connection") -> NoReturn:
    """Keeps no descriptor but the session's, so that readers see the end when the parent ends."""
    try:
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)  # the parent decides what these mean
        low, high = sorted((writer.session.file.descriptor, results.fileno()))
        for start, stop in ((0, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX"))):
            os.closerange(start, stop)
        for batch in batches:
            writer.out = buffer = io.BytesIO()
            writer.rows(writer.session.rows(batch))
            results.send_bytes(buffer.getbuffer())
    finally:
        os._exit(0)


class _Worker:
    """A forked copy of the writer. It runs one batch ahead of whoever takes the results."""

    def __init__(self, writer: Writer, batches: Batches) -> None:
        from multiprocessing.connection import Pipe

        self._results, theirs = Pipe(duplex=False)
        with theirs:
            self._pid = os.fork()
            if not self._pid:
                _work(writer, batches, theirs)

    def take(self) -> bytes | None:
        """None if it has died."""
        try:
            return self._results.recv_bytes()
        except (EOFError, OSError):
            return None

    def close(self) -> None:
        self._results.close()
        with contextlib.suppress(ChildProcessError, ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)


def write_rows(writer: Writer, numbers: NDArray[Any], cores: int) -> Generator[int, None, None]:
    """Writes these rows in order, and after each batch yields how many are written.

    The output is the same for any number of cores, and if a worker dies or cannot be started.
    """
    batches = [numbers[at : at + _BATCH] for at in range(0, len(numbers), _BATCH)]
    count = min(cores, _MOST_WORKERS, len(batches) // _BATCHES_WORTH_A_WORKER)
    count = count if count > 1 and writer.independent_batches else 0
    workers: dict[int, _Worker] = {}  # by the place of their batches in each round
    try:
        for at, batch in enumerate(batches):
            worker = workers.get((at - 1) % count) if workers else None
            if worker and (data := worker.take()) is not None:
                writer.out.write(data)
            else:
                writer.rows(writer.session.rows(batch))
            yield at * _BATCH + len(batch)
            with contextlib.suppress(OSError):
                for place in range(0 if at else count):
                    workers[place] = _Worker(writer, batches[1 + place :: count])
    finally:
        for worker in workers.values():
            worker.close()
