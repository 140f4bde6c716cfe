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

_FIELDS = [
    ("unsigned short common_type", 0, 2, 0),
    ("int level", 8, 4, 1),
    ("__data_loc char[] path", 12, 4, 0),
    ("char tag[TAG_LENGTH]", 16, 8, 0),
    ("const char * why", 24, 8, 0),
    ("s16 steps[3]", 32, 6, 1),
    ("unsigned short state", 38, 2, 0),
    ("__rel_loc u32[] counts", 40, 4, 0),
    ("__u8 peer[4]", 44, 4, 0),
    ("void * where", 48, 8, 0),
    ("struct odd pair[ODD]", 56, 6, 0),
]
DESCRIPTION = (  # of a tracepoint that no kernel has
    "name: made_up\nID: 7\nformat:\n"
    + "".join("\tfield:{};\toffset:{};\tsize:{};\tsigned:{};\n".format(*one) for one in _FIELDS)
    + '\nprint fmt: "%*d 100%% \\"%s\\", %s %pI4", 3, REC->level, REC->why, '
    + '__print_symbolic(REC->state, { 1, "A,\x1b" }, { 1 << 1, "B" }), (char *)REC->peer\n'
)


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
