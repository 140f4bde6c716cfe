"""-e SYSTEM:NAME, against perf stat and what the workload did."""

import json
import subprocess

import pytest

from tests.support.delays import objects
from tests.support.running import count_calls, load_session, run
from tests.support.tracepoints import CHOSEN, COUNT, STEADY, check_fields, counts_of, counts_of_perf

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module")
def program(build):
    return build("tracepoints")


@pytest.fixture(scope="module")
def traced(trace, program):
    """Another copy of the workload runs meanwhile, and is no target."""
    with subprocess.Popen(["sh", "-c", f"while {program} 1; do sleep 0.01; done"]) as other:
        try:
            return trace("-k", "-e", f"kill,{CHOSEN}", program, COUNT)
        finally:
            other.kill()


def test_counts_agree_with_perf_stat(traced, program):
    counts = counts_of(traced.rows)
    assert {name: counts[name] for name in STEADY} == counts_of_perf(program)


def test_fields_follow_the_kernels_description(traced, program):
    check_fields(traced.rows, program)


def test_they_mix_with_syscalls_and_are_kept_to_the_target(traced):
    assert [row["name"] for row in traced.calls()] == ["kill"] * COUNT
    assert len({row["pid"] for row in traced.of_type("tracepoint")}) == 1


def test_a_stack_runs_from_the_kernel_to_the_program(traced):
    *_, row = (row for row in traced.of_type("tracepoint") if row["name"] == "task:task_rename")
    assert row["stack"][0]["module"] == "[kernel]"
    assert "main" in [frame["symbol"] for frame in row["stack"]]


@pytest.mark.parametrize(
    ("options", "count"),
    [
        (["--filter", "name == task:task_rename"], COUNT + 1),
        (["--filter", "args.newcomm ~ 'name \"1?\"'"], 10),
        (["--filter", "args.sig == 28 and args.code <= 0"], COUNT),
        (["--filter", "args.args == -5 and args.args[1] == 2"], COUNT),
        (["--filter", "args.newstate == TCP_LISTEN or args.oldstate == 10"], 2),
        (["-e", "Sched:*", "-e", "!*:*exit"], 1),
        (["-e", "kill"], 0),
    ],
)
def test_choosing_among_saved_rows(traced, options, count):
    assert len(objects(traced.session, "tracepoint", *options)) == count


def test_a_summary_alone_counts_them(program):
    options = "-s", "--format", "json", "-o", "-", "--no-syscalls", "-e", "task:task_rename"
    summary, _ = map(json.loads, run(*options, program, COUNT).stdout.splitlines())
    assert (summary["name"], summary["calls"]) == ("task:task_rename", COUNT + 1)


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("sched:sched_swich", "did you mean sched:sched_switch"),
        ("sched:task_rename", "did you mean task:task_rename?"),
        ("zzz:*", "--tracepoint-list"),
        ("*:*", "at most 1,024"),
        ("sched:", "as SYSTEM:NAME"),
    ],
)
def test_a_wrong_name_is_refused_before_the_command_runs(word, advice):
    done = run("-e", word, "echo", "ran")
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


def test_the_list_has_their_fields():
    lines = run("--tracepoint-list", "TASK:*").stdout.splitlines()
    fields = {line.split()[0]: line.split()[1:] for line in lines}
    assert {"oldcomm", "newcomm"} < set(fields["task:task_rename"])
    assert all(name.startswith("task:") for name in fields)


def test_each_is_a_row_or_counted_as_lost(attach, program):
    tracer = attach("-e", "syscalls:sys_enter_getpgid", "-m", "1", program, 100_000)
    tracer.wait()
    session = load_session(tracer.session)
    rows = count_calls(session, "syscalls:sys_enter_getpgid") + count_calls(session, "SIGWINCH")
    assert session.totals.lost_other
    assert 200_000 <= rows + session.totals.lost_other < 200_100
