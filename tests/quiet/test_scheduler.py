"""What --sched and --sample record."""

import csv
import json
import os
import signal
from collections import Counter

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

from tests.support.delays import ALONE, MS, TRACER, alone, causes, objects, own_times
from tests.support.running import (
    COMMAND,
    SAY_IT_PREEMPTS,
    children,
    load_session,
    run,
    wait_until,
)

pytestmark = pytest.mark.privileged

PARTS = "run_ns", "queue_ns", "disk_ns", "sleep_ns", "unknown_ns"


@pytest.fixture(scope="module")
def pipes(build, tmp_path_factory):
    directory = tmp_path_factory.mktemp("pipes")
    alone(f"{TRACER} --sched --sample -w session -o rows.json {build('delays')} pipes", directory)
    return directory / "session"


def test_the_parts_of_each_call_add_up(pipes):
    calls = [call for call in objects(pipes, "syscall") if call["dur_ns"] is not None]
    assert len(calls) > 50
    for call in calls:
        assert sum(call.get(part, 0) for part in PARTS) == call["dur_ns"]
        assert all(call[part] >= 0 for part in PARTS[:4])
    assert (pipes.parent / "rows.json").read_text() == run("-i", pipes, "--format", "json").stdout


def test_wakers_are_named_and_can_be_filtered_on(pipes):
    [slept] = objects(pipes, "syscall", "--filter", "name == clock_nanosleep")
    assert (slept["comm"], slept["woken_by"]) == ("sleeper", None)
    assert slept["sleep_ns"] == pytest.approx(700 * MS, rel=0.02)
    who = {name: slept[name] for name in ("pid", "tid", "comm")}
    for filter in (f"woken_by == {slept['tid']}", "woken_by == sleeper", "woken_by ~ 'sle*'"):
        [read] = objects(pipes, "syscall", "--filter", f"{filter} and sleep_ns > 100ms")
        assert (read["comm"], read["woken_by"], read["args"]["buf"]) == ("parser", who, "x")
    assert f"; woken by sleeper/{slept['tid']}" in run("-i", pipes).stdout


def test_nothing_is_added_without_the_options(build, trace):
    traced = trace(build("delays"), "pipes", 50)
    assert not any(name in row for row in traced.rows for name in (*PARTS, "woken_by"))
    assert not traced.of_type("sample") and not load_session(traced.session).scheduling.frames


def test_of_an_untraced_waker_there_are_only_ids_and_a_name(build, tmp_path):
    feed = "until [ -e session ]; do sleep 0.05; done; sleep 1; exec printf x"
    script = f"sh -c '{feed}' | {TRACER} --sched -w session {build('delays')} awaits_input"
    alone(script, tmp_path)
    [read] = objects(tmp_path / "session", "syscall", "--filter", "name == read and fd == 0")
    assert (read["waker"], read["woken_by"]["comm"]) == ("outside", "printf")
    assert read["woken_by"].keys() == {"pid", "tid", "comm"}
    assert b"printf" not in {p.comm for p in load_session(tmp_path / "session").processes.values()}
    assert causes(tmp_path / "session")[0]["woken_by"] == read["woken_by"]


def test_a_waker_outside_the_pid_namespace_has_no_name(build, spawn, tmp_path):
    session, (theirs, ours) = tmp_path / "session", os.pipe()
    tracer = spawn(
        *ALONE, *COMMAND, "--sched", "-w", session, build("delays"), "awaits_input", stdin=theirs
    )
    wait_until(lambda: session.exists() and load_session(session).blocked)
    os.write(ours, b"x")
    assert tracer.wait() == 0
    [read] = objects(session, "syscall", "--filter", "name == read and fd == 0")
    assert (read["waker"], read["woken_by"]) == ("outside", None)


def test_samples_come_at_the_rate_that_is_asked_for(build, tmp_path):
    alone(f"{TRACER} --sample-rate 200 -w session {build('delays')} computes", tmp_path)
    samples = objects(tmp_path / "session", "sample")
    assert len(samples) == pytest.approx(200, rel=0.15)
    folded = run("-i", tmp_path / "session", "--format", "folded").stdout.splitlines()
    counts = {line.rpartition(" ")[0]: int(line.rpartition(" ")[2]) for line in folded}
    assert sum(counts.values()) == len(samples)
    in_tokenize = sum(count for stack, count in counts.items() if ";tokenize" in stack)
    assert in_tokenize == pytest.approx(150, rel=0.15)
    first, *_ = causes(tmp_path / "session")
    assert (first["kind"], first["symbol"]) == ("cpu", "tokenize")


