"""Tests on requests. A row passes if a request that it belongs to does."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ptrace_tui.query.nodes import Node, Tested, TestedRequests
from ptrace_tui.requests.channels import Medium
from ptrace_tui.requests.rows import RowRanges
from ptrace_tui.requests.table import RequestTable
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.session import Session

if TYPE_CHECKING:
    from ptrace_tui.requests.ledger import Ledger

_PATIENCE_NS = 3_000_000_000


def _ledger(session: Session) -> "Ledger":
    from ptrace_tui.requests.ledger import ledger_of  # most filters load no protocol

    return ledger_of(session)


class OnRequests(Node):
    reads_file = of_requests = True

    def __init__(self, test: Callable[[RequestTable], Mask]) -> None:
        self._test = test

    def requests(self, scope: TestedRequests) -> Mask:
        return self._test(scope.table) & scope.table.is_request

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        session, columns = scope.session, scope.columns
        if scope.blocked:
            return np.zeros(len(wanted), bool)
        ledger = _ledger(session)
        if session.end or ledger.scanned < columns.stop:
            ledger.catch_up(session)
        table = ledger.table(session, columns.start, columns.stop)
        table = table.take((table.last_row >= columns.start) & (table.first_row < columns.stop))
        passing = table.take(self._test(table) & table.is_request)
        return RowRanges(passing).rows_of(session, columns, wanted)


def answered_stop(session: Session, now_ns: int | None) -> int:
    """While there is more to read, the first row of a request that may end soon. Give the time if
    the session is growing; the rest of a saved one is waited for."""
    if now_ns is None:
        return session.start
    ledger = _ledger(session)
    with ledger.lock:
        ledger.catch_up(session, now_ns)
        recent = (
            request.asked.row
            for connection, request in ledger.pending()
            if now_ns - request.asked.ts_ns < _PATIENCE_NS
            and not connection.hang_up
            and connection.channel.medium is not Medium.PIPE
        )
        return min((row for row in recent if row >= 0), default=ledger.scanned)
