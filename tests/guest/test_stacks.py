"""Stacks on kernel probes, and of processes that a rule picks."""

import json
import subprocess

import pytest

from tests.support.pythons import DISTRIBUTIONS, WORKLOAD, assert_as_it_says, python_frames
from tests.support.running import read_json, wait_until


def test_a_kernel_probe_has_the_kernels_frames_and_then_the_programs(trace, build):
    program = build("stacks", "-fomit-frame-pointer")
    traced = trace("-k", "-e", "access", "--probe", "do_faccessat", program)
    probe, call = traced.of_type("probe")[-1], traced.calls()[-1]
    kernel = [frame["symbol"] for frame in probe["stack"] if frame["module"] == "[kernel]"]
    assert kernel[0] == "do_faccessat"
    assert "do_syscall_64" in kernel
    assert probe["stack"][len(kernel) :] == call["stack"]
    assert [frame["symbol"] for frame in call["stack"][1:5]] == ["third", "second", "first", "main"]


@pytest.mark.thorough
def test_the_whole_machine(attach, build, tmp_path):
    program, output = build("stacks", "-fomit-frame-pointer"), tmp_path / "rows"
    attach("-k", "-a", "-e", "access", "--format", "json", "-o", output)
    subprocess.run([program], check=True)
    (row,) = wait_until(lambda: [r for r in read_json(output) if '"plain"' in r.get("text", "")])
    assert [frame["symbol"] for frame in row["stack"][1:5]] == ["third", "second", "first", "main"]


def test_pythons_frames(trace):
    code = "import posix\ndef ask(path): posix.access(path, 0)\nlist(map(ask, ['it']))"
    call = trace("-k", "-e", "*access*", DISTRIBUTIONS, "-ISc", code).calls()[-1]
    assert python_frames(call["stack"]) == [["<module>", "<string>", 3], ["ask", "<string>", 2]]


@pytest.mark.thorough
def test_pythons_frames_in_calls_samples_and_probes(trace):
    options = "-k", "-e", "*access*", "--sample", "--probe", "do_faccessat"
    traced = trace(*options, DISTRIBUTIONS, "-B", WORKLOAD, "generators", "callback", "spin")
    assert_as_it_says(traced.calls(), traced.stdout)
    for kind, function in ("probe", "compare"), ("sample", "busy"):
        stacks = (python_frames(row["stack"]) for row in traced.of_type(kind))
        assert function in {name for stack in stacks for name, _, _ in stack}


@pytest.mark.thorough
def test_pythons_frames_of_a_hung_process(spawn, trace):
    process = spawn(DISTRIBUTIONS, "-B", WORKLOAD, "hang", stdout=subprocess.PIPE)
    own_account = json.loads(process.stdout.readline())
    rows = trace("-k", "-p", process.pid, "--time-limit", "5s").calls()
    found = {str(row["tid"]): python_frames(row["stack"]) for row in rows if row["stack_complete"]}
    assert {tid: found[tid] for tid in own_account} == own_account
