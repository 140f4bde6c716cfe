"""Ids and paths are right wherever the tracer and the target are, and names find processes."""

import re
import subprocess
import sys

import pytest

from tests.support.crowds import all_rows, whole_session
from tests.support.running import children, read_json, wait_until
from tests.support.sandbox import HOME, Sandbox

pytestmark = pytest.mark.privileged

CONTAINER = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
JSON = ("ptrace-tui", "--format", "json", "-o")


@pytest.fixture(scope="module")
def sandbox():
    sandbox = Sandbox()
    yield sandbox
    sandbox.close()


def test_a_target_in_a_container_has_our_ids_and_its_own_paths(attach, spawn, tmp_path):
    script = (
        "import os, sys\n"
        "os.chroot(sys.argv[1]); os.chdir('/')\n"
        "file = os.open('inside', os.O_CREAT | os.O_WRONLY)\n"
        "print(os.getpid(), flush=True); os.read(0, 1); os.write(file, b'x')\n"
        "os.fork() and os.wait()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    keeper = spawn(*CONTAINER, sys.executable, "-c", script, tmp_path, **pipes)
    assert keeper.stdout.readline() == b"1\n"
    (pid,) = children(keeper.pid)
    tracer = attach("-p", pid)
    keeper.stdin.close()
    session = whole_session(tracer)
    (write,) = (row for row in all_rows(session) if row.call.name == "write")
    assert (write.thread.pid, write.file) == (pid, b"/inside")
    (child,) = (process for process in session.processes.values() if process.parent)
    assert (child.parent[0], child.pid > 2) == (pid, True)


def test_a_tracer_in_a_container_gives_ids_as_ps_does_there(sandbox):
    inner = "read -r outer rest </proc/self/stat; echo $outer $$ >ids"
    script = f"echo $$; exec unshare --pid --fork sh -c '{inner}'"
    done = sandbox.run(*JSON, "nested.json", "sh", "-c", script)
    calls = [row for row in read_json(sandbox.path("nested.json")) if row["type"] == "syscall"]
    beside_us, its_own = map(int, sandbox.path("ids").read_text().split())
    assert (calls[0]["pid"], its_own) == (int(done.stdout), 1)
    (write,) = (row for row in calls if row["name"] == "write" and row["file"] == f"{HOME}/ids")
    assert write["pid"] == write["tid"] == beside_us


def test_a_proc_of_another_namespace_is_refused_for_attaching_only(sandbox):
    stale = ("unshare", "--pid", "--fork")
    assert "mount it afresh" in sandbox.run(*stale, "ptrace-tui", "-p", "1").stderr
    done = sandbox.run(*stale, *JSON, "stale.json", "sh", "-c", "echo $$")
    assert read_json(sandbox.path("stale.json"))[0]["pid"] == int(done.stdout)


def test_a_stranger_that_gets_a_targets_id_is_not_traced(sandbox):
    pipe = {"stdin": subprocess.PIPE}
    first, second = (sandbox.start("sh", "-c", "echo $$; read line", **pipe) for _ in range(2))
    reused, other = (int(target.stdout.readline()) for target in (first, second))
    tracer = sandbox.start(*JSON, "reuse.json", "-w", "reuse.ptui", "-p", f"{reused},{other}")
    wait_until(sandbox.path("reuse.ptui").exists, "tracing to start")
    first.communicate()
    script = f"echo {reused - 1} >/proc/sys/kernel/ns_last_pid; readlink /proc/self; true"
    wait_until(lambda: sandbox.run("sh", "-c", script).stdout == f"{reused}\n", "the id again")
    for process in (second, tracer):
        process.communicate()
    rows = read_json(sandbox.path("reuse.json"))
    assert {row["comm"] for row in rows if row["type"] == "syscall"} == {"sh"}


def test_a_name_picks_one_process_or_lists_them_all(sandbox):
    name = "a-name-longer-than-a-comm"
    sandbox.run("cp", "/bin/cat", name)
    twins = [sandbox.start(f"./{name}", stdin=subprocess.PIPE) for _ in range(2)]
    for twin in twins:
        print(file=twin.stdin, flush=True)
        twin.stdout.readline()
    refused = sandbox.run("ptrace-tui", "-p", name)
    first, second = re.findall(rf"(\d+)  \./{name}", refused.stderr)
    assert (refused.returncode, f"-p {first},{second}" in refused.stderr) == (2, True)
    assert "no process is named a-name" in sandbox.run("ptrace-tui", "-p", "a-name").stderr

    tracer = sandbox.start(
        *JSON, "named.json", "-w", "named.ptui", "-p", name, "--filter-pids", first
    )
    wait_until(sandbox.path("named.ptui").exists, "tracing to start")
    for process in (*twins, tracer):
        process.communicate()
    assert {row["pid"] for row in read_json(sandbox.path("named.json"))[:-1]} == {int(second)}


def test_whatever_carries_our_output_is_found_through_pipes_and_nested_terminals(sandbox):
    sandbox.path("carriers.py").write_text(
        "import os, sys\n"
        "from ptrace_tui.collector.feedback import carriers\n"
        "from ptrace_tui.system.procfs import all_pids, status_of\n"
        "while not os.path.exists('go'): os.system('sleep 0.05')\n"
        "names = sorted(status_of(pid)['Name'] for pid in carriers(os.getpid(), all_pids()))\n"
        "open('found', 'w').write(','.join(names) + '\\n')"
    )
    sandbox.run("tmux", "-L", "chain", "new-session", "-d", f"{sys.executable} carriers.py | tee")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "stdin": subprocess.PIPE}
    terminal = sandbox.start(
        "script", "-c", "tmux -L chain attach", "/dev/null", env={"TERM": "xterm"}, **quiet
    )
    bystander = sandbox.start("cat", **quiet)
    wait_until(lambda: sandbox.run("tmux", "-L", "chain", "list-clients").stdout, "a client")
    sandbox.path("go").touch()
    found = sandbox.path("found")
    wait_until(lambda: found.exists() and found.read_text(), "the answer")
    assert found.read_text() == "script,tee,tmux: server\n"
    for process in (terminal, bystander):
        process.communicate()
