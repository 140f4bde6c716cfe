"""What --sched, --sample and --report why cost: `python -m tests.bench.why`, as root."""

import os
import statistics
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from ptrace_tui.system.bpf import (
    RAW_TRACEPOINT_PROGRAM,
    attach_raw_tracepoint,
    load_program,
)
from tests.bench.floor import RETURN_ZERO
from tests.support.delays import ALONE
from tests.support.running import COMMAND, ENVIRONMENT, ROOT, load_session, run, wait_until

ROUNDS = 7
TRACEPOINTS = "sched_switch", "sched_waking"
_MAKEFILE = f"""
.PHONY: all
all: $(addsuffix .o,$(shell seq 20))
%.o: ; gcc -O2 -g -D_GNU_SOURCE -c {ROOT}/tests/workloads/delays.c -o /dev/null
"""
_TIMED_BUILD = 'began=$(date +%s%3N); make -sC "$0" -j$(nproc); echo $(($(date +%s%3N) - began))'


def output_of(*command):
    words = list(map(str, command))
    return float(subprocess.run(words, env=ENVIRONMENT, capture_output=True, check=True).stdout)


def traced(directory, command, options):
    return output_of(*ALONE, *COMMAND, "-w", directory / "session", *options, *command)


def quartile_of(command):
    """The lower one of many short runs, since the difference is small beside the noise."""
    return statistics.quantiles(output_of(*command) for _ in range(40))[0]


def under_empty_programs(command, names):
    program = load_program(RAW_TRACEPOINT_PROGRAM, RETURN_ZERO, 0, 0)
    descriptors = [program, *(attach_raw_tracepoint(program, name) for name in names)]
    try:
        return quartile_of(command)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def beside(directory, command, options):
    """The command is not traced, but another process is."""
    session = directory / "beside"
    session.unlink(missing_ok=True)
    words = [*ALONE, *COMMAND, "-w", session, *options, "cat"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, env=ENVIRONMENT):
        wait_until(session.exists)
        time.sleep(0.3)
        return quartile_of(command)


def compare(title, measure, without, with_them, unit, goal):
    """The two take turns, and the median is of the differences within a round."""
    measure(with_them)  # compiles
    pairs = [(measure(without), measure(with_them)) for _ in range(ROUNDS)]
    before = statistics.median(first for first, _ in pairs)
    added = statistics.median(second - first for first, second in pairs)
    figures = f"{before:,.0f} {unit} | {added:,.0f} {unit}, {added / before:.1%}"
    print(f"| {title} | {figures} | {goal} |", flush=True)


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
        switches, spins = (program, "switches", 100_000), (program, "spins", 10000)
        short, quiet = (program, "switches", 3000), ["--no-syscalls"]
        print("| Measure | Without | Added | Goal |\n|---|--:|--:|--:|")
        target, other = partial(traced, directory, switches), partial(beside, directory, short)
        for how, options in (("with its calls", []), ("with --no-syscalls", quiet)):
            title = f"--sched, a target's switch, {how}"
            compare(title, target, options, [*options, "--sched"], "ns", "1 µs")
        compare("--sched, another process's switch", other, [], ["--sched"], "ns", "100 ns")
        floor = partial(under_empty_programs, short)
        compare("Empty programs on its two tracepoints", floor, [], TRACEPOINTS, "ns", "")
        computing = partial(traced, directory, spins)
        compare("--sample, a thread that computes", computing, [], ["--sample"], "ms", "2%")
        peer = lambda tracer: output_of(*tracer, *spins)  # noqa: E731
        perf = ["perf", "record", "-F499", "-e", "cpu-clock", "--call-graph=dwarf"]
        compare("perf record, the same", peer, [], [*perf, "-o", directory / "perf"], "ms", "")
        (directory / "Makefile").write_text(_MAKEFILE)
        build = "sh", "-c", _TIMED_BUILD, directory
        building = partial(traced, directory, build)
        compare("--sample, a build on every CPU", building, [], ["--sample"], "ms", "")
        time_why(directory, program)


if __name__ == "__main__":
    main()
