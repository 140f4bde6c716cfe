"""Tracing the planted delays of tests/workloads/delays.c, and reading their causes."""

import contextlib
import json
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.support.running import COMMAND, ENVIRONMENT, PATIENCE, ROOT, run, wait_until

ALONE = "unshare", "--pid", "--fork", "--kill-child", "--mount-proc"  # no waker is the machine's
TRACER = shlex.join(COMMAND)
MS = 1_000_000


def alone(script, directory, env=None):
    """Runs a shell script in a PID namespace, whose end is that of all it started."""
    env = ENVIRONMENT | (env or {})
    options = {"env": env, "cwd": directory, "timeout": 4 * PATIENCE, "text": True}
    command = [*ALONE, "sh", "-ec", f"{script}\nexit"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def objects(session, kind, *options):
    done = run("-i", session, "--format", "json", *options, check=True)
    return [one for one in map(json.loads, done.stdout.splitlines()) if one["type"] == kind]


def causes(session, filter=None):
    return objects(session, "cause", "--report", "why", *(["--filter", filter] if filter else []))


def findings(session):
    return {one["rule"]: one for one in reversed(objects(session, "finding", "--findings"))}


def line_of(remark):
    lines = (ROOT / "tests/workloads/delays.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"the line of {remark}" in line)


class OwnTimes(NamedTuple):
    took_ns: float
    cpu_ns: float
    queue_ns: float


def own_times(stderr, scenario):
    """What the workload measured."""
    return OwnTimes(
        *(float(ms) * MS for ms in re.search(f"times {scenario} (.*)", stderr)[1].split())
    )


@contextlib.contextmanager
def cpu_quota(percent):
    """A new cgroup. Gives the words that run a command in it."""
    root, name = Path("/sys/fs/cgroup"), f"ptrace-tui-quota-{os.getpid()}"
    if (root / "cpu/cpu.cfs_quota_us").exists():
        group, limit = root / "cpu" / name, "cpu.cfs_quota_us"
    else:
        group, limit = root / name, "cpu.max"
        (root / "cgroup.subtree_control").write_text("+cpu")
    group.mkdir()
    try:
        (group / limit).write_text(str(percent * 1000))
        yield f"""sh -c 'echo 0 >{group}/cgroup.procs; exec "$@"' -"""
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text(), "the cgroup to empty")
        group.rmdir()
