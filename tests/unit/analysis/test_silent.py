"""Threads that are in no call, and event loops that have not come back."""

import pytest

from ptrace_tui.analysis.findings.rules import find_findings
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.silent import silent_threads
from ptrace_tui.format.kinds import Kind
from ptrace_tui.protocol import Recording
from tests.support.builder import SessionBuilder
from tests.ui.scenes import MS, blocks


def a_loop(**header):
    builder = SessionBuilder(**header)
    builder.call("epoll_wait", 3, 0x1000, 64, 100, result=1)
    builder.call("getpid")
    return builder


def test_a_loop_that_still_computes_has_stalled(tmp_path):
    session = a_loop().open(tmp_path / "s")
    assert find_findings(Scope(session, now_ns=900 * MS)) == []
    (finding,) = find_findings(Scope(session, now_ns=3000 * MS))
    assert finding.text.endswith("still for 3.00 s since its last call, and has not gone on")


@pytest.mark.parametrize(
    ("header", "then"),
    [
        ({"restrictions": ["-e %net"]}, lambda b: None),
        ({"engine": "strace"}, lambda b: None),
        ({}, lambda b: b.row(Kind.LOST, 1, thread=0)),
        ({}, lambda b: b.row(Kind.EXIT, 0, 0)),
        ({}, lambda b: blocks(b, b.main, b"pipe:[1]")),
    ],
)
def test_a_thread_that_may_be_in_a_call_or_is_gone_is_not_silent(tmp_path, header, then):
    then(builder := a_loop(**header))
    assert silent_threads(Scope(builder.open(tmp_path / "s"), now_ns=3000 * MS)) == []


def test_tracepoints_beside_all_calls_leave_none_out():
    assert Recording(calls=["all,task:task_rename"]).restrictions() == []
    assert Recording(calls=["task:task_rename"]).restrictions() == ["-e task:task_rename"]
