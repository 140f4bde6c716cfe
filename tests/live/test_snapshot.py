"""--snapshot, on programs whose every thread stands at a known place."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from ptrace_tui.collector.snapshot.resting import RestingThreads, Unreadable
from ptrace_tui.protocol import Recording
from ptrace_tui.syscalls.abi import Abi, names
from ptrace_tui.system import procfs
from ptrace_tui.system.sleeping import is_running, times_slept
from tests.support.hangs import block_a_query
from tests.support.running import COMMAND, ENVIRONMENT, X86, children, run, state, wait_until
from tests.support.sandbox import USER, Sandbox
from tests.support.servers import Nginx, PostgreSQL

pytestmark = pytest.mark.privileged

PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def objects_of(text, kind="thread"):
    return [found for found in map(json.loads, text.splitlines()) if found["type"] == kind]


def snapshot(*line, kind="thread"):
    done = run("--snapshot", "--format", "json", *line)
    assert done.returncode == 0, done.stderr
    return objects_of(done.stdout, kind)


def functions(thread):
    return [frame["symbol"] for frame in thread["stack"]]


def await_rest(pid, running=0):
    """Gives each thread's count of sleeps, once two looks agree on it."""
    looks = [None]

    def at_rest():
        looks.append({tid: times_slept(tid) for tid in procfs.threads_of(pid)})
        return looks[-1] == looks[-2] and sum(map(is_running, looks[-1])) == running

    wait_until(at_rest, "its threads to rest")
    return looks[-1]


@pytest.fixture(scope="module", params=[(), ("-m32",)] if X86 else [()], ids=str)
def kinds(request, build, tmp_path_factory):
    """The snapshot's threads by name, and the rest of what came of it."""
    session = tmp_path_factory.mktemp("snapshot") / "hung.ptui"
    with subprocess.Popen([build("standing", *request.param), "kinds"], **PIPES) as root:
        root.stdout.readline()
        sleeps = await_rest(root.pid, running=1)
        root.text = run("--snapshot", "--tree", "-p", root.pid, "-w", session)
        root.undisturbed = sleeps == {tid: times_slept(tid) for tid in sleeps}
        root.kill()
    root.session, root.threads = session, snapshot("-i", session)
    root.named = {thread["comm"]: thread for thread in root.threads}
    return root


def test_every_thread_has_its_state_call_and_place(kinds):
    def place(thread):
        own = [frame for frame in thread["stack"] if "standing.c" in (frame["file"] or "")]
        return own[0]["symbol"] if own else None

    found = Counter((t["comm"], t["state"], t["name"], place(t)) for t in kinds.threads)
    assert found == {
        ("standing", "sleeping", "read", "main"): 1,
        ("left", "sleeping", "futex", "cross"): 1,
        ("right", "sleeping", "futex", "cross"): 1,
        ("watcher", "sleeping", "epoll_wait", "watch"): 3,
        ("toucher", "sleeping", None, "touch"): 1,
        ("sender", "sleeping", "write", "send_page"): 1,
        ("forker", "uninterruptible", "vfork", "lend"): 1,
        ("borrower", "sleeping", "pause", "lend"): 1,
        ("spinner", "running", None, "spin"): 1,
        ("halted", "stopped", None, "spin"): 1,
        ("gone", "zombie", None, None): 1,
    }
    assert kinds.named["toucher"]["kernel_stack"][0] == "handle_userfault"
    assert "kernel_clone" in kinds.named["forker"]["kernel_stack"]
    assert "with status 3" in kinds.named["gone"]["remark"]
    assert kinds.named["sender"]["args"]["count"] == 16
    assert {t["comm"] for t in kinds.threads if t["cpu_percent"]} == {"spinner"}
    assert kinds.named["halted"]["ppid"] == kinds.pid
    assert all(kinds.named[name]["stack_complete"] for name in ("spinner", "left", "watcher"))


def test_no_thread_was_woken_or_stopped(kinds):
    assert kinds.undisturbed


def test_the_deadlock_is_named_first(kinds):
    left, right = kinds.named["left"], kinds.named["right"]
    [deadlock] = snapshot("-i", kinds.session, kind="deadlock")
    assert deadlock["tids"] == [left["tid"], right["tid"]]
    assert (left["waits_on_tids"], right["waits_on_tids"]) == ([right["tid"]], [left["tid"]])
    assert {t["comm"] for t in kinds.threads if t["deadlock"]} == {"left", "right"}
    assert left["group"] == right["group"] == 1


