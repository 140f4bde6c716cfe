"""Real programs with real faults, and healthy ones without."""

import functools
import http.server
import json
import re
import subprocess
import sys
import threading

import pytest

from tests.support.answers import answer_text, answers, evidence, load
from tests.support.running import ENVIRONMENT, ROOT, run

pytestmark = pytest.mark.privileged

FAULTS = "leak dribble spin knock knock-async knock-retry trespass crash plugin talk"


def record(directory, name, *args, **options):
    done = run("-w", directory / name, *args, cwd=directory, **options)
    assert (directory / name).exists(), done.stderr
    return directory / name, done.returncode


@pytest.fixture(scope="module")
def program(build):
    return build("answers_faults", "-w")


@pytest.fixture(scope="module")
def faulty_file(program, tmp_path_factory):
    directory = tmp_path_factory.mktemp("faults")
    directory.chmod(0o755)
    script = f'ulimit -c 0; for fault in {FAULTS}; do "$0" $fault; done; env true'
    return record(directory, "faults.ptui", "sh", "-c", script, program)[0]


@pytest.fixture(scope="module")
def faulty(faulty_file):
    return load(faulty_file)


FINDINGS = [
    ("fatal-signal", r"crash/\d+ was killed by SIGSEGV at address 0x1000", "SIGSEGV"),
    ("missing-library", r"plugin/\d+ never found libplugin.so.1: it tried \d+ places", "openat"),
    ("permission-denied", r"trespass/\d+ was refused openat of /.*/private: EACCES$", "openat"),
    ("failed-connect", r"knock/\d+ could not connect to 127.0.0.1:\d+: ECONNREFUSED$", "connect"),
    ("failed-connect", r"knock-async/\d+ could not connect to .*: ECONNREFUSED$", "getsockopt"),
    ("fd-leak", r"leak/\d+ never closed 30 descriptors from openat \(/etc/passwd\)$", "openat"),
    ("fd-leak", r"leak/\d+ never closed 30 descriptors from pipe2", "pipe2"),
    ("busy-loop", r"spin/\d+ made 3,000 calls in a row .*: read of pipe:.* = EAGAIN$", "read"),
    ("tiny-io", r"dribble/\d+ made 100 writes to /.*/dribble.log with a median of 2 B", "write"),
]


@pytest.mark.parametrize(("rule", "pattern", "call"), FINDINGS)
def test_a_fault_is_named_and_leads_to_its_rows(faulty, rule, pattern, call):
    (finding,) = (f for f in answers(faulty, "findings") if re.match(pattern, f["text"]))
    rows = evidence(faulty, finding)
    assert finding["rule"] == rule
    assert call in {row.call.name for row in rows}
    assert {row.thread.pid for row in rows} == {int(re.search(r"/(\d+)", finding["text"])[1])}


def test_nothing_else_is_found_and_totals_stay_last(faulty_file):
    done = run("-i", faulty_file, "--findings", "--format", "json")
    *findings, totals = map(json.loads, done.stdout.splitlines())
    assert [finding["rule"] for finding in findings] == [rule for rule, _, _ in FINDINGS]
    assert totals["type"] == "totals"


def test_a_filter_chooses_among_findings(faulty_file):
    text = run("-i", faulty_file, "--findings", "--filter", "comm == spin").stdout
    assert re.fullmatch(r"busy-loop: spin/.*\n    --filter 'tid == .*'\n", text)


def test_a_leak_is_placed_by_its_stack_and_a_narrow_recording_is_owned_up_to(program, tmp_path):
    done = run("--findings", "-k", "-e", "openat,close", program, "leak", cwd=tmp_path)
    assert re.search(r"fd-leak: .* 30 descriptors from openat .*load_settings", done.stderr)
    assert "uncertain: recorded with -e openat,close" in done.stderr


def test_a_search_shows_the_places_tried_and_the_winner(faulty):
    lookups = {lookup["name"]: lookup for lookup in answers(faulty, "lookups")}
    assert lookups["true"]["tried"] == [
        {"path": "/usr/sbin/true", "errno": "ENOENT"},
        {"path": "/usr/bin/true", "errno": None},
    ]
    missing = lookups["libplugin.so.1"]
    assert not missing["found"] and len(evidence(faulty, missing)) == missing["calls"] > 1
    assert "libplugin.so.1: never found" in answer_text(faulty, "lookups")


def test_the_slow_request_comes_first_on_both_sides(faulty):
    requests = answers(faulty, "requests")
    assert len(requests) == 60
    assert [request["request"]["data"] for request in requests[:3]] == ["GET /slow"] * 2 + [
        "GET /fast"
    ]
    assert {request["request"]["direction"] for request in requests[:2]} == {"sent", "received"}
    for request in requests[:2]:
        assert request["latency_ns"] >= 1e9
        assert request["reply"]["bytes"] == 1000 and request["reply"]["truncated"]
        assert len(evidence(faulty, request)) == 2


