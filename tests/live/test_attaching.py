"""Choosing processes and threads to attach to."""

import subprocess
import sys

import pytest

from ptrace_tui.system.procfs import threads_of
from tests.support.crowds import (
    MARK,
    all_rows,
    finish,
    marks,
    start_crowd,
    trails,
    whole_session,
    whole_trails,
)

pytestmark = pytest.mark.privileged


def test_three_tracers_at_once_each_see_only_their_own(attach, spawn, build):
    crowds = [start_crowd(spawn, build, 2, 2, 0, calls) for calls in (3, 4, 5)]
    tracers = [
        attach("-p", crowd.pid, "--buffers", mode, name=f"{crowd.pid}.ptui")
        for crowd, mode in zip(crowds, ("cpu", "pid", "pid"), strict=True)
    ]
    finish(*crowds)
    for crowd, tracer, calls in zip(crowds, tracers, (3, 4, 5), strict=True):
        session = whole_session(tracer)
        assert {row.thread.pid for row in all_rows(session)} == {crowd.pid}
        assert trails(session) == whole_trails(4, 0, calls)


def test_threads_and_inheritance_narrow_the_trace(attach, spawn, build):
    crowd = start_crowd(spawn, build, 2, 1, 1, 3)
    (tid, _) = set(threads_of(crowd.pid)) - {crowd.pid}
    one_thread = attach("-t", tid, name="thread.ptui")
    main_and_offspring = attach("-t", crowd.pid, name="main.ptui")
    no_children = attach("-p", crowd.pid, "--no-inherit", name="process.ptui")
    finish(crowd)
    session = whole_session(one_thread)
    assert {row.thread.tid for row in all_rows(session)} == {tid}
    assert list(trails(session).values()) == [list(range(6))]
    assert sorted(trails(whole_session(main_and_offspring))) == [2, 3]
    assert trails(whole_session(no_children)) == whole_trails(3, 0, 3)


def test_no_thread_is_missed_in_a_process_that_keeps_starting_them(attach, spawn, build):
    relay = spawn(build("relay"), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    tracer = attach("-p", relay.pid, "--buffers", "pid")
    last = int(relay.communicate()[0])
    legs = [row.raw.args[0] - MARK for row in marks(whole_session(tracer))]
    assert len(legs) >= 199
    assert legs == list(range(legs[0], last + 1))


def test_a_traced_thread_is_followed_through_its_execve(attach, spawn):
    script = (
        "import os, threading\n"
        "def run():\n"
        "    os.write(1, b'%d\\n' % threading.get_native_id()); os.read(0, 1)\n"
        "    os.execv('/bin/sh', ['sh', '-c', 'exit 5'])\n"
        "threading.Thread(target=run).start()"
    )
    target = spawn(sys.executable, "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    tracer = attach("-t", int(target.stdout.readline()))
    target.stdin.close()
    session = whole_session(tracer)
    assert [p.wait_status for p in session.processes.values()] == [5 << 8]
