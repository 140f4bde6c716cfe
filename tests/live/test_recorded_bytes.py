"""A row holds only the bytes that its call moved, and says when it holds but a part."""

import sys

import pytest

from ptrace_tui.format.payload import parse_fields
from tests.support.running import load_session, run

pytestmark = pytest.mark.privileged

PROGRAM = """
import ctypes, os, socket, sys
libc = ctypes.CDLL(None)
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
served, _ = server.accept()
client.sendall(b"0123456789" * 3)
room = bytearray(b"elats"[::-1] * 2)
served.recv_into(room, 10, socket.MSG_TRUNC)
served.recvmsg_into([room], 0, socket.MSG_TRUNC)
served.recv(10)

near, far = socket.socketpair(type=socket.SOCK_DGRAM)
text = ctypes.create_string_buffer(4000)
vector = (ctypes.c_size_t * 2)(ctypes.addressof(text), 300)
messages = (ctypes.c_size_t * 800)(*[0, 0, ctypes.addressof(vector), 1, 0, 0, 0, 0] * 100)
assert libc.sendmmsg(near.fileno(), messages, 100, 0) == 100
assert libc.recvmmsg(far.fileno(), messages, 100, 0, None) == 100
reader, writer = os.pipe()
for end in (writer, reader):
    assert libc.vmsplice(end, vector, 1, 0) == 300

for _ in range(int(sys.argv[1])):
    os.mkdir("d" * 200)
    os.chdir("d" * 200)
os.fsync(os.open("deep", os.O_CREAT))
os.execv("/bin/true", ["true", *["a" * 100_000] * 3])
"""
TOTAL, ACCESS = 11, 12


@pytest.fixture(scope="module", params=["bpf", "ptrace"])
def traced(request, trace):
    found = trace("--engine", request.param, sys.executable, "-S", "-c", PROGRAM, 25)
    assert found.status == 0, found.stderr
    found.engine = request.param
    return found


def fields_of(traced, name, part):
    session = load_session(traced.session)
    rows = [row for row in session.rows(range(session.columns.stop)) if row.call.name == name]
    session.close()
    return [f.data for row in rows for f in parse_fields(row.raw.payload) if f.part == part]


def test_bytes_that_tcp_discarded_are_nowhere(traced):
    assert [call["ret"] for call in traced.calls("recvfrom", "recvmsg")] == [10, 10, 10]
    for view in (["--format", "json"], ["--report", "conversations"]):
        shown = run("-i", traced.session, *view).stdout
        assert "0123456789" in shown
        assert "stalestale" not in shown
    matched = run("-i", traced.session, "--format", "text", "--filter", 'data ~ "stalestale"')
    assert (matched.returncode, matched.stdout) == (0, "")


@pytest.mark.parametrize("name", ["sendmmsg", "recvmmsg"])
def test_a_batch_has_the_total_of_all_its_messages(traced, name):
    assert fields_of(traced, name, TOTAL) == [(30_000).to_bytes(8, "little")]


def test_vmsplice_has_its_direction(traced):
    assert fields_of(traced, "vmsplice", ACCESS) == [b"\1", b"\0"]


def test_a_long_argv_is_marked_as_cut(traced):
    first, last = (row for row in traced.rows if row.get("event") == "exec")
    assert "truncated" not in first
    assert "argv" in last["truncated"]
    assert "argv" in traced.calls("execve")[-1]["truncated"]
    assert 'aaa"..., ...]' in last["text"]


def test_a_path_too_deep_is_marked_as_cut_or_is_unknown(traced):
    (synced,) = traced.calls("fsync")
    last = [row for row in traced.rows if row.get("event") == "exec"][-1]
    if traced.engine == "ptrace":  # /proc gives no part of such a path
        assert (synced["file"], last["cwd"]) == (None, None)
    else:
        assert synced["file"].startswith(".../")
        assert synced["truncated"] == ["fd", "file"]
        assert "cwd" in last["truncated"]