def test_a_conversation_reads_in_order_with_cuts_marked(faulty):
    text = answer_text(faulty, "conversations")
    assert re.search(r'talk/\d+ 4<TCP:.*270 B sent.*\n.*< "welcome"\n.*> "GET /fast"\n', text)
    assert f'< "{"x" * 256}"... (256 of 1,000 bytes)' in text


def test_time_goes_to_the_process_that_works_and_its_gap(faulty):
    time = answers(faulty, "time")
    shell, *_ = spans = [one for one in time if one["type"] == "span"]
    client, server = (span for span in spans if span["comm"] in ("talk", "server"))
    assert client["argv"][-1] == "talk" and server["parent"] == client["pid"]
    assert server["working_ns"] >= 1e9
    assert min(client["waiting_ns"], shell["waiting_ns"]) >= 0.5e9
    gap = next(one for one in time if one["type"] == "gap")
    assert gap["pid"] == server["pid"] and gap["dur_ns"] >= 1e9 and "GET /slow" in gap["before"]
    assert [row.call.name for row in evidence(faulty, gap)] == ["read", "write"]
    command = re.escape(client["argv"][0][:20])  # a long path is cut
    bars = rf"░░.* {client['pid']} {command}.*\n.*██.* {server['pid']} server"
    assert re.search(bars, answer_text(faulty, "time"))


def test_diff_names_the_variable_and_the_file(program, tmp_path):
    for name in ("lib", "empty"):
        (tmp_path / name).mkdir()
    library = tmp_path / "lib" / "libplugin.so.1.2"
    subprocess.run(["gcc", "-shared", "-xc", "/dev/null", "-o", library], check=True)
    library.with_suffix("").symlink_to(library.name)
    runs = []
    for place in ("lib", "empty"):
        command = "env", f"LD_LIBRARY_PATH={place}", program, "plugin"
        variables = {"MODE": place, "API_TOKEN": f"secret-{place}"}
        runs.append(record(tmp_path, f"{place}.ptui", *command, env=variables)[0])
    good = load(runs[0])
    assert answers(good, "findings") == []
    lookup = next(one for one in answers(good, "lookups") if one["name"] == "libplugin.so.1")
    assert lookup["found"] == [str(library.with_suffix(""))]

    done = run("--diff", *runs)
    assert done.returncode == 1 and "secret-" not in done.stdout
    in_order = (
        "A  argv: env LD_LIBRARY_PATH=lib",
        "A  MODE=lib\n  B  MODE=empty",
        "Changed outcomes",
        f"A  {tmp_path}/lib/libplugin.so.1: openat = ok",
        "B  libplugin.so.1: ENOENT at ",
        "A  plugin: exit = status 0\n  B  plugin: exit = status 1",
        "not compared: API_TOKEN",
    )
    assert re.search(".*".join(map(re.escape, in_order)), done.stdout, re.S), done.stdout


@pytest.fixture(scope="module")
def healthy_runs(tmp_path_factory):
    directory, sessions = tmp_path_factory.mktemp("healthy"), tmp_path_factory.mktemp("sessions")
    (directory / "hello.c").write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    subprocess.run(["git", "init", "-q"], cwd=directory, env=ENVIRONMENT, check=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=directory)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        script = ROOT / "tests" / "workloads" / "answers_healthy.sh"
        command = "sh", script, sys.executable, f"http://localhost:{server.server_port}/hello.c"
        runs = [record(directory, sessions / name, *command) for name in "ab"]
        server.shutdown()
    assert [status for _, status in runs] == [0, 0]
    return [path for path, _ in runs]


def test_healthy_runs_give_no_finding(healthy_runs):
    for session in map(load, healthy_runs):
        assert {b"git", b"cc1", b"ld", b"tar", b"curl"} <= {t.comm for t in session.threads}
        assert answers(session, "findings") == []


@pytest.mark.parametrize(("seconds", "found"), [(0.3, []), (2, ["busy-loop"])])
def test_a_pool_may_briefly_watch_results_that_nobody_reads(tmp_path, seconds, found):
    script = ROOT / "tests" / "workloads" / "answers_pool.py"
    session, _ = record(tmp_path, "pool.ptui", sys.executable, script, str(seconds))
    assert [one["rule"] for one in answers(load(session), "findings")] == found


def test_healthy_runs_are_the_same(healthy_runs):
    done = run("--diff", *healthy_runs)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "The runs are the same."), (
        done.stdout
    )
