"""The edges of the answers, on made-up sessions."""

import json
import os
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ptrace_tui.analysis.diff.comparison import compare
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.collector.blocked.waits.call import Blocked
from ptrace_tui.collector.blocked.waits.deadlocks import find_deadlocks
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import CUT, FILE_FIELD, OUT, Field
from ptrace_tui.format.waits import Reason, Wait
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.report.answers.registry import QUESTIONS
from ptrace_tui.report.diff import diff_lines, diff_objects
from ptrace_tui.spans import plain
from ptrace_tui.syscalls.abi import Abi
from ptrace_tui.syscalls.plan import RESULT_ARG, Part
from tests.support.answers import answer_text, answers
from tests.support.builder import SessionBuilder
from tests.support.running import run

ENOENT, EAGAIN, EACCES, ECONNREFUSED = -2, -11, -13, -111


class Run(SessionBuilder):
    def openat(self, path, result=3, flags=0, mode=0, target=None, call="openat", **columns):
        fields = [Field(1, Part.STRING, 0, 0, path)]
        if result >= 0 and call == "openat":
            named = FILE_FIELD.pack(result, self.name(target or path))
            fields.append(Field(RESULT_ARG, Part.FILE, OUT, 0, named))
        self.call(call, -100, 1, flags, mode, result=result, fields=fields, **columns)

    def move(self, call, file, data, size=None, **columns):
        size = len(data) if size is None else size
        fields = [Field(1, Part.DATA, CUT * (size > len(data)), 0, data)]
        self.call(call, 3, 1, size, result=size, file=self.name(file), fields=fields, **columns)

    def connect(self, path, result):
        address = Field(1, Part.ADDRESS, 0, 0, socket.AF_UNIX.to_bytes(2, "little") + path)
        self.call("connect", 3, 1, 110, result=result, fields=[address])

    def execute(self, argv, environment=(), directory=b"/work"):
        lists = (1, Part.ARGV, argv), (2, Part.ENVIRONMENT, environment)
        fields = [
            Field(arg, part, 0, 0, b"".join(s + b"\0" for s in some)) for arg, part, some in lists
        ]
        self.row(Kind.EXEC, file=self.name(directory), fields=fields)


@pytest.fixture
def rules(tmp_path):
    return lambda made: [f["rule"] for f in answers(made.open(tmp_path / "s"), "findings")]


def test_a_library_found_under_another_name_is_not_missing(rules):
    made = Run()
    for name, target in (
        (b"libblas.so.3", b"/opt/openblas-0.3"),
        (b"libz.so.1", b"/l/libz.so.1.3"),
    ):
        made.openat(b"/a/" + name, ENOENT)
        made.openat(b"/b/" + name, target=target)
    made.openat(b"/a/libgcc.so", ENOENT)
    made.openat(b"/a/libgcc.a")
    assert rules(made) == []
    made.openat(b"/a/libz.so.1", ENOENT, thread=made.thread(200, 200, b"other"))
    assert rules(made) == ["missing-library"]


def test_failures_that_mean_nothing_are_no_findings(rules):
    made = Run()
    made.connect(b"/var/run/nscd/socket", ENOENT)
    made.connect(b"/run/starting.sock", ECONNREFUSED)
    made.connect(b"/run/starting.sock", 0)
    made.openat(b"/etc/shadow", EACCES, call="faccessat")
    made.call("ioctl", 1, result=-25)
    for _ in range(2000):
        made.call("futex", result=EAGAIN)
    assert rules(made) == []
    made.connect(b"/run/starting.sock", ECONNREFUSED)
    assert rules(made) == ["failed-connect"]


@pytest.mark.parametrize(("gap", "found"), [(1000, ["busy-loop"]), (2_000_000, [])])
def test_a_loop_that_sleeps_is_not_busy(rules, gap, found):
    made = Run()
    for _ in range(1500):
        made.call("poll", result=1)
        made.call("read", 3, result=0, gap=gap)
    assert rules(made) == found


