"""Testing what arrives against a trigger."""

import re
import time
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.findings.finding import Observation
from ptrace_tui.analysis.findings.rules import Rule, observed, subject_of
from ptrace_tui.analysis.requests.listing import requests_matching
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.escape import printable
from ptrace_tui.flight.memory import new_session
from ptrace_tui.flight.trigger import Condition
from ptrace_tui.format.catches import Mark
from ptrace_tui.query.filter import parse_filter
from ptrace_tui.requests.ledger import ledger_of
from ptrace_tui.requests.table import RequestTable
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import settled_stop
from ptrace_tui.system.streams import write_all
from ptrace_tui.units import format_duration
from ptrace_tui.wire.request import Fate

UNANSWERED_NS = 5 * 10**9  # a request that still waits is not called so sooner
_OF_A_REQUESTS_TIME, _OF_ITS_END = {"request", "waited_ns"}, {"unanswered", "ended"}
_MOST_AT_ONCE = 100  # the first and the last matches of a step are enough to place its window
_FOR_EVER_NS = 2**62
_MEMORY = 64 << 20
_FINDINGS_EVERY_S, _FINDINGS_REST = 1.0, 10


class Firing(NamedTuple):
    key: Hashable  # equal for a call or a request however often it is seen, and a finding too
    mark: Mark
    is_over: bool = True


def _some(places: NDArray[np.intp]) -> list[int]:
    half = _MOST_AT_ONCE // 2
    return sorted({*places[:half].tolist(), *places[-half:].tolist()})


def _mark(time_ns: int, text: str, row: Row) -> Mark:
    return Mark(time_ns, text, row.thread.tid, row.ts_ns, row.raw.kind)


