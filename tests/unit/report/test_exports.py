import csv
import json
import re
from collections import Counter

import duckdb
import pyarrow.parquet as pq
import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from ptrace_tui.report.formats import FORMATS
from tests.support.builder import SessionBuilder
from tests.support.running import ROOT


def query(sql):
    return duckdb.connect(config={"autoinstall_known_extensions": False}).sql(sql).fetchall()


@pytest.fixture
def rows(replay):
    return [json.loads(line) for line in replay("--format", "json").out.splitlines()[:-1]]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_duckdb_reads_what_json_has(replay, rows, tmp_path, suffix):
    replay("-o", path := tmp_path / f"rows.{suffix}")
    keys = "type", "ts_ns", "dur_ns", "pid", "tid", "ret", "errno"
    found = query(f"select {', '.join(keys)} from '{path}'")
    assert found == [tuple(map(row.get, keys)) for row in rows]
    totals = "count(*) filter (type = 'syscall' and not unfinished), sum(lost), any_value(host)"
    assert query(f"select {totals}, epoch_us(min(time)) from '{path}'") == [
        (6, 1234, "web-1", 1_700_000_000_000_412)
    ]
    buffers = f"select args->>'buf' from '{path}' where name = 'read' and ret > 0"
    assert query(buffers) == [("a\n",), ("b\n",)]

    replay("-o", path, "--filter", "failed")
    assert query(f"select name from '{path}'") == [("openat",), ("lost",), ("read",)]


def test_the_query_in_the_manual(replay, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    replay("-o", "one.parquet")
    replay("-o", "two.parquet")
    sql = re.search(r"```sql\n(.*?)```", (ROOT / "docs/output.md").read_text(), re.DOTALL)[1]
    assert ("web-1", "/notes", "ENOENT", 2) in query(sql)


def test_parquet_carries_the_header_and_totals(replay, tmp_path):
    replay("-o", path := tmp_path / "rows.parquet")
    metadata = pq.read_metadata(path).metadata
    assert json.loads(metadata[b"ptrace_tui.totals"])["lost"] == 1234
    assert json.loads(metadata[b"ptrace_tui.header"])["host"] == "web-1"


def test_no_cell_is_a_formula(replay):
    table = list(csv.DictReader(replay("--format", "csv").out.splitlines()))
    assert table[2]["comm"] == "'=1+1\\x1b[2J\\xc2\\x9b\\xe2\\x80\\xae\\xff\\n"
    cells = [cell for row in table for key, cell in row.items() if key != "ret"]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]


def test_a_summary_is_the_csv_alone_or_goes_beside_it(replay):
    table = csv.DictReader(replay("-s", "--format", "csv").out.splitlines())
    assert {row["name"]: row["calls"] for row in table}["read"] == "3"
    both = replay("-S", "--format", "csv")
    assert both.out == replay("--format", "csv").out
    assert both.err.startswith(replay("-s").out)


def test_perfetto_has_a_track_for_each_thread(replay, rows, tmp_path):
    replay("-o", path := tmp_path / "rows.pftrace")
    packets = Trace.FromString(path.read_bytes()).packet
    tids, started, depth = {}, [], Counter()
    for packet in packets:
        if packet.HasField("track_descriptor"):
            tids[packet.track_descriptor.uuid] = packet.track_descriptor.thread.tid or None
            continue
        event, tid = packet.track_event, tids[packet.track_event.track_uuid]
        if event.type == TrackEvent.TYPE_SLICE_END:
            assert packet.timestamp == started[-1][0] + rows[len(started) - 1]["dur_ns"]
            depth[tid] -= 1
        else:
            started.append((packet.timestamp, tid, event.categories[0]))
            depth[tid] += event.type == TrackEvent.TYPE_SLICE_BEGIN
    assert started == [(row["ts_ns"], row.get("tid"), row["type"]) for row in rows]
    assert +depth == {201: 1}  # the call that never returned
    first = next(packet.track_event for packet in packets if packet.HasField("track_event"))
    notes = {note.name: note.string_value or note.int_value for note in first.debug_annotations}
    assert notes == {key: rows[0][key] for key in ("text", "file", "ret", "errno")}


@pytest.mark.parametrize("name", FORMATS)
def test_a_session_with_no_rows(replay, tmp_path, name):
    path = tmp_path / f"rows.{name}"
    done = replay("--format", name, "-o", path, session=SessionBuilder().save(tmp_path / "empty"))
    remark = "ptrace-tui: none of the rows has a stack; record with --sample, or with -k\n"
    assert (done.err, path.exists()) == (remark if name == "folded" else "", True)
    if name in ("csv", "parquet"):
        assert query(f"select count(name) from '{path}'") == [(0,)]
