"""The requests of a session that a filter chooses, in the order in which they matter."""

import contextlib
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ptrace_tui.analysis.addresses import is_socket
from ptrace_tui.analysis.requests.exchanges import Exchange, exchanges_of
from ptrace_tui.analysis.requests.groups import GroupKey, RequestGroup, grouped
from ptrace_tui.analysis.requests.meanwhile import RequestsByThread
from ptrace_tui.analysis.requests.recorded import Place, Recorded, places_of
from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.filter import Filter
from ptrace_tui.query.nodes import TestedRequests
from ptrace_tui.requests.ledger import Ledger, ledger_of
from ptrace_tui.requests.rows import RowRanges
from ptrace_tui.requests.table import RequestTable, TableBuilder
from ptrace_tui.store.columns import Columns, Flow, Mask
from ptrace_tui.store.session import Session
from ptrace_tui.store.transfers import transfers
from ptrace_tui.wire.request import Doubt, Fate

MOST_KEPT = 10_000  # of each rank, when rows are dropped
UNANSWERED, TIMED, UNKNOWN, NO_REQUEST = range(4)  # ranks


@dataclass(frozen=True)
class PastRequests:
    """What is kept of dropped rows."""

    worst: RequestTable = field(default_factory=lambda: TableBuilder().table())
    groups: Mapping[GroupKey, RequestGroup] = field(default_factory=dict)  # of them all
    data: Mapping[Place, bytes] = field(default_factory=dict)  # of those, and of any that go on


def requests_matching(
    session: Session, columns: Columns, table: RequestTable, chosen: Filter
) -> Mask:
    """A test of rows chooses the requests that moved bytes in one of them."""

    def having(rows: Mask) -> Mask:
        is_plain = np.array([call.kind is Kind.TLS for call in session.calls[:]], bool)
        moved, plain = transfers(session.files, columns), np.flatnonzero(is_plain[columns.call])
        places, files = np.append(moved.places, plain), np.append(moved.file, columns.file[plain])
        wanted = rows[places]
        return RowRanges(table).requests_with(session, columns, places[wanted], files[wanted])

    return chosen.requests(TestedRequests(session, columns, table, having))


def chosen_of(scope: Scope, table: RequestTable) -> Mask:
    if not scope.chosen:
        return np.ones(len(table), bool)
    found = requests_matching(scope.session, scope.columns, table, scope.chosen)
    if scope.filtered_as_past and not scope.chosen.of_requests:
        found |= table["chosen"]
    return found


def ranks_of(table: RequestTable) -> Places:
    conditions = table.unanswered, table.took_ns >= 0, table.is_request
    return np.select(conditions, [UNANSWERED, TIMED, UNKNOWN], NO_REQUEST)


def _worst_first(table: RequestTable, rank: int, most: int) -> Places:
    places = np.flatnonzero(ranks_of(table) == rank)
    times = (table.waited_ns if rank == UNKNOWN else table.took_ns)[places]
    if len(places) > most:
        among = times >= np.partition(times, -most)[-most]
        places, times = places[among], times[among]
    offsets, rows = table["asked_offset"][places], table.first_row[places]
    found: Places = places[np.lexsort((offsets, rows, -times))[:most]]
    return found


def _doubt_left_out(scope: Scope, table: RequestTable) -> None:
    """A process that never seems to send, or to receive, may do it by calls that were left out."""
    columns = scope.columns
    sockets = scope.files_that(is_socket, np.arange(len(columns)))
    for flow, asks in ((Flow.IN, True), (Flow.OUT, False)):
        able = scope.process(np.flatnonzero(sockets & (columns.flow & int(flow) != 0)))
        places = np.flatnonzero(table.unanswered & (table["asked_sent"] == asks))
        threads = np.minimum(table["asked_thread"][places], len(scope.threads) - 1)
        places = places[~np.isin(scope.process_of(threads), able)]
        table["ending"][places], table["doubt"][places] = Fate.UNKNOWN, Doubt.LEFT_OUT


