"""Real hangs, in a PID namespace of their own, since the search for a holder lists processes."""

import contextlib
import fcntl
import json
import re
import shutil
import subprocess
import sys

import pytest

from ptrace_tui.analysis.epoll import ready_descriptors
from ptrace_tui.analysis.waits.waiters import waits_on
from ptrace_tui.system import procfs
from tests.support.answers import answer_text, answers, blocked_by_name, evidence, load, unexplained
from tests.support.running import COMMAND, ENVIRONMENT, PATIENCE, X86, run, wait_until

pytestmark = pytest.mark.privileged

# The untraced holder is this shell's `flock`, which keeps the lock to itself.
WITH_AN_OUTSIDER = """
flock -o outside.lock sh -c 'touch held; exec sleep 600' </dev/null &
until [ -e held ]; do sleep 0.01; done
"$@"
"""
EXPECTED = {
    "flocker": r"lock on /.*/inherited.lock, held by heir/\d+ \(exclusive flock\)$",
    "outsider-waiter": r"lock on /.*/outside.lock, held by flock/\d+ ",
    "ranger": r"held by high-bytes/\d+ \(exclusive POSIX lock on bytes 100-109\)$",
    "pipe-reader": r"^waits to read pipe:\[\d+\], whose other end is with silent/\d+$",
    "pipe-writer": r"^waits to write pipe:.* with deaf/\d+; 64.0 KiB unread$",
    "fifo-opener": r"other end of the FIFO /.*/fifo to be opened",
    "unix-client": r"^waits to read (UNIX|socket):.* with unix-server/\d+; 5 B unread$",
    "tcp-client": r"^waits to read TCP:\[127.0.0.1:.* with tcp-server/\d+; 5 B unread$",
    "tcp-early": r"which tcp-listener/\d+ has not accepted",
    "unix-early": r"which unix-listener/\d+ has not accepted",
    "epoller": r"^watches 3<pipe:\[\d+\]> \(epoll-feeder/\d+\) and 5<anon_inode:\[eventfd\]>$",
    "poller": r"^watches 3<pipe:\[\d+\]> \(poller/\d+ \(itself\)\)$",
    "selector": r"^watches 3<pipe:\[\d+\]> \(select-feeder/\d+\)$",
    "joiner": r"^waits for the thread ab/\d+ to end$",
    "ab": r"^deadlock: waits for the mutex at 0x\w+, held by ba/\d+$",
    "ba": r"^deadlock: waits for the mutex at 0x\w+, held by ab/\d+$",
    "left": r"^deadlock: .*/b.lock, held by right/",
    "right": r"^deadlock: .*/a.lock, held by left/",
    "parent": r"^deadlock: waits for its child chatty/\d+$",
    "chatty": r"^deadlock: waits to write pipe:.* with parent/\d+",
    "pool": r"^8 threads idle on futexes$",
}


@contextlib.contextmanager
def hanging(directory, program, expected, environment, *options):
    """Gives a copy of the session made while everything hangs, and lets the workload end after."""
    live = directory / "live.ptui"
    isolated = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    command = [
        *isolated,
        "sh",
        "-c",
        WITH_AN_OUTSIDER,
        "sh",
        *COMMAND,
        *options,
        "-w",
        live,
        program,
    ]
    tracer = subprocess.Popen(command, cwd=directory, env=environment, stdin=subprocess.PIPE)
    try:
        wait_until(lambda: live.exists() or tracer.poll() is not None, "tracing to start")
        unexplained(load(live), expected)
        yield shutil.copy(live, directory / "hung.ptui")
        tracer.communicate(timeout=PATIENCE)
    finally:
        tracer.kill()
        tracer.wait()


@pytest.fixture(scope="module")
def hung_file(build, tmp_path_factory):
    scanning = {name: value for name, value in ENVIRONMENT.items() if name != "PTRACE_TUI_NO_SCAN"}
    directory = tmp_path_factory.mktemp("hangs")
    with hanging(directory, build("answers_hangs", "-w"), EXPECTED, scanning) as copy:
        pass
    return copy


