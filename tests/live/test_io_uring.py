"""The operations of io_uring, against what the workloads did and what fio counted."""

import json
import signal
import socket
import subprocess
from collections import Counter

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

from tests.support.delays import TRACER, alone, causes, findings, objects
from tests.support.rings import (
    FIO_MODES,
    SCENES,
    check_brief_rings,
    check_earlier_operation,
    check_fio,
    check_scene,
    check_silent_success,
    fio_command,
    script_of_scenes,
)
from tests.support.running import (
    SAY_IT_PREEMPTS,
    Traced,
    count_calls,
    load_session,
    read_json,
    run,
    wait_until,
)

pytestmark = pytest.mark.privileged


@pytest.fixture(scope="module")
def uring(build):
    return build("uring", "-luring")


@pytest.fixture(scope="module")
def scenes(trace, uring):
    return trace("-k", "sh", "-ec", script_of_scenes(uring))


@pytest.mark.parametrize("scene", SCENES)
def test_a_scene(scenes, scene):
    check_scene(scenes, scene)
    assert (scenes.totals["lost"], scenes.totals["lost_other"]) == (0, 0)


def test_a_ring_is_told_from_a_later_one_at_its_address(trace, uring):
    check_brief_rings(trace("-e", "io_uring", uring, "brief", 200), 200)


def test_a_silent_success_has_its_result_while_its_ring_lasts(attach, uring):
    check_silent_success(attach, uring)


def test_a_row_runs_from_submission_to_completion_and_has_the_submitters_stack(scenes):
    [timeout] = (row for row in scenes.of_type("io_uring") if row["name"] == "timeout")
    assert (timeout["ret"], timeout["errno"], timeout["file"]) == (-1, "ETIME", None)
    assert timeout["dur_ns"] >= 20_000_000
    assert "endings" in [frame["symbol"] for frame in timeout["stack"]]


def test_they_count_in_lookups_findings_and_summaries(scenes):
    lookups = {one["name"]: one for one in objects(scenes.session, "lookup", "--report", "lookups")}
    assert [place["errno"] for place in lookups["missing"]["tried"]] == ["ENOENT"]
    [finding] = objects(scenes.session, "finding", "--findings")
    assert finding["rule"] == "failed-connect"
    reads = [one for one in objects(scenes.session, "summary", "-s") if one["name"] == "read"]
    assert [one["calls"] for one in reads if one.get("io_uring")] == [5]
    assert len(reads) == 2
    assert "read (io_uring) " in run("-i", scenes.session, "-s").stdout


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["-e", "recvfrom"], {"recv"}),
        (["-e", "fsync,statx"], {"fsync", "statx"}),
        (["-e", "*timeout,nop", "--duration", "19", "-Z"], {"timeout", "link_timeout"}),
        (["--filter", "args.user_data == 0xd and ret == -1"], {"op_120"}),
        (["--filter", "data contains legacy"], {"read"}),
        (["--no-syscalls"], set()),
    ],
)
def test_rows_are_chosen_as_calls_are(scenes, options, names):
    found = objects(scenes.session, "io_uring", *options)
    assert {row["name"] for row in found} == names


def test_planted_faults_are_found_and_why_names_the_file(uring, tmp_path):
    alone(f"{TRACER} --sched -w session {uring} faulty", tmp_path)
    assert set(findings(tmp_path / "session")) >= {"fd-leak", "tiny-io", "busy-loop"}
    texts = [cause["text"] for cause in causes(tmp_path / "session")]
    assert any("waited for a timeout in io_uring_enter on pipe:[" in text for text in texts)


def test_through_perf(uring, tmp_path):
    command = f"{TRACER} -o rows.jsonl sh -ec '{script_of_scenes(uring)}'"
    alone(f"{SAY_IT_PREEMPTS}; {command}", tmp_path)
    traced = Traced(read_json(tmp_path / "rows.jsonl"), None, 0, "", "")
    for scene in SCENES:
        check_scene(traced, scene)


def test_perfetto_keeps_overlapping_operations_apart(scenes):
    run("-i", scenes.session, "-o", path := scenes.session.with_suffix(".pftrace"), check=True)
    steps = {TrackEvent.TYPE_SLICE_BEGIN: 1, TrackEvent.TYPE_SLICE_END: -1}
    packets = Trace.FromString(path.read_bytes()).packet
    open_slices, lanes = Counter(), set()
    for packet in sorted(packets, key=lambda p: (p.timestamp, steps.get(p.track_event.type, 0))):
        event = packet.track_event
        open_slices[event.track_uuid] += steps.get(event.type, 0)
        if list(event.categories) == ["io_uring"]:
            lanes.add(event.track_uuid)
            assert open_slices[event.track_uuid] <= 1
    assert len(lanes) > len(SCENES)


