"""What Python's frames add to a call: `python -m tests.bench.python_frames`, as root."""

import statistics
import subprocess
import tempfile
from pathlib import Path

from ptrace_tui.store.stacks import all_stacks, stack_ids
from tests.support.pythons import WORKLOAD, python
from tests.support.running import COMMAND, ENVIRONMENT, load_session

PROGRAM = WORKLOAD.with_name("python_depth.py")
ROUNDS, FRAMES, CALLS, STRACE_CALLS = 5, 30, 5000, 20
SHAPES = {"A recursion": 0, "Functions of 1 module": 1, "Functions of 10 modules": 10}


def call_us(*command):
    """With the frames hidden, and in sight."""
    done = subprocess.run(list(map(str, command)), env=ENVIRONMENT, capture_output=True, check=True)
    return [float(word) / 1000 for word in done.stdout.split()]


def check(path):
    """Every call has its stack, and every frame."""
    session = load_session(path)
    ids, stacks = stack_ids(session, 0, session.columns.stop), all_stacks(session)
    depths = [sum(f.language == "python" for f in stacks[n].frames) for n in ids[ids > 0].tolist()]
    assert depths.count(FRAMES) == CALLS, f"only {depths.count(FRAMES)} calls have every frame"
    session.close()


def one_round(interpreter, modules, session):
    """What Python's frames add; and all that we add, and strace."""
    session.unlink(missing_ok=True)
    _, alone = call_us(interpreter, PROGRAM, CALLS, modules)
    ours = *COMMAND, "-k", "-e", "getppid", "-w", session
    native, whole = call_us(*ours, interpreter, PROGRAM, CALLS, modules)
    check(session)
    strace = "strace", "-k", "-e", "getppid", "-o", "/dev/null"
    _, theirs = call_us(*strace, interpreter, PROGRAM, STRACE_CALLS, modules)
    return whole - native, whole - alone, theirs - alone


def main():
    print(
        f"| Python | {FRAMES} frames | They add, µs (goal 5) | `-k` in all | `strace -k` | Ratio |"
    )
    print("|---|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        session = Path(directory) / "session.ptui"
        for name in "3.9", "distribution", "3.12", "3.14":
            for shape, modules in SHAPES.items():
                rounds = [one_round(python(name), modules, session) for _ in range(ROUNDS)]
                added, ours, strace = map(statistics.median, zip(*rounds, strict=True))
                figures = f"{added:.1f} | {ours:.1f} | {strace:,.0f} | {strace / ours:,.0f}"
                print(f"| {name} | {shape} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
