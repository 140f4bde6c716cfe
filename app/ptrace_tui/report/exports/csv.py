"""Rows, or a summary alone, as CSV."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ptrace_tui.escape import printable
from ptrace_tui.report.exports.table import Tabulator
from ptrace_tui.report.summary import Summary
from ptrace_tui.report.values import to_json
from ptrace_tui.report.writer import Writer
from ptrace_tui.store.row import Row

# A spreadsheet runs a cell that starts so. One that starts with our own mark gets another, so
# that taking one off always gives the value back.
_FORMULA = r"^(\s*[=+\-@]|')"
_RARE = "probe", "lower_bounds"  # columns that only some summaries have, which go last


def _printed(column: Any) -> Any:
    if pa.types.is_timestamp(column.type):  # Arrow would need tzdata even to print UTC
        return pc.replace_substring_regex(column.cast("timestamp[ns]").cast("string"), "$", "Z")
    if column.type != pa.string():
        return column
    if pc.any(pc.match_substring_regex(column, "[^ -~]")).as_py():
        column = pa.array([text and printable(text) for text in column.to_pylist()], pa.string())
    return pc.replace_substring_regex(column, _FORMULA, r"'\1", max_replacements=1)


class CsvWriter(Writer):
    independent_batches = True

    def prepare(self) -> None:
        self._batch = Tabulator(self.session).batch
        self._begun = False

    def _write(self, batch: pa.RecordBatch) -> None:
        safe = pa.record_batch(list(map(_printed, batch.columns)), names=batch.schema.names)
        buffer = pa.BufferOutputStream()
        pyarrow.csv.write_csv(
            safe, buffer, pyarrow.csv.WriteOptions(include_header=not self._begun)
        )
        self._begun = True
        self.out.write(buffer.getvalue().to_pybytes())

    def rows(self, rows: Iterable[Row]) -> None:
        self._write(self._batch(rows))

    def summary(self, summary: Summary) -> bool:
        if self._begun:
            return False
        flat = [
            {key: to_json(value) if key == "errnos" else value for key, value in found.items()}
            for found in summary.objects()
        ]
        if flat:
            keys = sorted({key: None for found in flat for key in found}, key=_RARE.__contains__)
            self._write(pa.record_batch({key: [found.get(key) for found in flat] for key in keys}))
        return bool(flat)
