"""What -k costs: `python -m tests.bench.stacks`, as root."""

import resource
import subprocess
import tempfile
import time
from pathlib import Path

from ptrace_tui.store.opening import open_session
from ptrace_tui.store.stacks import stack_ids
from tests.support.running import ROOT, run

REPEATS = 3


def measure(program, calls, *options):
    """The best wall and CPU seconds of a recording, the stacks it has, and the distinct ones."""
    path, results = program.with_name("session.ptui"), []
    for _ in range(REPEATS):
        path.unlink(missing_ok=True)
        wall, cpu = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run(*options, "-e", "*access*", "-w", path, program, calls, check=True)
        wall = time.monotonic() - wall
        cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu
        session = open_session(str(path))
        session.refresh()
        ids = stack_ids(session, 0, session.columns.stop)
        session.close()
        results.append((wall, cpu, int((ids > 0).sum()), len(set(ids.tolist()) - {0})))
    return min(results)


def main():
    with tempfile.TemporaryDirectory() as directory:
        program, source = Path(directory) / "stacks", ROOT / "tests/workloads/stacks.c"
        flags = "-O2", "-g", "-fomit-frame-pointer", "-pthread"
        subprocess.run(["gcc", *flags, source, "-o", program], check=True)
        print("| Calls | With a stack | Distinct | Time that -k adds | CPU that -k adds | Goal |")
        print("|---|---|---|---|---|---|")
        for calls, goal in ((4, ""), (10_000, "under 2 s"), (200_000, "")):
            plain_wall, plain_cpu, _, _ = measure(program, calls)
            wall, cpu, stacks, distinct = measure(program, calls, "-k")
            added = f"{wall - plain_wall:.2f} s | {cpu - plain_cpu:.2f} s"
            # The loader makes one call of its own.
            print(f"| {calls + 1:,} | {stacks:,} | {distinct} | {added} | {goal} |")


if __name__ == "__main__":
    main()
