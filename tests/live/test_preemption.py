"""Kernels that preempt BPF programs. tests/guest/test_preemption.py has the real thing."""

import os
import subprocess
import sys

import pytest

from ptrace_tui.collector.bpf.tracepoints import perf_numbers, preempts_programs
from ptrace_tui.collector.perf_events import TRACEPOINT, PerfEvent
from tests.support.running import (
    COMMAND,
    ENVIRONMENT,
    PATIENCE,
    ROOT,
    SAY_IT_PREEMPTS,
    children,
    count_calls,
    load_session,
    read_json,
)

pytestmark = pytest.mark.privileged

# The first child leaves its id and its task's address behind, for the strangers to get.
HEIRS = """
mkfifo pid go
"$@" -e getppid -w s sh -c "$CHURN 50 </dev/null; sh -c 'echo \\$\\$' >pid; read go <go" &
read stale <pid
while [ -e /proc/$stale ]; do sleep 0.01; done
echo $((stale - 1)) >/proc/sys/kernel/ns_last_pid
$CHURN 500 </dev/null
echo >go
wait $!
"""

EXECVE_PRETENDS = """
import ctypes, os, struct
number = {"x86_64": 59, "aarch64": 221}[os.uname().machine]
rules = (0x20, 0, 0, 0), (0x15, 0, 1, number), (6, 0, 0, 0x50000), (6, 0, 0, 0x7FFF0000)
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))
libc = ctypes.CDLL(None)
assert libc.prctl(22, 2, struct.pack("HP", len(rules), ctypes.addressof(code))) == 0
assert libc.execv(b"/bin/false", None) == 0
"""


def after(preparation, *command):
    """The command, in mount and PID namespaces that are prepared for it."""
    namespaces = "unshare", "--mount-proc", "--pid", "--fork", "--kill-child"
    return [*namespaces, "sh", "-c", f'{preparation} && exec "$@"', "sh", *map(str, command)]


def skipping(program, header, directory):
    """A preparation after which the program does nothing, as when the kernel skips it."""
    original = ROOT / "bpf" / header
    start = f"int {program}(struct bpf_raw_tracepoint_args *context)\n{{\n"
    assert start in original.read_text()
    (directory / header).write_text(original.read_text().replace(start, f"{start}return PASS_ON;"))
    return f"mount --bind {header} {original}"


def finish(command, directory, **variables):
    options = {"cwd": directory, "env": ENVIRONMENT | variables, "timeout": PATIENCE}
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True, **options)


def programs_run(directory):
    rows = read_json(directory / "rows.jsonl")
    return [row["argv"][0] for row in rows if row.get("event") == "exec"]


def test_through_perf_all_is_recorded_and_other_tools_still_see_it(build, spawn, tmp_path):
    script = f"echo; read go; {build('storm')} 3000 3; {build('churn')} processes 20 </dev/null"
    tracer = *COMMAND, "-e", "getppid", "-w", "s", "sh", "-c", f"{script}; exit"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    outer = spawn(*after(SAY_IT_PREEMPTS, *tracer), **pipes)
    assert outer.stdout.readline() == b"\n"

    (viewer,) = children(outer.pid)
    search = ["grep", "-rsl", "link_type:.perf", *(f"/proc/{p}/fdinfo" for p in children(viewer))]
    links = len(subprocess.run(search, capture_output=True).stdout.split())
    system = os.uname()
    assert links == (4 if preempts_programs(system.release, system.version, "(full)", "") else 0)

    counter = PerfEvent(TRACEPOINT, perf_numbers()["sys_exit"]).open(tid=0)
    with open(counter, "rb", buffering=0) as counted:
        for _ in range(100):
            os.getppid()
        assert int.from_bytes(counted.read(8), "little") >= 100

    outer.communicate(b"\n", timeout=PATIENCE)
    session = load_session(tmp_path / "s")
    assert count_calls(session, "getppid") == 1 + 3000 + 20  # the shell makes one
    assert [process.wait_status for process in session.processes.values()] == [0] * 23


def test_a_skipped_exec_still_starts_the_workload_and_is_a_row(tmp_path):
    tracer = *COMMAND, "-e", "execve", "-o", "rows.jsonl", "sh", "-c", "env true; exit"
    finish(after(skipping("on_sched_process_exec", "exec.h", tmp_path), *tracer), tmp_path)
    assert programs_run(tmp_path) == ["sh", "env", "true"]


def test_an_execve_that_seccomp_answers_with_0_starts_no_program(tmp_path):
    finish([*COMMAND, "-o", "rows.jsonl", sys.executable, "-Sc", EXECVE_PRETENDS], tmp_path)
    assert programs_run(tmp_path) == [sys.executable]


def test_skipped_exits_neither_hold_up_the_end_nor_get_strangers_traced(build, tmp_path):
    preparation = skipping("on_sched_process_exit", "processes.h", tmp_path)
    command = after(preparation, "sh", "-c", HEIRS, "sh", *COMMAND)
    finish(command, tmp_path, CHURN=f"{build('churn')} processes")
    session = load_session(tmp_path / "s")
    assert session.end.reason == "exited"
    assert count_calls(session, "getppid") == 50 + 2  # each shell makes one
