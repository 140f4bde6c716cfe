"""Windows, catches and what is forgotten, on made-up streams. tests/live has the real thing."""

import errno
import os
import random
import re
import shlex
import subprocess

import duckdb
import numpy as np
import pytest

from ptrace_tui.analysis.waits.waiters import waits_on
from ptrace_tui.api import open_session
from ptrace_tui.errors import UserError
from ptrace_tui.flight.recorder import FlightRecorder
from ptrace_tui.flight.watcher import Watcher
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import Field
from ptrace_tui.format.stacks import StackLinks, StackRecord
from ptrace_tui.format.stints import STINT, Pause, SwitchedOn, Waker, encode_stints
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.syscalls.plan import Part
from tests.support.flights import WALL_NS, S, Stream
from tests.support.running import COMMAND, ROOT, load_session
from tests.support.stack_builder import frame_record, native, numbers
from tests.ui.scenes import executes, moves, opens

EIO = "errno == EIO"


def failing_at(*seconds, end):
    stream = Stream()
    for time in seconds:
        stream.until(time).call("fsync", 3, result=-errno.EIO, gap=0, dur=0)
    return stream.until(end)


def window(path):
    """Its start and end by the trace's clock, and when it fired, in seconds."""
    session = load_session(path)
    start = session.header.wall_ns - WALL_NS
    assert session.damage() == [] and session.end.reason == "caught"
    return (
        start / S,
        (start + session.last_ns) / S,
        [(start + m.time_ns) / S for m in session.marks],
    )


def rows(path, where=""):
    with open_session(path) as session:
        return list(session.rows(where))


def test_one_catch_is_the_window_around_the_first_match(tmp_path):
    said = failing_at(30, 30.5, 40, end=50).fly(tmp_path / "c", EIO)
    assert (os.listdir(tmp_path), window(tmp_path / "c")) == (["c"], (28, 31, [30, 30.5]))
    assert [row["ts_ns"] for row in rows(tmp_path / "c") if row.get("trigger")] == [2 * S, 2.5 * S]
    assert len(rows(tmp_path / "c", "name == getppid")) == 12
    assert said == [f"saved {tmp_path}/c, 3.00 s: errno == EIO, and 1 more match"]


def test_a_window_ends_with_the_trace_and_begins_with_it(tmp_path):
    stream = Stream(command=["job"]).until(1)
    stream.call("fsync", result=-errno.EIO)
    stream.until(1.5).fly(tmp_path / "c", EIO)
    assert window(tmp_path / "c")[:2] == (0, 1.5)
    assert load_session(tmp_path / "c").header.command == ["job"]


def test_overlapping_windows_merge_even_once_they_are_saved(tmp_path):
    said = failing_at(10, 10.5, 13, 20, end=30).fly(tmp_path / "c.ptui", EIO, catches=0)
    assert window(tmp_path / "c.1.ptui") == (8, 14, [10, 10.5, 13])
    assert window(tmp_path / "c.2.ptui") == (18, 21, [20])
    assert len(os.listdir(tmp_path)) == 2 and said[-1].startswith(f"saved {tmp_path}/c.2.ptui")


def test_a_trigger_that_never_rests_gives_catches_that_follow_on(tmp_path):
    failing_at(*range(3, 40), end=45).fly(tmp_path / "c", EIO, catches=0)
    windows = [window(tmp_path / f"c.{number}") for number in range(1, 5)]
    assert [one[:2] for one in windows] == [(1, 13), (13, 25), (25, 37), (37, 40)]
    assert sum(len(rows(path, EIO)) for path in tmp_path.iterdir()) >= 37


def test_it_stops_after_so_many_and_leaves_those_of_an_earlier_run(tmp_path):
    stream = failing_at(10, 20, 30, end=40)
    (tmp_path / "c.7.ptui").write_text("earlier")
    stream.fly(tmp_path / "c.ptui", EIO, catches=2)
    assert sorted(os.listdir(tmp_path)) == ["c.7.ptui", "c.8.ptui", "c.9.ptui"]
    assert ((tmp_path / "c.7.ptui").read_text(), stream.recorder.stop_reason) == (
        "earlier",
        "catches",
    )


def bulky(seconds, every):
    chance, stream = random.Random(1), Stream()

    def work(stream):
        stream.call("write", fields=[Field(1, Part.DATA, 0, 0, chance.randbytes(2000))])

    for time in range(every, seconds, every):
        stream.until(time, work=work).call("fsync", result=-errno.EIO, gap=0, dur=0)
    return stream.until(seconds, work=work)


