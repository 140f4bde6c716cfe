"""A session's requests. Each row is looked at once, however often they are asked for."""

import dataclasses
import math
import threading
import time
import weakref
from collections.abc import Callable, Iterator

import numpy as np

from ptrace_tui.format.cells import distinct
from ptrace_tui.requests.connection import Connection, HangUp
from ptrace_tui.requests.following import Following
from ptrace_tui.requests.losses import Losses
from ptrace_tui.requests.steps import find_steps
from ptrace_tui.requests.table import RequestTable, TableBuilder
from ptrace_tui.store.columns import Columns
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.session import Session
from ptrace_tui.wire.encrypted import Encrypted
from ptrace_tui.wire.request import Doubt, Fate, Pending
from ptrace_tui.wire.talk import Tally

_SLICE = 1 << 16
_HELD_BACK_NS = 200_000_000  # a loss is told of after the rows around it
_LIVE_TURN_S = 0.5
_RECENT = 500  # idle connections that stay followed though their rows are dropped


class Ledger:
    """Any thread may use it. It holds no reference to its session."""

    def __init__(self, *, parsing: bool = True) -> None:
        """If it is not `parsing`, it takes all bytes in turns, and knows no ending and no loss."""
        self.lock = threading.RLock()
        self.scanned = 0
        self.watched_at = -math.inf  # when it last caught up with a growing session
        self.skipped = 0  # rows that were dropped before they were read
        self.patience_s = math.inf  # for reading those that are about to be
        self.keeps_dropped = False  # requests stay until they are taken, though their rows go
        self._parsing = parsing
        self._following = Following(parsing=parsing)
        self._losses = Losses()
        self._roles_learnt = 0
        self._parts: list[RequestTable] = []
        self._until_ns = 0  # every step before this has been taken

    def catch_up(
        self,
        session: Session,
        now_ns: int | None = None,
        check: Callable[[], None] = lambda: None,
        *,
        watching: bool = True,
    ) -> int:
        """Give the time if the session may be growing. Its newest rows then wait a moment, and so
        do any that would take long: it returns how many of those are left. Unless somebody is
        `watching`, no more is read until the next call."""
        stop, until_ns, deadline = session.columns.stop, session.last_ns, math.inf
        if now_ns is not None and not session.end:
            deadline = time.monotonic() + _LIVE_TURN_S
            self.watched_at = time.monotonic() if watching else self.watched_at
            until_ns = now_ns - _HELD_BACK_NS
            fresh = session.columns.between(self.scanned, stop)
            late = fresh.ts + np.maximum(fresh.dur, 0) > until_ns
            stop = fresh.start + int(late.argmax()) if late.any() else stop
        while self.advance(session, stop):
            check()
            if time.monotonic() > deadline:
                return stop - self.scanned
        self._until_ns = max(self._until_ns, until_ns)
        return 0

    def advance(self, session: Session, stop: int, most: int = _SLICE) -> bool:
        """Reads up to so many of the rows before `stop`. True if more are left."""
        with self.lock:
            columns, board = session.columns, self._following.switchboard
            if self.scanned < columns.start:
                self._skip_dropped(columns)
            if self._parsing:
                self._losses.catch_up(session, columns)
                self._following.loss = Doubt.LEFT_OUT if self._losses.by_choice else Doubt.LOST
            if self._roles_learnt < columns.stop:
                board.learn_roles(session, columns.between(self._roles_learnt, columns.stop))
                self._roles_learnt = columns.stop
            if self.scanned < stop:
                self._read(session, min(self.scanned + most, stop))
            if columns.start and not self.keeps_dropped:
                self._parts = [p for p in self._parts if p.last_row.max() >= columns.start]
            return self.scanned < stop

    def _skip_to(self, session: Session, stop: int) -> None:
        """The rows are still there, so only the connections that they are of need lose track."""
        columns = session.columns.between(self.scanned, stop)
        files = np.append(columns.file, session.files.sets.firsts(columns.others))
        self._following.lose_track(distinct(files)[0])
        self.skipped, self.scanned = self.skipped + len(columns), stop
        self._until_ns = max(self._until_ns, int(columns.ts.max(initial=0)))

    def _skip_dropped(self, columns: Columns) -> None:
        self.skipped += columns.start - self.scanned
        self.scanned = columns.start
        if self._parsing:
            self._losses.add(self._until_ns, int(columns.ts[:1].sum() + columns.dur[:1].sum()))

    def _read(self, session: Session, stop: int) -> None:
        columns, following = session.columns.between(self.scanned, stop), self._following
        board = following.switchboard
        steps = find_steps(session, columns, board.media, only_bytes=not self._parsing)
        steps["lost_until"] = self._losses.until(steps["end"])
        if self._parsing:
            board.learn_waits(session, columns)
        if len(steps):
            following.take(session, steps)
        self.scanned = stop
        self._until_ns = max(self._until_ns, int(columns.ts.max(initial=0)))
        self._gather()

    def _gather(self) -> None:
        part, self._following.finished = self._following.finished.table(), TableBuilder()
        if len(part) and self._parts and len(self._parts[-1]) + len(part) < _SLICE // 16:
            self._parts[-1] = RequestTable.joined([self._parts[-1], part])
        elif len(part):
            self._parts.append(part)

    def _end_of(self, session: Session, connection: Connection) -> HangUp:
        hang_up = connection.hang_up
        if hang_up and hang_up.final:
            return hang_up
        end = hang_up or HangUp(Fate.WAITING, 0, -1, by_peer=False)
        user = connection.heir or process_key(session.threads[connection.last_thread])
        process = session.processes.get(user)
        if process and process.ended_ns is not None and process.ended_ns <= self._until_ns:
            return end._replace(ending=Fate.CLOSED, ts_ns=process.ended_ns, final=True)
        return end._replace(ts_ns=self._until_ns)

    def _has_lost(self, connection: Connection, end: HangUp) -> bool:
        is_over = connection.hang_up and connection.hang_up.final
        if is_over or self._losses.last_ns < connection.last_ns:
            return False
        return bool(self._losses.until(np.array([end.ts_ns]))[0] >= connection.last_ns)

    def _pending(self, session: Session) -> RequestTable:
        following, table = self._following, TableBuilder()
        if self._parsing:
            following.switchboard.learn_blocked(session)
        for connection in following.switchboard.followed:
            end = self._end_of(session, connection)
            following.add_pending(table, connection, end, lost=self._has_lost(connection, end))
        return table.table()

    def table(self, session: Session, start: int = 0, stop: int = 2**62) -> RequestTable:
        """Those that are finished, and then the others as they stand. It may leave out any that
        have none of these rows."""
        with self.lock:
            parts = [
                p for p in self._parts if p.last_row.max() >= start and p.first_row.min() < stop
            ]
            table = RequestTable.joined([*parts, self._pending(session)])
            return table.corrected(self._following.tally)

    def take_finished(self, session: Session) -> RequestTable:
        """As `table`, and it gives up those that are finished."""
        with self.lock:
            table, self._parts = self.table(session), []
            return table

    def pending(self) -> Iterator[tuple[Connection, Pending]]:
        """Hold the lock."""
        for connection in self._following.switchboard.followed:
            for _, request in connection.pending(self._until_ns):
                yield connection, request

    def take_before(self, session: Session, stop: int) -> RequestTable:
        """Gives up the finished requests that began before a row, and forgets the connections
        that have been quiet since, unless they are recent or await a reply."""
        with self.lock:
            following, self.keeps_dropped = self._following, True
            if self.scanned < stop:
                self._skip_to(session, stop)
            quiet = [c for c in following.switchboard.followed if c.last_row < stop]
            quiet.sort(key=lambda connection: connection.last_row)
            for index, connection in enumerate(quiet):
                end = self._end_of(session, connection)
                is_old = index < len(quiet) - _RECENT
                is_old = is_old and Fate.WAITING not in connection.standings(end)
                if is_old or (end.final and end.ending is not Fate.WAITING):
                    following.retire(connection, end, lost=self._has_lost(connection, end))
            self._gather()
            taken = [part.take(part.first_row < stop) for part in self._parts]
            parts = (part.take(part.first_row >= stop) for part in self._parts)
            self._parts = [part for part in parts if len(part)]
            return RequestTable.joined(taken).corrected(following.tally)

    @property
    def tally(self) -> Tally:
        return dataclasses.replace(self._following.tally)

    @property
    def encrypted(self) -> int:
        """Connections of which there is no plain text."""
        with self.lock:
            recognisers = (one.recogniser for one in self._following.switchboard.followed)
            now = sum(isinstance(one.talk, Encrypted) for one in recognisers if one)
            return now + self._following.once_encrypted


_LEDGERS: weakref.WeakKeyDictionary[Session, Ledger] = weakref.WeakKeyDictionary()


def ledger_of(session: Session) -> Ledger:
    return _LEDGERS.get(session) or _LEDGERS.setdefault(session, Ledger())
