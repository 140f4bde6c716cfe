"""Page faults, against getrusage and what the workload touched."""

import shlex
import subprocess

import pytest

from tests.support.delays import TRACER, alone, causes, objects
from tests.support.faults import PAGES, check_counts, check_places, counted_faults, line_of
from tests.support.running import count_calls, load_session, run

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module")
def traced(trace, build):
    return trace("-F", "all", build("faults"), "kinds", PAGES)


def test_counts_agree_with_getrusage(traced):
    check_counts(traced)


def test_each_has_its_place_and_its_code(traced):
    check_places(traced)
    assert f"read_pages (faults.c:{line_of('the read')})" in counted_faults(traced)[0]["text"]


def test_only_a_major_fault_has_its_callers_without_k(traced, trace, build):
    def callers(rows, symbol):
        shallow = (row for row in counted_faults(rows) if row["memory"] != "stack")
        stacks = (row["stack"] for row in shallow if row["symbol"] == symbol)
        return {"main" in [frame["symbol"] for frame in stack] for stack in stacks}

    assert (callers(traced, "read_pages"), callers(traced, "write_pages")) == ({True}, {False})
    stacked = trace("-F", "min", "-k", build("faults"), "kinds", PAGES)
    assert (callers(stacked, "read_pages"), callers(stacked, "write_pages")) == (set(), {True})


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("major == true and file ~ '*/cold'", PAGES),
        ("major == false and file ~ '*/cold'", 0),
        ("symbol == write_pages and memory in (heap, shared)", 2 * PAGES),
        ("symbol == write_pages and offset >= 0", 0),
        ("name == majfault and symbol ~ 'read_*' and offset < 16K and dur_ns > 0", 1),
    ],
)
def test_filters(traced, text, count):
    assert len(objects(traced.session, "fault", "--filter", text)) == count


def test_the_view_adds_up_and_its_filters_find_the_rows(traced):
    sums = objects(traced.session, "faults", "--report", "faults")
    for by in ({"function"}, {"file", "memory"}):
        count = sum(one["major"] + one["minor"] for one in sums if one["by"] in by)
        assert count == len(traced.of_type("fault"))
    for name in ("read_pages", "shared", str(traced.session.parent / "cold")):
        [one] = (one for one in sums if one["name"] == name)
        rows = objects(traced.session, "fault", "--filter", one["filter"])
        assert (len(rows), sum(row["dur_ns"] for row in rows)) == (PAGES, one["total_ns"])
    text = run("-i", traced.session, "--report", "faults").stdout
    assert f"read_pages (faults.c:{line_of('the read')})" in text


def test_a_summary_counts_them(traced):
    counts = {one["name"]: one["calls"] for one in objects(traced.session, "summary", "-s")}
    assert counts["majfault"] + counts["minfault"] == len(traced.of_type("fault"))


def test_why_names_the_file_behind_a_disk_wait(build, tmp_path):
    alone(f"{TRACER} --report why -w session {build('faults')} mapped 2000", tmp_path)
    wanted = (
        f"in page faults on {tmp_path}/mapped, from read_pages (faults.c:{line_of('the read')})"
    )
    [cause] = (one for one in causes(tmp_path / "session") if wanted in one["text"])
    assert cause["kind"] == "disk"
    assert len(objects(tmp_path / "session", "fault", "--filter", cause["filter"])) > 100


def test_a_file_of_an_overlay_has_the_path_that_the_program_sees(build, tmp_path):
    mount = "mount -t overlay none -o lowerdir=low,upperdir=up,workdir=work both"
    command = f"{TRACER} -F all -w session {build('faults')} both/mapped 4"
    alone(f"mkdir low up work both; {mount}; {command} </dev/null", tmp_path)
    rows = objects(tmp_path / "session", "fault", "--filter", "symbol == read_pages")
    assert {row["file"] for row in rows} == {f"{tmp_path}/both/mapped"}


def test_each_is_a_row_or_counted_as_lost(attach, build):
    options = shlex.split("-F min --no-syscalls -m 1")
    tracer = attach(*options, build("faults"), "storm", 200_000, stdout=subprocess.DEVNULL)
    tracer.wait()
    session = load_session(tracer.session)
    assert session.totals.lost_other
    assert 200_000 < count_calls(session, "minfault") + session.totals.lost_other < 201_000
