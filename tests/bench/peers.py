"""What tracing costs, beside strace, perf trace and bpftrace. Run it as root on an idle machine.

python -m tests.bench.peers [--rounds N] [--loads storm,find]
"""

import argparse
import statistics
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.bench.loads import make_loads
from tests.bench.tracers import COUNTING, FLOOR, OURS, PEERS, THROUGH_PERF, UNTRACED, Tracer
from tests.support.running import COMMAND, load_session, wait_until

EXCLUDED = Tracer("ptrace-tui, call excluded by -e", [*COMMAND, "-w", "session", "-e", "chdir"])
BYSTANDER = Tracer("ptrace-tui on another process", [])


def as_bystander(load):
    """The load's time while a sleeping process is traced."""
    session = load.directory / "other"
    session.unlink(missing_ok=True)
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as sleeper,
        subprocess.Popen([*COMMAND, "-w", session, "-p", str(sleeper.pid)]),
    ):
        try:
            wait_until(session.exists, "tracing to start")
            return load.seconds([])
        finally:
            sleeper.stdin.close()


def measure(load, tracers, rounds, every=3):
    """By tracer, the median cost and the most lost. Rounds interleave, so that drift hits all.

    The slow tracers, whose figures vary least, take every so many rounds.
    """
    costs, lost = defaultdict(list), defaultdict(int)
    size = None
    for number in range(rounds):
        for tracer in (t for t in tracers if not t.slow or number % every == 0):
            sized = load.smaller if tracer.slow and load.smaller else load
            (load.directory / "out").unlink(missing_ok=True)
            seconds = as_bystander(sized) if tracer is BYSTANDER else sized.seconds(tracer.command)
            costs[tracer.name].append(seconds * 1e9 / sized.calls if sized.calls else seconds * 1e3)
            lost[tracer.name] = max(lost[tracer.name], tracer.lost(load.directory))
            if tracer is OURS:
                session = load.directory / "session"
                size = session.stat().st_size / load_session(session).totals.syscalls
    return {name: statistics.median(values) for name, values in costs.items()}, lost, size


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--loads", type=lambda text: text.split(","))
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    tracers = [UNTRACED, FLOOR, OURS, THROUGH_PERF, COUNTING, *([] if options.no_peers else PEERS)]
    with tempfile.TemporaryDirectory() as directory:
        for load in make_loads(Path(directory)):
            if options.loads and load.name not in options.loads:
                continue
            extra = [EXCLUDED, BYSTANDER] if load.name == "storm" else []
            costs, lost, size = measure(load, tracers + extra, options.rounds)
            unit = "ns a call" if load.calls else "ms"
            print(f"\n| {load.name} | {unit} | × untraced | × floor | × ptrace-tui | lost |")
            print("|---|--:|--:|--:|--:|--:|")
            for name, cost in costs.items():
                ratios = " | ".join(f"{cost / costs[t.name]:.2f}" for t in (UNTRACED, FLOOR, OURS))
                print(f"| {name} | {cost:,.0f} | {ratios} | {lost[name]:,} |")
            print(f"\nThe session takes {size:.1f} B a call.", flush=True)


if __name__ == "__main__":
    main()