class Requests:
    def __init__(self, scope: Scope, *, watching: bool = True) -> None:
        self._scope = scope
        ledger = ledger_of(scope.session)
        self.unread = ledger.catch_up(scope.session, scope.live_ns, scope.check, watching=watching)
        self._every = ledger.table(scope.session)
        if scope.session.header.restrictions and self._every.unanswered.any():
            _doubt_left_out(scope, self._every)
            self._every = self._every.between(0, len(self._every))
        self._present = self._every
        if scope.chosen:
            self._present = self._every.take(chosen_of(scope, self._every))
        self._past = past = scope.past(PastRequests)
        if not scope.filtered_as_past:
            self._past = PastRequests(data=past.data)
        self.table = self._present
        if len(self._past.worst):
            self.table = RequestTable.joined([self._past.worst, self._present])

    @cached_property
    def by_thread(self) -> RequestsByThread:
        """Whatever the filter."""
        worst = self._scope.past(PastRequests).worst
        known = RequestTable.joined([worst, self._every]) if len(worst) else self._every
        return RequestsByThread(self._scope, known)

    @cached_property
    def groups(self) -> dict[GroupKey, RequestGroup]:
        return grouped(self._scope, self._present, self._past.groups)

    @cached_property
    def counts(self) -> list[int]:
        """Of each rank of request."""
        counts: list[int] = np.bincount(ranks_of(self._present), minlength=4).tolist()[:3]
        for group in self._past.groups.values():
            counts[UNANSWERED] += group.unanswered
            counts[TIMED] += group.count - group.unanswered - group.unknown
            counts[UNKNOWN] += group.unknown
        return counts

    def served_files(self) -> set[int]:
        """The sockets on which requests come in, as indexes into the session's files."""
        table = self._every
        served = table.connection[table.is_request & table["has_roles"] & ~table["asked_sent"]]
        return {file for connection in set(served.tolist()) for file in connection.files}

    def worst(self, mosts: Mapping[int, int]) -> Iterator[Exchange]:
        """Up to so many of each of these ranks."""
        places = [_worst_first(self.table, rank, most) for rank, most in mosts.items()]
        return exchanges_of(self._scope, self.table.take(np.concatenate(places)), self._past.data)


def past_requests(scope: Scope, stop: int) -> PastRequests:
    session, past = scope.session, scope.past(PastRequests)
    ledger = ledger_of(session)
    ledger.keeps_dropped, deadline = True, time.monotonic() + ledger.patience_s
    while ledger.advance(session, stop) and time.monotonic() < deadline:
        pass
    with ledger.lock:
        taken = ledger.take_before(session, stop)
        taken = taken.take(chosen_of(scope, taken))
        both = RequestTable.joined([past.worst, taken])
        worst = both.take(
            np.concatenate([_worst_first(both, r, MOST_KEPT) for r in (UNANSWERED, TIMED, UNKNOWN)])
        )
        going_on = _mark_going_on(scope, ledger, stop)
    tables = worst, going_on
    places = [p for t in tables for sides in places_of(t) for side in sides for p in side]
    with contextlib.closing(
        Recorded(session, [p for p in places if p[0] < stop], past.data)
    ) as old:
        data = {place: old.at(place) for place in places if place[0] < stop}
    return PastRequests(worst, grouped(scope, taken, past.groups), data)


def _mark_going_on(scope: Scope, ledger: Ledger, stop: int) -> RequestTable:
    """The requests that outlive their first rows remember whether the filter chose them."""
    requests, builder = [], TableBuilder()
    for connection, request in ledger.pending():
        if request.asked.row < stop:
            requests.append(request)
            builder.add(connection, "", request, Fate.WAITING, Doubt.NONE, 0, -1)
    table = builder.table()
    for request, chosen in zip(requests, chosen_of(scope, table).tolist(), strict=True):
        request.chosen = chosen
    return table
