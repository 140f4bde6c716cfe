"""Many rows as columns, for whoever has no need of an object for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from ptrace_tui.format.events import Events
from ptrace_tui.format.records import Thread
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Columns
from ptrace_tui.store.row import Row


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


def batch_of(
    tables: tuple[Sequence[Call], Sequence[Thread], Sequence[bytes]],
    events: Events,
    numbers: NDArray[Any],
    columns: Columns,
    places: NDArray[Any] | slice = slice(None),
) -> RowBatch:
    """`places` says where each of the events is in the columns."""
    own = columns.file, columns.call, columns.thread, columns.status, columns.ts
    return RowBatch(*tables, events, numbers, *(column[places] for column in own))
