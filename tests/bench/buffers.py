"""Per-CPU against per-thread buffers, attached with -p: python -m tests.bench.buffers"""

import statistics
import subprocess
import tempfile
from pathlib import Path

from ptrace_tui.query.filter import parse_filter
from ptrace_tui.units import format_size
from tests.bench.loads import compile_workload
from tests.support.crowds import ring_sizes
from tests.support.running import COMMAND, children, load_session, wait_until

ROUNDS = 3
LOADS = {
    "1 busy thread": (["flood", 1, 600_000], []),
    "2 threads waking each other": (["volley", 2, 60_000], []),
    "1,000 busy threads": (["flood", 1000, 600_000], []),
    "4 busy threads, `-m 16K`": (["flood", 4, 600_000], ["-m", "16K"]),
}


def measure(program, load, options):
    """ns a call, % of calls lost, % of the quiet thread's lost, and the bytes of the rings."""
    path = program.with_name("session")
    path.unlink(missing_ok=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([program, *map(str, load)], **pipes) as target:
        target.stdout.readline()
        command = [*COMMAND, "-w", path, "-p", str(target.pid), *options]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as tracer:
            wait_until(path.exists, "tracing to start")
            memory = sum(ring_sizes(*children(tracer.pid)))
            took, quiet = map(int, target.communicate()[0].split())
    session = load_session(path)
    kept = parse_filter("name == getuid").mask(session, session.columns).sum()
    lost = session.totals.lost_calls / (session.totals.lost_calls + session.totals.syscalls)
    return took / load[2], 100 * lost, 100 * (1 - kept / quiet), memory


def main():
    print("| Load | `--buffers` | ns a call | Calls lost | A quiet thread's lost | Rings |")
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        program = compile_workload("contend", Path(directory))
        for name, (load, options) in LOADS.items():
            runs = {"cpu": [], "pid": []}
            for mode in [*runs] * ROUNDS:
                runs[mode].append(measure(program, load, ["--buffers", mode, *options]))
            for mode, results in runs.items():
                ns, lost, quiet, memory = map(statistics.median, zip(*results, strict=True))
                figures = f"{ns:,.0f} | {lost:.1f}% | {quiet:.1f}% | {format_size(memory)}"
                print(f"| {name} | {mode} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
