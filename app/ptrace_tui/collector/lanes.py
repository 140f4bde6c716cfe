"""Doing like pieces of work in threads. It pays where that is the kernel's, numpy's or Arrow's."""

import contextlib
from collections.abc import Callable, Sequence
from threading import Thread
from typing import TypeVar

from ptrace_tui.system.cpus import every_core

T = TypeVar("T")
U = TypeVar("U")

_MOST_LANES = 8  # more would only wait for Python's lock


def most_lanes() -> int:
    return min(every_core(), _MOST_LANES)


def side_by_side(work: Callable[[T], U], pieces: Sequence[T], lanes: int) -> list[U]:
    """The result for each piece. No thread is left afterwards, so the caller may fork."""
    waiting = enumerate(pieces)
    results: dict[int, U] = {}
    errors: list[Exception] = []

    def lane() -> None:
        try:
            for at, piece in waiting:
                results[at] = work(piece)
        except Exception as error:
            errors.append(error)

    threads: list[Thread] = []
    with contextlib.suppress(RuntimeError):  # with no thread to be had, the others do its share
        while len(threads) + 1 < min(lanes, len(pieces)):
            thread = Thread(target=lane)
            thread.start()
            threads.append(thread)
    lane()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[0]
    return [results[at] for at in range(len(pieces))]