@pytest.fixture(scope="module")
def hung(hung_file):
    return load(hung_file)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_blocked_call_names_the_other_end(hung, name):
    assert re.search(EXPECTED[name], blocked_by_name(hung)[name]["text"])


def test_json_rows_give_the_pids_waited_on(hung_file):
    done = run("-i", hung_file, "--format", "json")
    rows = {r["comm"]: r for r in map(json.loads, done.stdout.splitlines()) if r.get("unfinished")}
    assert rows["flocker"]["waits_on"] == [rows["heir"]["pid"]]
    assert rows["heir"]["waits_on"] == []


def test_deadlocks_come_first_in_the_report(hung_file):
    lines = run("-i", hung_file, "--report", "waits").stdout.splitlines()
    assert lines[0] == "Blocked at the end"
    assert ["deadlock" in line for line in lines[1:8]] == [True] * 6 + [False]


def test_each_cycle_is_one_finding(hung):
    found = answers(hung, "findings")
    members = [{row.thread.comm for row in evidence(hung, finding)} for finding in found]
    assert [finding["rule"] for finding in found] == ["deadlock"] * 3
    for pair in ({b"left", b"right"}, {b"ab", b"ba"}, {b"parent", b"chatty"}):
        assert sum(pair <= names for names in members) == 1


def test_waits_and_deadlocks_outlast_the_signal_that_ends_them(hung_file):
    ended = load(hung_file.with_name("live.ptui"))
    assert ended.end and not ended.blocked
    found = answers(ended, "findings")
    assert [(f["rule"], f["text"].endswith("(since ended)")) for f in found] == [
        ("deadlock", True)
    ] * 3
    wait = next(wait for wait in answers(ended, "waits") if wait["comm"] == "flocker")
    (row,) = evidence(ended, wait)
    assert row.call.name == "flock" and "held by heir/" in waits_on(ended, row).text
    assert "Waits that ended" in answer_text(ended, "waits")


def test_an_event_is_traced_back_to_its_descriptor(hung):
    (row,) = evidence(hung, {"filter": 'name ~ "epoll_*wait" and ret == 1'})
    assert ready_descriptors(hung, row) == ["data 0xcafe is 5<anon_inode:[eventfd]>"]


def test_no_scan_keeps_to_traced_processes_and_ptrace_answers_too(build, tmp_path):
    expected = EXPECTED | {"outsider-waiter": "not found among the traced processes$"}
    program = build("answers_hangs", "-w")
    with hanging(tmp_path, program, expected, ENVIRONMENT, "--engine", "ptrace") as copy:
        waits = blocked_by_name(load(copy))
    assert [name for name in expected if not re.search(expected[name], waits[name]["text"])] == []


def test_an_attach_explains_old_hangs_inside_a_container(build, spawn, tmp_path):
    """The workload has PID and network namespaces of its own, and is 32-bit where that can run."""
    program = build("answers_hangs", "-w", *["-m32"] * X86)
    loopback_up = (
        "import fcntl, os, socket, struct, sys; "
        "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH22x', b'lo', 1)); "
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    isolated = "unshare", "--pid", "--net", "--fork", "--kill-child"
    outside = (tmp_path / "outside.lock").open("w")
    fcntl.flock(outside, fcntl.LOCK_EX)
    container = spawn(*isolated, sys.executable, "-c", loopback_up, program, stdin=subprocess.PIPE)
    names = EXPECTED.keys() - {"outsider-waiter"}  # its holder is not searched for

    def family():
        pids = [container.pid]
        for pid in pids:
            pids += procfs.children_of(pid)
        tids = (tid for pid in pids for tid in procfs.threads_of(pid))
        return pids if names <= {procfs.comm_of(tid).decode() for tid in tids} else None

    pids = ",".join(map(str, wait_until(family, "the workload to start")[1:]))
    live = tmp_path / "attached.ptui"
    spawn(*COMMAND, "-w", live, "-p", pids)
    wait_until(live.exists, "tracing to start")
    assert unexplained(load(live), {name: EXPECTED[name] for name in names}) == {}
    outside.close()
