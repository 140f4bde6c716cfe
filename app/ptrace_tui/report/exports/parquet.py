"""Rows as Parquet."""

import dataclasses
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from ptrace_tui.report.exports.table import SCHEMA, Tabulator
from ptrace_tui.report.jsonl import totals_object
from ptrace_tui.report.values import to_json
from ptrace_tui.report.writer import Writer
from ptrace_tui.store.row import Row

_GROUP_BYTES = 32 << 20
_GROUP_BATCHES = 4096  # a slow live trace sends its rows a few at a time


class _Spool:
    """Takes Arrow's writes, so that a failure to pass them on is ours to report."""

    closed = False

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.write = self.parts.append


class ParquetWriter(Writer):
    def prepare(self) -> None:
        self._batch = Tabulator(self.session).batch
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0
        self._spool = _Spool()
        # Spark reads no timestamps finer than microseconds; `ts_ns` has the rest.
        self._file = pq.ParquetWriter(
            pa.PythonFile(self._spool, "w"),  # type: ignore[arg-type]
            SCHEMA,
            compression="zstd",
            coerce_timestamps="us",
            allow_truncated_timestamps=True,
            store_schema=True,
        )

    def _pass_on(self) -> None:
        self.out.write(b"".join(self._spool.parts))
        self._spool.parts.clear()

    def _end_group(self) -> None:
        if self._waiting:
            self._file.write_table(pa.Table.from_batches(self._waiting))
        self._waiting, self._waiting_bytes = [], 0
        self._pass_on()

    def rows(self, rows: Iterable[Row]) -> None:
        if len(batch := self._batch(rows)):
            self._waiting.append(batch)
            self._waiting_bytes += batch.nbytes
        if self._waiting_bytes >= _GROUP_BYTES or len(self._waiting) >= _GROUP_BATCHES:
            self._end_group()

    def finish(self) -> None:
        self._end_group()
        self._file.add_key_value_metadata(
            {
                "ptrace_tui.header": to_json(dataclasses.asdict(self.session.header)),
                "ptrace_tui.totals": to_json(totals_object(self.session)),
            }
        )
        self._file.close()
        self._pass_on()
