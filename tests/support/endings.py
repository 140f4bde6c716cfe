"""Each process ends once, with the status that its parent got, however its threads race."""

from collections import Counter

from ptrace_tui.format.kinds import Kind
from tests.support.running import load_session

THREADS = 9


def check_endings(build, trace, rounds, *options):
    traced = trace(*options, "-e", "wait4", build("endings"), rounds)
    waited = [tuple(map(int, line.split())) for line in traced.stdout.splitlines()]
    session = load_session(traced.session)
    exits = [r for r in session.rows(range(session.columns.stop)) if r.call.kind == Kind.EXIT]
    assert len(waited) == rounds
    assert [(r.thread.pid, r.raw.args[0]) for r in exits if r.raw.args[1]][:-1] == waited
    threads = Counter(row.thread.pid for row in exits)
    assert {threads[pid] for pid, _ in waited} == {THREADS}
