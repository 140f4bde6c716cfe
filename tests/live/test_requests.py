"""Requests of real servers and clients. One trace has both sides, which must agree with the log."""

import re
import socket
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from tests.support.answers import answers, evidence
from tests.support.running import ROOT, load_session, run, wait_until
from tests.support.servers import PostgreSQL, Redis
from tests.support.tls import make_certificate

pytestmark = pytest.mark.privileged

SCENES = ROOT / "tests" / "workloads" / "requests" / "scenes.sh"
SECRET = b"Zq9Xw7Jv5Kk3"


def record(directory, scene, *options):
    make_certificate(directory)
    path = directory / "session.ptui"
    done = run("-w", path, *options, "unshare", "-nm", "bash", SCENES, scene, cwd=directory)
    assert done.returncode == 0, done.stderr
    session = load_session(path)
    assert not session.totals.lost_calls
    return session


def lines_of(path):
    return Counter(path.read_text().splitlines())


def summaries(session, filter):
    return Counter(one["summary"] for one in answers(session, "requests", filter))


def took(exchange, name, seconds):
    """A client's time may begin later than its server's, by as long as it waited for a CPU."""
    return seconds - 0.25 <= exchange[name] / 1e9 < seconds + 5


def test_nginx_and_curl(tmp_path):
    session = record(tmp_path, "http")
    log = lines_of(tmp_path / "access.log")
    assert summaries(session, "comm == curl") == log
    assert summaries(session, "comm == nginx and role == server") == log
    assert sum(summaries(session, "protocol == http2").values()) == 6
    found = answers(session, "requests")
    assert not any(one["unanswered"] for one in found)
    for one in found[:4]:  # curl, both ends of nginx, and the upstream
        assert one["summary"] == "GET /drip → 200"
        assert took(one, "complete_ns", 1.5) and one["latency_ns"] < one["complete_ns"] - 1e9
    (served,) = answers(session, "requests", "comm == nginx and role == server and request > 1.2s")
    assert [made["summary"] for made in served["meanwhile"]["slowest"]] == ["GET /drip → 200"]
    assert {row.file.decode() for row in evidence(session, served)} >= {served["file"]}
    groups = answers(session, "endpoints", "comm == curl and protocol == http")
    missing = next(group for group in groups if group["group"] == "GET /missing")
    assert (groups[0]["group"], missing["count"], missing["errors"]) == ("GET /drip", 5, 5)


def test_a_dead_upstream(tmp_path):
    session = record(tmp_path, "dead_upstream")
    first, second, *rest = answers(session, "requests")
    asked = next(one for one in (first, second) if one["comm"] == "nginx")
    assert (asked["summary"], asked["role"]) == ("GET /dead → no reply, closed", "client")
    assert first["unanswered"] and second["unanswered"] and took(asked, "waited_ns", 2)
    assert [one["summary"] for one in rest[:2]] == ["GET /dead → 504"] * 2
    text = run("-i", session.file.label, "--report", "requests").stdout
    assert re.match(r"Unanswered: 2 of \d+ requests\n +\d\.\d\d s  GET /dead → no reply", text)


def test_through_tls(tmp_path):
    session = record(tmp_path, "https", "--tls")
    log = lines_of(tmp_path / "access.log")
    assert len(log) == 8
    asked = summaries(session, "port == 8443 and role == client and protocol != none")
    was_late = any("before its probes" in note.text for note in session.notes)  # they race
    assert asked == log or (was_late and len(asked & log) >= 4)
    assert summaries(session, "port == 8443 and role == server") == log
    slow = 1 + asked["GET /slow → 200"]  # the server's, and the client's if it was seen
    for one in answers(session, "requests", "port == 8443")[:slow]:
        assert one["summary"] == "GET /slow → 200" and one["tls"] and took(one, "latency_ns", 1)
    moved = [row for row in session.rows(range(len(session.columns))) if b"TCP" in row.file]
    assert not any(SECRET in row.raw.payload for row in moved)
    assert any(b"Authorization: <masked>" in row.raw.payload for row in moved)


def test_without_tls_no_handshake_is_a_request(tmp_path):
    session = record(tmp_path, "https")
    found = answers(session, "requests", "port == 8443")
    assert all(took(one, "complete_ns", 1) for one in found[:2])
    assert all(one["request"]["data"][0] == "\x17" for one in found)
    assert "record with --tls" in run("-i", session.file.label, "--report", "requests").stdout


