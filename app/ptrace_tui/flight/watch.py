"""Watching for days in flat memory: watchers take turns, and each thing fires once."""

from collections.abc import Hashable, Iterator

from ptrace_tui.flight.memory import give_back
from ptrace_tui.flight.reel import Reel
from ptrace_tui.flight.trigger import Condition
from ptrace_tui.flight.watcher import Firing, Watcher
from ptrace_tui.query import literals
from ptrace_tui.query.times import comparisons, unit_of, with_unit

WORN_ENTRIES = 10_000
_LEAST_OVERLAP_NS = 10 * 10**9
_REMEMBERED_NS = 60 * 10**9  # after it was last seen


def _overlap_ns(conditions: list[Condition]) -> int:
    """A new watcher knows of no request that is under way, nor of a finding's first rows."""
    times = [0]
    for condition in conditions:
        if condition.rules or condition.filter.of_requests or condition.filter.of_stacks:
            times.append(_LEAST_OVERLAP_NS)
            for field, _, value in comparisons(condition.text):
                if unit := unit_of(field):
                    times.append(literals.duration(with_unit(value, unit)) + _LEAST_OVERLAP_NS)
    return max(times)


class Watch:
    def __init__(self, conditions: list[Condition], reel: Reel) -> None:
        self._conditions, self._reel = conditions, reel
        self._overlap_ns = _overlap_ns(conditions)
        self._watchers: list[Watcher] = []  # the older first
        self._relieved_ns = 0  # when the older one goes
        self._seen: dict[Hashable, tuple[int, bool]] = {}  # when last, and whether it was over

    def begin(self, *, rows: bool = False) -> None:
        """Afresh, from where the reel ends; with `rows`, from where it begins."""
        self.close()
        if self._conditions:
            self._watchers.append(Watcher(self._conditions, self._reel.chunks(rows=rows)))

    def close(self) -> None:
        self.test_only([])

    def test_only(self, conditions: list[Condition]) -> None:
        """Until the next `begin`."""
        for watcher in self._watchers:
            watcher.conditions = conditions
        while self._watchers and not conditions:
            self._watchers.pop().close()

    def add(self, chunk: bytes) -> None:
        for watcher in self._watchers:
            watcher.add(chunk)

    def hits(self, now_ns: int) -> Iterator[tuple[Firing, bool]]:
        """Each with whether it is new. If it is not, it is the end of one that was not over."""
        found = [hit for watcher in self._watchers for hit in watcher.hits(now_ns)]
        for hit in sorted(found, key=lambda hit: hit.mark.time_ns):
            known = self._seen.pop(hit.key, None)
            self._seen[hit.key] = now_ns, hit.is_over or bool(known and known[1])
            if not known or (hit.is_over and not known[1]):
                yield hit, not known
        while self._seen and next(iter(self._seen.values()))[0] < now_ns - _REMEMBERED_NS:
            del self._seen[next(iter(self._seen))]
        self._take_turns(now_ns)

    def _take_turns(self, now_ns: int) -> None:
        if len(self._watchers) == 1 and self._watchers[0].worn(WORN_ENTRIES):
            conditions = self._watchers[0].conditions
            self._watchers.append(Watcher(conditions, self._reel.chunks(rows=False)))
            self._relieved_ns = now_ns + self._overlap_ns
        if len(self._watchers) > 1 and now_ns >= self._relieved_ns:
            self._watchers.pop(0).close()
            give_back()
