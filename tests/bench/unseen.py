"""What io_uring, page faults and tracepoints cost: `python -m tests.bench.unseen`, as root."""

import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.bench.why import compare, output_of, traced
from tests.support.delays import ALONE
from tests.support.running import COMMAND, ROOT

WITHOUT_RINGS = ["-e", "!io_uring"]


def build(directory, name, *libraries):
    flags = "-O2", "-g", "-pthread", "-D_GNU_SOURCE"
    source = ROOT / "tests/workloads" / f"{name}.c"
    subprocess.run(["gcc", *flags, source, "-o", directory / name, *libraries], check=True)
    return directory / name


def under(command, tracer):
    """Nanoseconds, as the workload measured them."""
    return output_of(*ALONE, *tracer, *command)


def start_up_ms(options):
    """From our start to the command's. The least of a few, since nothing makes it shorter."""

    def once():
        began = time.time()
        return output_of(*ALONE, *COMMAND, "-o", os.devnull, *options, "date", "+%s.%N") - began

    return 1000 * min(once() for _ in range(5))


def main():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        ours = [*COMMAND, "-w", directory / "session"]
        perf = ["perf", "trace", "-o", os.devnull]
        print("| Measure | Without | Added | Goal |\n|---|--:|--:|--:|")

        reads = partial(under, (build(directory, "uring", "-luring"), "reads", 2_000_000))
        compare("An operation of io_uring", reads, [], ours, "ns", "1 µs")
        theirs = [*perf, "-e", "io_uring:io_uring_submit_*,io_uring:io_uring_complete"]
        compare("perf trace, on its two tracepoints", reads, [], theirs, "ns", "")

        switches = partial(traced, directory, (build(directory, "delays"), "switches", 100_000))
        compare("Two calls, for having io_uring on", switches, WITHOUT_RINGS, [], "ns", "0")
        compare("The start, for having io_uring on", start_up_ms, WITHOUT_RINGS, [], "ms", "5%")

        faults = partial(under, (build(directory, "faults"), "storm", 300_000))
        compare("A minor fault, under -F all", faults, [], [*ours, "-F", "all"], "ns", "")
        compare("A minor fault, under -F maj", faults, [], [*ours, "-F", "maj"], "ns", "")
        compare("perf trace -F all", faults, [], [*perf, "-F", "all"], "ns", "")

        if os.uname().machine == "x86_64":
            event = ["-e", "exceptions:page_fault_user"]
            compare("A tracepoint", faults, [], [*ours, *event], "ns", "")
            compare("perf trace, the same", faults, [], [*perf, *event], "ns", "")


if __name__ == "__main__":
    main()