class Watcher:
    """It has a session of its own, whose oldest rows are dropped. The tables of that only grow,
    so a new watcher must take over before it is `worn`."""

    def __init__(self, conditions: list[Condition], start: Iterable[bytes]) -> None:
        self.conditions = conditions
        self._session = session = new_session(start)
        session.trimmer.limit, session.trimmer.quiet = _MEMORY, True
        self._next = 0  # the first row that has not been tested
        self._suspects: set[Hashable] = set()
        self._findings_due = 0.0
        self._first_entries: int | None = None

    def _entries(self) -> int:
        session, file = self._session, self._session.file
        tables = session.files, session.files.sets, session.names, session.threads
        return sum(map(len, (*tables, file.chunks, file.side_frames)))

    def worn(self, entries: int) -> bool:
        first = self._first_entries
        return first is not None and self._entries() > 2 * first + entries

    def close(self) -> None:
        self._session.close()

    def add(self, chunk: bytes) -> None:
        write_all(self._session.file.descriptor, chunk)

    def hits(self, now_ns: int) -> Iterator[Firing]:
        """In all that has been added, which is all there is up to this time."""
        session = self._session
        while session.refresh() or self._next < session.stop:
            tested = self._next
            yield from self._of_rows()
            if session.trimmer.crowded():  # rows are about to go
                yield from self._of_requests(session.last_ns)
            elif tested == self._next:
                break
        if self._first_entries is None:
            self._first_entries = self._entries()
        yield from self._of_blocked(now_ns)
        yield from self._of_requests(now_ns)
        if session.end or time.monotonic() >= self._findings_due:
            yield from self._of_findings(now_ns)

    def _plain(self) -> list[Condition]:
        return [c for c in self.conditions if not c.rules and not c.filter.of_requests]

    def _of_rows(self) -> Iterator[Firing]:
        session, conditions = self._session, self._plain()
        stop = session.stop
        if any(c.filter.of_stacks for c in conditions) and not session.trimmer.crowded():
            stop = settled_stop(session, self._next)
        columns, self._next = session.columns.between(self._next, stop), stop
        for condition in conditions if len(columns) else ():
            places = _some(np.flatnonzero(condition.filter.mask(session, columns)))
            for row in session.rows([place + columns.start for place in places]):
                mark = _mark(row.raw.end_ns, condition.text, row)
                yield Firing((mark.tid, mark.began_ns, mark.kind), mark)

    def _of_blocked(self, now_ns: int) -> Iterator[Firing]:
        session = self._session
        for condition in (c for c in self._plain() if c.tests_blocked):
            rows = condition.filter.keep_blocked(session, session.unfinished(), now_ns)
            if "blocked" not in condition.filter.fields:  # `dur` must match whenever it returns
                rows = condition.filter.keep_blocked(session, rows, _FOR_EVER_NS)
            for row in rows:
                mark = _mark(now_ns, condition.text, row)
                yield Firing((mark.tid, mark.began_ns, mark.kind), mark, is_over=False)

    def _of_requests(self, now_ns: int) -> Iterator[Firing]:
        session = self._session
        conditions = [c for c in self.conditions if c.filter.of_requests and not c.rules]
        if not conditions:
            return
        ledger = ledger_of(session)
        while ledger.catch_up(session, now_ns):
            pass
        table = ledger.take_finished(session)
        table = table.take(table.is_request)
        for condition in conditions if len(table) else ():
            ripe = table.take(self._ripe(condition, table))
            columns = session.columns.between(int(ripe.first_row.min(initial=2**62)), session.stop)
            matching = requests_matching(session, columns, ripe, condition.filter)
            found = ripe.take(np.array(_some(np.flatnonzero(matching)), np.intp))
            yield from self._request_hits(condition, found, session.columns)

    @staticmethod
    def _ripe(condition: Condition, table: RequestTable) -> Mask:
        """One that still waits has no status yet, which is not to be taken for the wrong one."""
        fields, ripe = condition.filter.fields, np.not_equal(table["ending"], Fate.WAITING)
        if fields & _OF_A_REQUESTS_TIME:
            ripe[:] = True
        elif fields & _OF_ITS_END:
            ripe |= table.waited_ns >= UNANSWERED_NS
        found: Mask = ripe
        return found

    def _request_hits(
        self, condition: Condition, table: RequestTable, columns: Columns
    ) -> Iterator[Firing]:
        session = self._session
        for place, summary in enumerate(table.summaries()):
            began_ns, took_ns = int(table.ts_ns[place]), int(table.took_ns[place])
            what = [printable(summary[:200]), format_duration(took_ns) if took_ns >= 0 else ""]
            text = ", ".join(filter(None, what))
            text = f"{condition.text} ({text})" if text else condition.text
            time_ns = max(began_ns, int(table["reply_end"][place]), int(table["ended"][place]))
            first, mark = int(table.first_row[place]), Mark(time_ns, text)
            if first >= columns.start:
                mark = _mark(time_ns, text, session.row(first))
            tid = session.threads[table["asked_first_thread"][place]].tid
            key = "request", tid, began_ns, int(table["asked_offset"][place])
            yield Firing(key, mark, is_over=table["ending"][place] != Fate.WAITING)

    def _of_findings(self, now_ns: int) -> Iterator[Firing]:
        """One must be seen twice, since the rows that would refute it may be about to come."""
        began, suspects = time.monotonic(), set()
        for condition in (c for c in self.conditions if c.rules):
            scope = Scope(self._session, condition.filter, now_ns)
            for rule in condition.rules:
                for seen in observed(scope, rule):
                    if hit := self._finding_hit(scope, rule, seen):
                        suspects.add(hit.key)
                        if hit.key in self._suspects or self._session.end:
                            yield hit
        self._suspects = suspects
        rest = _FINDINGS_REST * (time.monotonic() - began)
        self._findings_due = time.monotonic() + max(_FINDINGS_EVERY_S, rest)

    def _finding_hit(self, scope: Scope, rule: Rule, seen: Observation) -> Firing | None:
        text = re.sub(r"^from [\d.]+ s: ", "", seen.text)  # a catch has a clock of its own
        text = f"finding {rule.name}: {text}{seen.where}"[:500]
        if rule.name == "deadlock":
            rows = parse_filter(seen.filter).keep_blocked(self._session, scope.blocked)
            last = max(rows, key=lambda row: row.ts_ns, default=None)
            return last and Firing((rule.name, seen.filter), _mark(last.ts_ns, text, last))
        if not len(seen.evidence):  # its rows have been dropped, so it is an old one
            return None
        row = scope.row(seen.evidence.max())
        return Firing((rule.name, subject_of(scope, seen)), _mark(row.raw.end_ns, text, row))
