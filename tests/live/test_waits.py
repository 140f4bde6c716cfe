"""`--report waits` and the deadlock finding, through the command line, on real hangs."""

import contextlib
import ctypes
import fcntl
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.answers import unexplained
from tests.support.running import PATIENCE, ROOT, children, load_session, run, wait_until

pytestmark = pytest.mark.privileged
each_engine = pytest.mark.parametrize("engine", ["bpf", "ptrace"])

WORKLOADS = ROOT / "tests" / "workloads"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
PTRACE_ATTACH, PTRACE_DETACH = 16, 17


def told(tracer, *options):
    done = run("-i", tracer.session, "--format", "json", *options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def waits(tracer):
    return [one for one in told(tracer, "--report", "waits") if one["type"] == "wait"]


def finish(tracer):
    tracer.send_signal(signal.SIGINT)
    tracer.wait(PATIENCE)


def assert_comes_to_say(tracer, expected):
    assert unexplained(load_session(tracer.session), expected) == {}


def asleep_in(pid, *functions):
    return any(name in Path(f"/proc/{pid}/wchan").read_text() for name in functions)


def polls_one_descriptor(pid):
    count = Path(f"/proc/{pid}/syscall").read_text().split()[2:3]
    return count == ["0x1"] and asleep_in(pid, "poll")


def descendants(pid):
    found = children(pid)
    for child in found:
        found += children(child)
    return found


@contextlib.contextmanager
def held_up(pids):
    """As if they got no processor. Unlike SIGSTOP, this is not undone by a SIGCONT."""
    ptrace = ctypes.CDLL(None).ptrace
    for pid in pids:
        assert ptrace(PTRACE_ATTACH, pid, None, None) == 0
        os.waitpid(pid, 0)
    try:
        yield
    finally:
        for pid in pids:
            if ptrace(PTRACE_DETACH, pid, None, None):  # it was killed meanwhile
                os.waitpid(pid, 0)


@each_engine
@pytest.mark.parametrize("options", [(), ("--duration", "100")], ids=["all", "slow"])
def test_a_wait_from_before_the_attach_is_a_lower_bound(spawn, attach, tmp_path, engine, options):
    with (tmp_path / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        waiter = spawn("flock", "lock", "true")
        wait_until(lambda: asleep_in(waiter.pid, "lock_inode_wait"), "flock to block")
        tracer = attach("--engine", engine, *options, "-p", waiter.pid)
        assert_comes_to_say(tracer, {"flock": "lock on /.*/lock"})
        time.sleep(0.3)
    tracer.wait(PATIENCE)
    [wait] = [wait for wait in waits(tracer) if wait["name"] == "flock"]
    assert (wait["reason"], wait["unfinished"], wait["began_before_attach"]) == (
        "lock",
        False,
        True,
    )
    assert wait["waited_ns"] >= 300_000_000
    text = run("-i", tracer.session, "--report", "waits").stdout
    assert re.search(r"Waits that ended\n(.*\n)* *>[\d.]+ m?s +flock/\d+ flock: ", text)


@each_engine
def test_a_wait_is_found_though_the_collector_never_saw_it(spawn, attach, engine):
    shell = spawn("sh", "-c", "read go; (sleep 0.3; echo late) | cat; read go", **PIPES)
    wait_until(lambda: asleep_in(shell.pid, "pipe_read"), "the shell to read")
    tracer = attach("--engine", engine, "-p", shell.pid)
    lookers = [
        pid
        for pid in descendants(tracer.pid)
        if Path(f"/proc/{pid}/comm").read_text() != "ptrace-relay\n"
    ]
    with held_up(lookers):
        os.write(shell.stdin.fileno(), b"\n")
        assert shell.stdout.readline() == b"late\n"
    shell.stdin.close()
    tracer.wait(PATIENCE)
    [read] = [wait for wait in waits(tracer) if wait["comm"] == "cat" and wait["name"] == "read"]
    assert (read["reason"], len(read["waits_on"])) == ("pipe", 1)
    assert re.fullmatch(r"waits to read pipe:\[\d+\], whose other end is with sh/\d+", read["text"])


def test_the_shortest_trace_lists_every_blocked_thread(spawn):
    code = (
        "import threading as t; t.stack_size(1 << 16); gate = t.Lock(); gate.acquire(); "
        "[t.Thread(target=gate.acquire).start() for _ in range(1200)]; print(flush=True); input()"
    )
    crowd = spawn(sys.executable, "-c", code, **PIPES)
    crowd.stdout.readline()
    tids = set(map(int, os.listdir(f"/proc/{crowd.pid}/task")))
    wait_until(lambda: all(asleep_in(tid, "futex", "pipe_read") for tid in tids), "them to block")
    report = "--report", "waits", "--format", "json"
    done = run("--engine", "bpf", "--time-limit", "1ms", *report, "-p", crowd.pid)
    listed = [json.loads(line).get("tids", []) for line in done.stdout.splitlines()]
    assert set().union(*listed) == tids


def test_the_clock_stops_while_stacks_are_resolved(spawn, attach):
    reader = spawn("cat", **PIPES)
    wait_until(lambda: asleep_in(reader.pid, "pipe_read"), "cat to read")
    tracer = attach("--engine", "bpf", "-k", "-p", reader.pid)
    assert_comes_to_say(tracer, {"cat": "pipe:"})
    collector, *helpers = descendants(tracer.pid)
    with held_up(helpers):
        tracer.send_signal(signal.SIGINT)
        wait_until(lambda: polls_one_descriptor(collector), "the collector to await a worker")
        stopped_by_ns = time.time_ns()
        time.sleep(0.2)
    tracer.wait(PATIENCE)
    [wait] = waits(tracer)
    assert 0 < wait["waited_ns"] <= stopped_by_ns - load_session(tracer.session).header.wall_ns


@pytest.mark.parametrize(
    ("engine", "how"), [("bpf", "own-network"), ("bpf", "headless"), ("ptrace", "own-network")]
)
def test_sockets_from_before_the_attach_have_their_addresses(spawn, attach, engine, how):
    isolated = ["unshare", "--net"] if how == "own-network" else []
    target = spawn(*isolated, sys.executable, WORKLOADS / "open_sockets.py", how, **PIPES)
    names = json.loads(target.stdout.readline())
    watched = ".*".join(re.escape(f"{fd}<{name}>") for fd, name in names.items())
    expected = {f"on-{fd}": re.escape(name) for fd, name in names.items()}
    expected |= dict.fromkeys(["in-poll", "in-epoll", "in-select"], watched)
    tracer = attach("--engine", engine, "-p", target.pid)
    assert_comes_to_say(tracer, expected)
    finish(tracer)
    assert "socket:[" not in run("-i", tracer.session).stdout
    [span] = [one for one in told(tracer, "--report", "time") if one["type"] == "span"]
    assert f"{span['comm']}\n" == Path(f"/proc/{target.pid}/comm").read_text()


def test_a_poll_that_was_once_stopped_still_names_what_it_watches(spawn, attach):
    code = "import select; poll = select.poll(); poll.register(0); poll.poll()"
    poller = spawn(sys.executable, "-c", code, **PIPES)
    wait_until(lambda: asleep_in(poller.pid, "poll"), "it to poll")
    with held_up([poller.pid]):
        pass
    wait_until(lambda: asleep_in(poller.pid, "poll"), "it to poll again")
    tracer = attach("--engine", "bpf", "-p", poller.pid)
    comm = Path(f"/proc/{poller.pid}/comm").read_text().strip()
    assert_comes_to_say(tracer, {comm: r"^watches 0<pipe:"})


def test_deadlocked_java_threads_are_each_listed(spawn, attach):
    java = spawn("java", "-XX:-UsePerfData", WORKLOADS / "Crossed.java", **PIPES)
    assert java.stdout.readline() == b"crossed\n"
    tracer = attach("-p", java.pid)
    threads = "monitor-0", "monitor-1", "lock-0", "lock-1"
    assert_comes_to_say(tracer, dict.fromkeys(threads, "^waits on a futex at 0x"))


ON_THREADS = {
    "ring-0": r"^deadlock: waits for the thread ring-1/\d+ to end$",
    "ring-2": r"^deadlock: waits for the thread ring-0/\d+ to end$",
    "state-0": r"^deadlock: waits for the thread state-1/\d+ to end$",
    "state-1": r"^deadlock: waits for the thread state-0/\d+ to end$",
    "cross-0": r"^deadlock: waits for the mutex at 0x\w+, held by cross-1/",
    "cross-1": r"^deadlock: waits for the mutex at 0x\w+, held by cross-0/",
    "pool": r"^3 threads idle on futexes$",
    "queued": r"^waits on a futex at 0x\w+$",
}


@each_engine
def test_joins_and_mutexes_deadlock_and_only_a_pool_is_idle(build, attach, engine):
    """In a PID namespace of its own, where a join's state is also some thread's id."""
    isolated = "unshare", "--pid", "--fork"
    tracer = attach("--engine", engine, *isolated, build("stuck"), "threads", **PIPES)
    assert_comes_to_say(tracer, ON_THREADS)
    tracer.communicate(timeout=PATIENCE)
    rules = [one["rule"] for one in told(tracer, "--findings") if one["type"] == "finding"]
    assert rules == ["deadlock"] * 3


@pytest.mark.parametrize(("engine", "calls"), [("bpf", "futex"), ("ptrace", "futex,prctl")])
def test_a_deadlock_has_the_name_of_its_time(build, attach, engine, calls):
    tracer = attach("--engine", engine, "-e", calls, build("stuck"), "name")
    [pid] = wait_until(lambda: load_session(tracer.session).header.pids)
    try:
        assert_comes_to_say(tracer, {"meanwhile": "^deadlock"})
    finally:
        os.kill(pid, signal.SIGUSR1)
    tracer.wait(PATIENCE)
    [finding] = [one for one in told(tracer, "--findings") if one["type"] == "finding"]
    assert f": meanwhile/{pid} waits for the mutex" in finding["text"]


@each_engine
def test_a_process_whose_main_thread_has_exited_is_still_found(build, attach, engine):
    tracer = attach("--engine", engine, build("stuck"), "headless", **PIPES)
    expected = {
        "survivor-0": r"^deadlock: waits to read pipe:.* with headless-1/\d+$",
        "survivor-1": r"^deadlock: waits to read pipe:.* with headless-0/\d+$",
        "locker": r"lock on /.*/lock, held by headless-0/\d+ ",
    }
    try:
        assert_comes_to_say(tracer, expected)
    finally:
        tracer.communicate(timeout=PATIENCE)