@pytest.mark.parametrize("dur", [500, 200_000_000], ids=["idle", "crowded"])
def test_yields_are_judged_alike_however_long_others_run(rules, dur):
    made = Run()
    for _ in range(1500):
        made.call("sched_yield", result=0, dur=dur)
    assert rules(made) == ["busy-loop"]
    made.call("futex", result=0)
    assert rules(made) == []


def test_draining_a_socket_is_not_busy(rules):
    made = Run()
    for _ in range(1500):
        made.call("read", 3, result=100)
        made.call("read", 3, result=EAGAIN)
    assert rules(made) == []


@pytest.mark.parametrize(
    ("reply_on", "found"),
    [(b"UNIX:[2->1]", []), (b"UNIX:[1->2]", []), (b"UNIX:[8->9]", ["tiny-io"])],
)
def test_wake_ups_and_short_replies_are_not_tiny_io(rules, reply_on, found):
    made = Run()
    for _ in range(30):
        made.move("write", b"UNIX:[1->2]", b"x")
        made.move("read", reply_on, b"x" * 30)
    assert rules(made) == found


@pytest.mark.parametrize("call", ["read", "write"])
@pytest.mark.parametrize("messages", range(8, 13))
def test_lengths_before_their_messages_are_not_tiny_io(rules, call, messages):
    def stream(message):
        made = Run()
        for body in [message] * messages + [b"stop"] * 2:
            made.move(call, b"pipe:[7]", len(body).to_bytes(4))
            made.move(call, b"pipe:[7]", body)
        return made

    assert rules(stream(b"x" * 80)) == []
    assert rules(stream(b"x" * 8)) == ["tiny-io"]


@pytest.mark.parametrize(
    ("sizes", "found"),
    [
        ([30, 18, *[16] * 25], []),
        ([16] * 27, ["tiny-io"]),
        ([30, 18, *[16] * 1000], ["tiny-io"]),
    ],
)
def test_a_few_records_fetched_by_position_are_not_tiny_io(rules, sizes, found):
    made = Run()
    for index, size in enumerate(sizes):
        made.call("pread64", 3, 0x1000, size, 40 * index, result=size, file=made.name(b"/pack"))
    assert rules(made) == found


def leaking(**header):
    made = Run(**header)
    for fd in range(3, 33):
        made.openat(b"/data/%d" % fd, fd)
    return made


def test_what_closes_descriptors_ends_a_leak(rules):
    assert rules(leaking()) == ["fd-leak"]
    assert rules(leaking(options={"calls": ["openat"]})) == []
    swept, replaced = leaking(), leaking()
    swept.call("close_range", 10, 2**32 - 1)
    replaced.execute([b"next"])
    assert rules(swept) == rules(replaced) == []


def test_loss_weakens_a_finding(tmp_path):
    made = leaking()
    made.row(Kind.LOST, 1234, thread=0)
    (finding,) = answers(made.open(tmp_path / "s"), "findings")
    assert finding["text"].endswith("[1,234 calls were lost: closes may be missing]")


@pytest.mark.parametrize(
    ("number", "sender", "found"), [(15, 100, 0), (15, 7, 1), (2, -1, 0), (13, 200, 0), (9, 100, 1)]
)
def test_routine_deaths_are_no_findings(rules, number, sender, found):
    made = Run()
    child = made.thread(200, 200, b"child")
    made.row(Kind.FORK, 200, 200, 1)
    made.row(Kind.SIGNAL, 0, sender, number=number, thread=child)
    made.row(Kind.EXIT, number, 1, thread=child)
    assert rules(made) == ["fatal-signal"] * found


def test_a_stat_does_not_make_up_for_a_refused_open(tmp_path):
    made = Run()
    made.openat(b"/home/app.conf", ENOENT)
    made.openat(b"/etc/app.conf", EACCES)
    made.openat(b"/etc/app.conf", 0, call="newfstatat")
    made.openat(b"/etc/hosts")
    session = made.open(tmp_path / "s")
    assert answer_text(session, "lookups").startswith("app.conf: EACCES at /etc/app.conf (2 places")
    (lookup,) = answers(session, "lookups", "errno == ENOENT")
    assert len(lookup["tried"]) == 2