def test_catches_with_no_end_make_room_by_removing_the_oldest(tmp_path):
    (tmp_path / "c.1").write_text("no session")
    said = bulky(200, every=10).fly(tmp_path / "c", EIO, catches=0, max_size=200_000)
    kept = sorted(int(path.suffix[1:]) for path in tmp_path.iterdir())
    assert kept == [1, *range(kept[1], 21)] and 2 < kept[1] < 19
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 200_000
    assert f"removed {tmp_path}/c.2, the oldest catch, to stay under --max-size" in said


def test_a_number_of_catches_stops_at_the_size_and_removes_none(tmp_path):
    stream = bulky(200, every=10)
    stream.fly(tmp_path / "c", EIO, catches=99, max_size=200_000)
    assert (tmp_path / "c.1").exists() and not (tmp_path / "c.12").exists()
    assert stream.recorder.stop_reason == "max-size"


def test_a_past_that_outgrows_the_size_is_shorter_and_says_so(tmp_path):
    said = bulky(60, every=50).fly(tmp_path / "c", EIO, keep=40, after=0, max_size=100_000)
    assert 35 < window(tmp_path / "c")[0] < 48
    assert "--max-size" in said[1] and load_session(tmp_path / "c").notes[0].text == said[1]


def test_a_catch_that_cannot_be_written_spoils_no_other(tmp_path, monkeypatch):
    results = iter([None, OSError(errno.ENOSPC, "No space left on device"), None])

    def fsync(_):
        if error := next(results):
            raise error

    monkeypatch.setattr("os.fsync", fsync)
    with pytest.raises(UserError, match="not every catch"):
        failing_at(10, 20, 30, end=40).fly(tmp_path / "c", EIO, catches=0)
    assert {path.name: window(path)[2] for path in tmp_path.iterdir()} == {"c.1": [10], "c.3": [30]}


def test_with_no_trigger_the_end_is_saved_and_with_one_nothing_is(tmp_path):
    assert failing_at(end=20).fly(tmp_path / "c", EIO) == [
        "the trigger never fired, so nothing was saved"
    ]
    assert not os.listdir(tmp_path)
    failing_at(end=20).fly(tmp_path / "c", "")
    assert window(tmp_path / "c") == (18, 20, [20])


def test_a_catch_has_the_wall_clock_of_its_own_time(tmp_path):
    stream = Stream().until(10)
    stream.clock_step = 3600 * S
    stream.until(20).call("fsync", result=-errno.EIO, gap=0, dur=0)
    stream.until(25).fly(tmp_path / "c", EIO)
    assert load_session(tmp_path / "c").header.wall_ns == WALL_NS + 3618 * S


