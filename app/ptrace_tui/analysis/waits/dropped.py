"""The longest waits among the rows that a long live session has dropped."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.waits.ended import MOST_OF_A_CALL
from ptrace_tui.analysis.waits.waiters import Waiter, find_waiters


@dataclass(frozen=True)
class PastWaits:
    longest: Sequence[Waiter] = ()


def all_waiters(scope: Scope, *, apart: bool = False) -> list[Waiter]:
    """As `find_waiters`, with those that were kept among the waits that ended."""
    waiters = find_waiters(scope, apart=apart)
    earlier = scope.past(PastWaits).longest if scope.filtered_as_past else ()
    if not earlier:
        return waiters
    ended = [*earlier, *(waiter for waiter in waiters if not waiter.row.unfinished)]
    ended.sort(key=lambda waiter: (waiter.reason is None, -waiter.waited_ns))
    return [*(waiter for waiter in waiters if waiter.row.unfinished), *ended]


def past_waits(scope: Scope, stop: int) -> PastWaits:
    kept, taken = [], Counter[str]()
    for waiter in all_waiters(scope.before(stop)):
        if not waiter.row.unfinished and taken[waiter.row.call.name] < MOST_OF_A_CALL:
            taken[waiter.row.call.name] += 1
            kept.append(waiter)
    return PastWaits(kept)
