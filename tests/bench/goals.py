"""The headline goals, beside other tracers and a release. As root, on an idle machine.

python -m tests.bench.goals CHECKOUT [--rounds N] [--only storm,calls,...] [--chart FILE.svg]

The checkout is of the release, and has its own .venv. Within a round everything takes turns.
"""

import argparse
import contextlib
import os
import shlex
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

from ptrace_tui.store.stacks import stack_ids
from tests.bench.chart import bar_chart
from tests.bench.limits import collector_of, cpu_seconds, screen
from tests.bench.loads import Load, Redis, compile_workload, make_loads
from tests.bench.peers import measure
from tests.bench.release import command_seconds
from tests.bench.screen import Terminal
from tests.bench.tracers import FLOOR, OURS, PEERS, UNTRACED, Tracer
from tests.support.running import COMMAND, children, count_calls, load_session, wait_until

STORM, BURST = 20_000_000, 200_000
EMPTY_SCREEN = """
import numpy, pyarrow, textual.app, textual.widgets
class Empty(textual.app.App):
    def compose(self): yield textual.widgets.Static("openat")
Empty().run()
"""


@contextlib.contextmanager
def on_one_cpu():
    """Whatever a tracer spends, in any process, is then time that the workload waits."""
    every = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(every)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, every)