def test_a_turn_stops_at_its_first_cut_and_a_socket_keeps_one_conversation(tmp_path):
    made = Run()
    made.move("write", b"UNIX:[5]", b"one ")
    made.move("write", b"UNIX:[5->6]", b"two", size=300)
    made.move("write", b"UNIX:[5->6]", b"three")
    made.move("read", b"UNIX:[5->6]", b"ok", gap=7000)
    made.move("write", b"UNIX:[5]", b"bye")
    first, last = answers(made.open(tmp_path / "s"), "conversations")
    assert (first["request"]["data"], first["request"]["bytes"]) == ("one two", 309)
    assert first["request"]["truncated"] and not first["reply"]["truncated"]
    assert (first["latency_ns"], last["latency_ns"], last["reply"]) == (8000, None, None)


def test_a_process_waits_only_while_all_its_threads_do(tmp_path):
    made = Run()
    other = made.thread(100, 101, b"other")
    made.call("getpid", dur=0, gap=0, thread=other)
    made.call("getpid", dur=0, gap=0)
    made.call("futex", dur=3_000_000, gap=5_000_000, thread=other)
    made.call("futex", dur=9_000_000, gap=-7_000_000)
    span, gap, _ = answers(made.open(tmp_path / "s"), "time")
    assert (span["working_ns"], span["waiting_ns"]) == (7_000_000, 3_000_000)
    assert (gap["tid"], gap["dur_ns"]) == (101, 5_000_000)


def test_a_gap_with_a_loss_in_it_is_none(tmp_path):
    made = Run()
    made.call("getpid")
    made.row(Kind.LOST, 5, thread=0)
    made.call("getpid", gap=10**9)
    assert [one["type"] for one in answers(made.open(tmp_path / "s"), "time")] == ["span"]


def blocked(pid, tid, name="flock", *args):
    return Blocked(pid, tid, 0, name, Abi.X86_64, (*args, 0, 0, 0, 0, 0, 0)[:6])


def test_a_cycle_is_a_deadlock_only_if_no_thread_is_free():
    threads = {1: [1], 2: [2, 3], 4: [4]}.__getitem__
    on = {pid: [Wait(Reason.LOCK, holder=pid)] for pid in (1, 2, 4)}
    cycle = {blocked(1, 1): on[2], blocked(2, 2): on[1], blocked(4, 4): on[1]}
    assert find_deadlocks(cycle, threads) == {}
    assert find_deadlocks(cycle | {blocked(2, 3, "futex", 0, 128, 0, 1): []}, threads) == {}
    assert find_deadlocks(cycle | {blocked(2, 3, "futex", 0, 128): []}, threads) == {1: 1, 2: 1}
    assert find_deadlocks({blocked(1, 1, "futex", 0, 128): []}, threads) == {}


def build_run(pid, temporary, directory, result=3, environment=(b"TOKEN=<masked>",)):
    made = Run(command=["build"])
    made.main = made.thread(pid, pid, b"build")
    made.execute([b"build"], environment, directory)
    made.openat(b"/proc/%d/status" % pid)
    made.openat(b"/run/build.%d.lock" % pid)
    made.openat(b"/tmp/%s.o" % temporary, flags=os.O_CREAT | os.O_EXCL, mode=0o600)
    made.move("write", b"pipe:[%d]" % (pid * 7), temporary)
    made.move("write", b"TCP:[10.0.0.1:%d->10.0.0.2:80]" % (40000 + pid), temporary)
    made.openat(directory + b"/config", result)
    for _ in range(pid):
        made.call("futex", result=EAGAIN)
    return made


def test_ids_temporary_names_and_counts_make_no_difference(tmp_path):
    a = build_run(123, b"ccAbCdEf", b"/work").save(tmp_path / "a")
    b = build_run(456, b"ccqwerty", b"/work").save(tmp_path / "b")
    done = run("--diff", a, b, "--format", "json")
    *shifts, verdict = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, verdict["same"], verdict["not_compared"]) == (0, True, ["TOKEN"])
    assert {"type": "shift", "name": "futex", "measure": "calls", "a": 123, "b": 456} in shifts


