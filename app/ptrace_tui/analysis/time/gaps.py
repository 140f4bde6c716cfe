"""The longest times in which a thread made no call."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ptrace_tui.analysis.blame import Blame, blame_of
from ptrace_tui.analysis.samples import Samples
from ptrace_tui.analysis.scope import Groups, Scope
from ptrace_tui.analysis.time.schedule import Spent, schedule_of
from ptrace_tui.decode.rows import decode
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Thread
from ptrace_tui.store.processes import ProcessKey, process_key
from ptrace_tui.store.stacks import stack_for

MOST_GAPS = 20
_SHORTEST_GAP_NS = 1_000_000
_CALL_SHOWN = 100
_SAMPLED = 0.25  # of a gap outside the queue, for its samples to speak for it


class Gap(NamedTuple):
    """The thread computed, took page faults, or was not running."""

    start_ns: int
    length_ns: int
    thread: Thread
    before: str  # the calls on either side
    after: str
    filter: str
    spent: Spent | None = None  # if --sched saw any of it
    ends: tuple[Blame, Blame] = Blame(), Blame()  # the code that made those calls
    hot: Blame | None = None  # where most of its samples were


class _Side(NamedTuple):
    """A call at one end of a gap."""

    row: int
    start_ns: int
    end_ns: int
    thread: Thread
    text: str
    selected: bool
    code: Blame


@dataclass(frozen=True)
class PastGaps:
    """What is kept of dropped rows: the longest gaps, and each living thread's last call."""

    longest: Sequence[Gap] = ()
    lasts: Mapping[tuple[ProcessKey, int], _Side] = field(default_factory=dict)


def _side(scope: Scope, place: int) -> _Side:
    row = scope.row(place)
    text = decode(scope.session, row).text()
    text = text if len(text) <= _CALL_SHOWN else text[: _CALL_SHOWN - 3] + "..."
    selected, code = bool(scope.selected[place]), blame_of(stack_for(scope.session, row))
    return _Side(row.number, row.ts_ns, row.raw.end_ns, row.thread, text, selected, code)


def _between(before: _Side, after: _Side) -> Gap:
    length_ns, rows = after.start_ns - before.end_ns, f"row in ({before.row}, {after.row})"
    ends = before.code, after.code
    return Gap(before.end_ns, length_ns, before.thread, before.text, after.text, rows, ends=ends)


def _task(scope: Scope, place: int) -> tuple[ProcessKey, int]:
    thread = scope.threads[scope.columns.thread[place]]
    return process_key(thread), thread.tid


class _Calls:
    """The syscalls of each thread. A gap in which calls were lost is no gap."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._places = scope.of_kind(Kind.SYSCALL)
        self._groups = Groups(scope.task(self._places))
        self._losses = scope.of_kind(Kind.LOST)
        self._samples = scope.of_kind(Kind.SAMPLE)
        self._past = scope.past(PastGaps)

    def _within(self, most: int) -> list[Gap]:
        scope, groups, losses = self._scope, self._groups, self._losses
        places = self._places[groups.order]
        lengths = np.diff(scope.columns.ts.take(places))
        lengths[np.cumsum(groups.count)[:-1] - 1] = 0  # from one thread to the next
        found = np.flatnonzero(lengths >= _SHORTEST_GAP_NS)
        lengths[found] -= np.maximum(scope.columns.dur[places[found]], 0)
        found = found[lengths[found] >= _SHORTEST_GAP_NS]
        before, after = places[found], places[found + 1]
        whole = np.searchsorted(losses, before) == np.searchsorted(losses, after)
        found = found[whole & (scope.selected[before] | scope.selected[after])]
        top = found[np.argsort(-lengths[found], kind="stable")[:most]].tolist()
        return [_between(_side(scope, places[at]), _side(scope, places[at + 1])) for at in top]

    def _since_the_past(self) -> Iterator[Gap]:
        scope, firsts = self._scope, np.sort(self._places[self._groups.first])
        for place in firsts[np.searchsorted(self._losses, firsts) == 0].tolist():
            last = self._past.lasts.get(_task(scope, place))
            if not last or scope.columns.ts[place] - last.end_ns < _SHORTEST_GAP_NS:
                continue
            if scope.selected[place] or (last.selected and scope.filtered_as_past):
                yield _between(last, _side(scope, place))

    def longest(self, most: int) -> list[Gap]:
        gaps = [*self._past.longest] if self._scope.filtered_as_past else []
        if self._past.lasts:
            gaps += self._since_the_past()
        gaps += self._within(most)
        gaps.sort(key=lambda gap: -gap.length_ns)
        return [self._sampled(self._split(gap)) for gap in gaps[:most]]

    def _sampled(self, gap: Gap) -> Gap:
        """A stray sample in a gap that was spent off the CPU says nothing of it."""
        scope, samples = self._scope, self._samples
        if gap.hot or not len(samples):
            return gap
        times, task = scope.columns.ts[samples], scope.task_of_thread(gap.thread)
        samples = samples[(times >= gap.start_ns) & (times <= gap.start_ns + gap.length_ns)]
        samples = samples[scope.task(samples) == task]
        ready_ns = gap.length_ns - (gap.spent.queue_ns if gap.spent else 0)
        if len(samples) * scope.session.scheduling.sample_period_ns < ready_ns * _SAMPLED:
            return gap
        return gap._replace(hot=Samples(scope, samples).hottest())

    def _split(self, gap: Gap) -> Gap:
        scope = self._scope
        if gap.spent or scope.session.scheduling.since_ns is None:
            return gap
        span = gap.start_ns, gap.start_ns + gap.length_ns
        spent = schedule_of(scope).spent_by(scope.task_of_thread(gap.thread), *span)
        return gap._replace(spent=spent) if spent.known_ns else gap

    def as_past(self) -> PastGaps:
        scope, places = self._scope, np.sort(self._places[self._groups.last])
        exited = {_task(scope, place) for place in scope.of_kind(Kind.EXIT).tolist()}
        lasts = {} if len(self._losses) else dict(self._past.lasts)
        lasts = {task: last for task, last in lasts.items() if task not in exited}
        for place in places[places > self._losses.max(initial=-1)].tolist():
            if (task := _task(scope, place)) not in exited:
                lasts[task] = _side(scope, place)
        return PastGaps(self.longest(MOST_GAPS), lasts)


def find_gaps(scope: Scope, most: int) -> list[Gap]:
    """The longest first."""
    return _Calls(scope).longest(most)


def past_gaps(scope: Scope, stop: int) -> PastGaps:
    return _Calls(scope.before(stop)).as_past()
