"""The edges of findings and of diffs that real programs do not easily reach."""

import random

import pytest

from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import OUT, Field
from ptrace_tui.format.probes import Probe
from ptrace_tui.syscalls.plan import Part
from tests.support.answers import answers
from tests.support.running import run
from tests.unit.analysis.test_answers import EACCES, Run

EMFILE = -24
SOL_SOCKET, SO_ERROR, SO_PEERPIDFD = 1, 4, 77


@pytest.fixture
def texts(tmp_path):
    return lambda made: [f["text"] for f in answers(made.open(tmp_path / "s"), "findings")]


@pytest.mark.parametrize("seed", range(5))
def test_what_stays_open_is_what_a_plain_replay_leaves(texts, seed):
    chance, made, still_open = random.Random(seed), Run(), set()
    for _ in range(1000):
        first = chance.randrange(3, 400)
        last = first + chance.choice([0, 1, 2, 7, 8, 33])
        if chance.random() < 0.85:
            made.openat(b"/data", first)
            still_open.add(first)
        elif first == last:
            made.call("close", first)
            still_open.discard(first)
        else:
            made.call("close_range", first, last)
            still_open -= set(range(first, last + 1))
    assert texts(made) == [
        f"main/100 has not closed {len(still_open)} descriptors from openat (/data)"
    ]


def test_descriptors_in_use_are_named_once_there_is_no_room_for_more(texts):
    made = Run()
    for fd in range(3, 33):
        made.openat(b"/data", fd)
    for fd in range(3, 33):
        made.call("read", fd, result=100)
    assert texts(made) == []
    made.openat(b"/data", EMFILE)
    (text,) = texts(made)
    assert text.endswith("30 descriptors from openat (/data); it ran out of descriptors (EMFILE)")


def test_what_a_ring_may_be_serving_is_no_leak(texts):
    made = Run()
    for fd in range(5, 35):
        made.call("accept4", 3, result=fd)
    assert len(texts(made)) == 1
    made.call("io_uring_enter", 4)
    assert texts(made) == []


def test_a_peers_pidfd_can_leak_among_other_socket_options(texts):
    made = Run()
    unix, tcp = made.name(b"UNIX:[7->8]"), made.name(b"TCP:[127.0.0.1:1->127.0.0.1:2]")
    for fd in range(5, 35):
        value = [Field(3, Part.STRUCT, OUT, 0, fd.to_bytes(4, "little"))]
        made.call("getsockopt", 3, SOL_SOCKET, SO_PEERPIDFD, 1, 1, file=unix, fields=value)
        made.call("getsockopt", 4, SOL_SOCKET, SO_ERROR, 1, 1, file=tcp, fields=value)
    (text,) = texts(made)
    assert "has not closed 30 descriptors from getsockopt" in text


def test_a_scan_of_processes_is_refused_as_a_matter_of_course(texts):
    made = Run()
    made.openat(b"/proc/1/environ", EACCES)
    assert texts(made) == ["main/100 was refused openat of /proc/1/environ: EACCES"]
    for pid in (2, 3):
        made.openat(b"/proc/%d/stat" % pid)
    assert texts(made) == []


def test_a_thread_that_passes_on_a_trickle_is_not_to_blame(texts):
    def copying(buffer):
        made = Run()
        for _ in range(30):
            made.call("read", 0, 1, buffer, result=2, file=made.name(b"pipe:[7]"))
            made.move("write", b"/log", b"ab")
        return made

    assert texts(copying(4096)) == []
    assert len(texts(copying(2))) == 2


def diff(tmp_path, *runs):
    return run("--diff", *(made.save(tmp_path / str(side)) for side, made in enumerate(runs)))


def test_a_diff_sees_where_a_file_was_moved_to(tmp_path):
    def moving(target):
        made = Run()
        paths = [Field(arg, Part.STRING, 0, 0, path) for arg, path in enumerate([b"/new", target])]
        made.call("rename", 1, 1, fields=paths)
        return made

    done = diff(tmp_path, moving(b"/here"), moving(b"/there"))
    assert done.returncode == 1
    assert "A  /here: rename = ok" in done.stdout and "B  /there: rename = ok" in done.stdout


def test_a_diff_takes_no_probe_for_the_syscall_of_its_name(tmp_path):
    plain, probed = Run(), Run()
    probed.extra.append([Probe(1, "read", "libc:read%return", "libc", "{}")])
    for made in (plain, probed):
        made.call("read", 3, result=100)
    for _ in range(200):
        probed.row(Kind.PROBE, number=1, result=EACCES, dur=500)
    done = diff(tmp_path, plain, probed)
    assert done.returncode == 0 and "read" not in done.stdout
