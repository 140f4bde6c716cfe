"""The collector's output never blocks, and never leaves half a chunk."""

import errno
import os
import threading

import pytest

from ptrace_tui.collector import output
from ptrace_tui.errors import TracingError


def test_a_stalled_reader_costs_only_droppable_chunks_and_none_is_torn(monkeypatch):
    monkeypatch.setattr(output, "QUEUE_LIMIT", 1 << 20)
    read_end, write_end = os.pipe()
    out = output.SessionOutput(write_end)
    chunks = [bytes([number]) * 100_001 for number in range(40)]
    taken = [chunk for chunk in chunks if out.write(chunk, droppable=True)]
    assert 0 < len(taken) < len(chunks)
    assert out.write(b"names" * 50_000)
    assert out.stop_reason is None
    closer = threading.Thread(target=out.close)
    closer.start()
    with open(read_end, "rb") as pipe:
        assert pipe.read() == b"".join(taken) + b"names" * 50_000
    closer.join()


def test_a_write_that_fails_halfway_is_cut_back(tmp_path, monkeypatch):
    path, write = tmp_path / "session", os.write
    out = output.SessionOutput(os.open(path, os.O_CREAT | os.O_RDWR))

    def write_half(descriptor, data):
        write(descriptor, data[:2])
        raise OSError(errno.EIO, "I/O error")

    assert out.write(b"whole ")
    with monkeypatch.context() as failing:
        failing.setattr(os, "write", write_half)
        assert not out.write(b"torn")
    assert not out.write(b"late")
    assert out.write(b"end", last=True)
    with pytest.raises(TracingError, match="I/O error"):
        out.close()
    assert path.read_bytes() == b"whole end"
