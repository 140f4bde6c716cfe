"""How many of the values that strace names we name too: `python -m tests.bench.system_programs`.

It needs root. STRACE names the strace to run. The status is 1 if a value differs, or if a
program is below the goal.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.named_values import Tally
from tests.support.system_programs import PROGRAMS, STRACE, compare, record

GOAL = 0.97


def line(name, tally):
    figures = f"{tally.named.total():,} | {tally.share():.1%} | {len(tally.named):,}"
    return f"| {name} | {figures} | {tally.share_of_names():.1%} | {len(tally.differences)} |"


def main(programs):
    with tempfile.TemporaryDirectory() as directory:
        record(Path(directory), programs)
        tallies = {name: compare(Path(directory), name) for name in programs}
    print(subprocess.check_output([*STRACE, "-V"], text=True).splitlines()[0], end="\n\n")
    print("| Program | Values | Named by us | Different names | Named by us | Differ |")
    print("|---|---|---|---|---|---|")
    whole = Tally()
    for name, tally in tallies.items():
        print(line(name, tally))
        whole.named += tally.named
        whole.missed += tally.missed
        whole.differences += tally.differences
    print(line("all", whole), end="\n\n")
    print("Not named:", ", ".join(f"{name} ({n})" for name, n in whole.missed.most_common()))
    print(*whole.differences, sep="\n")
    return int(bool(whole.differences) or min(map(Tally.share, tallies.values())) < GOAL)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or PROGRAMS))
