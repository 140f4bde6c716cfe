"""--sched and --sample on this kernel. Everything is slow here, so one trace serves for most."""

import functools
import re
from pathlib import Path

import pytest

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.why.explanation import explain
from ptrace_tui.analysis.why.subjects import of_process
from tests.support.delays import MS, TRACER, alone, cpu_quota, line_of, own_times
from tests.support.running import load_session

CHAINS = "pipes", "tcp", "mutexes"
THROTTLED = {"reads": 400, "wakes": 3000}


def causes_of(session, scenario, until_last=None):
    """Of the scenario's process, to its end or to its last call of a name."""
    [process] = (
        p
        for p in session.processes.values()
        if p.images
        and p.images[-1].argv[1:2] == [scenario.encode()]
        and p.images[-1].program.endswith(b"/delays")
    )
    scope = Scope(session)
    subject = of_process(process.key, scope)
    for row in session.rows(range(session.columns.stop) if until_last else []):
        if (row.thread.pid, row.call.name) == (process.pid, until_last):
            subject = subject._replace(end_ns=row.raw.end_ns)
    return explain(scope, subject).causes


def sleep_in(causes):
    sleeps = [cause for cause in causes if cause.kind == "sleep"]
    assert sleeps, "\n".join(f"{cause.ns // MS} ms: {cause.what}" for cause in causes)
    return sleeps[0]


@pytest.fixture(scope="module")
def traced(build, tmp_path_factory):
    directory, program = tmp_path_factory.mktemp("why"), build("delays")
    with cpu_quota(10) as through:
        script = [f"{program} {scenario} 2000" for scenario in CHAINS]
        for scenario in THROTTLED:
            script.append(f"{through} {program} {scenario} {THROTTLED[scenario]}")
            script.append("cat /sys/fs/cgroup/ptrace-tui-quota-*/cpu.stat >&2")
        (directory / "script").write_text("\n".join(script))
        done = alone(f"{TRACER} --sched --sample-rate 99 -w session sh script", directory)
    return functools.partial(causes_of, load_session(directory / "session")), done.stderr


@pytest.mark.parametrize("scenario", CHAINS)
def test_a_chain(traced, scenario):
    found = traced[0](scenario)
    slept = sleep_in(found)
    assert (slept.thread.comm, slept.ns) == (b"sleeper", pytest.approx(1400 * MS, rel=0.1))
    assert (
        slept.what == f"slept in clock_nanosleep, from back_off (delays.c:{line_of('the sleep')})"
    )
    computed = next(cause for cause in found if "tokenize" in cause.what)
    assert computed.thread.comm == b"parser"
    # The emulator pauses one CPU to run the other, which can stretch the planted 600 ms.
    assert 540 * MS < computed.ns < own_times(traced[1], scenario).took_ns - 1340 * MS


@pytest.mark.parametrize("scenario", THROTTLED)
def test_throttling_is_what_the_cgroup_counted(traced, scenario):
    """That count takes in queues that the thread was not in. Throttling need not be the first
    cause: an emulated CPU waits for its turn, which is an ordinary queue."""
    totals = [0, *map(int, re.findall(r"throttled_usec (\d+)", traced[1]))]
    place = list(THROTTLED).index(scenario)
    theirs = (totals[place + 1] - totals[place]) * 1000
    ours = sum(cause.ns for cause in traced[0](scenario) if cause.kind == "throttled")
    assert 0.6 * theirs < ours < 1.1 * theirs


def test_throttling_and_queueing_add_up_to_the_threads_own_count(traced):
    """That ends where it is read."""
    found = traced[0]("reads", until_last="read")
    ours = sum(cause.ns for cause in found if cause.kind in ("throttled", "queue"))
    assert ours == pytest.approx(own_times(traced[1], "reads").queue_ns, rel=0.1)


@pytest.mark.thorough
def test_a_packet_that_arrives_after_its_sender_is_gone(build, tmp_path):
    """The second CPU receives what the first sends, when it is next given a turn."""
    steering = Path("/sys/class/net/lo/queues/rx-0/rps_cpus")
    (tmp_path / "script").write_text(f"taskset -c 0 {build('delays')} tcp 300\n" * 10)
    steering.write_text("2")
    try:
        alone(f"{TRACER} --sched -w session sh script", tmp_path)
    finally:
        steering.write_text("0")
    session = load_session(tmp_path / "session")
    scope = Scope(session)
    found = [
        explain(scope, of_process(process.key, scope)).causes
        for process in session.processes.values()
        if process.images and process.images[-1].program.endswith(b"/delays")
    ]
    assert [sleep_in(causes).thread.comm for causes in found] == [b"sleeper"] * 10


@pytest.mark.thorough
def test_a_cgroup_that_is_joined_later(build, tmp_path):
    group = Path("/sys/fs/cgroup/why")
    group.mkdir()
    alone(
        f"{TRACER} -G {group} --sched --sample-rate 99 -w session & tracer=$!\n"
        "until [ -e session ]; do sleep 0.2; done\n"
        f"sh -c 'echo 0 >{group}/cgroup.procs; exec {build('delays')} pipes 2000'\n"
        f"{build('delays')} computes 300; kill $tracer; wait $tracer",
        tmp_path,
    )
    session = load_session(tmp_path / "session")
    slept = sleep_in(causes_of(session, "pipes"))
    assert (slept.thread.comm, slept.ns) == (b"sleeper", pytest.approx(1400 * MS, rel=0.1))
    assert {thread.comm for thread in session.threads} <= {
        b"",
        b"sh",
        b"delays",
        b"sleeper",
        b"parser",
    }
    assert len({thread.pid for thread in session.threads[1:]}) == 3


@pytest.mark.thorough
def test_the_whole_machine(build, tmp_path):
    alone(
        f"{TRACER} -a --sched --sample-rate 99 -w session & tracer=$!\n"
        "until [ -e session ]; do sleep 0.2; done\n"
        f"{build('delays')} pipes 2000; kill $tracer; wait $tracer",
        tmp_path,
    )
    found = causes_of(load_session(tmp_path / "session"), "pipes")
    slept = sleep_in(found)
    assert (slept.thread.comm, slept.ns) == (b"sleeper", pytest.approx(1400 * MS, rel=0.1))
