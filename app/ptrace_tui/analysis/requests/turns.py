"""What went over sockets, pipes and terminals, in pieces, and the bytes recorded of each."""

import os
import re
import stat
import tempfile
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.analysis.transfers import transfers
from ptrace_tui.format.payload import CUT, parse_fields
from ptrace_tui.syscalls.plan import Part

_CHANNEL = re.compile(rb"[A-Z][A-Za-z0-9]*:\[|pipe:\[|/dev/(pts/|tty|ptmx)")
_HELD_IN_MEMORY = 64 << 20

# A piece is one call's transfer, or all of a turn whose rows have been dropped.
Pieces = NDArray[np.void]
PIECE = np.dtype(
    [
        *((name, np.int64) for name in ("row", "last_row", "ts", "last_ts", "size", "calls")),
        *(("thread", np.uint32), ("file", np.uint32), ("fd", np.int32)),
        *((name, np.bool_) for name in ("sent", "more", "far", "selected")),
    ],
    align=True,
)


class Turn(NamedTuple):
    """Calls in one direction with none in the other between them."""

    sent: bool
    ts_ns: int
    size: int | None  # None if a call moved several messages whose sizes were not recorded
    calls: int
    data: bytes  # its beginning, with nothing left out in the middle
    cut: bool


def channel_files(scope: Scope, codes: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of these files are sockets, pipes or terminals."""
    names = list(scope.session.names.values())
    fifos = {name.text for name in names if stat.S_ISFIFO(name.mode & 0xFFFF)}
    return scope.among_files(lambda file: _CHANNEL.match(file) or file in fifos, codes)


def find_pieces(scope: Scope) -> Pieces:
    columns = scope.columns
    found = transfers(scope.session.files, columns)
    found = found.where(channel_files(scope, found.file))
    if scope.has_operations:  # one that ends in silence gets its row late
        found = found.where(np.argsort(scope.end(found.places), kind="stable"))
    places = found.places
    pieces = np.empty(len(places), PIECE)
    pieces["row"] = pieces["last_row"] = places + columns.start
    # Data leaves as a write begins, and has come when a read ends.
    pieces["ts"] = pieces["last_ts"] = np.where(found.sent, columns.ts[places], scope.end(places))
    pieces["thread"], pieces["fd"] = columns.thread[places], columns.fd[places]
    pieces["calls"], pieces["selected"] = 1, scope.selected[places]
    for name in ("file", "size", "sent", "more", "far"):
        pieces[name] = getattr(found, name)
    return pieces


def _recorded(payload: bytes) -> bytes:
    """A call's buffers, up to the first that was cut."""
    parts = []
    for field in parse_fields(payload):
        if field.part == Part.DATA:
            parts.append(field.data)
            if field.flags & CUT:
                break
    return b"".join(parts)


class Recorded:
    """The bytes of some rows. The session is read once, in its own order, whatever the order in
    which they are wanted; what does not fit in memory waits in a temporary file."""

    def __init__(self, scope: Scope, rows: NDArray[Any], dropped: Mapping[int, bytes]) -> None:
        self._dropped = dropped
        self._rows = np.unique(rows[rows >= scope.columns.start])
        self._spool = tempfile.SpooledTemporaryFile(_HELD_IN_MEMORY)  # noqa: SIM115
        sizes = map(self._spool.write, self._read(scope, self._rows - scope.columns.start))
        self._bounds = np.append(0, np.cumsum(np.fromiter(sizes, np.int64)))

    @staticmethod
    def _read(scope: Scope, places: Places) -> Iterator[bytes]:
        for _, events, within in scope.stored(places):
            payloads: list[Any] = events.payload.take(within).to_pylist()
            yield from map(_recorded, payloads)

    def of(self, row: int) -> bytes:
        if row in self._dropped:
            return self._dropped[row]
        at = int(self._rows.searchsorted(row))
        start, stop = self._bounds[at : at + 2].tolist()
        self._spool.seek(start, os.SEEK_SET)
        return self._spool.read(stop - start)

    def close(self) -> None:
        self._spool.close()
