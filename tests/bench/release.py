"""This checkout beside another, taking turns: python -m tests.bench.release CHECKOUT [WORD]

The other has its own .venv. With a word, only the lines that have it are measured.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from ptrace_tui.format.magic import MAGIC
from tests.bench.answers import write_session
from tests.bench.loads import make_loads
from tests.bench.output import LOADS, record
from tests.support.running import COMMAND, ENVIRONMENT

ROUNDS = 5


def command_seconds(arguments, program):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    began = time.monotonic()
    done = subprocess.run([*program, *map(str, arguments)], env=ENVIRONMENT, **quiet)
    assert done.returncode in (0, 1), arguments
    return time.monotonic() - began


def workload_seconds(load, program):
    return load.seconds([*program, "-w", "session"])


def measures(directory):
    for load in make_loads(directory):
        yield f"The workload's time under `-w`: {load.name}", partial(workload_seconds, load)
    large = write_session(directory / "large", 10_000_000)
    good = write_session(directory / "good", 1_000_000)
    bad = write_session(directory / "bad", 1_000_000, missing=7)
    tar = record(directory, "tar", LOADS["tar"])
    for session in (large, good, bad, tar):  # they hold nothing that version 1 lacks
        with open(session, "r+b") as file:
            file.write(MAGIC + (1).to_bytes(4, "little"))
    commands = {
        "`--help`": ["--help"],
        "Tracing `true`": ["-o", os.devnull, "true"],
        "Opening the demo": ["--demo", "--max-events", 1],
        "`-s`, 10M calls": ["-i", large, "-s"],
        "A filter, 10M calls": ["-i", large, "--filter", 'dur > 1s or data contains "nowhere"'],
        "`--findings`, 10M calls": ["-i", large, "--findings"],
        **{
            f"`--report {name}`, 10M calls": ["-i", large, "--report", name]
            for name in ("lookups", "requests", "time", "waits")
        },
        "`--diff`, 1M calls each": ["--diff", good, bad],
        **{
            f"100,000 of `tar`'s calls as {name}": ["-i", tar, "--format", name]
            for name in ("text", "json", "parquet")
        },
    }
    for label, arguments in commands.items():
        yield label, partial(command_seconds, arguments)


def main():
    other, word = Path(sys.argv[1]).resolve(), "".join(sys.argv[2:3])
    programs = [other / ".venv" / "bin" / "python", *COMMAND[1:]], COMMAND
    print(f"| Medians of {ROUNDS} | {other.name} (s) | This (s) | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as directory:
        for label, measure in measures(Path(directory)):
            if word in label:
                _, *rounds = ([measure(one) for one in programs] for _ in range(ROUNDS + 1))
                theirs, ours = map(statistics.median, zip(*rounds, strict=True))
                print(f"| {label} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
