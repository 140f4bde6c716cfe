"""The causes that are waits which no traced thread ended."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ptrace_tui.analysis.scope import Groups, Places
from ptrace_tui.analysis.time.moments import Times
from ptrace_tui.analysis.why.calls import NO_CALL
from ptrace_tui.analysis.why.cause import Cause, CauseKind, shares
from ptrace_tui.analysis.why.faults import NO_FAULT, by_place, faults_at
from ptrace_tui.analysis.why.graph import WaitGraph
from ptrace_tui.analysis.wording import began_within, code_place
from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.cells import distinct
from ptrace_tui.format.records import Thread
from ptrace_tui.format.stints import Pause, Waker
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.stacks import Stack, all_stacks, has_stacks

_SLEPT, _STILL = max(Waker) + 1, max(Waker) + 2  # beside the wakers, as what ended a wait
_WORDS: dict[int, tuple[CauseKind, str]] = {
    _SLEPT: ("sleep", "slept"),
    _STILL: ("unknown", "was still waiting"),
    Waker.TIMER: ("sleep", "waited for a timeout"),
    Waker.DISK: ("disk", "waited for the disk"),
    Waker.NETWORK: ("network", "waited for the network"),
    Waker.INTERRUPT: ("outside", "waited for a device"),
    Waker.OUTSIDE: ("outside", "waited for a thread that is not traced"),
    Waker.THREAD: ("unknown", "waited in a cycle of threads"),
    Waker.NONE: ("unknown", "waited for something unseen"),
}


def _endings(graph: WaitGraph, waits: Places, calls: Places) -> Places:
    """A key of _WORDS for each."""
    stints = graph.stints
    found = stints.waker[waits].astype(np.intp)
    found[(found == Waker.THREAD) & (graph.wakers[waits] < 0)] = Waker.NONE
    found[(found == Waker.NONE) & stints.open[waits]] = _STILL
    timed = np.flatnonzero(np.isin(found, (Waker.TIMER, Waker.NONE, _STILL)))
    found[timed[graph.calls.sleeps(calls[timed])]] = _SLEPT
    found[(found == Waker.TIMER) & (calls == NO_CALL)] = _SLEPT
    found[stints.pause[waits] == Pause.DISK] = Waker.DISK
    return found


def _on_files(files: list[bytes]) -> str:
    named = [file for file in files if file and not file.startswith(b"anon_inode:")]
    if len(named) > 1:
        return f" on {len(named):,} {'files' if named[0][:1] == b'/' else 'descriptors'}"
    return f" on {printable(named[0])}" if named else ""


class _Placer:
    """Parts a thread's like waits by the code that made them."""

    def __init__(self, graph: WaitGraph) -> None:
        session = graph.scope.session
        self._stacks = all_stacks(session)
        self._period_ns = 0 if has_stacks(session) else session.scheduling.sample_period_ns

    def parts(self, ids: Places, times: Times) -> Iterator[tuple[str, int, Stack | None, Places]]:
        """Each place with its time, a stack, and which of the waits are there.

        Without -k, a short wait that has a stack stands for some that have none.
        """
        numbers, which = distinct(ids)
        places = [code_place(self._stacks.get(number)) for number in numbers]
        codes = {place: code for code, place in enumerate(dict.fromkeys(places))}
        code_of = np.array([codes[place] for place in places])[which]
        totals = Counter(
            dict(zip(codes, np.bincount(code_of, times).astype(int).tolist(), strict=True))
        )
        short = np.bincount(code_of[times < self._period_ns], minlength=len(codes)).tolist()
        samples = {place: n for place, n in zip(codes, short, strict=True) if place and n}
        shared = shares(totals[""], samples, self._period_ns)
        totals.update(shared)
        totals[""] -= sum(shared.values())
        for place, code in codes.items():
            own = np.flatnonzero(code_of == code)
            stack = self._stacks.get(int(ids[own[times[own].argmax()]]))
            yield place, totals[place], stack, own


def waiting_causes(
    graph: WaitGraph, threads: Sequence[Thread], waits: Places, times: Times
) -> Iterator[Cause]:
    """For so much of the pause of each of these stints. `threads` has one for each task."""
    stints, index, session = graph.stints, graph.calls, graph.scope.session
    calls, faults = graph.calls_of(waits), faults_at(graph.scope, *graph.amid(waits))
    endings, stacks = _endings(graph, waits, calls), index.stacks(calls).astype(np.intp)
    wakers = np.where(endings == Waker.OUTSIDE, stints.woken_by[waits], 0)
    groups = Groups(stints.task[waits], endings * 2 + (faults != NO_FAULT))
    groups = Groups(groups.of, np.where(calls == NO_CALL, 0, index.call[calls].astype(np.intp) + 1))
    groups = Groups(groups.of, distinct(wakers)[1])
    placer = _Placer(graph)
    for group in range(len(groups)):
        members = groups.members(group)
        first = members[0]
        task, name = int(stints.task[waits[first]]), index.name(calls[first])
        thread, (kind, verb) = threads[task], _WORDS[endings[first]]
        outsider = session.scheduling.outsiders.get(int(wakers[first]))
        if outsider:
            verb = f"waited for {task_name(outsider.comm, outsider.tid)}, which is not traced,"
        if faults[first] != NO_FAULT:
            for what, text, stack, ns in by_place(graph.scope, faults[members], times[members]):
                yield Cause(kind, ns, thread, f"{verb} {what}", text, stack, outsider)
            continue
        for place, ns, stack, own in placer.parts(stacks[members], times[members]):
            some = members[own]
            if name:
                starts = index.start[calls[some]]
                when = began_within(int(starts.min()), int(starts.max()))
                text = conjoin(f"tid == {thread.tid}", f"name == {name}", when)
                if name == "io_uring_enter":
                    files = index.files_of_operations(task, stints.left[waits[some]], calls[some])
                else:
                    files = index.files(calls[some])
                what = f"{verb} in {name}{_on_files(files)}{place}"
            else:
                span = int(stints.left[waits[some]].min()), int(stints.woken[waits[some]].max())
                text = index.around(task, thread.tid, *span)
                what = f"{verb} outside the recorded calls"
            yield Cause(kind, ns, thread, what, text, stack, outsider)
