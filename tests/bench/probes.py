"""How long a probe takes to resolve, and what a hit costs: python -m tests.bench.probes"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.running import ENVIRONMENT, run

SYMBOLS = 200_000
PER_UNIT = 500
RUNS = 5
CALLS = 200_000

# A new process each time, so that nothing is cached. Imports are not counted.
RESOLVE = """
import sys, time
from ptrace_tui.probes.binaries import Owners
from ptrace_tui.probes.resolver import Resolver
start = time.perf_counter()
(site,) = Resolver().resolve(sys.argv[1], Owners())
print(time.perf_counter() - start, len(site.values.fetches))
"""
LOOP = f"""
#include <stdio.h>
#include <time.h>
__attribute__((noipa)) long next(long value) {{ return value + 1; }}
int main(void)
{{
    struct timespec start, stop;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    for (long value = 0; value < {CALLS};)
        value = next(value);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &stop);
    printf("%f", (stop.tv_sec - start.tv_sec) * 1e9 + (stop.tv_nsec - start.tv_nsec));
}}
"""


def compile_c(source, output, *flags):
    command = ["gcc", "-g", "-xc", "-", "-o", output, *flags]
    subprocess.run(command, input=source, text=True, check=True)


def large_library(directory):
    """One compiled unit, linked many times under new names: each function has DWARF."""
    body = "".join(f"int f{n}(int a, char *b) {{ return a + {n}; }}\n" for n in range(PER_UNIT))
    compile_c(body, directory / "unit.o", "-c", "-fPIC")
    units = [directory / f"u{index}.o" for index in range(SYMBOLS // PER_UNIT)]
    for unit in units:
        subprocess.run(
            ["objcopy", f"--prefix-symbols={unit.stem}_", directory / "unit.o", unit], check=True
        )
    subprocess.run(["gcc", "-shared", *units, "-o", directory / "large.so"], check=True)
    return f"{directory}/large.so:{units[-1].stem}_f{PER_UNIT - 1}%return"


def resolve(spec):
    runs = [
        subprocess.check_output([sys.executable, "-c", RESOLVE, spec]).split() for _ in range(RUNS)
    ]
    return f"{statistics.median(float(seconds) for seconds, _ in runs):.2f} s", int(runs[0][1])


def hit_cost(directory, suffix):
    program = directory / "loop"
    compile_c(LOOP, program, "-O2")
    probe = f"{program}:next{suffix}"
    done = run("--no-syscalls", "--probe", probe, "-w", directory / f"{len(suffix)}.ptui", program)
    assert done.returncode == 0, done.stderr
    untraced = subprocess.check_output([program], env=ENVIRONMENT)
    return f"{(float(done.stdout) - float(untraced)) / CALLS:,.0f} ns"


def main():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        specs = {
            "`libc:getenv%return`": ("libc:getenv%return", "0.5 s"),
            "`libc:malloc%return`": ("libc:malloc%return", "0.5 s"),
            f"A function among {SYMBOLS:,}": (large_library(directory), "2 s"),
            "`vfs_read%return`": ("vfs_read%return", ""),
        }
        print("| Resolving | Median | Goal | Typed arguments found |\n|---|---|---|---|")
        for label, (spec, goal) in specs.items():
            seconds, arguments = resolve(spec)
            print(f"| {label} | {seconds} | {goal} | {arguments} |", flush=True)
        if os.geteuid() == 0:
            print("\n| A user probe | CPU time added to a call |\n|---|---|")
            print(f"| Entry | {hit_cost(directory, '')} |")
            print(f"| Entry and return | {hit_cost(directory, '%return')} |")


if __name__ == "__main__":
    main()
