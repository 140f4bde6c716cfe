"""Tests on what is only in the session's file: payloads, registers and figures."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from ptrace_tui.format.events import Events
from ptrace_tui.query.nodes import Node, Tested
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.file import Chunk, runs_of
from ptrace_tui.store.session import Session

_MOST_THREADS = 4


def _runs(scope: Tested, wanted: Mask) -> Iterator[list[Chunk]]:
    """Adjacent chunks that each have a wanted row."""
    first = scope.columns.start
    chunks = scope.session.file.chunks_between(first, scope.columns.stop)
    return runs_of([c for c in chunks if wanted[max(c.start - first, 0) : c.stop - first].any()])


class OnStored(Node):
    """The test gets stored rows, and which of them matter."""

    reads_file = True

    def __init__(self, test: Callable[[Events, Mask], Mask]) -> None:
        self._test = test

    def _read(self, session: Session, run: list[Chunk]) -> Events:
        return Events.joined(list(map(session.read_chunk, run)))

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        if scope.blocked:
            return self._test(Events.from_rows([row.raw for row in scope.blocked]), wanted)
        if scope.events:
            return self._test(scope.events, wanted)
        columns, found = scope.columns, np.zeros(len(wanted), bool)

        def scan(run: list[Chunk]) -> None:
            start, stop = max(run[0].start, columns.start), min(run[-1].stop, columns.stop)
            events = self._read(scope.session, run).slice(start - run[0].start, stop - run[0].start)
            places = slice(start - columns.start, stop - columns.start)
            found[places] = self._test(events, wanted[places])

        runs = list(_runs(scope, wanted))
        # Decompressing and matching both run without Python's lock.
        threads = min(len(runs), len(os.sched_getaffinity(0)), _MOST_THREADS)
        with ThreadPoolExecutor(threads or 1) as pool:
            list((pool.map if threads > 1 else map)(scan, runs))
        return found


class OnPayloads(OnStored):
    """Quicker, for a test that needs no columns."""

    def _read(self, session: Session, run: list[Chunk]) -> Events:
        if session.file.damaged:  # which leaves blanks among the rows
            return super()._read(session, run)
        parts = [session.file.read.payloads(chunk.frame) for chunk in run]
        return Events({}, pa.concat_arrays(parts) if len(parts) > 1 else parts[0])