class Goals:
    def __init__(self, directory, options):
        self.directory, self.options = directory, options
        self.release = [options.checkout.resolve() / ".venv" / "bin" / "python", *COMMAND[1:]]
        self.earlier = Tracer("the release", [*self.release, "-w", "session"], OURS.lost)
        self.tracers = [UNTRACED, FLOOR, OURS, self.earlier, *PEERS]
        self.loads = {load.name: load for load in make_loads(directory)}
        self.costs, self.lines = {}, []
        for program in (COMMAND, self.release):  # compiles
            command_seconds(["-o", os.devnull, "true"], program)

    def line(self, what, goal, found, reached=None):
        verdict = {True: "reached", False: "missed", None: ""}[reached]
        self.lines.append(f"| {what} | {goal} | {found} | {verdict} |")

    def medians(self, *jobs, slow=False):
        count = -(-self.options.rounds // 3) if slow else self.options.rounds
        rounds = [[job() for job in jobs] for _ in range(count)]
        return map(statistics.median, zip(*rounds, strict=True))

    def beside_peers(self, heading, load):
        """What each tracer adds."""
        load.seconds([])  # for the page cache
        costs, lost, _ = measure(load, self.tracers, self.options.rounds, every=9)
        self.costs[heading] = {
            name: f"{cost:,.0f}" + (f" ({lost[name]:,} lost)" if lost[name] else "")
            for name, cost in costs.items()
        }
        return costs, {name: cost - costs[UNTRACED.name] for name, cost in costs.items()}

    def storm(self):
        """With the screen open."""
        began, took, path = (self.directory / name for name in ("began", "stormed", "storm.ptui"))
        workload = shlex.join(map(str, [self.directory / "timed", took, self.directory / "storm"]))
        script = f"touch {began}; {workload} {STORM}; read end"
        with screen(self.directory, "-w", path, "sh", "-c", script) as (viewer, _):
            wait_until(began.exists, "the storm to begin")
            before = cpu_seconds(collector := collector_of(viewer))
            wait_until(lambda: took.exists() and took.read_text(), "the storm to end")
            own, caller = (cpu_seconds(collector) - before) * 1e9, int(took.read_text())
            os.kill(collector, 15)
            wait_until(lambda: collector not in children(viewer), "the collector to end")
        session = load_session(path)
        lost = session.totals.lost_calls
        assert count_calls(session, "getppid") + lost >= STORM
        self.line(f"Lost, of one thread's {STORM:,} calls", "0", f"{lost:,}", not lost)
        found = f"{own / caller:.2f} ({own / STORM:.0f} ns)"
        self.line("The collector's time, against the caller's", "below 1", found, own < caller)

    def calls(self):
        costs, added = self.beside_peers("`getppid`, ns", self.loads["storm"])
        less, share = added["strace"] / added[OURS.name], self.share(added)
        self.line("Added to a `getppid`: strace's against ours", "100", f"{less:.0f}", less >= 100)
        self.line("ours against the release's", "0.75", f"{share:.2f}", share <= 0.75)
        self.line("that of empty programs, likewise", "", f"{self.share(added, FLOOR):.2f}")
        if self.options.chart:
            shown = {t.name: costs[t.name] for t in (UNTRACED, OURS, *PEERS)}
            self.options.chart.write_text(
                bar_chart("Time for one getppid, in ns", shown, OURS.name)
            )

    def share(self, added, tracer=OURS):
        return added[tracer.name] / added[self.earlier.name]

    def files(self):
        find = Load("find", ["find", "/usr"], self.directory)
        for label, load in (("`find /usr`", find), ("`tar`", self.loads["tar"])):
            costs, added = self.beside_peers(f"{label}, ms", load)
            ratio, share = costs[OURS.name] / costs[UNTRACED.name], self.share(added)
            self.line(f"{label}, against untraced", "1.5", f"{ratio:.2f}", ratio <= 1.5)
            self.line("what it adds, against the release", "0.6", f"{share:.2f}", share <= 0.6)
            self.printing(label, load, costs["strace"] / 1e3)

    def printing(self, label, load, strace_seconds):
        """Rows a second, without the command's start. Both releases read the earlier one's file."""
        path, runs = self.directory / "session", 3
        again = "sh", "-c", '"$@"; ' * runs, "-", *load.command
        Load("", list(again), self.directory).seconds(self.earlier.command)
        rows = load_session(path).totals.syscalls

        def seconds(program, name):
            arguments = "-i", path, "--format", name, "-o", os.devnull
            start = command_seconds([*arguments, "--max-events", 1], program)
            return command_seconds(arguments, program) - start

        for name in ("text", "json"):
            ours, theirs = self.medians(
                *(partial(seconds, p, name) for p in (COMMAND, self.release)), slow=True
            )
            ratio, rate = runs * strace_seconds / ours, f"{rows / ours / 1e3:.0f},000 rows a second"
            what = f"{label} as {'text' if name == 'text' else 'JSON'}, against strace's rate"
            self.line(what, "8", f"{ratio:.1f} ({rate})", ratio >= 8)
            self.line("against the release's", "4", f"{theirs / ours:.1f}", theirs / ours >= 4)

    def busy(self):
        redis = Redis(
            "redis", ["redis-benchmark", "-q", "-n", "50000", "-t", "set"], self.directory
        )
        for label, load in (("Redis", redis), ("A compile", self.loads["compile"])):
            with on_one_cpu():
                costs, _ = self.beside_peers(f"{label}, ms", load)
            ratio = costs[OURS.name] / costs["perf trace record"]
            what = f"{label} on one CPU, against perf trace record"
            self.line(what, "below 1", f"{ratio:.2f}", ratio < 1)

    def start(self):
        def first_row(program, *arguments):
            with contextlib.closing(Terminal(self.directory, *arguments, program=program)) as shown:
                return shown.wait("openat", shown.began)

        ours, earlier, imports = self.medians(
            partial(command_seconds, ["-o", self.directory / "out", "true"], COMMAND),
            partial(command_seconds, ["-o", self.directory / "out", "true"], self.release),
            partial(command_seconds, ["-c", "import numpy, pyarrow"], [sys.executable]),
        )
        what, found = "`-o FILE true`, against the imports", f"{ours / imports:.1f} ({ours:.2f} s)"
        self.line(what, "2", found, ours <= 2 * imports)
        self.line("against the release", "", f"{ours / earlier:.2f}")
        ours, earlier, empty = self.medians(
            *(partial(first_row, program, "sleep", 5) for program in (COMMAND, self.release)),
            partial(first_row, [sys.executable], "-c", EMPTY_SCREEN),
        )
        found = f"{ours / earlier:.2f} ({ours:.2f} s)"
        self.line(
            "The first row on the screen, against the release", "0.5", found, 2 * ours <= earlier
        )
        self.line("an empty screen after those imports, likewise", "", f"{empty / earlier:.2f}")

    def stacks(self):
        program, lacking = compile_workload("stacks", self.directory), []

        def each(tracer, calls):
            return Load("", [program, calls], self.directory).seconds(tracer) / calls

        def with_ours():
            seconds = each([*OURS.command, "-k"], BURST)
            session = load_session(self.directory / "session")
            ids = stack_ids(session, 0, session.stop)
            lacking.append(BURST - min(int((ids > 0).sum()), BURST))
            return seconds

        strace = partial(each, ["strace", "-f", "-k", "-o", "out"], BURST // 100)
        plain, ours, theirs = self.medians(partial(each, [], BURST), with_ours, strace, slow=True)
        self.line(
            f"Stacks lost, of {BURST:,} in a burst", "0", f"{max(lacking):,}", not any(lacking)
        )
        less = (theirs - plain) / (ours - plain)
        found = f"{less:.0f} ({(ours - plain) * 1e6:.1f} µs)"
        self.line("Added to a call: `strace -k`'s against ours", "20", found, less >= 20)

    def print(self):
        print(f"| | {' | '.join(self.costs)} |\n|---|{'--:|' * len(self.costs)}")
        for tracer in self.tracers if self.costs else ():
            print(f"| {tracer.name} |", *(f"{one[tracer.name]} |" for one in self.costs.values()))
        print("\n| Measure | Goal | Measured | |\n|---|--:|--:|---|", *self.lines, sep="\n")


def main():
    parts = "storm", "calls", "files", "busy", "start", "stacks"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", type=lambda text: text.split(","), default=parts)
    parser.add_argument("--chart", type=Path, help="draw the figures for getppid")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as directory:
        goals = Goals(Path(directory), options)
        for part in options.only:
            getattr(goals, part)()
        goals.print()


if __name__ == "__main__":
    main()