def test_runs_in_two_directories_are_matched_side_by_side(tmp_path):
    a = build_run(123, b"ccAbCdEf", b"/one").open(tmp_path / "a")
    b = build_run(124, b"ccqwerty", b"/two", EACCES, [b"NEW=1"]).open(tmp_path / "b")
    comparison = compare(Scope(a), Scope(b))
    lines = [" ".join(plain(line).split()) for line in diff_lines(comparison, ("a", "b"), 100)]
    assert [line for line in lines if "│" in line] == [
        "A: a │ B: b",
        "directory: /one │ directory: /two",
        "NEW is not set │ NEW=1",
        "TOKEN=<masked> │ TOKEN is not set",
        "/one/config: openat = ok │ /two/config: openat = EACCES",
    ]


@pytest.mark.parametrize(
    "extra", [["missing"], ["text"], ["a", "--format", "csv"], ["a", "-o", "a"]]
)
def test_trouble_with_a_diff_is_status_2(tmp_path, extra):
    saved = build_run(1, b"x", b"/").save(tmp_path / "a").read_bytes()
    (tmp_path / "text").write_text("no session")
    done = run("--diff", "a", *extra, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert (tmp_path / "a").read_bytes() == saved


HOSTILE = [b"", b"/", b"/lib/lib\x1b[2J.so", b"pipe:[1]", b"UNIX:[1->2,\xff]", b"TCP:[", b'/"*\n']
CALLS = "openat read write connect getsockopt pipe2 close close_range bind recvmmsg execve wait4"
WORDS = st.sampled_from([0, 1, 3, 4, 2**31, 2**63, 2**64 - 1])
ROWS = st.tuples(
    st.sampled_from([*CALLS.split(), Kind.FORK, Kind.EXEC, Kind.EXIT, Kind.SIGNAL]),
    st.lists(WORDS, min_size=4, max_size=4),
    st.sampled_from([0, 3, 2**62, ENOENT, EACCES, ECONNREFUSED, -115, -512, -(2**63)]),
    st.sampled_from(HOSTILE),
    st.sampled_from(Part),
    st.sampled_from([-1, 0, 10**9]),
)


@settings(max_examples=60)
@given(st.lists(ROWS, max_size=12), st.sampled_from([*Reason, "unknown"]))
def test_no_session_breaks_an_answer(tmp_path_factory, rows, reason):
    made = Run(command=["x"], options={"calls": [None]})
    threads = [made.thread(7, 7, b"\x1b]0;x\x07"), made.main, 0]
    for index, (what, args, result, text, part, dur) in enumerate(rows):
        fields = [Field(arg, part, 0, 0, text) for arg in (0, 1, 3)]
        add = made.call if isinstance(what, str) else made.row
        add(
            what,
            *args,
            result=result,
            file=made.name(text),
            fields=fields,
            dur=dur,
            thread=threads[index % 3],
        )
        began_ns = made.now - max(dur, 0)
        made.extra.append(
            [Wait(reason, 3, text, "\x1b", 1, 7, 0, text, cycle=7, tid=7, began_ns=began_ns)]
        )
    session = made.open(tmp_path_factory.mktemp("hostile") / "s")
    comparison = compare(
        Scope(session), Scope(build_run(1, b"x", b"/").open(tmp_path_factory.mktemp("b") / "s"))
    )
    objects = [
        *diff_objects(comparison),
        *(one for name in ("findings", *QUESTIONS) for one in answers(session, name)),
    ]
    texts = [answer_text(session, name) for name in ("findings", *QUESTIONS)]
    texts += map(plain, diff_lines(comparison, ("a", "b"), 80))
    assert json.loads(json.dumps(objects))
    assert all(line.isprintable() for text in texts for line in text.split("\n"))
    for one in objects:
        parse_filter(one.get("filter", ""))
