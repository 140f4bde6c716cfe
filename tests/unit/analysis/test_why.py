"""The rules of the critical path, on sessions that are made up."""

import errno

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptrace_tui.analysis.past import keep_past
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.why.explanation import explain
from ptrace_tui.analysis.why.subjects import Subject
from ptrace_tui.format.columns import EventFlag, RawEvent
from ptrace_tui.format.events import EVENTS, Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.stints import STINT, Outsider, Pause, Waker, encode_stints
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.format.writer import encode_events
from ptrace_tui.report.answers.registry import answer_named
from ptrace_tui.store.opening import open_session
from ptrace_tui.syscalls.abi import Abi, numbers
from tests.support.answers import answer_text, answers, evidence
from tests.support.stint_builder import MS, StintBuilder, with_a_chain

FUTEX_WAIT, FUTEX_WAIT_BITSET = 128, 137


@pytest.fixture
def b():
    return StintBuilder()


@pytest.fixture
def why(b, tmp_path):
    """The ms of each thread's name and kind, once the main thread has exited."""

    def ask():
        b.exited(b.main, b.now / MS)
        found = {}
        for cause in answers(b.open(tmp_path / "s"), "why"):
            key = f"{cause['comm']} {cause['kind']}"
            found[key] = found.get(key, 0) + cause["ns"] / MS
        return found

    return ask


def test_a_command_begins_with_its_execve_though_other_rows_come_first(tmp_path):
    b = StintBuilder(command=["shop"])
    b.turn(b.main, 1, 300, by=Waker.DISK, pause=Pause.DISK)
    b.turn(b.main, 400)
    b.events.append(RawEvent(Kind.EXEC, 301 * MS, thread=b.main))
    b.sampled(b.main, 302, 400, "main")
    b.called(b.main, "execve", 0, 310)
    b.exited(b.main, 400)
    first = answer_text(b.open(tmp_path / "s"), "why").splitlines()[0]
    assert first.startswith("400 ms: 299 ms main waited for the disk in execve")


def test_a_chain(tmp_path):
    session = with_a_chain().open(tmp_path / "s")
    assert answer_text(session, "why").splitlines()[0] == (
        "1.01 s: 700 ms sleeper slept in nanosleep, from retry (shop.c:20); "
        ""
        "200 ms parser computed in tokenize (shop.c:40); "
        "100 ms parser computed in check (shop.c:50)"
    )
    slept, tokenized, *rest = answers(session, "why")
    assert sum(cause["ns"] for cause in (slept, tokenized, *rest)) == 1010 * MS
    assert [row.call.name for row in evidence(session, slept)] == ["nanosleep"]
    assert len(evidence(session, tokenized)) == 100


@pytest.mark.parametrize(
    ("waited", "expected"),
    [(300, {"other cpu": 1000}), (20, {"other cpu": 20, "main cpu": 980})],
)
def test_a_thread_is_blamed_for_its_past_only_if_it_was_waited_for_long(b, why, waited, expected):
    other = b.thread(100, 101, b"other")
    b.turn(other, 1000)
    b.turn(b.main, 1000 - waited, 1000, by=other)
    assert why() == expected


@pytest.mark.parametrize(
    ("operation", "value", "others"), [(FUTEX_WAIT, 2, 300), (FUTEX_WAIT_BITSET, 101, 1000)]
)
def test_a_lock_may_have_been_taken_at_any_time_unlike_a_join(b, why, operation, value, others):
    other = b.thread(100, 101, b"other")
    b.turn(other, 1000)
    b.turn(b.main, 700, 1000, by=other)
    b.called(b.main, "futex", 700, 1000, 0x1000, operation, value)
    assert why()["other cpu"] == others


def test_a_busy_server_is_blamed_only_from_the_request_on(b, why):
    server, socket = b.thread(200, 200, b"server"), b.name(b"TCP:[127.0.0.1:5->127.0.0.1:80]")
    b.turn(server, 1000)
    b.turn(b.main, 600, 1000, by=server)
    b.called(b.main, "write", 599, 600, 3, 0, 9, result=9, file=socket)
    b.called(b.main, "read", 600, 1000, 3, 0, 9, result=9, file=socket)
    assert why() == {"main cpu": 600, "server cpu": 400}


