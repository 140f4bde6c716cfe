"""--tls, on real clients and servers."""

import http.client
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.probing import rows_of
from tests.support.pythons import DISTRIBUTIONS, python
from tests.support.running import ENVIRONMENT, ROOT, load_session, run
from tests.support.servers import PostgreSQL, Redis
from tests.support.tls import (
    ECHO,
    check_echoes,
    make_certificate,
    secure_nginx,
    streams_of,
    tls_rows,
)

pytestmark = pytest.mark.privileged

WORKLOADS = ROOT / "tests" / "workloads"
ALONE = "--tls", "--no-syscalls"
RECORDING = "ptrace-tui: recording the plain text of TLS connections; known secrets are masked\n"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def public_directory():
    """Another user can reach it, unlike pytest's."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as path:
        yield Path(path)


def serving(server):
    command = list(map(str, server.command))
    with subprocess.Popen(command, cwd=server.directory, env=ENVIRONMENT) as process:
        try:
            server.wait_until_ready()
            server.pid = process.pid
            yield server
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def nginx(tmp_path_factory, certificate):
    yield from serving(secure_nginx(tmp_path_factory.mktemp("nginx"), certificate))


def browser(server, certificate):
    context = ssl.create_default_context(cafile=certificate)
    return http.client.HTTPSConnection("127.0.0.1", server.port, context=context)


def fetch(client, page):
    client.request("GET", f"/{page}.html")
    assert client.getresponse().read()


def curl(server, page):
    return ["curl", "-sk", "--http1.1", f"https://127.0.0.1:{server.port}/{page}.html"]


def requests(rows):
    texts = (row["args"]["buf"] for row in tls_rows(rows))
    return [text.split()[1] for text in texts if text.startswith("GET ")]


def joined(rows, direction):
    return "".join(row["args"]["buf"] for row in tls_rows(rows) if direction in row["name"])


@pytest.fixture(scope="module")
def fetched(trace, nginx):
    return trace("--tls", *curl(nginx, 24))


def test_curl(fetched, nginx):
    request, *replies = rows = tls_rows(fetched.rows)
    assert fetched.stderr == RECORDING
    assert request["name"] == "SSL_write" and requests(rows) == ["/24.html"]
    assert request["ret"] == request["args"]["moved"] == len(request["args"]["buf"])
    assert replies[0]["args"]["buf"].startswith("HTTP/1.1 200 OK")
    assert len(replies[0]["args"]["buf"]) == 4096 and replies[0]["truncated"] == ["buf"]
    head = replies[0]["args"]["buf"].index("\r\n\r\n") + 4
    assert sum(row["args"]["moved"] for row in replies) == head + len(fetched.stdout)
    began, ended = request["ts_ns"], request["ts_ns"] + request["dur_ns"]
    (sent,) = (r for r in fetched.calls("sendto", "write") if began < r["ts_ns"] < ended)
    assert {(row["file"], row["args"]["fd"]) for row in rows} == {
        (sent["file"], sent["args"]["fd"])
    }
    assert not any(row["args"]["guessed"] for row in rows)
    assert fetched.totals["lost_other"] == 0


def test_a_row_has_the_id_that_syscalls_have_and_moves_no_bytes(fetched):
    session = load_session(fetched.session)
    rows = list(session.rows(range(len(session.columns))))
    plain = [row for row in rows if row.call.about.type == "tls"]
    on_it = [row for row in rows if row.call.syscall and row.file == plain[0].file]
    assert {row.raw.file for row in plain} == {row.raw.file for row in on_it}
    assert not session.columns.moved([row.number for row in plain]).any()


def test_filters(fetched, nginx):
    request = tls_rows(fetched.rows)[0]
    wanted = (
        f'type == tls and name == SSL_write and port == {nginx.port} and file ~ "TCP:*" and '
        f'fd == {request["args"]["fd"]} and data contains "GET /24" and "User-Agent"'
    )
    (line,) = run("-i", fetched.session, "--filter", wanted).stdout.splitlines()
    assert f'SSL_write(fd: {request["args"]["fd"]}<{request["file"]}>, buf: "GET /24.html' in line


def test_every_brief_child_of_a_script_is_read_or_noted(trace, nginx):
    script = "; ".join(" ".join(curl(nginx, page)) + " | cat" for page in range(20))
    traced = trace(*ALONE, "sh", "-c", script)
    missed = 20 - len(requests(traced.rows))
    assert missed <= 2  # the probes race with each child
    assert not missed or "used TLS before its probes were set" in traced.stderr
    kinds = [re.sub(r"\d+", "N", line) for line in traced.stderr.splitlines()]
    assert len(set(kinds)) == len(kinds) <= 4  # no note is repeated for each child


def test_nginx_launched(attach, tmp_path, certificate):
    server = secure_nginx(tmp_path, certificate)
    tracer = attach(*ALONE, *server.command)
    server.wait_until_ready()
    try:
        for page in range(10):
            fetch(client := browser(server, certificate), page)
            client.close()
    finally:
        subprocess.run([*map(str, server.command), "-s", "stop"], check=True)
    rows = rows_of(tracer)
    pages, seen = [f"/{page}.html" for page in range(10)], requests(rows)
    was_late = "used TLS before its probes were set" in tracer.warnings  # they race with the worker
    assert seen == pages or (was_late and seen in (pages[1:], pages[2:]))
    files = {row["file"] for row in tls_rows(rows)}
    assert len(seen) <= len(files) == len(streams_of(rows)) <= 10
    assert not any(row["args"]["guessed"] for row in tls_rows(rows))


def has_traps(pid):
    return "[uprobes]" in Path(f"/proc/{pid}/maps").read_text()


def test_nginx_attached_with_a_connection_open(attach, spawn, tmp_path, certificate):
    server = secure_nginx(tmp_path, certificate)
    master = spawn(*server.command)
    try:
        server.wait_until_ready()
        fetch(early := browser(server, certificate), 0)
        tracer = attach(*ALONE, "--tree", "-p", master.pid)
        fetch(early, 1)
        fetch(browser(server, certificate), 2)
        other = spawn(DISTRIBUTIONS, ECHO, certificate, "asyncio-open", **PIPES)
        other.stdout.readline()
        assert any(map(has_traps, server.workers(master.pid))) and not has_traps(other.pid)
    finally:
        master.terminate()
    rows = rows_of(tracer)
    assert requests(rows) == ["/1.html", "/2.html"]
    assert tls_rows(rows)[0]["file"].endswith(f":{early.sock.getsockname()[1]}]")


@pytest.mark.parametrize("name", ["distribution", "3.13"])
@pytest.mark.parametrize("mode", ["blocking", "asyncio"])
def test_python(trace, certificate, name, mode):
    traced = trace(*ALONE, python(name), ECHO, certificate, mode, 40, 3)
    check_echoes(traced.rows, 40, 3, guessed=mode == "asyncio")
    assert traced.stderr == RECORDING and traced.totals["lost_other"] == 0
    assert all(("fd: ~" in row["text"]) == (mode == "asyncio") for row in tls_rows(traced.rows))


def test_connections_of_an_event_loop_that_were_open_at_the_attach(attach, spawn, certificate):
    process = spawn(DISTRIBUTIONS, ECHO, certificate, "asyncio-open", 40, 3, **PIPES)
    process.stdout.readline()
    tracer = attach(*ALONE, "-p", process.pid)
    process.stdin.close()
    rows = rows_of(tracer)
    for first, second, *_ in streams_of(rows):
        if "write" in first["name"]:  # only the send that follows it tells the socket
            assert first["file"] is None and first["args"]["fd"] is None
            first["file"], first["args"]["guessed"] = second["file"], True
    check_echoes(rows, 40, 3, guessed=True)


def test_a_read_that_was_blocked_at_the_attach_is_counted(attach, spawn, certificate):
    script = (
        "import socket, ssl, sys\n"
        "context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)\n"
        "context.load_cert_chain(sys.argv[1])\n"
        "listener = socket.create_server(('127.0.0.1', 0))\n"
        "print(listener.getsockname()[1], flush=True)\n"
        "peer = context.wrap_socket(listener.accept()[0], server_side=True)\n"
        "while text := peer.recv(9): peer.send(text)\n"
    )
    process = spawn(DISTRIBUTIONS, "-c", script, certificate, **PIPES)
    plain = socket.create_connection(("127.0.0.1", int(process.stdout.readline())))
    context = ssl.create_default_context(cafile=certificate)
    with context.wrap_socket(plain, server_hostname="127.0.0.1") as peer:
        tracer = attach(*ALONE, "-p", process.pid)
        for text in (b"one", b"two"):
            peer.send(text)
            assert peer.recv(9) == text
    rows = rows_of(tracer)
    assert (joined(rows, "read"), joined(rows, "write")) == ("two", "onetwo")
    (note,) = load_session(tracer.session).notes
    assert "lacks the text of 1 call" in note.text and not rows[-1]["lost_other"]


def test_a_library_that_is_loaded_later_in_another_mount_namespace(
    attach, spawn, certificate, tmp_path
):
    (hidden := tmp_path / "hidden").mkdir()
    library = next(Path("/usr/lib").glob("*/libssl.so.3"))
    script = f'mount -t tmpfs none {hidden} && cp {library} {hidden} && exec "$@"'
    command = "unshare", "-m", "sh", "-c", script, "sh", "env", f"LD_LIBRARY_PATH={hidden}"
    process = spawn(*command, DISTRIBUTIONS, ECHO, certificate, "late", **PIPES)
    process.stdout.readline()
    tracer = attach(*ALONE, "-p", process.pid)
    process.stdin.close()
    check_echoes(rows_of(tracer), 3, 3, guessed=False)


def test_a_child_goes_on_with_the_stream(trace, certificate):
    traced = trace(*ALONE, DISTRIBUTIONS, ECHO, certificate, "forking")
    check_echoes(traced.rows, 1, 2, guessed=False)
    assert len({row["pid"] for row in tls_rows(traced.rows)}) == 2


def test_node(trace, certificate):
    traced = trace(*ALONE, "node", WORKLOADS / "tls_echo.js", certificate, 40, 3)
    check_echoes(traced.rows, 40, 3, guessed=True)


def test_gnutls(trace, build, certificate):
    traced = trace(*ALONE, build("tls_gnutls", "-lgnutls"), certificate)
    texts = [[row["args"]["buf"] for row in stream] for stream in streams_of(traced.rows)]
    assert sorted(texts) == [["fi", "rst", "second", "third"], ["first", "sec", "ond", "third"]]
    assert all(row["file"].startswith("UNIX:") for row in tls_rows(traced.rows))
    assert traced.status == traced.totals["lost_other"] == 0


def test_go_survives(trace, nginx, tmp_path):
    command, home = ("go", "build", WORKLOADS / "tls_cgo.go"), {"HOME": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT | home, check=True)
    traced = trace(*ALONE, tmp_path / "tls_cgo", f"127.0.0.1:{nginx.port}")
    assert traced.status == 0 and requests(traced.rows) == ["/0.html"] * 4


def test_a_library_that_cannot_be_read_gets_a_note(nginx, tmp_path):
    command, home = ("go", "build", WORKLOADS / "requests" / "fetch.go"), {"HOME": str(tmp_path)}
    subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT | home, check=True)
    url = f"https://127.0.0.1:{nginx.port}/1.html"
    done = run("--tls", "--report", "requests", tmp_path / "fetch", url)
    assert done.returncode == 0 and "a TLS library that --tls cannot read" in done.stderr
    assert "--tls got no plain text of 1 encrypted connection" in done.stderr


def test_a_process_that_exits_as_it_is_looked_at_gets_that_note_too(trace, build):
    for _ in range(8):
        traced = trace(*ALONE, build("tls_last_word"))
        assert "a TLS library that --tls cannot read" in traced.stderr


def test_redis(attach, spawn, tmp_path, certificate):
    server = Redis(tmp_path)
    keys = "--tls-cert-file", certificate, "--tls-key-file", certificate
    ports = "--port", 0, "--tls-port", server.port, "--tls-auth-clients", "no"
    process = spawn(*server.command, *ports, *keys, stdout=subprocess.DEVNULL)
    server.wait_until_ready()
    tracer = attach(*ALONE, "-p", process.pid)
    server.run("redis-cli", "--tls", "--insecure", "-p", server.port, "echo", "hello")
    process.terminate()
    rows = rows_of(tracer)
    assert joined(rows, "read") == "*2\r\n$4\r\necho\r\n$5\r\nhello\r\n"
    assert joined(rows, "write") == "$5\r\nhello\r\n"


def test_postgresql_and_psql(attach, spawn, trace, public_directory, certificate):
    server = PostgreSQL(public_directory)
    shutil.chown(own := shutil.copy(certificate, public_directory), "nobody")
    Path(own).chmod(0o600)
    keys = "--ssl=on", f"--ssl_cert_file={own}", f"--ssl_key_file={own}"
    process = spawn(*server.command, *keys, cwd=public_directory, stderr=subprocess.DEVNULL)
    try:
        server.wait_until_ready()
        tracer = attach(*ALONE, "--tree", "-p", process.pid)
        pause = "-c", "select pg_sleep(1)"  # the probes race with the new backend
        client = trace(*ALONE, *server.psql, *pause, "-c", "select 6 * 7")
    finally:
        process.terminate()
    rows = rows_of(tracer)
    assert "select 6 * 7" in joined(rows, "read") and "42" in joined(rows, "write")
    assert joined(client.rows, "write").startswith("\0\0\0") and "42" in joined(client.rows, "read")
    assert not any(row["args"]["guessed"] for row in tls_rows(rows + client.rows))


def test_rows_have_stacks(trace, certificate):
    traced = trace(*ALONE, "-k", DISTRIBUTIONS, ECHO, certificate, "blocking", 1, 1)
    check_echoes(traced.rows, 1, 1, guessed=False)
    for row in tls_rows(traced.rows):
        symbols = [frame["symbol"] for frame in row["stack"]]
        assert symbols[0] == row["name"] and "exchange" in symbols


def test_a_summary_counts_them(certificate):
    done = run("-s", "-Z", "--tls", DISTRIBUTIONS, ECHO, certificate, "blocking", 2, 3)
    assert ["SSL_write_ex", "12"] in [line.split()[:2] for line in done.stderr.splitlines()]


def test_programs_without_tls_get_no_note(trace):
    assert trace("--tls", "sh", "-c", "for i in 1 2 3 4 5; do ls; done").stderr == RECORDING


def test_ptrace_refuses():
    done = run("--engine", "ptrace", "--tls", "true")
    assert done.returncode == 2 and "--tls needs BPF" in done.stderr
