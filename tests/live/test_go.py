"""Go's frames, beside those that its own runtime gives."""

import os
import subprocess

import pytest

from tests.support.running import ROOT

pytestmark = pytest.mark.privileged

WORKLOADS = ROOT / "tests" / "workloads"
GO = os.environ.get("PTRACE_TUI_TEST_GO", "go")  # another release, from 1.18 on
STRIPPED = "-ldflags=-s -w"
BUILDS = {
    "whole": [],
    "stripped": [STRIPPED],
    "movable": ["-buildmode=pie", STRIPPED],
    "cgo": ["-buildmode=pie", WORKLOADS / "callers_cgo.go"],
}


@pytest.fixture(scope="module")
def traced(trace, tmp_path_factory):
    home = tmp_path_factory.mktemp("go")
    sources = WORKLOADS / "callers.go", WORKLOADS / "callers_generic.go"
    for name, options in BUILDS.items():
        command = [GO, "build", "-o", home / name, *options, *sources]
        subprocess.run(command, check=True)
    subprocess.run(["strip", home / "cgo"], check=True)
    script = "; ".join(f"./{name} >{name}.txt" for name in BUILDS)
    return home, trace("-k", "-e", "write", "sh", "-c", script, cwd=home)


@pytest.mark.parametrize("name", BUILDS)
def test_frames_equal_the_runtimes_own(traced, name):
    home, found = traced
    expected = [line.split("\t") for line in (home / f"{name}.txt").read_text().splitlines()]
    rows = {row["args"]["buf"]: row for row in found.calls("write") if row["comm"] == name}
    assert len(expected) == 7
    for label, *callers in expected:
        stack = rows[label]["stack"]
        above = stack[[frame["symbol"] for frame in stack].index("main.report") + 1 :]
        assert ["{symbol} {file}:{line}".format_map(frame) for frame in above] == callers
        assert {frame["language"] for frame in stack} == {"go"}
        assert rows[label]["stack_complete"]
    inlined = [frame["symbol"] for frame in rows["inlined"]["stack"] if frame["inlined"]]
    assert inlined[-2:] == ["main.innerInline", "main.outerInline"]
    assert "lack detail" not in found.stderr


def test_a_stack_ends_where_go_switched_to_that_of_c(traced):
    (row,) = (row for row in traced[1].calls("write") if row["args"]["buf"] == "c")
    assert row["stack"][0]["language"] == "native"
    assert (row["stack"][-1]["symbol"], row["stack_complete"]) == ("runtime.asmcgocall", False)
