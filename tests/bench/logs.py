"""Opening a log of strace of a million lines, and how like strace's the lines of --strace are.

python -m tests.bench.logs [LINES]
"""

import contextlib
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.screen import Terminal, row
from tests.support.running import COMMAND, ENVIRONMENT, load_session
from tests.support.strace_lines import STRACE, compare, programs

ROUNDS = 3
# Each path is another, and several processes run at once, so that calls are split.
WORK = "while :; do find /usr -ls | grep -c x; done"


def record(path, lines):
    words = [*STRACE, "-f", "-tt", "-T", "-o", f"|head -n {lines} >{path}; kill $PPID"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    script = f"trap 'kill 0' EXIT; {shlex.join([*words, '-I', '1', 'sh', '-c', WORK])}"
    subprocess.run(["sh", "-c", script], env=ENVIRONMENT, start_new_session=True, **quiet)
    with open(path) as log:
        assert sum(1 for _ in log) == lines


def seconds(*command):
    began = time.perf_counter()
    subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True)
    return time.perf_counter() - began


def first_page(home, *args):
    with contextlib.closing(Terminal(home, *args)) as terminal:
        return terminal.wait(r" 0\.\d{6} ", terminal.began)


def opening(home, lines):
    log, saved = home / "log", home / "saved"
    record(log, lines)
    peer = sys.executable, "-m", "strace_process_tree", log
    rounds = [
        (
            seconds(*COMMAND, "-i", log, "-w", saved),
            seconds(*COMMAND, "-i", log, "-s"),
            seconds(*peer),
            first_page(home, "-i", log),
            first_page(home, "--demo"),
        )
        for _ in range(ROUNDS)
    ]
    saving, summing, tree, page, demo = map(statistics.median, zip(*rounds, strict=True))
    assert load_session(saved).totals.syscalls > lines // 2
    print(f"| {lines:,} lines, {log.stat().st_size >> 20} MiB | Figure | Goal |\n|---|---|---|")
    for label, took in (("`-w`", saving), ("`-s`", summing)):
        figure = f"{lines / took:,.0f} lines a second, {took / tree:.1f}× strace-process-tree"
        row(f"{label}, from start to exit", figure, "100,000")
    row("the first page", f"{page:.2f} s; the demo's takes {demo:.2f} s", "1 s")


def likeness(work):
    print("\n| Lines of `--strace -f` that equal strace's | Figure | Goal |\n|---|---|---|")
    with programs(work) as commands:
        for name, command in commands.items():
            shares = [compare(["-f"], command, work)[0] for _ in range(ROUNDS)]
            row(name, f"{statistics.median(shares):.1%}", "98%")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        opening(Path(name), int(next(iter(sys.argv[1:]), 1_000_000)))
        Path(name, "work").mkdir()
        likeness(Path(name, "work"))
