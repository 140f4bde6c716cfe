"""Each feature once, in few traces, since `scripts/matrix` runs these on emulated machines."""

import json
import subprocess

import pytest

from tests.support.delays import TRACER, alone, causes
from tests.support.pythons import WORKLOAD, assert_as_it_says, python, python_frames
from tests.support.running import count_calls, load_session, run

CALLS = 400
LAYERS = ["third", "second", "first", "main"]


@pytest.fixture(scope="module")
def stacked(build, trace):
    program = build("stacks", "-fomit-frame-pointer")
    traced = trace("--engine", "bpf", "-k", "--probe", f"{program}:third%return", program)
    assert traced.status == 0, traced.stderr
    return traced


def test_a_command_is_followed_from_execve_to_exit(stacked):
    names = [call["name"] for call in stacked.calls()]
    assert (names[0], names[-1], stacked.totals["lost"]) == ("execve", "exit_group", 0)


def test_a_call_has_its_path_and_its_stack_through_a_return_probe(stacked):
    (call,) = (call for call in stacked.calls() if call["args"].get("filename") == "plain")
    assert call["errno"] == "ENOENT"
    assert [frame["symbol"] for frame in call["stack"] if frame["symbol"] in LAYERS] == LAYERS


def test_a_return_probe_is_hit(stacked):
    (hit,) = stacked.of_type("probe")
    assert hit["name"] == "third" and hit["dur_ns"] > 0


def test_every_call_of_a_burst_has_its_stack(build, trace):
    traced = trace("--engine", "bpf", "-k", "-e", "getppid", build("storm"), CALLS, 2)
    callers = [[frame["symbol"] for frame in call["stack"][:2]] for call in traced.calls()]
    assert callers == [["syscall", "storm"]] * CALLS


def test_the_ptrace_engine_sees_every_call(build, trace):
    traced = trace("--engine", "ptrace", "-e", "getppid", build("storm"), CALLS, 2)
    assert count_calls(load_session(traced.session), "getppid") == CALLS


def test_the_critical_path_crosses_a_socket(build, tmp_path):
    alone(f"{TRACER} --sched --sample-rate 99 -w session {build('delays')} tcp", tmp_path)
    found = {
        (cause["kind"], cause["comm"], cause["symbol"]) for cause in causes(tmp_path / "session")
    }
    assert {("sleep", "sleeper", "back_off"), ("cpu", "parser", "tokenize")} <= found


def test_page_faults_and_a_tracepoint(build, trace):
    traced = trace("-F", "min", "-e", "task:task_rename", build("faults"), "storm", 1000)
    writes = [row for row in traced.of_type("fault") if row["symbol"] == "write_pages"]
    assert [row["memory"] for row in writes] == ["anonymous"] * 1000
    assert [row["args"]["newcomm"] for row in traced.of_type("tracepoint")] == ["faults"]


def test_python_frames_equal_the_programs_own_traceback(trace):
    scenes = "plain", "threads", "generators", "callback"
    traced = trace("-k", "-e", "*access*", python("distribution"), WORKLOAD, *scenes)
    assert_as_it_says(traced.rows, traced.stdout)


def test_a_snapshot_has_the_whole_stacks_of_a_hung_python(spawn):
    process = spawn(python("distribution"), WORKLOAD, "hang", stdout=subprocess.PIPE)
    own_account = json.loads(process.stdout.readline())
    lines = run("--tree", "--snapshot", "--format", "json", "-p", process.pid).stdout.splitlines()
    threads = {str(row["tid"]): row for row in map(json.loads, lines) if row["type"] == "thread"}
    assert {tid: python_frames(threads[tid]["stack"]) for tid in own_account} == own_account
    assert [thread["stack_complete"] for thread in threads.values()] == [True] * 4


@pytest.mark.parametrize("sandbox", ["SANDBOX", "SANDBOX=1"])
def test_an_injected_error_is_what_the_program_gets(build, trace, sandbox):
    how = "inject=openat:error=EIO:when=2"
    traced = trace("-E", sandbox, "-e", how, "-P", "a", build("tampered"), 3, "a")
    assert traced.stdout.split() == ["3", "-5", "3"]
    assert [row["errno"] for row in traced.rows if row.get("injected")] == ["EIO"]
