"""Rows as a table with typed columns, for CSV and Parquet."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ptrace_tui.escape import printable
from ptrace_tui.format.columns import FIGURES
from ptrace_tui.format.header import FROM_A_LOG
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.stints import WAKER_NAMES
from ptrace_tui.report.frames import stack_encoder
from ptrace_tui.report.remembering import Remembered
from ptrace_tui.report.splits import who_object
from ptrace_tui.report.values import to_json, values_of, who_of
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import stack_for

_INSTANT = pa.timestamp("ns", "UTC")
_TEXT, _NUMBER = pa.string(), pa.int64()
_OF_SESSION: dict[str, pa.DataType] = {"host": _TEXT, "session": _INSTANT, "time": _INSTANT}
_OF_ROW: dict[str, pa.DataType] = {
    "ts_ns": _NUMBER,
    "dur_ns": _NUMBER,
    "type": _TEXT,
    "pid": _NUMBER,
    "tid": _NUMBER,
    "comm": _TEXT,
    "cpu": pa.int32(),
    "abi": _TEXT,
    "name": _TEXT,
    "ret": _NUMBER,
    "errno": _TEXT,
    "file": _TEXT,
    "args": _TEXT,
    "text": _TEXT,
    "truncated": pa.bool_(),
    "unfinished": pa.bool_(),
    "lost": _NUMBER,
    "stack": _TEXT,
    "dur_at_least_ns": _NUMBER,
    "waker": _TEXT,
    "woken_by": _TEXT,
}
_OF_ROW |= {name: _NUMBER for name in FIGURES if name not in _OF_ROW}
_OF_ROW |= {"trigger": pa.bool_(), "injected": pa.bool_()}
_CELLS = [name for name in _OF_ROW if name not in FIGURES]
SCHEMA = pa.schema(_OF_SESSION | _OF_ROW)


def _figures(name: str, rows: list[Row]) -> list[int | None]:
    absent, lost = FIGURES[name].absent, int(Kind.LOST)
    return [
        None if (value := getattr(row.raw, name)) == absent or row.raw.kind == lost else value
        for row in rows
    ]


class Tabulator:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._values = Remembered(partial(values_of, session)).get
        self._stack_json = stack_encoder()

    def _cells(self, row: Row) -> tuple[Any, ...]:
        values, raw = self._values(row), row.raw
        lost = values.type == "lost"
        who = (None, None, None) if lost else who_of(row)
        stack = stack_for(self._session, row) if raw.tag else None
        duration, early = raw.dur_ns if raw.dur_ns >= 0 else None, row.began_before_attach
        return (
            self._session.shown_ns(row.ts_ns),
            None if early else duration,
            values.type,
            *who,
            row.call.abi.label if row.call.syscall and not row.is_logged else None,
            values.name,
            values.ret if isinstance(values.ret, int) and values.ret < 2**63 else None,
            values.errno,
            values.file,
            values.args,
            values.text,
            bool(values.truncated),
            row.unfinished,
            min(raw.args[0], 2**63 - 1) if lost else None,
            self._stack_json(stack) if stack and stack.frames else None,
            duration if early else None,
            WAKER_NAMES.get(raw.waker),
            to_json(who_object(self._session.waker_of(raw.woken_by))) if raw.woken_by else None,
            bool(self._session.marked and self._session.mark_of(row)),
            row.injected,
        )

    def batch(self, rows: Iterable[Row]) -> pa.RecordBatch:
        rows = list(rows)
        cells = list(zip(*map(self._cells, rows), strict=True)) or [()] * len(_CELLS)
        columns: dict[str, Sequence[Any]] = dict(zip(_CELLS, cells, strict=True))
        columns |= {name: _figures(name, rows) for name in FIGURES}
        columns["ret"] = tuple(ret if ret is None else int(ret) for ret in columns["ret"])
        header, times = self._session.header, np.array([row.ts_ns for row in rows], np.int64)
        undated = np.full(len(times), header.engine == FROM_A_LOG and not header.wall_ns)
        arrays = [
            pa.array([printable(header.host)] * len(times), _TEXT),
            pa.array(np.full(len(times), header.wall_ns), _INSTANT, undated),
            pa.array(times + header.wall_ns, _INSTANT, undated),
            *(pa.array(columns[name], kind) for name, kind in _OF_ROW.items()),
        ]
        return pa.record_batch(arrays, schema=SCHEMA)