def test_the_text_has_equal_stacks_once_and_is_the_same_from_the_session(kinds):
    text = kinds.text.stdout
    assert (kinds.text.returncode, kinds.text.stderr) == (0, "")
    assert "Deadlock of 2 threads" in text
    assert "3 threads sleeping in epoll_wait" in text
    assert text.count(" at watch (") == 1
    assert all(f"{thread['comm']}/{thread['tid']}" in text for thread in kinds.threads)
    assert run("--snapshot", "-i", kinds.session).stdout == text
    rows = run("-i", kinds.session)
    assert (rows.stdout.count("[unfinished]"), rows.stderr) == (9, "")


def test_hundreds_of_threads_all_name_the_holder(build, spawn):
    crowd = spawn(build("standing"), "crowd", 600, **PIPES)
    crowd.stdout.readline()
    await_rest(crowd.pid)
    queuers = [thread for thread in snapshot("-p", crowd.pid) if thread["tid"] != crowd.pid]
    assert len({thread["tid"] for thread in queuers}) == 600
    assert {(t["group"], *t["waits_on_tids"]) for t in queuers} == {(1, crowd.pid)}
    one = queuers[7]["tid"]
    assert [thread["tid"] for thread in snapshot("-t", one)] == [one]


PYTHON_LOCKS = """\
import threading, time
a, b, both = threading.Lock(), threading.Lock(), threading.Barrier(2)
def transfer(first, second):
    with first:
        both.wait()
        print(flush=True)
        second.acquire()
threading.Thread(target=transfer, args=(a, b)).start()
transfer(b, a)
"""
PYTHON_LOOP = """\
def count():
    print(flush=True)
    while True: pass
count()
"""


def python_places(thread):
    return [(f["symbol"], f["line"]) for f in thread["stack"] if f["language"] == "python"]


def test_pythons_locks_have_no_owner_but_the_standstill_is_told(spawn):
    program = spawn(sys.executable, "-c", PYTHON_LOCKS, **PIPES)
    program.stdout.read(2)
    await_rest(program.pid)
    said = run("--snapshot", "--format", "json", "-p", program.pid).stdout
    assert [python_places(thread)[0] for thread in objects_of(said)] == [("transfer", 7)] * 2
    assert [found["tids"] for found in objects_of(said, "standstill")] == [
        procfs.threads_of(program.pid)
    ]
    folded, whole = (run("--snapshot", "-p", program.pid, *more) for more in ([], ["--all-frames"]))
    assert ["_PyEval_EvalFrame" in done.stdout for done in (folded, whole)] == [False, True]


def test_a_python_that_spins_has_its_line(spawn):
    program = spawn(sys.executable, "-c", PYTHON_LOOP, **PIPES)
    program.stdout.readline()
    [thread] = snapshot("-p", program.pid)
    assert (thread["state"], python_places(thread)) == ("running", [("count", 3), ("<module>", 4)])


def test_a_stopped_call_is_shown_and_stays_stopped(spawn):
    reader = spawn("cat", **PIPES)
    wait_until(lambda: b"pipe" in procfs.read(reader.pid, "wchan"), "its read")
    reader.send_signal(signal.SIGSTOP)
    wait_until(lambda: state(reader.pid) == "T", "its stop")
    [thread] = snapshot("-p", reader.pid)
    assert (thread["state"], thread["name"], thread["waiting"]) == ("stopped", "read", None)
    assert state(reader.pid) == "T"


def test_a_process_whose_memory_is_locked_has_its_call_from_the_registers(spawn):
    reader = spawn("cat", **PIPES)
    wait_until(lambda: b"pipe" in procfs.read(reader.pid, "wchan"), "its read")
    threads = RestingThreads(Recording(), Unreadable({reader.pid}, set()), stacks=None)
    seen = threads.look(reader.pid, reader.pid)
    assert (names(Abi(seen.call.abi))[seen.call.number], seen.call.args[0]) == ("read", 0)
    assert (seen.tag, "is locked" in seen.remark) == (0, True)


def test_a_session_goes_through_a_pipe_and_a_file_takes_its_format_from_its_name(spawn, tmp_path):
    reader = spawn("cat", **PIPES)
    wait_until(lambda: b"pipe" in procfs.read(reader.pid, "wchan"), "its read")
    session = run("--snapshot", "-w", "-", "-p", reader.pid, text=False).stdout
    run("--snapshot", "-i", "-", "-o", tmp_path / "hung.json", input=session, text=False)
    [thread] = objects_of((tmp_path / "hung.json").read_text())
    assert (thread["tid"], thread["name"]) == (reader.pid, "read")
    assert thread["file"] == os.readlink(f"/proc/{reader.pid}/fd/0")


