"""Reading the requests of a live session's oldest rows before those are dropped, and all of them
while a pane or a filter is asking.

Following a request takes far longer than reading its rows. Done all at once, it would hold up the
screen; and a server can be busier than it can keep up with, which is then said.
"""

import time

from ptrace_tui.requests.ledger import ledger_of
from ptrace_tui.store.session import Session

_FROM_SHARE = 0.3  # of the session's limit
_OLDEST_PART = 4  # more than is dropped at once
_ROWS_AT_ONCE = 8192
_PATIENCE_S, _WATCHED_S = 1, 10


class ReadingAhead:
    def __init__(self, session: Session) -> None:
        self._session, self._ledger = session, ledger_of(session)
        self._ledger.keeps_dropped, self._ledger.patience_s = True, _PATIENCE_S
        self._due = 0.0

    def step(self) -> None:
        """It takes half of the time at most."""
        began, columns, ledger = time.monotonic(), self._session.resident, self._ledger
        stop = 0
        if began - ledger.watched_at < _WATCHED_S:
            stop = columns.stop - _ROWS_AT_ONCE
        elif self._session.trimmer.crowded(_FROM_SHARE):
            stop = columns.start + len(columns) // _OLDEST_PART
        if began >= self._due and ledger.scanned < stop:
            ledger.advance(self._session, stop, _ROWS_AT_ONCE)
            self._due = 2 * time.monotonic() - began
