"""How each answer's time grows with ten times the rows, files, connections and so on.

python -m tests.bench.growth [DIMENSION...] exits with 1 if any grows more than 15 times. The time
is CPU time inside this process, so that starting Python does not flatter the ratio.
"""

import gc
import sys
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path

from ptrace_tui.analysis.diff.comparison import compare
from ptrace_tui.analysis.findings.rules import RULES
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.tallies.totals import CallTally, FileTally
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.report.answers.registry import QUESTIONS, answer_named
from ptrace_tui.report.diff import diff_lines
from ptrace_tui.requests import ledger
from tests.bench.growth_sessions import DIMENSIONS
from tests.support.running import load_session

MOST = 15
LEAST_S = 0.002  # a shorter time counts as this: it is mostly a matter of caches


def drain(items):
    deque(items, maxlen=0)


def report(name, session):
    drain(answer_named(name).lines(Scope(session), 160))
    drain(answer_named(name).objects(Scope(session)))


def tally(kind, session):
    made = kind()
    made.add(session, session.columns)
    made.rows()


def diff(session):
    drain(diff_lines(compare(Scope(session), Scope(session)), ("a", "b"), 160))


ANSWERS = {
    "Opening": lambda session: load_session(session.file.label).close(),
    "`-s`": partial(tally, partial(CallTally, by_thread=True)),
    "Files": partial(tally, FileTally),
    "`-P`": lambda session: parse_filter("file == /srv/1").mask(session, session.columns),
    "`--diff`": diff,
    **{f"`--report {name}`": partial(report, name) for name in QUESTIONS},
    **{f"`{rule.name}`": lambda s, rule=rule: drain(rule.observe(Scope(s))) for rule in RULES},
}


def cpu_time(work, session, runs):
    gc.collect()
    began = time.process_time()
    for _ in range(runs):
        session.events.cache_clear()
        ledger._LEDGERS.pop(session, None)
        work(session)
    return (time.process_time() - began) / runs


def measure(work, small, large):
    """The ratio, and the larger time. Ten small runs take turns with one large one, so that a
    busy machine and the garbage collector weigh on both alike."""
    rounds = []
    while len(rounds) < 2 or (len(rounds) < 5 and sum(took for _, took in rounds) < 1):
        rounds.append((cpu_time(work, small, 10), cpu_time(work, large, 1)))
    quick, slow = map(min, zip(*rounds, strict=True))
    return max(slow, LEAST_S) / max(quick, LEAST_S), slow


def main():
    dimensions, cells, worst = sys.argv[1:] or list(DIMENSIONS), {}, 0
    with tempfile.TemporaryDirectory() as directory:
        for dimension in dimensions:
            write, size = DIMENSIONS[dimension]
            sessions = [load_session(write(Path(directory, str(n)), n)) for n in (size, 10 * size)]
            for name, work in ANSWERS.items():
                ratio, took = measure(work, *sessions)
                cells.setdefault(name, []).append(f"{ratio:.1f} ({took * 1000:,.0f})")
                worst = max(worst, ratio)
            for session in sessions:
                session.close()
    titles = [f"{10 * DIMENSIONS[name][1]:,} {name}" for name in dimensions]
    print("| Growth (ms at the larger size) |", " | ".join(titles), "|")
    print("|---|" + "--:|" * len(titles))
    for name, row in cells.items():
        print(f"| {name} |", " | ".join(row), "|")
    print(f"\nThe most is {worst:.1f} times; the goal is {MOST}.")
    return int(worst > MOST)


if __name__ == "__main__":
    sys.exit(main())
