"""A trigger's words, and those that can never fire."""

import shlex

import pytest

from ptrace_tui.cli.main import main
from ptrace_tui.errors import UserError
from ptrace_tui.flight.trigger import parse_trigger
from ptrace_tui.query.filter import parse_filter
from tests.support.builder import SessionBuilder


class Started(UserError):
    status = 99


@pytest.fixture
def start(tmp_path, monkeypatch, capfd):
    def start_trace(*_, **__):
        raise Started("")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("ptrace_tui.cli.jobs.catching.start_trace", start_trace)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return lambda line: (main([*shlex.split(line), "true"]), capfd.readouterr().err)


@pytest.mark.parametrize(
    ("trigger", "options", "cure", "said"),
    [
        ("name == read", "-e openat", "-e read", "-e leaves"),
        ("%net and failed", "-e %process", "-e connect", "-e leaves"),
        ("errno == EIO", "--no-syscalls", "", "--no-syscalls"),
        ("name == read and not failed and errno != ERESTARTSYS and ret > 0", "-Z", "", "-Z"),
        ("dur < 1ms", "--duration 5", "--duration 0.5", "--duration"),
        ("blocked > 1s", "--no-syscalls", "-Z", "--no-syscalls"),
        ("stack.function == f", "", "-k", "add -k"),
        ("queue_ns > 5ms", "", "--sched", "add --sched"),
        ("woken_by == cron", "", "--sched", "add --sched"),
        ("finding == throttled", "", "--sched", "add --sched"),
        ("function == parse", "", "--sample", "add --sample"),
        ("major == false", "-F maj", "-F min", "add -F"),
        ("type == tls", "", "--tls", "add --tls"),
        ("type == probe", "", "--probe libc:getpid", "add --probe"),
        ("type == tracepoint", "", "-e sched:*", "name it with -e"),
        ("type == io_uring", "--engine ptrace", "", "--engine bpf"),
        ("data contains x", "--string-limit 0", "", "--string-limit"),
        ("request > 1s", "-e read", "-e read,write", "-e leaves"),
        ("unanswered", "--duration 1", "", "--duration"),
        ("time > 1m", "--time-limit 5s", "--time-limit 2m", "--time-limit"),
        ("crash or name == read", "-e write", "", "name == read can never"),
        ("name == read and queue_ns > 1", "-e write", "--sched", "add them to it; and the sched"),
    ],
)
def test_one_that_cannot_fire_is_refused_with_its_remedy(start, trigger, options, cure, said):
    status, message = start(f"-w c --trigger '{trigger}' {options}")
    assert (status, message.count("\n")) == (2, 1)
    assert "can never fire" in message and said in message
    assert start(f"-w c --trigger '{trigger}' {cure}")[0] == Started.status


@pytest.mark.parametrize(
    "trigger",
    [
        *("comm == x and pid == 5", "not comm == x", "passwd", "not queue_ns > 1", "crash"),
        *("name == SIGTERM", "type == lost", "file ~ /etc/*", "finding", '"finding"'),
        *("FINDING in (deadlock, Fatal-Signal) and comm == x", "comm == finding or comm == dur"),
    ],
)
def test_what_may_fire_is_let_through(start, trigger):
    assert start(f"-w c --no-syscalls --trigger '{trigger}'")[0] == Started.status


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--trigger failed", "give -w FILE"),
        ("-w c --after 1s", "give --trigger EXPR, or --keep"),
        ("-w c --keep 0", "would hold nothing"),
        ("-w c --keep soon", "not a duration"),
        ("-w c --keep 1s --catches -1", "0 means no end"),
        ("-w c --keep 1s -s", "read them with -i"),
        ("-w - --keep 1s", "-w FILE"),
        ("-w nowhere/c --keep 1s --catches 0", "directory does not exist"),
        ("-w c --trigger ' '", "no condition"),
        ("-w c --trigger 'failed or'", "a condition belongs here"),
        ("-w c --trigger 'name == opnat'", "did you mean openat?"),
        ("-w c --trigger 'name == read and name == write'", "no row can match"),
        ("-w c --trigger blocked", "say for how long"),
        ("-w c --trigger 'finding == deadlok'", "did you mean deadlock?"),
        ("-w c --trigger 'finding =='", "a rule belongs here"),
        ("-w c --trigger 'finding and'", "a condition belongs here"),
        ("-w c --trigger 'failed and finding'", "comes first"),
        ("-w c --trigger crash --trigger 'errno == X'", "crash or errno == X\n" + " " * 20 + "^"),
    ],
)
def test_a_mistake_is_named(start, line, said):
    status, message = start(line)
    assert status == 2 and said in message


def test_a_trigger_on_time_alone_gets_a_hint(start):
    assert "and not idle" in start("-w c --trigger 'dur > 1s'")[1]
    assert "idle" not in start("-w c --trigger 'dur > 1s and not idle'")[1]


def test_idle_is_a_wait_for_work(tmp_path):
    b = SessionBuilder()
    for name in ("epoll_wait", "poll", "accept4", "nanosleep", "wait4", "rt_sigtimedwait"):
        b.call(name)
    b.call("read", 3, file=b.name(b"anon_inode:[eventfd]"))
    b.call("read", 0, file=b.name(b"/dev/pts/3"))
    b.call("futex", 8, 0x189, 0)  # a condition variable
    b.call("futex", 8, 0x80, 0)  # Go's threads sleep so
    idle = len(b.events)
    b.call("futex", 8, 0x80, 2)  # a mutex
    b.call("futex", 8, 0x86)
    b.call("read", 3, file=b.name(b"TCP:[10.0.0.1:4000->10.0.0.2:5432]"))
    b.call("write", 1, file=b.name(b"/dev/pts/3"))
    for name in ("fsync", "flock", "connect", "openat"):
        b.call(name)
    session = b.open(tmp_path / "s")
    expected = [number < idle for number in range(session.stop)]
    for chosen in (parse_trigger("idle")[0].filter, parse_filter("idle == true")):
        assert chosen.mask(session, session.columns).tolist() == expected
    assert not parse_filter("idle").mask(session, session.columns).any()  # a word to search for
