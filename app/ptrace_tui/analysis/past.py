"""What answers keep of the rows that a long live session drops."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ptrace_tui.analysis.findings.rules import PastFindings, past_findings
from ptrace_tui.analysis.lookups import past_lookups
from ptrace_tui.analysis.requests.conversations import past_talk
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.time.gaps import past_gaps
from ptrace_tui.analysis.time.lives import past_lives
from ptrace_tui.analysis.waits.dropped import past_waits
from ptrace_tui.query.filter import Filter
from ptrace_tui.store.session import Session
from ptrace_tui.store.trimming import Past

# Each gets every row there is, and the number of the first that stays. What it gives comes back
# from `Scope.past`, by its type.
Keeper = Callable[[Scope, int], Any]

_ROWS_THAT_MAY_REFUTE = 1 << 20


def _past_findings(scope: Scope, stop: int) -> PastFindings:
    """Looking at all the rows that stay, at every drop, would hold up the reading of new ones."""
    return past_findings(scope.before(stop + _ROWS_THAT_MAY_REFUTE), stop)


KEEPERS: Mapping[str, tuple[Keeper, ...]] = {
    "findings": (_past_findings,),
    "lookups": (past_lookups,),
    "waits": (past_waits,),
    "conversations": (past_talk,),
    "requests": (past_talk,),
    "time": (past_lives, past_gaps),
}


def keep_past(session: Session, answers: Iterable[str], chosen: Filter | None = None) -> None:
    """From now on these answers take in rows before they go, as this filter chooses them."""
    keepers = {keeper for name in answers for keeper in KEEPERS.get(name, ())}

    def keep(stop: int) -> None:
        scope = Scope(session, chosen)
        kept = [keeper(scope, stop) for keeper in keepers]
        session.trimmer.past = Past(stop, chosen.text if chosen else "", {type(k): k for k in kept})

    session.trimmer.before_dropping = keep
