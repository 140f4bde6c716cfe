"""What --sched, --sample and --report why cost: `python -m tests.bench.why`, as root."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.running import COMMAND, ENVIRONMENT, ROOT, load_session, run, wait_until

ROUNDS = 9
ALONE = "unshare", "--pid", "--fork", "--kill-child", "--mount-proc"  # no waker is the machine's


def output_of(*command):
    words = list(map(str, command))
    return float(subprocess.run(words, env=ENVIRONMENT, capture_output=True, check=True).stdout)


def traced(directory, options, *command):
    return output_of(*ALONE, *COMMAND, "-w", directory / "session", *options, *command)


def beside_a_trace(directory, options, *command):
    """The command is not traced, but another process is."""
    session = directory / "beside"
    session.unlink(missing_ok=True)
    words = [*ALONE, *COMMAND, "-w", session, *options, "cat"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, env=ENVIRONMENT):
        wait_until(session.exists)
        time.sleep(0.3)
        return min(output_of(*command) for _ in range(3))


def compare(title, measure, without, with_them, unit, goal):
    """The two take turns, and the median is of the differences within a round."""
    measure(with_them)  # compiles
    pairs = [(measure(without), measure(with_them)) for _ in range(ROUNDS)]
    before, added = (
        statistics.median(v) for v in zip(*((a, b - a) for a, b in pairs), strict=True)
    )
    print(
        f"| {title} | {before:,.0f} {unit} | {added:,.0f} {unit}, {added / before:.1%} | {goal} |",
        flush=True,
    )


def time_why(directory, program):
    session = directory / "million"
    options = "--sched", "--sample", "-m", "64M", "-w", session
    output_of(*ALONE, *COMMAND, *options, program, "switches", 500_000)
    found = load_session(session)
    stints = sum(frame.rows for frame in found.scheduling.frames)
    times = []
    for _ in range(3):
        began = time.monotonic()
        run("-i", session, "--report", "why", check=True)
        times.append(time.monotonic() - began)
    print(
        f"\n--report why on {stints:,} switches and {found.totals.syscalls:,} calls: "
        f"{statistics.median(times):.1f} s (goal: 5 s). The session has "
        f"{sum(frame.size for frame in found.scheduling.frames) / stints:.1f} bytes a switch."
    )


def main():
    with tempfile.TemporaryDirectory() as name:
        directory, source = Path(name), ROOT / "tests/workloads/delays.c"
        program = directory / "delays"
        flags = "-O2", "-g", "-pthread", "-D_GNU_SOURCE"
        subprocess.run(["gcc", *flags, source, "-o", program], check=True)
        switches, spins = (program, "switches", 100_000), (program, "spins", 3000)
        quiet = ["--no-syscalls"]
        print("| Measure | Without | Added | Goal |\n|---|--:|--:|--:|")
        for title, options in (("with its calls", []), ("with --no-syscalls", quiet)):
            measure = lambda more: traced(directory, more, *switches)  # noqa: E731
            title = f"--sched, a target's switch, {title}"
            compare(title, measure, options, [*options, "--sched"], "ns", "1 µs")
        measure = lambda more: beside_a_trace(directory, more, *switches)  # noqa: E731
        compare("--sched, another process's switch", measure, [], ["--sched"], "ns", "100 ns")
        measure = lambda more: traced(directory, more, *spins)  # noqa: E731
        compare("--sample, a thread that computes", measure, [], ["--sample"], "ms", "2%")
        time_why(directory, program)


if __name__ == "__main__":
    main()
