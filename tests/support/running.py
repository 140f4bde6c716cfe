"""Running the product as a user does."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ptrace_tui.store.opening import open_session
from ptrace_tui.system import procfs

ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "ptrace_tui"]
# Nothing of the machine's own environment reaches a workload or a recorded file.
ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "LC_ALL": "C.UTF-8",
    "PTRACE_TUI_NO_SCAN": "1",
}
X86 = os.uname().machine == "x86_64"
PATIENCE = float(os.environ.get("PTRACE_TUI_PATIENCE", "60"))  # seconds; a guest needs more
# In a mount namespace, makes the collector attach as it does where programs are preempted.
SAY_IT_PREEMPTS = (
    "mount -t tmpfs none /sys/kernel/debug && mkdir /sys/kernel/debug/sched && "
    "echo '(full) lazy' >/sys/kernel/debug/sched/preempt"
)


def run(*args, env=None, **options):
    """Runs ptrace-tui to its end, with its output captured as text."""
    defaults = {"capture_output": True, "text": True, "timeout": 2 * PATIENCE}
    if "input" not in options:
        defaults["stdin"] = subprocess.DEVNULL
    command = [*COMMAND, *map(str, args)]
    return subprocess.run(command, env=ENVIRONMENT | (env or {}), **defaults | options)


def wait_until(condition, what="the condition"):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def read_json(path):
    """The whole lines of a JSON Lines file, which may still be growing."""
    text = Path(path).read_text() if Path(path).exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


@dataclass
class Traced:
    rows: list
    session: Path
    status: int
    stdout: str
    stderr: str

    def of_type(self, kind):
        return [row for row in self.rows if row["type"] == kind]

    def calls(self, *names):
        return [row for row in self.of_type("syscall") if not names or row["name"] in names]

    @property
    def totals(self):
        assert self.rows[-1]["type"] == "totals"
        return self.rows[-1]


def trace_into(directory, *args, **options):
    """Traces in `directory`, and gives the JSON rows and the saved session."""
    rows, session = directory / "rows.jsonl", directory / "session.ptui"
    done = run("--format", "json", "-o", rows, "-w", session, *args, **{"cwd": directory} | options)
    assert session.exists(), done.stderr
    return Traced(read_json(rows), session, done.returncode, done.stdout, done.stderr)


def load_session(path):
    """The session as far as it is written."""
    session = open_session(str(path))
    session.refresh()
    return session


def count_calls(session, name):
    codes = [code for code, call in enumerate(session.calls) if call.name == name]
    return int(np.isin(session.columns.call, codes).sum())


def children(pid):
    return procfs.children_of(pid)


def descriptor_facts(pid):
    """The fdinfo fields of each descriptor. One that is closed meanwhile has none."""
    numbers = procfs.numbers_in(f"/proc/{pid}/fdinfo")
    return {number: procfs.fields_of(pid, f"fdinfo/{number}") for number in numbers}


def state(pid):
    """The scheduler's letter for a process: R runs, S sleeps, T is stopped, Z has ended."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def has_ended(pid):
    try:
        return state(pid) == "Z"
    except OSError:
        return True
