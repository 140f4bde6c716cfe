"""--report why names the cause that was planted, at its size."""

import functools
import os
import re

import pytest

from tests.support.delays import (
    MS,
    TRACER,
    alone,
    causes,
    cpu_quota,
    findings,
    line_of,
    objects,
    own_times,
)
from tests.support.running import read_json, run

pytestmark = pytest.mark.privileged


def about(ns):
    return pytest.approx(ns, rel=0.1)


def named(cause):
    return cause["kind"], cause["comm"]


@pytest.fixture(scope="module")
def explain(build, tmp_path_factory):
    """Traces a scenario, once. Gives its causes, its own times and its session."""

    @functools.cache
    def trace(scenario, span=1000, through=""):
        directory = tmp_path_factory.mktemp(scenario)
        if scenario == "cold":
            (directory / "cold").write_bytes(os.urandom(16 << 20))
            alone("sync cold", directory)
        command = f"{through} {build('delays')} {scenario} {span}"
        done = alone(f"{TRACER} --report why -o why.json -w session {command}", directory)
        found = [one for one in read_json(directory / "why.json") if one["type"] == "cause"]
        session = directory / "session"
        [start, *_] = objects(session, "syscall", "--max-events", "1")
        end = objects(session, "process", "--filter", f"name == exit and pid == {start['pid']}")[-1]
        assert sum(cause["ns"] for cause in found) == pytest.approx(
            end["ts_ns"] - start["ts_ns"], rel=0.03
        )
        assert found == sorted(found, key=lambda cause: -cause["ns"])
        return found, own_times(done.stderr, scenario), session

    return trace


@pytest.mark.parametrize("scenario", ["pipes", "unix_sockets", "tcp", "mutexes", "conditions"])
def test_a_chain_is_followed_to_the_sleep_and_the_computing(explain, scenario):
    (slept, *rest), own, _ = explain(scenario)
    assert (named(slept), slept["ns"]) == (("sleep", "sleeper"), about(700 * MS))
    where = f"from back_off (delays.c:{line_of('the sleep')})"
    assert slept["text"] == f"sleeper slept in clock_nanosleep, {where}"
    computed = next(cause for cause in rest if cause["kind"] == "cpu")
    assert (computed["comm"], computed["symbol"]) == ("parser", "tokenize")
    assert computed["ns"] == about(300 * MS)
    assert sum(cause["ns"] for cause in (slept, *rest)) >= own.took_ns


def test_a_replay_gives_the_same_causes_and_each_leads_to_its_rows(explain):
    found, _, session = explain("pipes")
    assert causes(session) == found
    [call] = objects(session, "syscall", "--filter", found[0]["filter"])
    assert (call["name"], call["comm"]) == ("clock_nanosleep", "sleeper")
    computed = next(cause for cause in found if cause["symbol"] == "tokenize")
    samples = objects(session, "sample", "--filter", computed["filter"])
    assert len(samples) > 100
    assert all("tokenize" in [frame["symbol"] for frame in one["stack"]] for one in samples)
    for cause in found[:6]:
        assert run("-i", session, "--filter", cause["filter"], check=True).stdout


def test_the_text_begins_with_the_whole_answer(explain):
    first = run("-i", explain("pipes")[2], "--report", "why").stdout.splitlines()[0]
    sleep = r"\d+ ms sleeper slept in clock_nanosleep, from back_off \(delays.c:\d+\)"
    assert re.match(rf"\d\.\d\d s: .*{sleep}; .*\d+ ms parser computed in tokenize", first)


def test_a_filter_chooses_the_slowest_row_that_matches(explain):
    session = explain("pipes")[2]
    [read] = objects(session, "syscall", "--filter", "comm == parser and name == read")
    found = causes(session, "comm == parser")
    assert sum(cause["ns"] for cause in found) == read["dur_ns"]
    assert named(found[0]) == ("sleep", "sleeper")


@pytest.mark.parametrize("scenario", ["pool", "abandoned"])
def test_a_busy_bystander_is_left_out(explain, scenario):
    found, _, _ = explain(scenario)
    assert (named(found[0]), found[0]["ns"]) == (("sleep", "worker-2"), about(1000 * MS))
    assert sum(c["ns"] for c in found if named(c) == ("cpu", "bystander")) < 20 * MS


def test_timeouts_within_one_wait_are_not_its_cause(explain):
    (first, *_), _, _ = explain("polling")
    assert (named(first), first["ns"]) == (("sleep", "sleeper"), about(1000 * MS))


def test_many_short_sleeps_have_their_line(explain):
    found, own, session = explain("naps")
    slept = next(cause for cause in found if cause["kind"] == "sleep")
    assert slept["frame"]["line"] == line_of("the naps")
    assert slept["ns"] == about(own.took_ns - own.cpu_ns - own.queue_ns)
    timed = objects(session, "syscall", "--filter", "waker == timer")
    assert len(timed) > 100
    assert {(call["name"], call["woken_by"]) for call in timed} == {("clock_nanosleep", None)}


def test_computing_is_shared_out_by_function(explain):
    times = {c["symbol"]: c["ns"] for c in explain("computes")[0] if c["kind"] == "cpu"}
    assert (times["tokenize"], times["checksum"]) == (about(750 * MS), about(250 * MS))


def test_a_starved_process(explain):
    (first, *_), own, session = explain("starved")
    assert (named(first), first["ns"]) == (("queue", "delays"), about(own.queue_ns))
    assert findings(session).keys() == {"starved"}


