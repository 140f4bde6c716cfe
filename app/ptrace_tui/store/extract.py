"""Making a session of some of another's rows, with what they refer to and nothing else."""

import dataclasses
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.columns import RawEvent
from ptrace_tui.format.digests import Digester, names_in
from ptrace_tui.format.events import BLOCKED, EVENTS, PROCESSES, Events
from ptrace_tui.format.frames import Damaged
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import rows_that_may_name, scan_fields
from ptrace_tui.format.records import End, Thread
from ptrace_tui.format.stints import Stints, encode_stints
from ptrace_tui.format.waits import Wait
from ptrace_tui.format.writer import encode_events, encode_records
from ptrace_tui.store.processes import ProcessKey, process_key
from ptrace_tui.store.session import Session
from ptrace_tui.store.stack_copy import StackCopy

_ROWS_AT_ONCE, _BYTES_AT_ONCE = 1 << 14, 4 << 20
_LOOKED_AT_NS = 40_000_000  # no shorter call has been found blocked


class Extract:
    """Each method yields chunks, in which times count from `origin_ns`. Give it times as they are.

    Whatever a chunk refers to comes before it, once.
    """

    def __init__(self, session: Session, origin_ns: int = 0) -> None:
        self.session, self.origin_ns = session, origin_ns
        self.stacks = StackCopy(session)
        self.processes: set[ProcessKey] = set()  # whose threads have been referred to
        self.span: tuple[int, int] | None = None  # of the rows
        self._names: set[int] = set()
        self._threads: set[int] = set()
        self._long_calls: set[tuple[int, int]] = set()  # by tid and start
        self._digester = Digester()
        self._rows = self._lost_calls = self._lost_other = 0

    def threads(self, ids: Iterable[int]) -> Iterator[bytes]:
        """Those of outsiders too."""
        session, new = self.session, set(ids) - self._threads
        self._threads |= new
        codes = session.threads.codes(np.array(list(new), np.uint64))
        threads = [session.threads[code] for code in np.unique(codes).tolist() if code]
        self.processes.update(map(process_key, threads))
        yield from encode_records(threads)
        outsiders = session.scheduling.outsiders
        yield from encode_records([outsiders[one] for one in sorted(new) if one in outsiders])

    def _referred_to(self, events: Events) -> Iterator[bytes]:
        yield from self.threads([*distinct(events["thread"])[0], *distinct(events["woken_by"])[0]])
        ids = names_in(events, scan_fields(events, rows_that_may_name(events))).tolist()
        new = [identity for identity in ids if identity not in self._names]
        self._names.update(new)
        yield from encode_records(list(filter(None, map(self.session.names.get, new))))

    def _moved(self, events: Events) -> Events:
        times = {"end_ns": events["end_ns"] - self.origin_ns}
        return Events(events.columns | times, events.payload)

    def _note_calls(self, threads: NDArray[Any], starts: NDArray[Any]) -> None:
        tids = (self.session.threads.by_id(identity).tid for identity in threads.tolist())
        self._long_calls.update(zip(tids, starts.tolist(), strict=True))

    def rows(self, parts: Iterable[Events]) -> Iterator[bytes]:
        for events in _gathered(parts):
            starts = events["end_ns"] - np.maximum(events["dur_ns"], 0)
            first, last = self.span or (2**63, -(2**63))
            self.span = min(first, int(starts.min())), max(last, int(events["end_ns"].max()))
            long = events["dur_ns"] >= _LOOKED_AT_NS
            self._note_calls(events["thread"][long], starts[long])
            lost = events["kind"] == Kind.LOST.value
            self._rows += len(events)
            self._lost_calls += int(events["arg0"][lost].sum())
            self._lost_other += int(events["arg1"][lost].sum())
            yield from self._referred_to(events)
            for part in self._moved(events).split():
                yield (chunk := encode_events(EVENTS, part))
                yield self._digester.add(part, chunk)
            yield from self.stacks.of_tags(events["tag"])

    def unfinished(self, rows: Sequence[RawEvent]) -> Iterator[bytes]:
        """It follows `rows`."""
        for events in Events.from_rows(rows).split():
            self._note_calls(events["thread"], events["end_ns"])
            yield from self._referred_to(events)
            yield encode_events(BLOCKED, self._moved(events))
            yield from self.stacks.of_tags(events["tag"])

    def waits(self, until_ns: int) -> Iterator[bytes]:
        """The last look at each long or unfinished call so far, and any that saw a deadlock."""
        looks: dict[tuple[int, int, bool], list[Wait]] = {}
        for wait in self.session.file.records(Wait):
            if (wait.tid, wait.began_ns) in self._long_calls:
                key = wait.tid, wait.began_ns, bool(wait.cycle)
                if key not in looks or looks[key][0].seen_ns != wait.seen_ns:
                    looks[key] = []
                looks[key].append(wait)
        yield from encode_records(
            [
                dataclasses.replace(
                    wait,
                    began_ns=wait.began_ns - self.origin_ns,
                    seen_ns=min(wait.seen_ns, until_ns) - self.origin_ns,
                )
                for look in sorted(looks.values(), key=lambda look: look[0].seen_ns)
                for wait in look
            ]
        )

    def stints(self, stints: Stints) -> Iterator[bytes]:
        """None may begin before the origin."""
        yield from self.threads([*distinct(stints["thread"])[0], *distinct(stints["woken_by"])[0]])
        moved = stints.copy()
        for name in ("ran_ns", "left_ns", "woken_ns", "until_ns"):
            moved[name] -= self.origin_ns
        yield from encode_stints(moved)

    def family(self, also: Collection[ProcessKey], since_ns: int, until_ns: int) -> Iterator[bytes]:
        """The forks, execs and exits of the processes so far, of these, and of their ancestors.
        Of a process's execs before `since_ns`, only the last matters."""
        session, wanted = self.session, set[ProcessKey]()
        for first in (*self.processes, *also):
            key: ProcessKey | None = first
            while key and key not in wanted:
                wanted.add(key)
                key = process.parent if (process := session.processes.get(key)) else None
        leaders = {process_key(t): t.id for t in session.threads[:] if t.pid == t.tid}
        yield from self.threads(leaders[key] for key in wanted if key in leaders)
        known = filter(None, map(session.processes.get, wanted))
        times = {p.key: [i.time_ns for i in p.images if i.time_ns <= since_ns] for p in known}
        from_ns = {key: max(own, default=-(2**63)) for key, own in times.items()}
        parts = (self._of_family(events, from_ns, until_ns) for events in process_rows(session))
        for events in _gathered(parts):
            yield from self._referred_to(events)
            for part in self._moved(events).split():
                yield encode_events(PROCESSES, part)

    def _of_family(self, events: Events, wanted: dict[ProcessKey, int], until_ns: int) -> Events:
        """`wanted` has the time from which each one's rows are."""

        def matters(event: RawEvent, thread: Thread) -> bool:
            if event.kind == Kind.FORK:
                return event.args[0] == event.args[1] and (event.args[0], event.args[2]) in wanted
            of_process = event.kind == Kind.EXEC or event.args[1] > 0
            return of_process and event.end_ns >= wanted.get(process_key(thread), 2**63)

        by_id = self.session.threads.by_id
        found = [e.end_ns <= until_ns and matters(e, by_id(e.thread)) for e in events.to_rows()]
        return events.take(np.flatnonzero(found))

    def end(self, time_ns: int, reason: str) -> Iterator[bytes]:
        lost = min(self._lost_calls, 2**63 - 1), min(self._lost_other, 2**63 - 1)
        yield from encode_records([End(time_ns - self.origin_ns, reason, self._rows, *lost)])


def process_rows(session: Session) -> Iterator[Events]:
    for frame in session.file.side_frames[:]:
        if frame.kind == PROCESSES:
            try:
                yield session.file.read.events(frame)
            except Damaged:
                session.file.note_damage(frame)


def _gathered(parts: Iterable[Events]) -> Iterator[Events]:
    """A few rows from each of many chunks would make a large file."""
    waiting: list[Events] = []
    rows = size = 0
    for part in filter(None, parts):
        waiting.append(part)
        rows, size = rows + len(part), size + part.payload.nbytes
        if rows >= _ROWS_AT_ONCE or size >= _BYTES_AT_ONCE:
            yield Events.joined(waiting)
            waiting, rows, size = [], 0, 0
    if waiting:
        yield Events.joined(waiting)