def test_redis(tmp_path):
    session = record(tmp_path, "redis", "--string-limit", "4096")
    stats = re.findall(r"cmdstat_(\S+):calls=(\d+)", (tmp_path / "stats.txt").read_text())
    log = {name.upper().replace("|", " "): int(calls) for name, calls in stats} | {"INFO": 1}
    for role in ("client", "server"):
        groups = answers(session, "endpoints", f"protocol == redis and role == {role}")
        counts = {group["group"]: group["count"] for group in groups}
        assert counts == {name.replace("COMMAND DOCS", "COMMAND"): n for name, n in log.items()}
    assert answers(session, "requests")[0]["summary"] == "BLPOP queue 0.5 → nil"
    assert summaries(session, "error == true") == {
        "INCR a → ERR value is not an integer or out of range": 2
    }


def test_postgresql_and_a_row_lock():
    with tempfile.TemporaryDirectory() as name:
        PostgreSQL(Path(name))
        session = record(Path(name), "postgres")
        log = Path(name, "postgres.log").read_text()
    logged = len(re.findall(r"LOG:  (?:statement|execute \S+): ", log))
    for role in ("client", "server"):
        queries = f"protocol == postgres and role == {role} and not group =~ '^(.login|PREPARE)'"
        assert sum(group["count"] for group in answers(session, "endpoints", queries)) == logged
    first, second, *_ = answers(session, "requests")
    for one in (first, second):
        assert one["summary"].startswith("update stock set n = 2 where id = 1 → ")
        # The server answers after all if the lock's holder is ended before it is.
        assert 0.5e9 < (one["waited_ns"] or one["complete_ns"]) < 6e9
    client = first if first["role"] == "client" else second
    assert (client["unanswered"], client["ended"]) == (True, "closed")
    assert sum(summaries(session, "status == 42703").values()) == 2
    assert sum(summaries(session, 'group == "select n from stock where id = ?"').values()) == 120


def test_a_resolver_and_a_timeout(tmp_path):
    session = record(tmp_path, "dns")
    log = re.findall(r"query\[(\w+)\] (\S+) from", (tmp_path / "dns.log").read_text())
    for side in ("role == client and comm == python3", "role == server and comm == dnsmasq"):
        groups = answers(session, "endpoints", f"protocol == dns and {side}")
        assert {g["group"]: g["count"] for g in groups} == Counter(map(" ".join, log))
    assert all("dead.test → no reply" in one["summary"] for one in answers(session, "requests")[:6])
    for one in answers(session, "requests", "comm == python3")[:2]:
        assert one["ended"] == "closed" and took(one, "waited_ns", 1)
    passed_on = answers(session, "requests", "comm == dnsmasq and role == client")[0]
    assert passed_on["peer"] == "127.0.0.1:5300"
    assert summaries(session, "status == NXDOMAIN")["A gone.test → NXDOMAIN"] == 2


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_attached_to_a_busy_server_each_reply_is_its_own_requests(tmp_path, spawn, attach, engine):
    server = Redis(tmp_path)
    process = spawn(*server.command, stdout=subprocess.DEVNULL)
    server.wait_until_ready()
    spawn("python3", SCENES.with_name("echoes.py"), server.port)
    with socket.create_connection(("127.0.0.1", server.port)) as stuck:
        tracer = attach("--engine", engine, "-p", process.pid)
        stuck.sendall(b"*3\r\n$5\r\nBLPOP\r\n$1\r\nq\r\n$1\r\n0\r\n")
        wait_until(lambda: len(load_session(tracer.session).columns) > 1500, "some traffic")
        tracer.terminate()
        tracer.wait()
    first, *rest = answers(load_session(tracer.session), "requests", "protocol == redis")
    assert first["summary"] == "BLPOP q 0 → no reply, still waiting"
    pairs = [one["summary"].split()[1::2] for one in rest if one["reply"]]
    assert len(pairs) > 100 and all(asked == replied for asked, replied in pairs)


def test_a_socket_keeps_its_name_once_the_kernel_has_closed_it(trace):
    traced = trace("python3", SCENES.with_name("resets.py"))
    assert not any(":0->" in (row["file"] or "") for row in traced.calls())
    assert summaries(load_session(traced.session), "protocol == http and role == client") == {
        "GET /reset → no reply, reset": 1,
        "GET /served → 204": 1,
    }


@pytest.mark.parametrize("keeps", [False, True])
def test_a_credential_in_the_command(trace, keeps):
    options = ["--keep-secrets"] if keeps else []
    traced = trace("--tls", *options, "true", "-H", f"Authorization: {SECRET.decode()}", "last")
    session = load_session(traced.session)
    places = session.header.target, str(session.header.command), str(traced.rows)
    assert [SECRET.decode() in place for place in places] == [keeps] * 3
    assert all("last" in place for place in places)
