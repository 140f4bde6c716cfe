"""What -i opens, what it recognises, and how a new file gets its name."""

import errno
import gzip
import os
import stat

import pyarrow as pa
import pytest

from ptrace_tui.errors import UsageError
from ptrace_tui.store.new_file import NewFile
from ptrace_tui.store.opening import open_input, open_session
from tests.support.builder import SessionBuilder
from tests.support.running import run, wait_until

ROWS = 20_000
PACKERS = {"gzip": gzip.compress, "zstd": lambda data: pa.compress(data, "zstd", asbytes=True)}


@pytest.fixture(scope="module")
def chunks():
    builder = SessionBuilder()
    for count in range(ROWS):
        builder.call("close", hash((count,)))
    return list(builder.chunks())


def opened(path, data):
    path.write_bytes(data)
    session = open_session(str(path))
    session.refresh()
    return session


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_a_compressed_copy_opens(chunks, tmp_path, pack):
    session = opened(tmp_path / "copy", pack(b"".join(chunks)))
    assert (session.totals.syscalls, session.damage(), session.notes) == (ROWS, [], [])


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_a_compressed_copy_that_is_cut_gives_what_it_has(chunks, tmp_path, pack):
    session = opened(tmp_path / "copy", pack(b"".join(chunks))[:-5000])
    assert 0 < session.totals.syscalls < ROWS
    assert "cannot be decompressed to its end" in session.notes[0].text


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_expansion_is_bounded(chunks, tmp_path, pack):
    with pytest.raises(UsageError, match="expands more than 100 times"):
        opened(tmp_path / "bomb", pack(chunks[0]) + pack(bytes(1 << 20)) * 4096)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"PERFILE2h\0\0\0", "a perf.data file"),
        (gzip.compress(b"PERFILE2h\0\0\0", mtime=0), "a perf.data file"),
        (b"     0.412 ( 0.009 ms): cat/4211 close(fd: 3) = 0\n", "text from perf trace"),
        (b'{"type": "syscall"}\n', "JSON output"),
        (b"\xfd7zXZ\0", "unpack it first"),
        (b"\x1f\x8bnot really", "cannot be decompressed"),
        (b"\x28\xb5\x2f\xfd\xff\xff\xff\xff", "cannot be decompressed"),
        (b"some notes", "not a ptrace-tui session"),
        (b"", "is empty"),
    ],
)
def test_other_files_are_recognised(tmp_path, content, name):
    with pytest.raises(UsageError, match=name):
        opened(tmp_path / "file", content)


@pytest.mark.parametrize("path", ["/dev/zero", "/dev/null", "/", "/no/such/file", ""])
def test_what_is_no_file_is_refused(path):
    with pytest.raises(UsageError):
        open_session(path)


def test_a_pipe_is_read_while_it_is_written(chunks):
    read_end, write_end = os.pipe()
    with open(write_end, "wb", buffering=0) as pipe, open(read_end):
        pipe.write(b"".join(chunks[:4]))
        source = open_input(f"/dev/fd/{read_end}")
        wait_until(lambda: source.refresh() and source.session.totals.syscalls)
        assert not source.done
        pipe.write(b"".join(chunks[4:]))
    wait_until(lambda: not source.refresh() and source.done)
    assert (source.session.totals.syscalls, source.session.damage()) == (ROWS, [])


def test_a_compressed_session_comes_through_standard_input(chunks):
    packed = gzip.compress(b"".join(chunks))
    done = run("-i", "-", "-s", "--format", "json", input=packed, text=False)
    assert b"20000" in done.stdout.splitlines()[-1]


@pytest.fixture(params=["nameless", "hidden"])
def either_way(request, monkeypatch):
    if request.param == "hidden":  # as on a file system without O_TMPFILE
        monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)
    return request.param


def test_an_earlier_session_is_replaced_only_on_commit(chunks, tmp_path, either_way):
    path = tmp_path / "session"
    path.write_bytes(chunks[0])
    NewFile(str(path)).abandon()
    file = NewFile(str(path))
    os.write(file.descriptor, b"new")
    assert path.read_bytes() == chunks[0]
    assert len(os.listdir(tmp_path)) == {"nameless": 1, "hidden": 2}[either_way]
    file.commit()
    file.abandon()
    assert (os.listdir(tmp_path), path.read_bytes()) == (["session"], b"new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("hard_links", [True, False])
def test_an_earlier_session_can_be_put_back(chunks, tmp_path, monkeypatch, hard_links):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "as on FAT")

    monkeypatch.setattr(os, "O_TMPFILE", os.O_DIRECTORY)
    if not hard_links:
        monkeypatch.setattr(os, "link", refuse)
    (tmp_path / "s").write_bytes(chunks[0])
    (tmp_path / "s.partial").write_bytes(b"older")
    file = NewFile(str(tmp_path / "s"))
    os.write(file.descriptor, b"new")
    file.commit(keep_earlier=True)
    assert (tmp_path / "s").read_bytes() == b"new"
    assert "s.partial-2" in file.restore()
    file.abandon()
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert files == {"s": chunks[0], "s.partial": b"older", "s.partial-2": b"new"}


def test_a_file_that_is_no_session_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("precious")
    with pytest.raises(UsageError, match="left alone"):
        NewFile(str(tmp_path / "notes"))
