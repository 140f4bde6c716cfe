"""What tests/workloads/tracepoints.c must show."""

import signal
import subprocess
from collections import Counter

COUNT = 40
STEADY = (  # each fires as often in every run
    "task:task_rename",
    "signal:signal_generate",
    "syscalls:sys_enter_getpgid",
    "sock:inet_sock_set_state",
    "sched:sched_process_exec",
)
CHOSEN = ",".join([*STEADY, "sched:sched_process_exit", "raw_syscalls:sys_enter", "rcu:rcu_util*"])


def args_of(rows, name):
    return [row["args"] for row in rows if row["type"] == "tracepoint" and row["name"] == name]


def counts_of(rows):
    return Counter(row["name"] for row in rows if row["type"] == "tracepoint")


def counts_of_perf(program):
    """In a mount namespace, since perf mounts tracefs if it has to."""
    command = ["unshare", "--mount", "perf", "stat", "-x,", "-e", ",".join(STEADY)]
    done = subprocess.run([*command, program, str(COUNT)], capture_output=True, text=True)
    lines = [line.split(",") for line in done.stderr.splitlines()]
    return {line[2]: int(line[0]) for line in lines if line[2:] and line[2] in STEADY}


def check_fields(rows, program):
    names = [args["newcomm"] for args in args_of(rows, "task:task_rename")]
    assert names == ["tracepoints", *(f'name "{index}"' for index in range(COUNT))]
    [executed] = args_of(rows, "sched:sched_process_exec")
    assert executed["filename"] == str(program)
    assert len(args_of(rows, "sched:sched_process_exit")) == 1
    sent = [(args["sig"], args["code"]) for args in args_of(rows, "signal:signal_generate")]
    assert sent[:COUNT] == [(signal.SIGWINCH, 0)] * COUNT
    assert {args["pid"] for args in args_of(rows, "syscalls:sys_enter_getpgid")} == {-5}
    registers = [args["args"] for args in args_of(rows, "raw_syscalls:sys_enter")]
    assert registers.count([2**64 - 5, 2, 3, 4, 5, 2**64 - 1]) == COUNT
    listens, _ = (row for row in rows if row.get("name") == "sock:inet_sock_set_state")
    assert (listens["args"]["saddr"], listens["args"]["newstate"]) == ([127, 0, 0, 1], 10)
    assert "newstate: TCP_LISTEN" in listens["text"]
    assert "saddr: 127.0.0.1, " in listens["text"]
    assert "Start context switch" in {args["s"] for args in args_of(rows, "rcu:rcu_utilization")}
