"""A recording that runs out of room keeps every row that fits."""

import contextlib
import os
import random
import resource

import pytest

from ptrace_tui.collector.output import SessionOutput
from ptrace_tui.collector.recorder import Recorder
from ptrace_tui.errors import TracingError
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import Field
from ptrace_tui.protocol import Recording
from tests.support.builder import SessionBuilder
from tests.support.running import load_session

ROOM = 256 << 10


@pytest.mark.parametrize("reason", ["max-size", "write-failed"])
def test_a_batch_larger_than_the_room_is_kept_as_far_as_it_fits(tmp_path, monkeypatch, reason):
    made, noise = SessionBuilder(), random.Random(1)
    for number in range(4000):
        made.call("write", result=number, fields=[Field(1, 0, 0, 0, noise.randbytes(256))])
    made.row(Kind.EXIT, 0, True)
    if reason == "write-failed":
        monkeypatch.setattr(resource, "getrlimit", lambda _: (ROOM, ROOM))
    path = tmp_path / "session"
    output = SessionOutput(os.open(path, os.O_CREAT | os.O_RDWR))
    recorder = Recorder(output, Recording(max_size=ROOM if reason == "max-size" else None))
    recorder.begin(made.header)
    recorder.records(made.threads)
    recorder.events(Events.from_rows(made.events))
    assert (recorder.stop_reason or output.stop_reason) == reason
    with contextlib.suppress(TracingError):
        recorder.end(reason)

    session = load_session(path)
    assert 0.95 * ROOM < path.stat().st_size <= ROOM
    assert session.columns.result.tolist() == list(range(session.end.rows))
    assert (session.end.lost_calls, session.damage()) == (0, [])
    assert all(process.ended_ns is None for process in session.processes.values())