def test_only_those_chosen_are_recorded(trace, uring):
    traced = trace("-e", "openat", "-Z", uring, "files")
    assert [row["errno"] for row in traced.of_type("io_uring")] == ["ENOENT", "EINVAL"]
    assert not trace("-e", "!io_uring", uring, "files").of_type("io_uring")


def test_a_summary_alone_counts_them(uring):
    done = run("-s", "--format", "json", "-o", "-", uring, "polled", 6400)
    found = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    assert [(one["name"], one["calls"]) for one in found if one.get("io_uring")] == [("read", 6400)]


@pytest.fixture(scope="module")
def fio(trace):
    script = "; ".join(fio_command(mode, "8M") for mode in FIO_MODES)
    return trace("-e", "io_uring", "--string-limit", "8", "sh", "-ec", script)


@pytest.mark.parametrize("mode", FIO_MODES)
def test_as_many_rows_and_bytes_as_fio_reports(fio, mode):
    check_fio(fio, mode)


def ask(port, *words):
    with socket.create_connection(("127.0.0.1", port)) as client:
        for word in words:
            client.sendall(word)
            assert client.recv(64) == (b"" if word == b"quit" else word)


@pytest.mark.parametrize("manner", ["plain", "multishot"])
def test_the_requests_of_a_server_that_is_attached_to(spawn, attach, uring, manner):
    server = spawn(uring, "echo", manner, stdout=subprocess.PIPE)
    port = int(server.stdout.readline())
    with socket.create_connection(("127.0.0.1", port)) as earlier:
        earlier.sendall(b"before")
        earlier.recv(64)
        tracer = attach("-p", server.pid)
        earlier.sendall(b"adopted")
        earlier.recv(64)
        ask(port, b"one", b"slow two", b"three", b"quit")
    tracer.wait()
    exchanges = objects(tracer.session, "exchange", "--report", "requests")
    pairs = [(one["request"]["data"], one["reply"]["data"]) for one in exchanges]
    assert pairs[0] == ("slow two", "slow two")
    assert exchanges[0]["latency_ns"] >= 200_000_000
    assert sorted(pairs[1:]) == [(word, word) for word in ("adopted", "one", "three")]


def test_one_in_flight_is_among_the_blocked_until_it_ends(attach, uring):
    tracer = attach(uring, "stuck", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    [row] = wait_until(lambda: list(load_session(tracer.session).in_flight.values()))
    assert (row.call.name, row.file[:5]) == ("read", b"pipe:")
    waits = objects(tracer.session, "wait", "--report", "waits")
    assert [wait["name"] for wait in waits if wait.get("io_uring")] == ["read"]
    tracer.communicate(b"at last")
    session = load_session(tracer.session)
    assert not session.unfinished()
    assert [row["args"]["buf"] for row in objects(tracer.session, "io_uring")] == ["at last"]


def test_one_in_flight_before_the_attach_is_among_the_blocked(spawn, attach, uring):
    check_earlier_operation(spawn, attach, uring)


def test_one_in_flight_at_the_end_is_unfinished(spawn, attach, uring):
    server = spawn(uring, "echo", "plain", stdout=subprocess.PIPE)
    port = int(server.stdout.readline())
    tracer = attach("-p", server.pid)
    ask(port, b"one")
    wait_until(lambda: count_calls(load_session(tracer.session), "close"))
    tracer.send_signal(signal.SIGINT)
    tracer.wait()
    unfinished = [row for row in objects(tracer.session, "io_uring") if row.get("unfinished")]
    assert [(row["name"], row["ret"]) for row in unfinished] == [("accept", None)]


def test_each_is_a_row_or_counted_as_lost(attach, uring):
    count = 320_000
    tracer = attach("-e", "io_uring", "-m", "1", uring, "reads", count, stdout=subprocess.DEVNULL)
    tracer.wait()
    session = load_session(tracer.session)
    rows, lost = count_calls(session, "read"), session.totals.lost_other
    assert lost
    assert not session.totals.lost_calls
    assert count <= rows + lost <= count + 2  # the rows of the exec and the exit may be lost too


def test_the_ptrace_engine_says_that_it_cannot_see_them(trace, uring):
    traced = trace("--engine", "ptrace", uring, "files")
    assert not traced.of_type("io_uring")
    assert traced.stderr.count("io_uring is in use, but its operations have no rows") == 1
