"""What stalls an event loop and what makes a lock, and what only looks so."""

import pytest

from ptrace_tui.format.stints import Waker
from tests.support.answers import answers
from tests.support.stint_builder import MS, StintBuilder


@pytest.fixture
def b():
    return StintBuilder()


@pytest.fixture
def texts(b, tmp_path):
    return lambda rule: [
        f["text"] for f in answers(b.open(tmp_path / "s"), "findings") if f["rule"] == rule
    ]


def poll(b, at, *, thread=None, most=64, timeout=-1):
    b.called(thread or b.main, "epoll_wait", at, at + 1, 4, 0, most, timeout)


def test_a_blocking_call_between_two_polls(b, texts):
    poll(b, 0)
    b.called(b.main, "fsync", 2, 302, 5, file=b.name(b"/srv/log"), stack="main;save", run_ns=0)
    poll(b, 303)
    assert texts("stalled-event-loop") == [
        "the event loop of main/100 stood still for 300 ms in fsync on /srv/log, "
        "from save (shop.c:20)"
    ]


@pytest.mark.parametrize("excuse", ["one event", "two pollers", "closed", "parked", "queued"])
def test_what_is_no_stalled_loop(b, texts, excuse):
    most = 1 if excuse == "one event" else 64
    poll(b, 0, most=most)
    if excuse == "two pollers":
        poll(b, 100, thread=b.thread(100, 101, b"other"))
    if excuse == "closed":
        b.called(b.main, "close", 1.5, 1.6, 4)
    queued = {"run_ns": 0, "queue_ns": 300 * MS} if excuse == "queued" else {}
    b.called(b.main, "futex", 2, 302, 0x1000, 128, 0 if excuse == "parked" else 2, **queued)
    poll(b, 303, most=most)
    assert not texts("stalled-event-loop")


@pytest.mark.parametrize(
    ("name", "ms", "found"), [("write", 300, 0), ("write", 600, 1), ("nanosleep", 300, 1)]
)
def test_without_sched_a_short_stall_may_have_been_a_queue(b, texts, name, ms, found):
    poll(b, 0)
    b.called(b.main, name, 2, 2 + ms)
    poll(b, 3 + ms)
    assert len(texts("stalled-event-loop")) == found


@pytest.mark.parametrize("is_new", [True, False])
def test_a_wait_in_another_epoll_is_a_stall_if_it_was_made_for_that(b, texts, is_new):
    poll(b, 0)
    if is_new:
        b.called(b.main, "epoll_create1", 1.5, 1.6, result=9)
    b.called(b.main, "epoll_wait", 2, 600, 9, 0, 64, -1)
    poll(b, 601)
    assert len(texts("stalled-event-loop")) == is_new


def test_a_long_turn_of_many_requests_is_no_stall(b, texts):
    socket = b.name(b"TCP:[127.0.0.1:80->127.0.0.1:5]")
    poll(b, 0)
    for at in range(10, 1000, 50):
        b.called(b.main, "write", at, at + 1, 5, result=1, file=socket)
    poll(b, 1000)
    assert not texts("stalled-event-loop")


@pytest.mark.parametrize(("ran", "found"), [(400, 1), (100, 0)])
def test_computing_stalls_a_loop_but_a_queue_is_not_its_fault(b, texts, ran, found):
    poll(b, 0)
    b.turn(b.main, ran, ran, 402)
    b.sampled(b.main, 1, ran, "main;render")
    poll(b, 401)
    assert ["computing in render" in text for text in texts("stalled-event-loop")] == [True] * found


def wait(b, thread, at, by, value):
    columns = {"run_ns": 0, "sleep_ns": 90 * MS, "waker": Waker.THREAD, "woken_by": by}
    b.called(thread, "futex", at, at + 90, 0x1000, 137, value, **columns)


@pytest.mark.parametrize(("shape", "found"), [("lock", 1), ("pool", 0), ("barrier", 0)])
def test_a_semaphore_is_a_lock_if_its_waiters_wake_each_other(b, texts, shape, found):
    pair = b.thread(100, 101, b"one"), b.thread(100, 102, b"two")
    for turn in range(8):
        by = b.main if shape == "pool" else pair[1 - turn % 2]
        wait(b, pair[turn % 2], 100 * turn, by, turn if shape == "barrier" else 0)
    assert len(texts("contended-lock")) == found


def test_a_file_lock(b, texts):
    holder = b.thread(200, 200, b"cron")
    columns = {"run_ns": 0, "sleep_ns": 500 * MS, "waker": Waker.THREAD, "woken_by": holder}
    b.called(b.main, "flock", 0, 500, 3, 2, file=b.name(b"/srv/lock"), **columns)
    assert texts("contended-lock") == [
        "main/100 waited 500 ms for the lock on /srv/lock, in 1 wait; held by cron/200 (500 ms)"
    ]
