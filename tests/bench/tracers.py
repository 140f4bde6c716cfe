"""The tracers that are compared: how each is started, and how to tell what it lost."""

import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.support.running import COMMAND, SAY_IT_PREEMPTS, load_session

# perf and bpftrace need tracefs, which is mounted for them alone.
_TRACEFS = [
    "unshare",
    "-m",
    "sh",
    "-c",
    'mount -t tracefs none /sys/kernel/tracing; exec "$@"',
    "-",
]

# One line for each call of the workload and its children, with raw arguments.
_BPFTRACE = """
BEGIN { @ours[cpid] = 1; }
tracepoint:sched:sched_process_fork /@ours[tid]/ { @ours[args->child_pid] = 1; }
tracepoint:sched:sched_process_exit { delete(@ours[tid]); }
tracepoint:raw_syscalls:sys_enter /@ours[tid]/ { @start[tid] = nsecs; @first[tid] = args->args[0]; }
tracepoint:raw_syscalls:sys_exit /@start[tid]/ {
    printf("%d %d(%lx) = %d %d\\n", tid, args->id, @first[tid], args->ret, nsecs - @start[tid]);
}
"""
_AS_ONE_WORD = 'exec bpftrace -o out -e "$0" -c "$*"'


def _sum_of(pattern, *files):
    def lost(directory):
        texts = ((directory / name).read_text(errors="replace") for name in files)
        return sum(int(count) for text in texts for count in re.findall(pattern, text))

    return lost


def _perf_record_lost(directory):
    stats = ["perf", "report", "--stats", "-i", directory / "out"]
    text = subprocess.run(stats, capture_output=True, text=True).stdout
    return max(map(int, re.findall(r"LOST(?:_SAMPLES)? events:\s+(\d+)", text)), default=0)


@dataclass
class Tracer:
    name: str
    command: list
    lost: Callable[[Path], int] = lambda directory: 0
    slow: bool = False


UNTRACED = Tracer("untraced", [])
FLOOR = Tracer("empty programs", [sys.executable, str(Path(__file__).with_name("floor.py"))])
OURS = Tracer(
    "ptrace-tui",
    [*COMMAND, "-w", "session"],
    lambda d: load_session(d / "session").totals.lost_calls,
)
THROUGH_PERF = Tracer(
    "ptrace-tui through perf",
    ["unshare", "-m", "sh", "-c", f'{SAY_IT_PREEMPTS}; exec "$@"', "-", *OURS.command],
    OURS.lost,
)
COUNTING = Tracer("ptrace-tui -s", [*COMMAND, "-s"], _sum_of(r"(\d+) \w+ \w+ lost", "log"))
PEERS = [
    Tracer(
        "perf trace record",
        [*_TRACEFS, "perf", "trace", "record", "-o", "out", "--"],
        _perf_record_lost,
    ),
    Tracer(
        "bpftrace",
        [*_TRACEFS, "sh", "-c", _AS_ONE_WORD, _BPFTRACE],
        _sum_of(r"Lost (\d+) events", "out", "log"),
        slow=True,
    ),
    Tracer(
        "perf trace",
        [*_TRACEFS, "perf", "trace", "-o", "out", "--"],
        _sum_of(r"LOST (\d+) events", "out", "log"),
        slow=True,
    ),
    Tracer("strace", ["strace", "-f", "-y", "-T", "-s", "256", "-o", "out"], slow=True),
]
