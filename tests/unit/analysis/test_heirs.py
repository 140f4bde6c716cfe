"""A process goes on with its own copy of a descriptor table once the other threads are done."""

import pytest

from ptrace_tui.analysis.findings.descriptors.tables import NONE, Tables
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.format.kinds import Kind
from tests.support.builder import SessionBuilder
from tests.support.running import load_session

CLOSE_RANGE_UNSHARE = 2


@pytest.mark.parametrize("calls_exit", [True, False])
def test_a_thread_whose_exit_row_comes_late(calls_exit, tmp_path):
    builder = SessionBuilder()
    pid = builder.threads[0].pid
    other = builder.thread(pid, pid + 1, b"other")
    builder.call("getpid", thread=other)
    builder.call("close_range", 4, 2**32 - 1, CLOSE_RANGE_UNSHARE)
    if calls_exit:
        builder.call("exit", thread=other, dur=-1)
    builder.call("exit_group", dur=-1)
    builder.row(Kind.EXIT, thread=other)
    builder.row(Kind.EXIT, 0, 1)
    builder.save(tmp_path / "session")
    heirs = Tables(Scope(load_session(tmp_path / "session"))).heir
    assert (heirs != NONE).any() == calls_exit
