"""Going through a session for the overview, again and again while it grows.

Findings and blocked calls are quick to work out, and must be fresh. Requests and the critical path
can take seconds on a busy server, so they have a thread and a pace of their own.
"""

import threading
import time
from collections.abc import Callable

from ptrace_tui.analysis.findings.rules import Finding
from ptrace_tui.analysis.requests.listing import Requests
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.report.table import Entry
from ptrace_tui.tui.model.lane import Check
from ptrace_tui.tui.model.model import Model
from ptrace_tui.tui.summary import slow, stuck
from ptrace_tui.tui.summary.problems import calm, findings_so_far, problem_entries

_MOST_READ_BACK = 8_000_000  # rows of a finished session
_MOST_ON_A_PATH = 1 << 18  # rows, while more arrive
_TOLD_WITHIN_NS = 400_000_000  # that a blocked call has returned
_OUT_OF_REACH = 1 << 19  # rows whose requests are unread; hurrying would only slow the keys
_REST, _REST_IF_BEHIND = 20, 3  # times as long as the work took


class Review:
    def __init__(self, model: Model) -> None:
        self._model, self._session = model, model.session
        self._lane = model.lane()
        self._slow_look = threading.Lock()
        self.findings: list[Finding] = []
        self._unanswered: list[Entry] = []
        self._requests: list[Entry] = []
        self._served: set[int] = set()
        self._unread = 0  # rows, whose requests are not known yet
        self._time: list[Entry] = []
        self._requests_due = self._path_due = 0.0

    def _scope(self, check: Check) -> Scope:
        session, source = self._session, self._model.source
        if self._model.finished:
            rows = session.stop - session.start
            fits = rows <= min(_MOST_READ_BACK, session.most_in_memory or rows)
            return Scope(session, None, 0, check, recent=not session.in_memory and not fits)
        now_ns = 0 if self._model.lags else source.now_ns() - _TOLD_WITHIN_NS
        scope = Scope(session, None, now_ns, check, recent=True)
        scope.live_ns = scope.now_ns
        return scope

    def _look_at_requests(self, scope: Scope) -> None:
        session = self._session
        if session.header.is_timed and session.in_memory:
            found = Requests(scope, watching=False)
            self._unanswered, self._requests = slow.requests(found)
            self._served, self._unread = found.served_files(), found.unread
        else:
            self._unanswered = []  # they may have been answered since

    def _look_slowly(self, check: Check) -> None:
        with self._slow_look:
            check()
            began = time.monotonic()
            self._look_at_requests(scope := self._scope(check))
            now = time.monotonic()
            rest = _REST_IF_BEHIND if 0 < self._unread < _OUT_OF_REACH else _REST
            self._requests_due = now + (now - began) * rest
            if now >= self._path_due:
                self._time = list(slow.time_spent(scope.latest(_MOST_ON_A_PATH)))
                self._path_due = now + (time.monotonic() - now) * _REST

    def look(
        self, check: Check, meanwhile: Callable[[list[Entry]], None], *, only_findings: bool
    ) -> list[Entry] | None:
        finished, scope = self._model.finished, self._scope(check)
        self.findings = findings_so_far(scope, self.findings)
        if only_findings:
            return None
        if finished:
            if len(scope.columns) > _MOST_ON_A_PATH:
                meanwhile(self._entries(scope))
            self._lane.submit(None)
            with self._slow_look:
                self._look_at_requests(scope)
                self._time = list(slow.time_spent(scope))
        elif not self._lane.busy and time.monotonic() >= self._requests_due:
            self._lane.submit(self._look_slowly)
        return self._entries(scope)

    def _entries(self, scope: Scope) -> list[Entry]:
        """The most telling first, since a small screen shows only the top."""
        blocked, waiting = stuck.waits(scope, self._served)
        below = [*self._unanswered, *stuck.endings(scope), *blocked, *stuck.silences(scope)]
        may_hang = bool(below) and not self._session.totals.syscalls
        below += [*waiting, *self._requests, *slow.slowest(scope, self._served), *self._time]
        below += [slow.offer()] if self._model.can_record_more else []
        is_calm = not (self.findings or may_hang or any(e.cells[0].alarming for e in below))
        return [*([calm(scope)] if is_calm else []), *problem_entries(scope, self.findings), *below]
