"""The call that a thread was in at any time."""

import errno
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.scope import Places, Scope
from ptrace_tui.analysis.time.moments import Moments, Times, in_order
from ptrace_tui.analysis.wording import began_within
from ptrace_tui.format.kinds import Kind
from ptrace_tui.query.filter import conjoin
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask, Status
from ptrace_tui.store.row import Row
from ptrace_tui.store.stacks import stack_for
from ptrace_tui.syscalls.roles import roles
from ptrace_tui.syscalls.syscall import Awaited

NO_CALL = -1
_COUNTS_DESCRIPTORS = {"select": 0, "_newselect": 0, "pselect6": 0, "poll": 1, "ppoll": 1}


def awaited_by(call: Call) -> Awaited | None:
    return roles(call.syscall, call.abi).waits if call.syscall else None


class CallIndex:
    """Syscalls by task and time, those that are blocked too. One more at the end is NO_CALL."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        columns, blocked = scope.columns, scope.blocked
        places = scope.of_kind(Kind.SYSCALL)
        ids = np.array([row.thread.id for row in blocked], np.uint64)
        threads = np.append(columns.thread[places], scope.thread_codes(ids))
        starts = np.append(columns.ts[places], np.array([row.ts_ns for row in blocked], np.int64))
        order = in_order(scope.task_of(threads), starts)

        def column(ended: NDArray[Any], others: list[int]) -> NDArray[Any]:
            both = np.append(ended, np.array(others, ended.dtype))
            return np.append(both[order], np.zeros(1, ended.dtype))

        self.task = scope.task_of(threads)[order]
        self.start = np.append(starts[order], 0)
        self.end = column(scope.end(places), [scope.now_ns] * len(blocked))
        calls = {call: code for code, call in enumerate(scope.calls)}
        self.call = column(columns.call[places], [calls.get(row.call, 0) for row in blocked])
        # A blocked call has no place in the columns: its own counts on from their end.
        self.place = column(places, list(range(len(columns), len(columns) + len(blocked))))
        self._moments = Moments(self.task, self.start[:-1])

    def at(self, tasks: NDArray[Any], times: Times) -> Places:
        found = self._moments.last(tasks, times)
        return np.where(times <= self.end[found], found, NO_CALL)

    def name(self, index: int) -> str:
        return "" if index == NO_CALL else self.scope.calls[self.call[index]].name

    def awaiting(self, indexes: Places, *awaited: Awaited) -> Mask:
        table = np.array([*(awaited_by(call) in awaited for call in self.scope.calls), False])
        found: Mask = table[self.call[indexes]] & (indexes != NO_CALL)
        return found

    def _ended(self, indexes: Places) -> tuple[Places, Places, Places]:
        """Which of these have returned, their distinct places, and each one's among those."""
        ended = np.flatnonzero(
            (indexes != NO_CALL) & (self.place[indexes] < len(self.scope.columns))
        )
        places, inverse = np.unique(self.place[indexes[ended]], return_inverse=True)
        return ended, places, inverse

    def blocked(self, indexes: Places) -> dict[int, Row]:
        """By their positions among these."""
        numbers = self.place[indexes] - len(self.scope.columns)
        some = np.flatnonzero((indexes != NO_CALL) & (numbers >= 0)).tolist()
        return {at: self.scope.blocked[numbers[at]] for at in some}

    def args(self, indexes: Places, count: int) -> NDArray[np.int64]:
        """The first so many."""
        found = np.zeros((count, len(indexes)), np.uint64)
        ended, places, inverse = self._ended(indexes)
        found[:, ended] = self.scope.raw(places, *range(count))[:, inverse]
        for at, row in self.blocked(indexes).items():
            found[:, at] = row.raw.args[:count]
        return found.view(np.int64)

    def stacks(self, indexes: Places) -> NDArray[np.uint32]:
        found = np.zeros(len(indexes), np.uint32)
        ended, places, inverse = self._ended(indexes)
        found[ended] = self.scope.stacks(places)[inverse]
        for at, row in self.blocked(indexes).items():
            found[at] = stack_for(self.scope.session, row).id
        return found

    def files(self, indexes: Places) -> list[bytes]:
        """The distinct ones."""
        codes = np.unique(self.scope.columns.file[self._ended(indexes)[1]]).tolist()
        files = [self.scope.files[code] for code in codes]
        return list(dict.fromkeys([*files, *(row.file for row in self.blocked(indexes).values())]))

    def files_of_operations(self, task: int, left: Times, indexes: Places) -> list[bytes]:
        """For waits that began at these rising times in one task's io_uring_enter: the files of
        the operations that each waited for."""
        scope = self.scope
        places = scope.of_kind(Kind.IO_URING)
        places = places[scope.task(places) == task]
        wait = np.searchsorted(left, scope.end(places)) - 1
        awaited = (wait >= 0) & (scope.columns.ts[places] < left[wait])
        awaited &= scope.end(places) <= self.end[indexes[wait]]
        return [scope.files[code] for code in np.unique(scope.columns.file[places[awaited]])]

    def sleeps(self, indexes: Places) -> Mask:
        """Which wait for nothing but the time. A poll of no descriptors does."""
        found = self.awaiting(indexes, Awaited.TIME)
        table = np.array([*(_COUNTS_DESCRIPTORS.get(c.name, -1) for c in self.scope.calls), -1])
        counts = table[self.call[indexes]]
        polls = np.flatnonzero((counts >= 0) & (indexes != NO_CALL))
        found[polls] = self.args(indexes[polls], 2)[counts[polls], np.arange(len(polls))] == 0
        restarts = np.array([*(call.name == "restart_syscall" for call in self.scope.calls), False])
        found[restarts[self.call[indexes]]] = False  # which goes on with any kind of wait
        return found

    def timed_out(self, indexes: Places) -> Mask:
        """Which waited for something, and say that it did not come."""
        scope, found = self.scope, np.zeros(len(indexes), bool)
        ended, places, inverse = self._ended(indexes)
        found[ended] = (scope.ok(places) & (scope.columns.result[places] == 0))[inverse]
        found &= self.awaiting(indexes, Awaited.EVENTS)
        found[ended] |= np.isin(scope.errno(places), (errno.ETIMEDOUT, errno.EAGAIN))[inverse]
        return found & self.awaiting(indexes, *Awaited)

    def interrupted(self, indexes: Places) -> Mask:
        scope, found = self.scope, np.zeros(len(indexes), bool)
        ended, places, inverse = self._ended(indexes)
        restarts = scope.columns.status[places] == Status.INTERRUPTED
        found[ended] = (restarts | (scope.errno(places) == errno.EINTR))[inverse]
        return found

    def around(self, task: int, tid: int, start_ns: int, end_ns: int) -> str:
        """A filter for a thread's rows between two times, and its calls at either end."""
        first, last = self._moments.last(np.array([task, task]), np.array([start_ns, end_ns]))
        after = int(self._moments.count(np.array([task]), np.array([end_ns]))[0])
        start_ns = start_ns if first == NO_CALL else int(self.start[first])
        goes_on = after < len(self.task) and self.task[after] == task
        if goes_on and (last == NO_CALL or self.end[last] < end_ns):
            end_ns = int(self.start[after])
        return conjoin(f"tid == {tid}", began_within(start_ns, end_ns))
