"""Start-up time, loss at full speed with the screen open, and the collector's memory. As root.

python -m tests.bench.limits [start] [loss] [memory] [soak]      (soak takes 10 minutes)
"""

import contextlib
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.loads import compile_workload
from tests.support.running import COMMAND, children, count_calls, load_session, wait_until


def resident_mb(pid):
    return (
        int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
    )


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def collector_of(viewer):
    return next(
        c for c in children(viewer) if b"collector" in Path(f"/proc/{c}/cmdline").read_bytes()
    )


@contextlib.contextmanager
def screen(directory, *args):
    """Opens the screen in tmux; gives the viewer's pid and a function that reads the screen."""

    def tmux(*words):
        command = ["tmux", "-S", directory / "tmux", "-f", "/dev/null", *words]
        return subprocess.run(command, capture_output=True, text=True).stdout

    command = "exec " + shlex.join(map(str, [*COMMAND, *args]))
    pid = int(
        tmux("new-session", "-d", "-x", "160", "-y", "50", "-P", "-F", "#{pane_pid}", command)
    )
    try:
        yield pid, lambda: tmux("capture-pane", "-p")
    finally:
        tmux("kill-server")
        time.sleep(0.5)


def start(directory):
    def first_row():
        began = time.perf_counter()
        with screen(directory, "sleep", "5") as (_, text):
            wait_until(lambda: "openat" in text(), "the first rows")
            return time.perf_counter() - began

    def help_time():
        began = time.perf_counter()
        subprocess.run([*COMMAND, "--help"], stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    cold = []
    for _ in range(3):
        shutil.rmtree("/var/cache/ptrace-tui", ignore_errors=True)
        cold.append(first_row())
    print("| Start | s |\n|---|--:|")
    print(f"| First row on the screen | {statistics.median(first_row() for _ in range(5)):.2f} |")
    print(f"| The same, compiling | {statistics.median(cold):.2f} |")
    print(f"| `--help` | {statistics.median(help_time() for _ in range(9)):.3f} |\n")


def loss(directory, calls=10_000_000):
    print("| Busy threads | Calls a second | Recorded | Lost |\n|--:|--:|--:|--:|")
    for threads in (1, 2, 8):
        path, took = directory / f"loss{threads}", directory / f"took{threads}"
        workload = directory / "timed", took, directory / "storm", calls, threads
        with screen(directory, "-w", path, *workload) as (viewer, _):
            wait_until(lambda took=took: took.exists() and not children(viewer), "the storm to end")
        session = load_session(path)
        rate, recorded = calls / int(took.read_text()) * 1e9, count_calls(session, "getppid")
        print(f"| {threads} | {rate:,.0f} | {recorded:,} | {session.totals.lost_calls:,} |")
    print()


def memory(directory, calls=100_000_000):
    samples = []
    command = [*COMMAND, "-w", directory / "long", directory / "storm", str(calls)]
    with subprocess.Popen(command) as viewer:
        wait_until((directory / "long").exists, "tracing to start")
        collector = collector_of(viewer.pid)
        idle = cpu_seconds(collector)
        with contextlib.suppress(OSError):
            while viewer.poll() is None and (size := resident_mb(collector)):
                samples.append(size)
                busy = cpu_seconds(collector) - idle
                time.sleep(0.2)
    tenth = len(samples) // 10
    print(f"| Collector, over {calls:,} calls | |\n|---|--:|")
    print(f"| Memory after a tenth | {samples[tenth]:.0f} MiB |")
    print(f"| Memory at the end | {samples[-2]:.0f} MiB |")
    print(f"| CPU time a call | {busy / calls * 1e9:.0f} ns |")
    print(f"| Calls a second that one core of it holds | {calls / busy:,.0f} |\n")


def soak(directory, minutes=10, limit="256M"):
    def temporary_mb(viewer):
        files = []
        for link in Path(f"/proc/{viewer}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):  # closed meanwhile
                files.append(link.stat())
        return max(f.st_blocks for f in files if f.st_nlink == 0) * 512 / 2**20

    endless = "dd", "if=/dev/urandom", "of=/dev/null", "bs=32"
    print(f"| Minute, with --max-size {limit} | Viewer | Collector | File |\n|--:|--:|--:|--:|")
    with screen(directory, "--max-size", limit, *endless) as (viewer, text):
        wait_until(lambda: "urandom" in text(), "the first rows")
        collector = collector_of(viewer)
        for minute in range(1, minutes + 1):
            peaks = [0, 0, 0]
            for _ in range(120):
                now = resident_mb(viewer), resident_mb(collector), temporary_mb(viewer)
                peaks = list(map(max, peaks, now))
                time.sleep(0.5)
            print(f"| {minute} |", *(f"{peak:.0f} MiB |" for peak in peaks), flush=True)
        print(text().splitlines()[0], text().splitlines()[-2], sep="\n")


def main():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        for workload in ("storm", "timed"):
            compile_workload(workload, Path(name))
        jobs = {job.__name__: job for job in (start, loss, memory, soak)}
        for job in sys.argv[1:] or ("start", "loss", "memory"):
            jobs[job](Path(name))


if __name__ == "__main__":
    main()
