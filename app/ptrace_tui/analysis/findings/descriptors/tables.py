"""Which descriptor table each thread has. Threads and processes may share one or copy it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.findings.calls import (
    given,
    rows_given,
    rows_taking,
)
from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.processes import ProcessKey, process_key
from ptrace_tui.syscalls.plan import Trait

NONE = -1
_Task = tuple[ProcessKey, int]


@dataclass
class _Table:
    process: ProcessKey
    ended: int  # the place at which its last user left
    original: int = NONE  # the table that it is a copy of
    copied: int = NONE  # and where
    users: set[_Task] = field(default_factory=set)


def _creates_task(scope: Scope, places: Places) -> Mask:
    return scope.calls_that(lambda c: c.syscall and c.syscall.traits & Trait.CREATES_TASK, places)


def _sharing(scope: Scope, forks: Places, usual: Mask, clones: Places) -> Mask:
    """Whether each new task shares its maker's table: as the call around its fork row says, or
    as is usual if that call was not recorded."""
    if not len(clones):
        return usual
    keys = scope.task(clones) * len(scope.columns) + clones
    order = np.argsort(keys)
    following = np.searchsorted(keys[order], scope.task(forks) * len(scope.columns) + forks)
    which = order[np.minimum(following, len(order) - 1)]
    calls = clones[which]
    around = (scope.task(calls) == scope.task(forks)) & (calls > forks)
    around &= scope.columns.ts[calls] <= scope.columns.ts[forks]
    return np.where(around, given(scope, clones, "CLONE_FILES", flag=True)[which], usual)


def _left_at(scope: Scope, places: Places) -> NDArray[np.int64]:
    """A thread that calls exit is done then. Its exit row may follow that of its whole process."""
    exits = scope.find({"exit"})
    called = np.full(len(scope.threads), np.iinfo(np.int64).max)
    called[scope.task(exits)] = scope.columns.ts[exits]
    left: NDArray[np.int64] = np.minimum(scope.end(places), called[scope.task(places)])
    return left


class Tables:
    """Tables are numbers, which index the arrays here."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._end = len(scope.columns)
        self._tables = [_Table(process.key, self._end) for process in scope.processes]
        self._task_of = [(process_key(thread), thread.tid) for thread in scope.threads]
        self._now: dict[_Task, int] = {}
        self._moves: list[tuple[_Task, int, int]] = []  # from this place on, it has this table
        self._replay()

        codes = {task: code for code, task in enumerate(dict.fromkeys(m[0] for m in self._moves))}
        self._code_of = np.array([codes[task] for task in self._task_of])
        moves = sorted((codes[task], place, table) for task, place, table in self._moves)
        tasks, places, self._moved_to = np.array(moves).T
        self._move_keys = self._key(tasks, places)
        self.original = np.array([table.original for table in self._tables])
        self.copied = np.array([table.copied for table in self._tables])
        self.ended = np.array([table.ended for table in self._tables])
        self.heir = self._heirs()

    def _key(self, tasks: NDArray[Any], places: NDArray[Any]) -> Places:
        key: Places = tasks * (self._end + 2) + places + 1
        return key

    def of_threads(self, threads: NDArray[Any], places: Places) -> Places:
        keys = self._key(self._code_of[threads], places)
        tables: Places = self._moved_to[np.searchsorted(self._move_keys, keys, "right") - 1]
        return tables

    def at(self, places: Places) -> Places:
        return self.of_threads(self._scope.columns.thread[places], places)

    def _replay(self) -> None:
        scope = self._scope
        forks = scope.of_kind(Kind.FORK)
        pids, tids, starts = scope.raw(forks, 0, 1, 2)
        children = list(
            zip(zip(pids.tolist(), starts.tolist(), strict=True), tids.tolist(), strict=True)
        )
        flagged = rows_taking(scope, "CLONE_FILES")
        creating = _creates_task(scope, flagged)
        shares = _sharing(scope, forks, pids != tids, flagged[creating]).tolist()
        births = dict(zip(forks.tolist(), zip(children, shares, strict=True), strict=True))
        others = flagged[~creating]
        unshares = np.append(
            others[given(scope, others, "CLONE_FILES", flag=True)],
            rows_given(scope, "CLOSE_RANGE_UNSHARE", flag=True),
        )
        ends = np.append(scope.of_kind(Kind.EXIT), scope.of_kind(Kind.EXEC))

        born = set(children)
        for task in dict.fromkeys([*self._task_of, *((p.key, p.pid) for p in scope.processes)]):
            self._moves.append((task, NONE, table := scope.process_codes[task[0]]))
            if task not in born:
                self._now[task] = table
                self._tables[table].users.add(task)
        places = np.sort(np.concatenate([forks, unshares, ends]))
        threads, calls = scope.columns.thread[places].tolist(), scope.columns.call[places].tolist()
        for place, thread, call in zip(places.tolist(), threads, calls, strict=True):
            task = self._task_of[thread]
            table = self._now.setdefault(task, scope.process_codes[task[0]])
            users = self._tables[table].users
            match scope.calls[call].kind:
                case Kind.FORK:
                    child, shared = births[place]
                    self._move(child, place, table if shared else self._copy(table, child, place))
                case Kind.EXIT:
                    self._leave(task, place)
                case Kind.EXEC if all(process == task[0] for process, _ in users):
                    users.clear()  # an exec ends every other thread
                    self._move(task, place, table)
                case _ if len(users) > 1 or task not in users:
                    self._move(task, place, self._copy(table, task, place))

    def _copy(self, original: int, task: _Task, place: int) -> int:
        self._tables.append(_Table(task[0], self._end, original, place))
        return len(self._tables) - 1

    def _leave(self, task: _Task, place: int) -> None:
        if task in self._now:
            table = self._tables[self._now[task]]
            table.users.discard(task)
            if not table.users:
                table.ended = place

    def _move(self, task: _Task, place: int, table: int) -> None:
        self._leave(task, place)
        self._now[task] = table
        self._tables[table].users.add(task)
        self._tables[table].ended = self._end
        self._moves.append((task, place, table))

    def _heirs(self) -> Places:
        """For a table that has ended, the copy that its process went on with, or NONE."""
        scope, heirs = self._scope, np.full(len(self._tables), NONE)
        own = np.array(
            [
                table.original != NONE and self._tables[table.original].process == table.process
                for table in self._tables
            ]
        )
        if not own.any():
            return heirs
        calls = scope.of_kind(Kind.SYSCALL)
        last_began = np.full(len(self._tables), np.iinfo(np.int64).min)
        np.maximum.at(last_began, self.at(calls), scope.columns.ts[calls])
        copies = np.flatnonzero(own & (self.ended[self.original] < self._end))
        copies = copies[last_began[copies] > _left_at(scope, self.ended[self.original[copies]])]
        heirs[self.original[copies]] = copies
        return heirs
