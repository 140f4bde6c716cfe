"""Many rows as columns, for whoever has no need of an object for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.events import Events
from ptrace_tui.format.records import Thread
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Columns
from ptrace_tui.store.row import Row

_OWN = "call", "thread", "status", "ts"


@dataclass(frozen=True)
class RowBatch:
    """`call`, `thread` and `file` are indexes into the three tables."""

    calls: Sequence[Call]
    threads: Sequence[Thread]
    files: Sequence[bytes]
    events: Events
    numbers: NDArray[Any]
    file: NDArray[Any]
    call: NDArray[Any]
    thread: NDArray[Any]
    status: NDArray[Any]
    ts: NDArray[Any]

    def __len__(self) -> int:
        return len(self.numbers)

    def rows(self, places: NDArray[Any] | None = None) -> Iterator[Row]:
        chosen = slice(None) if places is None else places
        return map(
            Row,
            self.numbers[chosen].tolist(),
            map(self.calls.__getitem__, self.call[chosen].tolist()),
            map(self.threads.__getitem__, self.thread[chosen].tolist()),
            map(self.files.__getitem__, self.file[chosen].tolist()),
            self.status[chosen].tolist(),
            self.ts[chosen].tolist(),
            (self.events if places is None else self.events.take(places)).to_rows(),
        )


def own_columns(columns: Columns, places: NDArray[Any]) -> list[NDArray[Any]]:
    """The last members of a RowBatch."""
    return [getattr(columns, name)[places] for name in ("file", *_OWN)]


def joined(parts: Sequence[RowBatch]) -> RowBatch:
    """Of one session. Each may have a table of files of its own."""
    if len(parts) == 1:
        return parts[0]
    files: list[bytes] = []
    codes = []
    for part in parts:
        found, indexes = distinct(part.file)
        codes.append(indexes + len(files))
        files += map(part.files.__getitem__, found)
    numbers, *own = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("numbers", *_OWN)
    )
    events, last = Events.joined([part.events for part in parts]), parts[-1]
    return RowBatch(last.calls, last.threads, files, events, numbers, np.concatenate(codes), *own)
