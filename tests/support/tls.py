"""What the tests of --tls share."""

import subprocess
from collections import defaultdict

from tests.support.running import ROOT
from tests.support.servers import Nginx

ECHO = ROOT / "tests" / "workloads" / "tls_echo.py"


def make_certificate(directory):
    """For 127.0.0.1, with its key in the same file."""
    path = directory / "loopback.pem"
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", path
    names = "-subj", "/CN=loopback", "-addext", "subjectAltName=IP:127.0.0.1"
    command = "openssl", "req", "-x509", *key, *names, "-out", path
    subprocess.run(command, check=True, capture_output=True)
    return path


def secure_nginx(directory, certificate):
    server, settings = Nginx(directory), directory / "nginx.conf"
    keys = f"ssl_certificate {certificate}; ssl_certificate_key {certificate};"
    text = settings.read_text().replace(f":{server.port};", f":{server.port} ssl; {keys}")
    settings.write_text(f"user root; {text}")
    return server


def tls_rows(rows):
    return [row for row in rows if row["type"] == "tls"]


def streams_of(rows):
    streams = defaultdict(list)
    for row in tls_rows(rows):
        streams[row["args"]["stream"]].append(row)
    return list(streams.values())


def check_echoes(rows, connections, turns, *, guessed):
    """Of both ends of tests/workloads/tls_echo.*: every message is there, on its own socket."""
    streams = streams_of(rows)
    assert len(streams) == 2 * connections
    for stream in streams:
        port = stream[0]["args"]["buf"].split()[0]
        said = [row["args"]["buf"].split()[:2] for row in stream]
        assert said == [[port, str(turn // 2)] for turn in range(2 * turns)]
        is_client = "write" in stream[0]["name"]
        (file,) = {row["file"] for row in stream}
        assert (f":{port}->" if is_client else f":{port}]") in file
        assert all(row["pid"] for row in stream)
        assert {row["args"]["guessed"] for row in stream} == {guessed}
