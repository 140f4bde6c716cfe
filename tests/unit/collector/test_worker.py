"""The one way in which the collector forks, and talks to what it forked."""

import os

from ptrace_tui.collector.worker import Worker
from ptrace_tui.errors import TracingError


def everything_from(worker):
    messages = []
    while worker.alive and worker.wait():
        messages += worker.receive()
    os.waitpid(worker.pid, 0)
    return messages


def test_large_messages_cross_both_ways_and_sending_never_waits():
    def echo(collector):
        for _ in range(3):
            collector.send(collector.recv())

    worker, sent = Worker("the echo", echo), [bytes(3 << 20), None, {"pids": [1] * 500_000}]
    for message in sent:
        worker.send(message)
    assert everything_from(worker) == sent


def test_a_bug_arrives_with_its_traceback():
    [error] = everything_from(Worker("the sum", lambda _: 1 / 0))
    assert isinstance(error, TracingError)
    assert str(error).startswith("the sum has a bug:")
    assert "ZeroDivisionError" in str(error)


def test_it_can_still_answer_once_we_hang_up():
    worker = Worker("the listener", lambda collector: collector.send(collector.poll(None)))
    worker.hang_up()
    assert everything_from(worker) == [True]
