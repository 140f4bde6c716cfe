"""Tests on the bytes that calls copied, which are only in the session's file."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from ptrace_tui.format.events import Events, read_payloads
from ptrace_tui.query.nodes import Node, Tested
from ptrace_tui.query.patterns import Mask
from ptrace_tui.store.session import Chunk

_RUN_BYTES = 4 << 20  # a slow trace has small chunks, and each test has a fixed cost
_MOST_THREADS = 4


def _runs(scope: Tested, wanted: Mask) -> Iterator[list[Chunk]]:
    """Adjacent chunks that each have a wanted row."""
    run: list[Chunk] = []
    size, first = 0, scope.columns.start
    row = first
    while row < scope.columns.stop:
        chunk = scope.session.chunk_of(row)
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


class OnPayloads(Node):
    """The test gets rows that have payloads but no columns, and which of them matter."""

    reads_file = True

    def __init__(self, test: Callable[[Events, Mask], Mask]) -> None:
        self._test = test

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        if scope.blocked:
            return self._test(Events.from_rows([row.raw for row in scope.blocked]), wanted)
        columns, found = scope.columns, np.zeros(len(wanted), bool)

        def scan(run: list[Chunk]) -> None:
            start, stop = max(run[0].start, columns.start), min(run[-1].stop, columns.stop)
            parts = [read_payloads(scope.session.descriptor, chunk.frame) for chunk in run]
            payloads = pa.concat_arrays(parts) if len(parts) > 1 else parts[0]
            events = Events({}, payloads[start - run[0].start : stop - run[0].start])
            places = slice(start - columns.start, stop - columns.start)
            found[places] = self._test(events, wanted[places])

        runs = list(_runs(scope, wanted))
        # Decompressing and matching both run without Python's lock.
        threads = min(len(runs), len(os.sched_getaffinity(0)), _MOST_THREADS)
        with ThreadPoolExecutor(threads or 1) as pool:
            list((pool.map if threads > 1 else map)(scan, runs))
        return found
