"""--tree takes in the descendants that exist already."""

import json
import os
import subprocess
import sys

import pytest

from ptrace_tui.graphs import reachable
from ptrace_tui.system import procfs
from tests.support.running import COMMAND, ENVIRONMENT, PATIENCE, has_ended, run, wait_until
from tests.ui.tmux import in_tmux

pytestmark = pytest.mark.privileged

ATTACHES = int(os.environ.get("PTRACE_TUI_ATTACHES", "1"))
BRIEFLY = ("--time-limit", "400ms")
# Three generations. Each waits for a byte, calls getppid, and waits for the end of its input.
GENERATIONS = """
import os
for _ in range(2):
    if os.fork():
        break
os.write(1, b"%d\\n" % os.getpid())
os.read(0, 1)
os.getppid()
os.write(1, b"done\\n")
os.read(int(os.environ["LAST"]), 1)
"""


@pytest.fixture
def generations(spawn):
    last, keeps_them = os.pipe()
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [last]}
    root = spawn(sys.executable, "-c", GENERATIONS, env={"LAST": str(last)}, **options)
    for _ in range(3):
        root.stdout.readline()
    root.family = list(reachable([root.pid], procfs.children_of))
    yield root
    root.stdin.close()
    os.close(last)
    os.close(keeps_them)


def rows_of(session, *options):
    said = run("-i", session, "--format", "json", *options).stdout
    return [json.loads(line) for line in said.splitlines()]


@pytest.mark.parametrize("attempt", range(ATTACHES))
@pytest.mark.parametrize("how", ["--buffers=cpu", "--buffers=pid", "--engine=ptrace"])
def test_no_descendant_escapes_by_forking_and_exiting(build, spawn, attach, tmp_path, how, attempt):
    with open(tmp_path / "pids", "a") as pids:
        root = spawn(build("family"), stdin=subprocess.PIPE, stdout=pids)
    with root.stdin:
        wait_until(lambda: "ready" in (tmp_path / "pids").read_text(), "the family")
        tracer = attach(how, "-e", "write", "--tree", "-p", root.pid, stderr=subprocess.PIPE)
        os.write(root.stdin.fileno(), b".")

        def all_have_reported():
            family = {p for p in reachable([root.pid], procfs.children_of) if not has_ended(p)}
            reported = set(map(int, (tmp_path / "pids").read_text().split()[1:]))
            return family == reported and family

        wait_until(all_have_reported, "the family to settle")
    # The trace ends by itself, so no process that has gone is still waited for.
    assert (tracer.communicate(timeout=PATIENCE)[1], tracer.returncode) == (b"", 0)
    survivors = set(map(int, (tmp_path / "pids").read_text().split()[1:]))
    assert len(survivors) >= 85
    assert {row["pid"] for row in rows_of(tracer.session, "--filter", "write")[:-1]} == survivors


def test_blocked_calls_stacks_and_probes_cover_every_generation(generations, attach):
    line = ("-k", "-e", "read,getppid", "--probe", "libc:getppid", "--tree", "-p", generations.pid)
    tracer = attach(*line, stderr=subprocess.PIPE)
    os.write(generations.stdin.fileno(), b"...")
    for _ in generations.family:
        generations.stdout.readline()
    tracer.terminate()
    assert b"probes" not in tracer.communicate(timeout=PATIENCE)[1]
    rows = [row for row in rows_of(tracer.session) if row.get("name") == "getppid"]
    for kind in ("syscall", "probe"):
        found = [row for row in rows if row["type"] == kind]
        assert sorted(row["pid"] for row in found) == sorted(generations.family)
        assert all(row["stack_complete"] for row in found)


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_one_that_is_filtered_out_does_not_take_its_children_along(generations, trace, engine):
    root, child, grandchild = generations.family
    traced = trace("--engine", engine, *BRIEFLY, "--tree", "-p", root, "--filter-pids", child)
    assert {row["pid"] for row in traced.calls("read") if row["unfinished"]} == {root, grandchild}
    assert (traced.stderr, "left_out" in traced.totals) == ("", False)


def test_the_processes_pane_has_each_below_its_parent(generations, tmp_path):
    with in_tmux(tmp_path, "--engine", "ptrace", "--tree", "-p", generations.pid) as tmux:
        tmux.wait_for("with descendants")
        tmux.press("3")
        tmux.wait_for(f"{generations.family[2]}    └ python")


def in_namespace(script, *prefix):
    """`"$@"` is ptrace-tui."""
    command = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child", "sh", "-c", script]
    options = {"capture_output": True, "text": True, "timeout": 2 * PATIENCE}
    return subprocess.run([*command, "sh", *COMMAND, *prefix], env=ENVIRONMENT, **options)


@pytest.mark.parametrize("engine", ["bpf", "ptrace"])
def test_a_shells_tree_has_neither_the_tracer_nor_what_carries_its_output(engine):
    script = 'unshare --pid --fork sleep 60 & "$@" --format json --tree -p $$ | cat; exit'
    done = in_namespace(script, "--engine", engine, *BRIEFLY)
    rows = [json.loads(line) for line in done.stdout.splitlines()[:-1]]
    assert {row["comm"] for row in rows} == {"sh", "unshare", "sleep"}
    assert "carry our output: cat (" in done.stderr


def test_a_name_that_the_workers_share_stands_for_the_eldest():
    server = "flock -s / flock -s / flock -s / sleep 60 & sleep 0.2"
    script = f'{server}; "$@" -p flock; "$@" --tree -p flock'
    done = in_namespace(script, "--engine", "ptrace", "--format", "json", *BRIEFLY)
    assert "or 2 and its descendants with --tree" in done.stderr
    rows = [json.loads(line) for line in done.stdout.splitlines()[:-1]]
    assert sorted(row["comm"] for row in rows) == ["flock", "flock", "flock", "sleep"]