def test_folded_stacks_of_calls_count_their_microseconds_off_the_cpu(pipes):
    folded = run("-i", pipes, "--format", "folded", "--filter", "type == syscall").stdout
    [line] = (line for line in folded.splitlines() if line.startswith("sleeper;"))
    assert ";back_off;" in line and int(line.split()[-1]) == pytest.approx(700_000, rel=0.02)


def test_perfetto_has_thread_states_and_arrows(pipes, tmp_path):
    run("-i", pipes, "-o", tmp_path / "out.pftrace", check=True)
    packets = Trace.FromString((tmp_path / "out.pftrace").read_bytes()).packet
    tracks = {p.track_descriptor.uuid: p.track_descriptor for p in packets}
    began, times, starts, ends = {}, Counter(), {}, {}
    for packet in (packet for packet in packets if packet.HasField("track_event")):
        event, track = packet.track_event, tracks[packet.track_event.track_uuid]
        if track.name != "state":
            continue
        thread = tracks[track.parent_uuid].thread.thread_name
        starts |= dict.fromkeys(event.flow_ids, thread)
        ends |= dict.fromkeys(event.terminating_flow_ids, thread)
        if event.type == event.TYPE_SLICE_BEGIN:
            assert track.uuid not in began
            began[track.uuid] = event.name, packet.timestamp
        elif event.type == event.TYPE_SLICE_END:
            name, start = began.pop(track.uuid)
            times[thread, name] += packet.timestamp - start
    assert times["sleeper", "sleeping"] == pytest.approx(700 * MS, rel=0.1)
    assert times["parser", "running"] == pytest.approx(300 * MS, rel=0.1)
    assert starts.keys() == ends.keys()
    assert {("sleeper", "parser"), ("parser", "delays")} <= {(starts[n], ends[n]) for n in starts}


def test_lost_stints_are_counted_and_their_span_is_unknown(build, tmp_path):
    command = f"{TRACER} --sched --no-syscalls -m 16K -w session {build('delays')} switches 100000"
    done = alone(command, tmp_path)
    session = load_session(tmp_path / "session")
    recorded = int((session.scheduling.stints()["open"] == 0).sum())
    assert recorded + session.totals.lost_other == pytest.approx(200_000, rel=0.05)
    assert "lost" in done.stderr
    found, took_ns = causes(tmp_path / "session"), own_times(done.stderr, "switches").took_ns
    assert sum(cause["ns"] for cause in found if cause["kind"] == "unknown") > took_ns / 2
    assert sum(cause["ns"] for cause in found) == pytest.approx(took_ns, rel=0.1)


@pytest.mark.parametrize("options", ["-k", "--buffers pid", "--duration 5", "through perf"])
def test_with_other_ways_of_recording(build, tmp_path, options):
    first = SAY_IT_PREEMPTS if options == "through perf" else "true"
    options = options.replace("through perf", "")
    alone(f"{first}; {TRACER} {options} --report why -w session {build('delays')} pipes", tmp_path)
    slept, *rest = causes(tmp_path / "session")
    assert (slept["comm"], slept["symbol"]) == ("sleeper", "back_off")
    assert next(cause["symbol"] for cause in rest if cause["kind"] == "cpu") == "tokenize"


def test_once_its_worker_is_killed_calls_are_not_said_to_run(build, spawn, tmp_path):
    session, (theirs, ours) = tmp_path / "session", os.pipe()
    workload = "sh", "-c", "read line; sleep 0.2"
    tracer = spawn(*ALONE, *COMMAND, "--sched", "-w", session, *workload, stdin=theirs)
    wait_until(lambda: session.exists() and load_session(session).blocked)
    [viewer] = children(tracer.pid)
    workers = [worker for child in children(viewer) for worker in children(child)]
    [worker] = (w for w in workers if os.getpriority(os.PRIO_PROCESS, w) < 0)
    os.kill(worker, signal.SIGKILL)
    [note] = wait_until(lambda: load_session(session).notes)
    assert note.text == "the recording of the scheduler stopped: its process was killed"
    os.write(ours, b"\n")
    assert tracer.wait() == 0
    [slept] = objects(session, "syscall", "--filter", "name == clock_nanosleep")
    assert "run_ns" not in slept


def test_a_saved_part_keeps_the_scheduler_records(pipes, tmp_path):
    run(
        "-i", pipes, "--filter", "dur > 1ms or type != syscall", "-w", tmp_path / "part", check=True
    )
    assert causes(tmp_path / "part")[0] == causes(pipes)[0]
    table = run(
        "-i", pipes, "--format", "csv", "--filter", "woken_by == parser and name == read"
    ).stdout
    [row] = csv.DictReader(table.splitlines())
    assert (row["waker"], json.loads(row["woken_by"])["comm"]) == ("thread", "parser")
    assert int(row["sleep_ns"]) > 900 * MS
