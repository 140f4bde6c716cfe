"""What decoding costs, with nothing remembered between rows: `python -m tests.bench.decoding`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ptrace_tui.decode.rows import decode
from ptrace_tui.report.values import values_of
from ptrace_tui.store.opening import open_session
from tests.support.running import run

WORKLOAD = "ls -lR /usr/include | wc; tar cf - /usr/include | wc; gcc -E -include stdio.h - | wc"
START_UP = """
import time
from ptrace_tui.syscalls.abi import machine_abis
start = time.process_time()
from ptrace_tui.syscalls.table import lookup
[lookup(abi, number).plan(abi, 256) for abi in machine_abis() for number in range(1024)]
print(time.process_time() - start)
"""


def seconds(work, rows):
    start = time.process_time()
    for row in rows:
        work(row)
    return time.process_time() - start


def main():
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "session")
        run("-w", path, "sh", "-c", WORKLOAD).check_returncode()
        session = open_session(str(path))
        session.refresh()
        rows = list(session.rows(range(session.columns.stop)))
    jobs = {
        "Decode": lambda row: decode(session, row),
        "Decode, as text": lambda row: decode(session, row).text(),
        "Decode, as JSON with its text": lambda row: values_of(session, row),
    }
    print(f"| {len(rows):,} rows of ls, tar and gcc | Rows a CPU-second |\n|---|---|")
    for label, work in jobs.items():
        print(f"| {label} | {len(rows) / min(seconds(work, rows) for _ in range(3)):,.0f} |")
    times = [float(subprocess.check_output([sys.executable, "-c", START_UP])) for _ in range(3)]
    print(f"\nLoading the table and making every plan: {min(times) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