def test_many_short_waits_for_one_producer_add_up(b, why):
    producer = b.thread(200, 200, b"producer")
    b.turn(producer, 1000)
    for start in range(0, 1000, 10):
        b.turn(b.main, start + 6, start + 10, by=producer)
    assert why() == {"producer cpu": 1000}


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (None, {"other cpu": 1020}),
        ("write", {"main sleep": 1000, "other cpu": 19, "main cpu": 1}),
        ("another epoll", {"main sleep": 1000, "other cpu": 19, "main cpu": 1}),
    ],
)
def test_a_timeout_is_no_cause_if_the_same_wait_goes_on(b, why, between, expected):
    other = b.thread(200, 200, b"other")
    b.turn(other, 1020)
    b.turn(b.main, 0, 1000)
    b.called(b.main, "epoll_wait", 0, 1000, 4)
    if between == "write":
        b.called(b.main, "write", 1000.2, 1000.4, 3, result=1, file=b.name(b"UNIX:[1->2]"))
    b.turn(b.main, 1001, 1020, by=other)
    b.called(b.main, "epoll_wait", 1001, 1020, 5 if between == "another epoll" else 4)
    assert why() == expected


@pytest.mark.parametrize(
    ("name", "result", "kind"),
    [
        ("epoll_wait", 0, "sleep"),
        ("futex", -errno.ETIMEDOUT, "sleep"),
        ("recvfrom", -errno.EAGAIN, "sleep"),
        ("epoll_wait", 1, "unknown"),
        ("epoll_wait", -errno.EINTR, "unknown"),
        ("futex", 0, "unknown"),
        ("read", 0, "unknown"),
        ("clone", -errno.EAGAIN, "unknown"),
    ],
)
def test_a_missed_wake_up_is_a_timeout_only_if_the_call_says_so(b, why, name, result, kind):
    b.turn(b.main, 0, 1000, by=Waker.NONE)
    b.called(b.main, name, 0, 1000, 4, result=result)
    assert why() == {f"main {kind}": 1000}


@pytest.mark.parametrize(
    ("result", "others"), [(0, 1020), (-errno.EINTR, 1020), (-514, 1020), (1, 19)]
)
def test_a_wait_goes_on_past_a_missed_wake_up_that_brought_nothing(b, why, result, others):
    other = b.thread(200, 200, b"other")
    b.turn(other, 1020)
    b.turn(b.main, 0, 1000, by=Waker.NONE)
    b.called(b.main, "epoll_wait", 0, 1000, 4, result=result)
    b.turn(b.main, 1001, 1020, by=other)
    b.called(b.main, "epoll_wait", 1001, 1020, 4, result=1)
    assert why()["other cpu"] == others


@pytest.mark.parametrize("ender_leaves", [1001, 1005])
@pytest.mark.parametrize("exits_last", ["ender", "bystander"])
def test_an_exit_is_that_of_the_thread_that_ended_the_process(b, why, exits_last, ender_leaves):
    threads = {"ender": b.thread(200, 200, b"ender"), "bystander": b.thread(200, 201, b"bystander")}
    ender, bystander = threads.values()
    b.turn(ender, 0, 1000)
    b.turn(ender, ender_leaves)
    b.turn(bystander, 1004)
    b.called(ender, "exit_group", 1000, 1000)
    for name, thread in threads.items():
        b.exited(thread, 1000.6 if name == exits_last else 1000.5, last=name == exits_last)
    b.turn(b.main, 0, 1003, by=bystander)
    b.turn(b.main, 1010)
    found = why()
    assert found["ender sleep"] == 1000
    assert found["ender cpu"] + found.get("bystander cpu", 0) == 3


