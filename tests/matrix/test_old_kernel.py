"""On a kernel too old for the BPF engine, which `scripts/matrix old-kernel` boots."""

from tests.support.running import count_calls, load_session, run

CAUSE = "the kernel lacks the BPF helper"


def test_a_command_is_traced_with_ptrace_after_a_note(build, trace):
    traced = trace("-e", "getppid", build("storm"), 100)
    assert traced.status == 0
    assert "tracing with ptrace" in traced.stderr and CAUSE in traced.stderr
    assert count_calls(load_session(traced.session), "getppid") == 100


def test_bpf_is_refused_with_the_cause():
    done = run("--engine", "bpf", "echo", "ran")
    assert (done.returncode, done.stdout) == (1, "")
    assert CAUSE in done.stderr


def test_the_doctor_fails_the_kernel_and_passes_ptrace():
    done = run("--doctor")
    lines = [line.split()[:2] for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert ["FAILED", "kernel"] in lines and ["ok", "ptrace"] in lines, done.stdout
