"""Calls that began before tracing did, and have returned. Their durations are lower bounds."""

import bisect
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.columns import UNKNOWN, EventFlag
from ptrace_tui.format.events import Events
from ptrace_tui.format.kinds import Kind
from ptrace_tui.store.columns import Columns
from ptrace_tui.store.processes import Threads
from ptrace_tui.store.row import Row

_EARLY = int(EventFlag.BEFORE_ATTACH)


class EarlyCalls:
    """An engine marks such a row where it is sure. Otherwise the row has no duration, and is
    known by an earlier look that found its thread blocked in that call."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._awaited: dict[int, Row] = {}  # by tid
        self._durations: dict[int, int] = {}  # by row
        self._numbers: list[int] = []

    def expect(self, blocked: Iterable[Row]) -> None:
        for row in blocked:
            self._awaited.setdefault(row.thread.tid, row)

    def awaits_any(self, threads: NDArray[Any]) -> bool:
        """Given their ids."""
        tids = (self._threads.by_id(identity).tid for identity in map(int, threads))
        return bool(self._awaited) and not self._awaited.keys().isdisjoint(tids)

    def any_between(self, start: int, stop: int) -> bool:
        return bool(self._between(start, stop))

    def take(self, start: int, events: Events) -> Events:
        """Notes those among new rows, which it gives back marked."""
        calls = events["kind"] == Kind.SYSCALL.value
        marked = np.flatnonzero(calls & (events["flags"] & _EARLY != 0) & (events["dur_ns"] >= 0))
        found = dict(zip(marked.tolist(), events["dur_ns"][marked].tolist(), strict=True))
        if self._awaited:
            places = np.flatnonzero(calls)
            _, firsts = np.unique(events["thread"][places], return_index=True)
            for place in np.sort(places[firsts]).tolist():
                duration = self._seen_for(events, place)
                if duration > found.get(place, UNKNOWN):
                    found[place] = duration
        for place in sorted(found):
            self._durations[start + place] = found[place]
            self._numbers.append(start + place)
        return self.marked(start, events)

    def _seen_for(self, events: Events, place: int) -> int:
        """How long a thread's next row was known to last, if it is the awaited call."""
        blocked = self._awaited.pop(self._threads.by_id(int(events["thread"][place])).tid, None)
        if not blocked:
            return UNKNOWN
        [event] = events.slice(place, place + 1).to_rows()
        entry_was_seen = event.dur_ns != UNKNOWN and not event.flags & _EARLY
        if entry_was_seen or (event.abi, event.number) != (blocked.raw.abi, blocked.raw.number):
            return UNKNOWN
        return event.end_ns - blocked.ts_ns

    def forget_from(self, start: int) -> None:
        """For rows that turned out to be damaged, whose numbers others will get."""
        del self._numbers[bisect.bisect_left(self._numbers, start) :]

    def _between(self, start: int, stop: int) -> list[int]:
        numbers = self._numbers
        return numbers[bisect.bisect_left(numbers, start) : bisect.bisect_left(numbers, stop)]

    def marked(self, start: int, events: Events) -> Events:
        """Stored rows, from this number on, with the flag and the duration of each early call."""
        numbers = self._between(start, start + len(events))
        if not numbers:
            return events
        places = np.array(numbers) - start
        flags, durations = events["flags"].copy(), events["dur_ns"].copy()
        flags[places] |= _EARLY
        durations[places] = [self._durations[number] for number in numbers]
        return Events(events.columns | {"flags": flags, "dur_ns": durations}, events.payload)

    def among(self, columns: Columns) -> NDArray[Any]:
        """Their indexes in these columns."""
        return np.array(self._between(columns.start, columns.stop), np.intp) - columns.start
