"""The ptrace engine's cost beside strace's, which it should keep within 3 times of.

python -m tests.bench.ptrace [--rounds N]
"""

import argparse
import tempfile
from pathlib import Path

from tests.bench.loads import Load, compile_workload, make_tree
from tests.bench.peers import measure
from tests.bench.tracers import PEERS, UNTRACED, Tracer
from tests.support.running import COMMAND

PTRACE = Tracer("ptrace", [*COMMAND, "--engine", "ptrace", "-w", "session"])
STRACE = Tracer("strace", next(tracer.command for tracer in PEERS if tracer.name == "strace"))
CALLS = 10_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    print("| load | untraced | strace | --engine ptrace | × strace |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        storm = compile_workload("storm", directory)
        compile_workload("timed", directory)
        make_tree(directory)
        dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={CALLS // 2}", "status=none"]
        loads = [
            Load("storm, ns a call", [storm, CALLS], directory, CALLS),
            Load("dd, ns a call", dd, directory, CALLS),
            Load(
                "find, ms", ["find", *(f"tree/package{n}" for n in range(10)), "-empty"], directory
            ),
        ]
        for load in loads:
            report(load, STRACE, PTRACE, rounds)
        report(
            Load("storm left out by -e, ns a call", [storm, 100 * CALLS], directory, 100 * CALLS),
            Tracer("strace", [*STRACE.command, "--seccomp-bpf", "-e", "chdir"]),
            Tracer("ptrace", [*PTRACE.command, "-e", "chdir"]),
            rounds,
        )


def report(load, theirs, ours, rounds):
    costs, _, _ = measure(load, [UNTRACED, theirs, ours], rounds)
    cells = " | ".join(f"{cost:,.0f}" for cost in costs.values())
    print(f"| {load.name} | {cells} | {costs[ours.name] / costs[theirs.name]:.2f} |", flush=True)


if __name__ == "__main__":
    main()
