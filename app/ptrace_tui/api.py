"""The public Python API: open a saved session, filter it and go through its rows.

    from ptrace_tui.api import open_session

    with open_session("run.ptui") as session:
        for row in session.rows("failed and %file"):
            print(row["file"], row["errno"])

Whatever is not in `__all__` here is private, as is every other module of the package.
"""

import dataclasses
import json
import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pyarrow as pa

from ptrace_tui.errors import UserError as Error
from ptrace_tui.query.filter import FilterError, parse_filter, quote
from ptrace_tui.query.selecting import Selector
from ptrace_tui.report.exports.table import SCHEMA, Tabulator
from ptrace_tui.report.jsonl import JsonLines, totals_object
from ptrace_tui.report.summary import Summary
from ptrace_tui.store import opening
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session as _Store
from ptrace_tui.store.sweeping import Effort

__all__ = ["Error", "FilterError", "Session", "open_session", "quote"]

_BATCH = 4096
_NO_FORKS = Effort(cores=1)  # the caller may have threads that we know nothing of


class Session:
    """What a session file held when it was opened.

    `where` is a filter, as for --filter; a mistake in it raises FilterError at once.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._store: _Store | None = opening.open_session(os.fspath(path))
        self._store.refresh()

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _open(self) -> _Store:
        if not self._store:
            raise ValueError("the session is closed")
        return self._store

    @property
    def header(self) -> dict[str, Any]:
        """Where, when and how it was recorded: `host`, `kernel`, `command`, `wall_ns` and more."""
        return dataclasses.asdict(self._open.header)

    @property
    def totals(self) -> dict[str, Any]:
        """`syscalls`, `lost` and `lost_other`; `damage` too, if the file is not whole."""
        return totals_object(self._open)

    @property
    def notes(self) -> list[str]:
        """Warnings about the recording, and what a later release wrote that this one skips."""
        return [note.text for note in self._open.notes] + self._open.skipped()

    def _selector(self, where: str) -> Selector:
        return Selector(self._open, parse_filter(where, self._open.calls.chosen_names()))

    def _batches(self, selector: Selector) -> Iterator[list[Row]]:
        for start, mask in selector.advance(self._open.stop, _NO_FORKS):
            numbers = np.flatnonzero(mask) + start
            for at in range(0, len(numbers), _BATCH):
                yield list(self._open.rows(numbers[at : at + _BATCH]))
        yield selector.blocked(self._open.unfinished())

    def rows(self, where: str = "") -> Iterator[dict[str, Any]]:
        """The objects that --format json prints, but for `totals`. Those of `lost` always come."""
        lines, batches = JsonLines(self._open).lines, self._batches(self._selector(where))
        return (json.loads(line) for batch in batches for line in lines(batch))

    def count(self, where: str = "") -> int:
        """How many rows `rows` would give. None is decoded."""
        selector, store = self._selector(where), self._open
        ended = sum(int(mask.sum()) for _, mask in selector.advance(store.stop, _NO_FORKS))
        return ended + len(selector.blocked(store.unfinished()))

    def summary(self, where: str = "", *, by_thread: bool = False) -> list[dict[str, Any]]:
        """The `summary` objects of -s --errno-summary."""
        summary = Summary(self._open, by_thread=by_thread, errnos=True)
        for start, mask in self._selector(where).advance(self._open.stop, _NO_FORKS):
            summary.add(start, mask)
        return list(summary.objects())

    def table(self, where: str = "") -> pa.Table:
        """The rows in memory, with the columns of --format parquet."""
        batches = map(Tabulator(self._open).batch, self._batches(self._selector(where)))
        return pa.Table.from_batches(batches, SCHEMA)


def open_session(path: str | os.PathLike[str]) -> Session:
    """Raises Error if the file cannot be read or is no session. It needs no privileges."""
    return Session(path)
