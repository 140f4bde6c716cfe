"""The output formats. A new one is a Writer in a file of its own, and a line here.

Nothing heavy is imported until a format is used, since --help lists them.
"""

import importlib
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from ptrace_tui.report.writer import Writer


class Format(NamedTuple):
    module: str
    name: str
    suffixes: tuple[str, ...] = ()  # an output file with one of these needs no --format
    binary: bool = False
    has_summary: bool = False

    def writer(self) -> "type[Writer]":
        found: type[Writer] = getattr(
            importlib.import_module(f"ptrace_tui.report.{self.module}"), self.name
        )
        return found


FORMATS = {
    "text": Format("text", "TextWriter", has_summary=True),
    "json": Format("jsonl", "JsonWriter", (".json", ".jsonl", ".ndjson"), has_summary=True),
    "csv": Format("exports.csv", "CsvWriter", (".csv",), has_summary=True),
    "parquet": Format("exports.parquet", "ParquetWriter", (".parquet",), binary=True),
    "perfetto": Format(
        "exports.perfetto", "PerfettoWriter", (".pftrace", ".perfetto"), binary=True
    ),
    "strace": Format("strace.writer", "StraceWriter", has_summary=True),
    "folded": Format("exports.folded", "FoldedWriter", (".folded",)),
}


def format_for(path: str) -> str:
    """By the end of a file's name; otherwise text."""
    return next((n for n, f in FORMATS.items() if path.lower().endswith(f.suffixes)), "text")