def test_a_loss_within_the_window_is_in_the_catch_and_no_other(tmp_path):
    stream = Stream().until(5)
    stream.row(Kind.LOST, 999, 0, S // 10, thread=0)
    stream.until(20).call("fsync", result=-errno.EIO, gap=0, dur=0)
    stream.until(21).row(Kind.LOST, 7, 0, S // 10, thread=0, gap=S // 20)
    stream.until(25).fly(tmp_path / "c", EIO)
    assert load_session(tmp_path / "c").totals.lost_calls == 7


def test_what_began_long_before_the_window_is_whole_in_it(tmp_path):
    stream = Stream(options={"stacks": True}, command=["server"])
    executes(stream, stream.main, b"server", b"--port", b"80")
    stream.row(Kind.FORK, 200, 200, 1)
    child, stuck = stream.thread(200, 200, b"child"), stream.thread(100, 101, b"stuck")
    executes(stream, child, b"child")
    stream.until(1)
    began = stream.block("flock", 3, 2, thread=child, file=stream.name(b"/run/lock"), tag=1)
    lock, waited = stream.blocked[-1].file, stream.block("read", 4, thread=stuck, tag=1)
    stream.extra += [
        [Wait(Reason.LOCK, holder=300, holder_comm=b"backup", pid=200, tid=200, began_ns=began)],
        [frame_record(1, native("take_lock"))],
        [StackRecord(1, numbers(1), True)],
        [StackLinks(numbers(1), numbers(1))],
        [SwitchedOn(0, "sched")],
    ]
    asleep = (stuck, 0, 0, waited, 2 * S, 2 * S, 0, 0, Pause.SLEEP, Waker.NONE, True)
    stream.until(2).sent += encode_stints(np.array([asleep], STINT))
    stream.until(300, step=1).resume(200, began, "flock", 3, 2, thread=child, file=lock, tag=1)
    stream.until(310).fly(tmp_path / "c", "name == flock")

    (row,) = rows(tmp_path / "c", "trigger == true")
    assert (row["file"], row["comm"], row["dur_ns"]) == ("/run/lock", "child", 299 * S)
    assert row["stack"][0]["symbol"] == "take_lock"
    (blocked,) = rows(tmp_path / "c", "blocked > 299s")
    assert (blocked["comm"], blocked["stack"]) == ("stuck", row["stack"])
    session = load_session(tmp_path / "c")
    assert waits_on(session, session.row(int(session.columns.dur.argmax()))).pids == [300]
    parent = session.processes[session.processes[200, 1].parent]
    assert (parent.images[0].argv, session.header.command) == ([b"server", b"--port", b"80"], [])
    assert session.scheduling.stints()[["thread", "open"]].tolist() == [(stuck, 1)]


def churn(stream):
    """A process that opens new files, and ends."""
    pid = 1000 + stream.now // 10**6
    stream.row(Kind.FORK, pid, pid, 1)
    child = stream.thread(pid, pid, b"job")
    executes(stream, child, b"job", b"%d" % pid)
    for number in range(20):
        opens(stream, b"/tmp/%d.%d" % (pid, number), 3, thread=child)
    stream.row(Kind.EXIT, 0, 1, thread=child)
    stream.row(Kind.EXIT, 0, 0, thread=stream.thread(100, pid + 1, b"short"))


def test_what_is_held_does_not_grow_with_time(tmp_path, monkeypatch):
    monkeypatch.setattr("ptrace_tui.flight.watch.WORN_ENTRIES", 100)
    sizes, entries = [], []
    worn = Watcher.worn
    monkeypatch.setattr(Watcher, "worn", lambda w, n: entries.append(w._entries()) or worn(w, n))
    for seconds in (60, 300):
        stream = Stream().until(seconds, step=1, work=churn)
        stream.call("fsync", result=-errno.EIO)
        stream.fly(tmp_path / "c", EIO)
        sizes.append((sum(map(len, stream.recorder._reel.chunks())), max(entries)))
        assert len(rows(tmp_path / "c", "file ~ /tmp/*")) == 40
    assert sizes[1][0] < 1.1 * sizes[0][0] and sizes[1][1] < 1.5 * sizes[0][1]


def test_no_match_is_missed_or_doubled_as_watchers_take_turns(tmp_path, monkeypatch):
    monkeypatch.setattr(Watcher, "worn", lambda *_: True)
    failing_at(*range(5, 50, 5), end=50).fly(tmp_path / "c", f"{EIO} or finding", 1, 0, catches=0)
    marks = sorted(mark for path in tmp_path.iterdir() for mark in window(path)[2])
    assert marks == list(range(5, 50, 5))


@pytest.mark.parametrize("trigger", ["dur > 3s and not idle", "blocked > 3s and name == read"])
def test_a_call_fires_once_while_it_is_still_blocked(tmp_path, trigger):
    stream = Stream()
    loop, reader = stream.thread(100, 101, b"loop"), stream.thread(100, 102, b"reader")
    stream.block("epoll_wait", thread=loop)
    began = stream.until(10).block("read", 3, thread=reader)
    stream.until(20).resume(102, began, "read", 3, thread=reader)
    stream.until(30).fly(tmp_path / "c", trigger, catches=0)
    assert (os.listdir(tmp_path), window(tmp_path / "c.1")) == (["c.1"], (11.25, 14.25, [13.25]))
    (row,) = rows(tmp_path / "c.1", "trigger == true")
    assert (row["comm"], row["unfinished"]) == ("reader", True)


def test_one_that_returns_within_its_window_gets_its_time_after(tmp_path):
    stream = Stream()
    reader = stream.thread(100, 102, b"reader")
    began = stream.until(10).block("read", 3, thread=reader)
    stream.until(14).resume(102, began, "read", 3, thread=reader)
    stream.until(30).fly(tmp_path / "c", "dur > 3s")
    assert window(tmp_path / "c") == (11.25, 15, [13.25])
    assert [row["dur_ns"] for row in rows(tmp_path / "c", "trigger == true")] == [4 * S]


@pytest.mark.parametrize("trigger", ["dur > 1s and dur < 2s", "name == read and ret != 0"])
def test_a_blocked_call_is_not_judged_before_its_time(tmp_path, trigger):
    stream = Stream()
    stream.block("read", 3, thread=stream.thread(100, 102, b"reader"))
    assert "never fired" in stream.until(10).fly(tmp_path / "c", trigger)[0]


@pytest.mark.parametrize(
    ("trigger", "expected"),
    [
        ("request > 2s", {"/slow": 22, "/never": 32}),
        ("request > 2s and summary contains slow and comm == main", {"/slow": 22}),
        ("unanswered", {"/never": 35}),
        ("status != 200", {"/broken": 10}),
    ],
)
def test_requests(tmp_path, trigger, expected):
    stream, link = Stream(), b"TCP:[127.0.0.1:80->127.0.0.1:4000]"
    script = (5, "quick", 0, 200), (10, "broken", 0, 500), (20, "slow", 4, 200), (30, "never", 0, 0)
    for time, path, takes, status in script:
        moves(stream.until(time), "read", 3, link, b"GET /%s HTTP/1.1\r\n\r\n" % path.encode())
        if status:
            reply = b"HTTP/1.1 %d X\r\nContent-Length: 0\r\n\r\n" % status
            moves(stream.until(time + takes), "write", 3, link, reply)
    stream.until(45).fly(tmp_path / "c", trigger, keep=6, after=0, catches=0)
    found = {}
    for path in tmp_path.iterdir():
        (row,) = rows(path, "trigger == true")
        found[row["args"]["buf"].split()[1]] = window(path)[2][0]
    assert found == pytest.approx(expected, abs=0.3)


def test_a_crash_fires_and_another_end_does_not(tmp_path):
    stream = Stream()
    for time, status in ((5, 1 << 8), (10, 15), (15, 11 | 0x80)):
        stream.until(time).row(
            Kind.EXIT, status, 1, thread=stream.thread(time, time, b"job"), gap=0
        )
    stream.until(20).fly(tmp_path / "c", "crash", catches=0)
    assert [window(path)[2] for path in tmp_path.iterdir()] == [[15]]


@pytest.mark.parametrize(
    ("lag", "untested"), [(1.5, ["request > 1s"]), (2.5, ["request > 1s", EIO])]
)
def test_what_falls_behind_is_set_aside_for_a_while_and_named(tmp_path, monkeypatch, lag, untested):
    keep_up = FlightRecorder._keep_up

    def behind_for_ten_seconds(recorder, _):
        if recorder._now_ns == 10 * S:
            keep_up(recorder, lag)
        elif recorder._now_ns == 20 * S:
            keep_up(recorder, 0)

    monkeypatch.setattr(FlightRecorder, "_keep_up", behind_for_ten_seconds)
    said = failing_at(15, 25, end=30).fly(tmp_path / "c", f"request > 1s or {EIO}", catches=0)
    assert [text for text in said if "untested" in text] == [
        f"{text} fell behind, and went untested for 10.0 s; record less with -e"
        for text in untested
    ]
    caught = sorted(window(path)[2][0] for path in tmp_path.iterdir())
    assert caught == ([25] if EIO in untested else [15, 25])


def test_the_recipe_for_many_hosts(tmp_path, monkeypatch):
    """The database's host began tracing ten minutes sooner, and its disk fills first."""
    for host, began, seconds, name, error in (
        ("db", 0, 610, "write", errno.ENOSPC),
        ("web-1", 600, 10.75, "read", errno.ECONNRESET),
        ("web-2", 600, 40, "read", errno.ECONNRESET),
    ):
        stream = Stream(host=host, wall_ns=WALL_NS + began * S).until(seconds - 10, step=10)
        stream.until(seconds).call(name, 3, result=-error, file=stream.name(b"/" + host.encode()))
        (tmp_path / host).mkdir()
        stream.until(seconds + 2).fly(tmp_path / host / "api.ptui", "failed", catches=0)
    page = (ROOT / "docs/recorder.md").read_text().partition("## Many hosts")[2]
    export, sql = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    script = f'ptrace-tui() {{ {shlex.join(COMMAND)} "$@"; }}; set -e; {export}'
    subprocess.run(["bash", "-c", script], cwd=tmp_path, check=True)
    monkeypatch.chdir(tmp_path)
    found = duckdb.connect(config={"autoinstall_known_extensions": False}).sql(sql)
    assert found.project("epoch(fired_at)::int, fired_on, host, errno, failures").fetchall() == [
        (1_700_000_610, "db", None, None, 0),
        (1_700_000_611, "web-1", "db", "ENOSPC", 1),
        (1_700_000_640, "web-2", None, None, 0),
    ]
