"""Tests on what is only in the session's file: payloads, registers and figures."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from ptrace_tui.format.events import Events
from ptrace_tui.query.nodes import Node, Tested
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.file import Chunk
from ptrace_tui.store.session import Session

_RUN_BYTES = 4 << 20  # a slow trace has small chunks, and each test has a fixed cost
_MOST_THREADS = 4


def _runs(scope: Tested, wanted: Mask) -> Iterator[list[Chunk]]:
    """Adjacent chunks that each have a wanted row."""
    run: list[Chunk] = []
    size, first = 0, scope.columns.start
    row = first
    while row < scope.columns.stop:
        chunk = scope.session.file.chunk_of(row)
        needed = wanted[row - first : chunk.stop - first].any()
        if run and (not needed or size >= _RUN_BYTES):
            yield run
            run, size = [], 0
        if needed:
            run.append(chunk)
            size += chunk.frame.expanded
        row = chunk.stop
    if run:
        yield run


class OnStored(Node):
    """The test gets stored rows, and which of them matter."""

    reads_file = True

    def __init__(self, test: Callable[[Events, Mask], Mask]) -> None:
        self._test = test

    def _read(self, session: Session, run: list[Chunk]) -> Events:
        return Events.joined([session.file.read.events(chunk.frame) for chunk in run])

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        if scope.blocked:
            return self._test(Events.from_rows([row.raw for row in scope.blocked]), wanted)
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
        parts = [session.file.read.payloads(chunk.frame) for chunk in run]
        return Events({}, pa.concat_arrays(parts) if len(parts) > 1 else parts[0])
