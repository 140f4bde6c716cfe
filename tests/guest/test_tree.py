"""--tree and --snapshot on an older kernel."""

import json
import subprocess

import pytest

from ptrace_tui.system import procfs
from tests.support.running import children, run, wait_until


@pytest.mark.thorough
def test_a_grandchild_is_traced(spawn, trace):
    root = spawn("sh", "-c", "sh -c 'cat; exit'; exit", stdin=subprocess.PIPE)
    [middle] = wait_until(lambda: children(root.pid), "the child")
    [reader] = wait_until(lambda: children(middle), "the grandchild")
    traced = trace("--tree", "-p", root.pid, "--time-limit", "3s")
    root.stdin.close()
    assert {row["pid"] for row in traced.calls()} == {root.pid, middle, reader}


@pytest.mark.thorough
def test_a_snapshot_has_the_stack_of_a_thread_that_spins(spawn):
    spinner = spawn("sh", "-c", "while :; do :; done")
    wait_until(lambda: procfs.thread_stat(spinner.pid).cpu_ticks > 10, "the loop")
    thread = json.loads(
        run("--snapshot", "--format", "json", "-p", spinner.pid).stdout.split("\n")[0]
    )
    assert (thread["state"], thread["stack_complete"]) == ("running", True)
