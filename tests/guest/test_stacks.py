"""Stacks on kernel probes, and of processes that a rule picks."""

import subprocess

import pytest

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
