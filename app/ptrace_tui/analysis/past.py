"""What answers keep of the rows that a long live session drops."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

from ptrace_tui.analysis.scope import Scope
from ptrace_tui.query.filter import Filter
from ptrace_tui.store.session import Session
from ptrace_tui.store.trimming import Past

# Each gets every row there is, and the number of the first that stays. What it gives comes back
# from `Scope.past`, by its type.
Keeper = Callable[[Scope, int], Any]


def keep_past(
    session: Session,
    keepers: Iterable[Keeper],
    chosen: Filter | None = None,
    check: Callable[[], None] = lambda: None,
) -> None:
    """From now on these take in rows before they go, as this filter chooses them. They are not
    gone through until then."""
    distinct = cache(lambda: set(keepers))

    def keep(stop: int) -> None:
        scope = Scope(session, chosen, check=check)
        kept = [keeper(scope, stop) for keeper in distinct()]
        session.trimmer.past = Past(stop, chosen.text if chosen else "", {type(k): k for k in kept})

    session.trimmer.before_dropping = keep
