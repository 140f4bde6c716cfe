"""Rows a second in each format, and how opening, filtering and summarising scale.

python -m tests.bench.output   (as root: the sessions are real traces)
"""

import os
import tempfile
import time
from pathlib import Path

import numpy as np

from ptrace_tui.query.filter import parse_filter
from ptrace_tui.report.formats import FORMATS
from ptrace_tui.report.summary import Summary
from ptrace_tui.store.opening import open_session
from tests.support.running import run

LOADS = {
    "dd bs=1": "dd if=/dev/zero of=/dev/null bs=1 count=500000 status=none",
    "find": "find /usr -type f -size +1G",
    "tar": "tar cf - /usr/include /usr/share | wc -c",
}
MOST_ROWS = 100_000
FILTERS = [
    "dur > 1ms",
    "name in (openat, read) and failed",
    'file ~ "/usr/include/*.h"',
    'data contains "Copyright"',
]


def record(directory, name, script):
    path = directory / f"{name.split()[0]}.ptui"
    rows = MOST_ROWS * (10 if name.startswith("dd") else 1)  # enough to outweigh the start-up
    done = run("-w", path, "--max-events", rows, "sh", "-c", script)
    assert path.exists(), done.stderr
    return path


def opened(path):
    session = open_session(str(path))
    session.keep_all()
    session.refresh()
    return session


def command_seconds(*args):
    """On the clock, and of CPU."""
    before = os.times()
    assert run(*args).returncode == 0
    spent = np.subtract(os.times(), before)
    return np.array([spent[4], spent[2] + spent[3]])


def print_rates(sessions):
    print("Thousands of rows a second (and a CPU-second), without the command's start-up.\n")
    print(f"| Session | Rows | {' | '.join(FORMATS)} |\n|---|--:|{'--:|' * len(FORMATS)}")
    output = {name: ("--format", name, "-o", os.devnull) for name in FORMATS}
    first = next(iter(sessions.values()))
    fixed = {n: command_seconds("-i", first, "--max-events", 1, *output[n]) for n in FORMATS}
    for load, path in sessions.items():
        rows = len(opened(path).columns)
        rates = [rows / (command_seconds("-i", path, *output[n]) - fixed[n]) for n in FORMATS]
        cells = [f"{clock / 1e3:.0f} ({cpu / 1e3:.0f})" for clock, cpu in rates]
        print(f"| {load} | {rows:,} | {' | '.join(cells)} |")


def repeated(path, calls):
    """A longer session with the same mix of calls: the chunks of rows, over and over."""
    session, data = opened(path), path.read_bytes()
    rows = b"".join(data[chunk.frame.offset : chunk.frame.end] for chunk in session.file.chunks)
    longer = path.with_suffix(f".{calls}")
    with longer.open("wb") as file:
        file.writelines([data, *[rows] * (calls // MOST_ROWS - 1)])
    return longer


def timed(work, *args):
    began = time.process_time()
    result = work(*args)
    return time.process_time() - began, result


def steps(path):
    seconds, session = timed(opened, path)
    found = {"open": seconds}
    for text in FILTERS:
        found[f"`{text}`"], _ = timed(parse_filter(text).mask, session, session.columns)
    found["summarise"], _ = timed(Summary(session).tally.add, session, session.columns)
    return len(session.columns), found | {"all": sum(found.values())}


def print_scaling(path):
    steps(path)  # the first use of each step loads code
    (few, small), (many, large) = (steps(repeated(path, calls)) for calls in (10**6, 10**7))
    print(f"\n| CPU ms | {few:,} rows | {many:,} rows | Ratio |\n|---|--:|--:|--:|")
    for step, seconds in small.items():
        longer = large[step]
        print(f"| {step} | {seconds * 1e3:.0f} | {longer * 1e3:.0f} | {longer / seconds:.1f} |")


def main():
    with tempfile.TemporaryDirectory() as directory:
        sessions = {name: record(Path(directory), name, script) for name, script in LOADS.items()}
        print_rates(sessions)
        print_scaling(sessions["tar"])


if __name__ == "__main__":
    main()