def test_a_traces_end_has_the_threads_that_were_left(trace):
    script = "sleep 0; exec 3<>fifo; cat <&3 & cat <&3"
    command = "timeout", "2", "sh", "-c", f"mkfifo fifo; {script}"
    traced = trace("-k", "--time-limit", "1s", *command)
    threads = {thread["command"]: thread for thread in snapshot("-i", traced.session)}
    assert not any(command.startswith(("sleep", "mkfifo")) for command in threads)
    assert (threads["cat"]["name"], "read" in functions(threads["cat"])) == ("read", True)
    assert "No thread was left" in run("--snapshot", "-i", trace("true").session).stdout


@pytest.fixture
def serve(spawn):
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        started = []

        def start(kind):
            server = kind(Path(directory))
            started.append(spawn(*server.command, cwd=directory, stderr=subprocess.DEVNULL))
            server.wait_until_ready()
            return server, started[0].pid

        yield start
        started[0].send_signal(signal.SIGINT)
        started[0].wait()


def test_nginx_shows_every_worker(serve):
    server, pid = serve(Nginx)
    workers = server.workers(pid)
    for worker in workers:
        wait_until(lambda worker=worker: b"poll" in procfs.read(worker, "wchan"), "a worker")
    threads = {thread["pid"]: thread for thread in snapshot("--tree", "-p", pid)}
    assert threads.keys() == {pid, *workers}
    assert threads[workers[0]]["group"] == threads[workers[1]]["group"] != threads[pid]["group"]
    for worker in map(threads.get, workers):
        assert f"127.0.0.1:{server.port}" in worker["waiting"]
        assert "ngx_process_events_and_timers" in functions(worker)
    assert snapshot("-p", pid, kind="snapshot")[0]["left_out"] == sorted(workers)


def test_postgresql_shows_the_query_that_waits_for_a_lock(serve, spawn):
    server, pid = serve(PostgreSQL)
    blocked = block_a_query(server, spawn)
    before = set(children(pid))
    threads = {thread["pid"]: thread for thread in snapshot("--tree", "-p", pid)}
    assert threads.keys() >= {pid, blocked, *(before & set(children(pid)))}
    assert threads[blocked]["command"].endswith("SELECT waiting")
    assert {"ProcSleep", "LockRelationOid", "main"} <= set(functions(threads[blocked]))


def test_without_privileges_it_shows_what_it_can_and_says_what_it_lacks():
    sandbox = Sandbox()
    try:
        ours = sandbox.start("sh", "-c", "echo $$; exec sleep 60", user=USER)
        theirs = sandbox.start("sh", "-c", "echo $$; exec sleep 60")
        own, other = (int(process.stdout.readline()) for process in (ours, theirs))
        line = "ptrace-tui", "--snapshot", "--format", "json", "-p", f"{own},{other}"
        done = sandbox.run(*line, user=USER)
    finally:
        sandbox.close()
    threads = {thread["pid"]: thread for thread in objects_of(done.stdout)}
    assert (threads[other]["state"], threads[other]["name"]) == ("sleeping", None)
    assert "hidden" in threads[other]["remark"]
    assert f"{other}, since" in done.stderr
    if "Yama" not in done.stderr:
        assert "clock_nanosleep" in threads[own]["name"]
        assert threads[own]["stack"]
        assert "without the privileges for BPF" in done.stderr


def test_a_deadlock_in_a_pid_namespace_has_our_ids(build):
    unshare = "unshare", "--pid", "--fork", "--mount-proc", "--kill-child"
    with subprocess.Popen([*unshare, build("standing"), "kinds"], env=ENVIRONMENT, **PIPES) as root:
        root.stdout.readline()
        await_rest(first := children(root.pid)[0], running=1)
        comms = {tid: procfs.comm_of(tid) for tid in procfs.threads_of(first)}
        [deadlock] = snapshot("--tree", "-p", root.pid, kind="deadlock")
        root.kill()
    assert [comms[tid] for tid in deadlock["tids"]] == [b"left", b"right"]


def test_a_shells_snapshot_leaves_out_the_one_that_takes_it():
    script = 'sleep 60 >&- 2>&- & "$@" --tree --snapshot --format json -p $$; kill $!'
    said = subprocess.check_output(["sh", "-c", script, "sh", *COMMAND], env=ENVIRONMENT, text=True)
    assert sorted(thread["comm"] for thread in objects_of(said)) == ["sh", "sleep"]
