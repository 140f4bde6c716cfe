"""What the scene `kinds` of tests/workloads/faults.c must show."""

import json
import mmap
from collections import Counter

from tests.support.running import ROOT

PAGES = 50


def line_of(remark):
    lines = (ROOT / "tests/workloads/faults.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {remark} */" in line)


def facts_of(traced):
    return next(json.loads(line) for line in traced.stdout.splitlines() if '"major"' in line)


def counted_faults(traced):
    """Those between the workload's two looks at getrusage."""
    *_, first, last = (row for row in traced.calls("getppid") if row["comm"] == "faults")
    faults = (row for row in traced.of_type("fault") if row["pid"] == first["pid"])
    return [row for row in faults if first["ts_ns"] < row["ts_ns"] < last["ts_ns"]]


def check_counts(traced):
    facts, majors = facts_of(traced), Counter(row["major"] for row in counted_faults(traced))
    assert (majors[True], majors[False]) == (facts["major"], facts["minor"])
    assert facts["major"] >= PAGES
    assert facts["minor"] >= 4 * PAGES


def check_places(traced):
    facts, faults = facts_of(traced), counted_faults(traced)
    reads = [row for row in faults if row["symbol"] == "read_pages"]
    assert [(row["address"], row["offset"]) for row in reads] == [
        (facts["file"] + page * mmap.PAGESIZE + 7, (page + 3) * mmap.PAGESIZE + 7)
        for page in range(PAGES)
    ]
    assert {row["file"] for row in reads} == {str(traced.session.parent / "cold")}
    writes = [row for row in faults if row["symbol"] == "write_pages"]
    kinds = Counter(row["memory"] for row in writes)
    assert kinds.pop("stack") >= PAGES - 1
    assert kinds == {"anonymous": PAGES, "shared": PAGES, "heap": PAGES}
    assert {(row["file"], row["offset"]) for row in writes} == {(None, None)}
    assert [row["symbol"] for row in faults if row["address"] == facts["filled"]] == ["read"]
    assert all(row["dur_ns"] > 0 for row in faults)
