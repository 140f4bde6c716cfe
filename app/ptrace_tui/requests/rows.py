"""Between requests and rows. A request's rows are those of its connection, from its first to its
last."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.requests.channels import Medium
from ptrace_tui.requests.table import RequestTable
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.session import Session

_ROW_BITS = 40


class RowRanges:
    """One for each name of each request's connection, on a line where each name has its place."""

    def __init__(self, table: RequestTable) -> None:
        connections = table.connection.tolist()
        _, first, which = np.unique(
            np.fromiter(map(id, connections), np.int64), return_index=True, return_inverse=True
        )
        self._keys: dict[tuple[int, int], int] = {}  # by the file and the pid, or 0 for any
        keys = []
        for connection in map(connections.__getitem__, first.tolist()):
            own = connection.channel.medium is Medium.PIPE or not connection.shared
            pid = connection.thread.pid if own else 0
            names = [(file, pid) for file in connection.files]
            keys.append([self._keys.setdefault(name, len(self._keys)) for name in names])
        requests, places = [np.empty(0, np.intp)], [np.empty(0, np.int64)]
        for rank in range(max(map(len, keys), default=0)):
            of_rank = np.array([own[rank] if rank < len(own) else -1 for own in keys]).take(which)
            requests.append(np.flatnonzero(of_rank >= 0))
            places.append(of_rank[requests[-1]] << _ROW_BITS)
        self._requests, start = np.concatenate(requests), np.concatenate(places)
        self._first = start + table.first_row[self._requests]
        self._last = start + table.last_row[self._requests]
        self._count = len(table)

    def _on_line(
        self, session: Session, columns: Columns, places: NDArray[Any], files: NDArray[Any]
    ) -> list[NDArray[np.int64]]:
        """Under the pid of each, and under none. Negative for a row of no such connection."""
        pairs, inverse = distinct(files.astype(np.int64) << 32 | columns.thread[places])
        threads = session.threads
        own = [self._keys.get((pair >> 32, threads[pair % 2**32].pid), -1) for pair in pairs]
        shared = [self._keys.get((pair >> 32, 0), -1) for pair in pairs]
        return [
            (np.array(keys, np.int64).take(inverse) << _ROW_BITS) + places + columns.start
            for keys in (own, shared)
        ]

    def requests_with(
        self, session: Session, columns: Columns, places: NDArray[Any], files: NDArray[Any]
    ) -> Mask:
        """Those that have one of these rows, each of which is taken to be of that file."""
        points = np.sort(np.concatenate(self._on_line(session, columns, places, files)))
        has = points.searchsorted(self._last, "right") > points.searchsorted(self._first)
        found = np.zeros(self._count, bool)
        found[self._requests[has]] = True
        return found

    def rows_of(self, session: Session, columns: Columns, wanted: Mask) -> Mask:
        """Which of the wanted rows belong to any of the requests."""
        found, places = np.zeros(len(columns), bool), np.flatnonzero(wanted)
        order = np.argsort(self._first)
        firsts = self._first[order]
        reach = np.append(np.iinfo(np.int64).min, np.maximum.accumulate(self._last[order]))
        for points in self._on_line(session, columns, places, columns.file[places]):
            found[places[reach.take(firsts.searchsorted(points, "right")) >= points]] = True
        return found