def test_a_throttled_process_is_not_said_to_work_or_to_queue(explain):
    with cpu_quota(10) as through:
        (first, *_), own, session = explain("reads", 200, through)
    assert (named(first), first["ns"]) == (("throttled", "delays"), about(own.queue_ns))
    assert findings(session).keys() == {"throttled"}
    [life] = objects(session, "span", "--report", "time")
    assert (life["working_ns"], life["run_ns"]) == (about(own.cpu_ns), about(own.cpu_ns))
    assert life["throttled_ns"] == about(first["ns"])
    slowest = objects(session, "gap", "--report", "time") + objects(
        session, "syscall", "--filter", "dur > 50ms"
    )
    longest = max(slowest, key=lambda one: one["dur_ns"])
    assert longest["throttled_ns"] > longest["dur_ns"] / 2


def test_a_thread_that_wakes_in_a_throttled_cgroup(explain):
    with cpu_quota(10) as through:
        (first, *_), _, _ = explain("wakes", 1000, through)
    assert first["kind"] == "throttled"


def test_a_slow_network(explain):
    """A packet that a queue held back has no sender any more."""
    slow = "ip link set lo up; tc qdisc add dev lo root tbf rate 8kbit burst 100 limit 10000"
    found, own, _ = explain("tcp", 10, f"""unshare --net sh -c '{slow}; exec "$@"' -""")
    network, missed = (
        sum(c["ns"] for c in found if c["kind"] == kind) for kind in ("network", "unknown")
    )
    assert network > own.took_ns / 5
    assert network + missed == about(own.took_ns)


def test_cold_reads(explain):
    found, own, _ = explain("cold")
    disk = next(cause for cause in found if cause["kind"] == "disk")
    assert re.search(r"for the disk in pread64 on /.*/cold, from cold \(delays.c", disk["text"])
    assert disk["ns"] == about(own.took_ns - own.cpu_ns - own.queue_ns)


def test_a_contended_lock_has_its_holder_and_its_line(explain):
    [(rule, finding)] = findings(explain("contended")[2]).items()
    assert rule == "contended-lock"
    where = rf"the lock at 0x\w+, from take_turns \(delays.c:{line_of('the lock')}\)"
    assert re.match(rf"waiter/\d+.* waited .* for {where}, .* held by holder/", finding["text"])


@pytest.mark.parametrize("scenario", ["pipes", "conditions", "polling"])
def test_mere_waiting_is_no_finding(explain, scenario):
    assert not findings(explain(scenario)[2]).keys() - {"starved"}


def test_a_parallel_build_is_held_up_by_its_longest_chain(build, tmp_path):
    (tmp_path / "Makefile").write_text(
        "all: link docs\n"
        f"link: long short\n\t{build('delays')} computes 400\n"
        "long:\n\tsleep 1\n"
        "short:\n\tsleep 0.3\n"
        "docs:\n\tsleep 0.8\n"
    )
    alone(f"{TRACER} --sched --sample -w session make -j3", tmp_path)
    first, *rest = causes(tmp_path / "session")
    assert (named(first), first["ns"]) == (("sleep", "sleep"), about(1000 * MS))
    assert next(cause["ns"] for cause in rest if cause["symbol"] == "tokenize") == about(300 * MS)
    assert not [cause for cause in rest if cause["kind"] == "sleep"]


def test_a_process_that_was_stuck_before_the_attach(build, tmp_path):
    script = f"echo | {build('delays')} stuck & sleep 0.3; {TRACER} -p $! --time-limit 0.5"
    alone(f"{script} --report why -w session", tmp_path)
    first, *rest = causes(tmp_path / "session")
    assert named(first) == ("sleep", "sleeper")
    assert first["frame"]["line"] == line_of("the sleep")
    assert sum(cause["ns"] for cause in rest) < first["ns"] / 10


def test_a_thread_that_never_leaves_its_cpu_is_seen_on_an_attach(build, tmp_path):
    script = f"{build('delays')} spins 600000 & {TRACER} -p $! --time-limit 0.5"
    alone(f"{script} --sched --sample -w session", tmp_path)
    found = causes(tmp_path / "session")
    assert next(cause["symbol"] for cause in found if cause["kind"] == "cpu") == "spins"
    assert sum(cause["ns"] for cause in found if cause["kind"] in ("cpu", "queue")) > 400 * MS


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_without_the_data_it_gives_what_the_calls_prove(tmp_path, engine):
    done = run("--engine", engine, "-w", tmp_path / "session", "sh", "-c", "sleep 0.5; sleep 0.1")
    assert done.returncode == 0
    first, second, *rest = causes(tmp_path / "session")
    assert (named(first), first["ns"]) == (("sleep", "sleep"), about(500 * MS))
    assert {cause["kind"] for cause in (second, *rest)} == {"sleep", "unknown"}
    assert "--sched" in run("-i", tmp_path / "session", "--report", "why").stdout
    assert (
        "--sched" in run("-i", tmp_path / "session", "--report", "why", "--format", "json").stderr
    )


def test_the_ptrace_engine_refuses_only_what_is_asked_for_by_name():
    assert (
        "slept" in run("--engine", "ptrace", "--report", "why", "sleep", "0.2", check=True).stderr
    )
    done = run("--engine", "ptrace", "--report", "why", "--sample", "true")
    assert (done.returncode, "--sample needs BPF" in done.stderr) == (2, True)
