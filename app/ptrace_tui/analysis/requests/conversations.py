"""All that went over each descriptor, in turns."""

from collections.abc import Iterator

import numpy as np

from ptrace_tui.analysis.requests.exchanges import Exchange, exchanges_of
from ptrace_tui.analysis.requests.listing import chosen_of
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.requests.ledger import Ledger, ledger_of
from ptrace_tui.requests.table import RequestTable
from ptrace_tui.store.processes import process_key
from ptrace_tui.wire.request import Fate


def _with_protocols(turns: RequestTable, requests: RequestTable) -> None:
    """A turn is named, and judged, as the first request that begins with it is."""
    requests = requests.take(requests.is_request)
    order = np.lexsort((requests["asked_offset"], requests["asked_row"]))
    rows = np.append(requests["asked_row"][order], -2)
    at = rows[:-1].searchsorted(turns["asked_row"])
    has = rows[at] == turns["asked_row"]
    own = requests.take(order[at[has]])
    turns["ending"][~turns.replied] = Fate.NO_REQUEST
    for name in ("protocol", "failed"):
        turns[name][has] = own[name]
    for name in ("text", "group", "outcome", "status"):
        getattr(turns, name)[has] = getattr(own, name)
    unreplied = ~turns.replied[has] & own.unanswered
    for name in ("ending", "ended"):
        turns[name][np.flatnonzero(has)[unreplied]] = own[name][unreplied]
    turns["guess"][:] = 0


def conversations(scope: Scope, *, with_protocols: bool) -> Iterator[Exchange]:
    """One connection after another."""
    session, in_turns = scope.session, Ledger(parsing=False)
    in_turns.catch_up(session)
    table = in_turns.table(session)
    if with_protocols or (scope.chosen and scope.chosen.of_requests):
        ledger_of(session).catch_up(session)
        _with_protocols(table, ledger_of(session).table(session))
    replaced = np.fromiter((connection.replaced for connection in table.connection), bool)
    table = table.take(chosen_of(scope, table) & ~replaced)
    places = {
        connection: (scope.process_codes[process_key(connection.thread)], min(connection.files))
        for connection in set(table.connection.tolist())
    }
    ranks = {
        connection: rank for rank, connection in enumerate(sorted(places, key=places.__getitem__))
    }
    order = np.lexsort((table.ts_ns, np.fromiter(map(ranks.get, table.connection), np.intp)))
    return exchanges_of(scope, table.take(order), {})