def test_each_kind_of_wait(b, tmp_path):
    b.extra.append([Outsider(77, 900, 901, b"up[/b]\x1b")])
    b.turn(b.main, 1, 11, by=Waker.NETWORK)
    b.turn(b.main, 11, 31, by=Waker.OUTSIDE, who=77)
    b.turn(b.main, 31, 61, by=Waker.OUTSIDE, pause=Pause.DISK)
    b.turn(b.main, 61, 61, 151, throttled=50)
    b.turn(b.main, 151, 211, by=Waker.NONE)
    b.turn(b.main, 281, ran=281)
    b.exited(b.main, 281)
    found = answers(b.open(tmp_path / "s"), "why")
    kinds = ["unknown", "unknown", "throttled", "queue", "disk", "outside", "network", "cpu"]
    assert [(c["kind"], c["ns"] // MS) for c in found] == list(
        zip(kinds, (70, 60, 50, 40, 30, 20, 10, 1), strict=True)
    )
    assert "up[/b]\\x1b/901, which is not traced" in found[5]["text"]


def test_time_that_samples_do_not_cover_gets_no_function(b, tmp_path):
    b.turn(b.main, 1000)
    b.sampled(b.main, 0, 100, "main;parse")
    b.exited(b.main, 1000)
    found = answers(b.open(tmp_path / "s"), "why")
    assert [(c["symbol"], c["ns"] // MS) for c in found] == [(None, 850), ("parse", 150)]


def test_a_deadlock_ends_the_walk(b, tmp_path):
    other = b.thread(100, 101, b"other")
    for thread, tid, holder in ((b.main, 100, 101), (other, 101, 100)):
        b.turn(thread, 10, 1000, by=Waker.NONE, open=True)
        flags = EventFlag.NO_RESULT | EventFlag.UNFINISHED
        b.blocked.append(
            RawEvent(
                Kind.SYSCALL,
                10 * MS,
                thread=thread,
                number=numbers(Abi.X86_64)["futex"],
                flags=flags,
            )
        )
        wait = Wait(Reason.MUTEX, holder=100, holder_tid=holder, pid=100, tid=tid, began_ns=10 * MS)
        b.extra.append([wait])
    first, *_ = answers(b.open(tmp_path / "s"), "why")
    assert (first["kind"], first["ns"]) == ("unknown", 990 * MS)
    assert "in a cycle of threads in futex" in first["text"]


def test_a_look_at_a_stint_gives_way_to_its_end(b, why):
    b.turn(b.main, 10, 500, by=Waker.NONE, open=True)
    b.turn(b.main, 10, 490, 600, ran=0)
    assert why() == {"main cpu": 10, "main sleep": 480, "main queue": 110}


def test_cpu_time_outlasts_the_stints_that_are_dropped(b, tmp_path):
    *start, _ = b.chunks()
    for second in range(60):
        b.stints.clear()
        for at in range(second * 1000, second * 1000 + 1000, 10):
            b.turn(b.main, at + 1, at + 1, at + 10, throttled=9)
        call = RawEvent(Kind.SYSCALL, b.now, 1, b.main, number=39)
        start += (
            *encode_stints(np.array(b.stints, STINT)),
            encode_events(EVENTS, Events.from_rows([call])),
        )
    (tmp_path / "s").write_bytes(b"".join(start))
    session = open_session(str(tmp_path / "s"))
    session.trimmer.limit = 400_000
    keep_past(session, answer_named("time").KEEPERS)
    while session.refresh():
        pass
    assert len(session.scheduling.frames) < 15
    [life] = (one for one in answers(session, "time") if one["type"] == "span")
    assert (life["run_ns"], life["throttled_ns"]) == (6000 * MS, 54000 * MS)
    assert life["working_ns"] == 6000 * MS
    assert {cause["kind"] for cause in answers(session, "why")} == {"cpu", "throttled"}


_TURNS = st.tuples(
    *(st.integers(0, 4), st.integers(0, 100), st.lists(st.integers(0, 20), min_size=4, max_size=4)),
    *(st.integers(0, 7), st.integers(0, 8), st.integers(0, 4), st.booleans()),
)


@settings(max_examples=150)
@given(st.lists(_TURNS, max_size=25), st.integers(0, 60), st.integers(1, 120))
def test_any_stints_give_causes_that_add_up(tmp_path_factory, turns, start, length):
    b = StintBuilder()
    for tid in (101, 102):
        b.thread(100, tid, b"other")
    for thread, ran, steps, pause, waker, who, is_open in turns:
        left, woken, until = ran + np.cumsum(steps[:3])
        b.stints.append((thread, who, ran, left, woken, until, steps[3], 0, pause, waker, is_open))
        b.called(thread, ("read", "futex", "nanosleep")[who % 3], left / MS, until / MS)
    session = b.open(tmp_path_factory.getbasetemp() / "any-stints")
    found = explain(Scope(session), Subject("", session.threads[1], start, start + length))
    assert sum(cause.ns for cause in found.causes) == length
    for name in ("why", "time", "findings"):
        answers(session, name)
    session.close()
