"""One snapshot of a session's columns, with the selections and groupings that answers share."""

import copy
from collections.abc import Callable, Container, Iterator
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.escape import printable, task_name
from ptrace_tui.format.cells import distinct
from ptrace_tui.format.columns import ARGS
from ptrace_tui.format.events import Events, stretches
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import scan_fields
from ptrace_tui.format.records import Thread
from ptrace_tui.query.filter import Filter
from ptrace_tui.requests.channels import Media, Medium
from ptrace_tui.store.calls import Call
from ptrace_tui.store.columns import Mask, Status
from ptrace_tui.store.processes import Process, process_key
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session
from ptrace_tui.store.stacks import has_any_stacks, ids_of_tags
from ptrace_tui.syscalls.errnos import MAX_ERRNO, NUMBERS
from ptrace_tui.syscalls.plan import Part

T = TypeVar("T")
Places = NDArray[np.intp]  # indexes into a scope's columns, which need not begin at row 0

MOST_RECENT = 1 << 21  # rows
_QUICKER_THAN_A_TABLE = 12  # comparisons of a column, against one look-up for each row
_AT_ONCE = 1 << 18  # values for `ufunc.at`, which keeps the screen waiting until it returns
_DENSE = 1 << 22  # combinations that are counted in a table rather than hashed


class Groups:
    """The distinct combinations of two columns of non-negative 32-bit values, or of one column."""

    def __init__(self, high: NDArray[Any], low: NDArray[Any] | None = None) -> None:
        keys = high.astype(np.int64, copy=low is not None)
        if low is not None:
            keys *= int(low.max(initial=0)) + 1
            keys += low
        self.of: Places
        if keys.min(initial=0) >= 0 and keys.max(initial=0) < min(_DENSE, 8 * len(keys)):
            counts = np.bincount(keys)
            self.of, self.count = (np.cumsum(counts > 0) - 1).take(keys), counts[counts > 0]
        else:
            found, self.of = distinct(keys)
            self.count = np.bincount(self.of, minlength=len(found))

    def __len__(self) -> int:
        return len(self.count)

    @cached_property
    def first(self) -> Places:
        return self.least(np.arange(len(self.of)))

    @cached_property
    def last(self) -> Places:
        return self.greatest(np.arange(len(self.of)))

    def _reduced(self, how: np.ufunc, found: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
        for at in range(0, len(values), _AT_ONCE):
            how.at(found, self.of[at : at + _AT_ONCE], values[at : at + _AT_ONCE])
        return found

    def least(self, values: NDArray[Any]) -> NDArray[Any]:
        most = np.full(len(self), np.iinfo(values.dtype).max, values.dtype)
        return self._reduced(np.minimum, most, values)

    def greatest(self, values: NDArray[Any]) -> NDArray[Any]:
        least = np.full(len(self), np.iinfo(values.dtype).min, values.dtype)
        return self._reduced(np.maximum, least, values)

    def sum(self, values: NDArray[Any]) -> NDArray[np.int64]:
        return self._reduced(np.add, np.zeros(len(self), np.int64), values.astype(np.int64))

    @cached_property
    def order(self) -> Places:
        """Each group's members in turn, in their own order."""
        small = len(self) <= 1 << 16  # numpy sorts 16 bits by radix, ten times as fast
        return np.argsort(self.of.astype(np.uint16) if small else self.of, kind="stable")

    @cached_property
    def _ends(self) -> Places:
        return np.cumsum(self.count)

    def members(self, group: int) -> Places:
        return self.order[self._ends[group] - self.count[group] : self._ends[group]]


class Scope:
    """An answer is worked out from every row, since a search without its winner or a request
    without its reply would mislead. `chosen` then picks the answers that involve its rows."""

    def __init__(
        self,
        session: Session,
        chosen: Filter | None = None,
        now_ns: int = 0,
        check: Callable[[], None] = lambda: None,
        *,
        recent: bool = False,
    ) -> None:
        """`check` is called between long steps, and raises if the answer is no longer wanted.
        A `recent` scope has only the latest of the rows that are in memory already."""
        self.session, self.check = session, check
        self.live_ns = now_ns if now_ns > session.last_ns else None  # if its clock runs
        self.chosen = chosen if chosen and chosen.text else None
        columns = session.resident if recent else session.columns
        self._past = session.trimmer.past  # which changes first
        first = max(self._past.stop, columns.stop - MOST_RECENT if recent else 0)
        self.columns = columns.between(first, columns.stop)
        self.dropped = max(self._past.stop, session.start)  # rows
        self.filtered_as_past = self._past.filter == (chosen.text if chosen else "")
        self.now_ns = max(now_ns, session.last_ns)
        self.blocked = list(session.blocked.values())
        self.in_flight = list(session.in_flight.values())
        self.calls, self.threads = session.calls[:], session.threads[:]
        self.files: list[bytes] = session.files[:]
        known = dict(session.processes)
        keys = dict.fromkeys((*map(process_key, self.threads), *known))
        self.processes = [known.get(key) or Process(key) for key in keys]
        self.process_codes = {key: code for code, key in enumerate(keys)}
        self._process_of = np.array([self.process_codes[process_key(t)] for t in self.threads])
        tasks: dict[tuple[int, int], int] = {}
        pairs = zip(self._process_of.tolist(), (t.tid for t in self.threads), strict=True)
        self._task_of = np.array([tasks.setdefault(pair, len(tasks)) for pair in pairs])

    def past(self, kind: type[T]) -> T:
        """What an answer has kept of the rows that were dropped; see analysis/past.py."""
        kept: T = self._past.kept.get(kind) or kind()
        return kept

    @property
    def left_out(self) -> int:
        """The rows that are there, and are not looked at."""
        return max(self.columns.start - self.dropped, 0)

    def before(self, stop: int) -> "Scope":
        """The same, without the rows from this number on."""
        return self._between(self.columns.start, stop)

    def latest(self, count: int) -> "Scope":
        """The same, with no more rows than so many."""
        return self._between(self.columns.stop - count, self.columns.stop)

    def _between(self, start: int, stop: int) -> "Scope":
        other = copy.copy(self)
        other.columns = self.columns.between(start, stop)
        for name, member in vars(Scope).items():
            if isinstance(member, cached_property):
                vars(other).pop(name, None)
        return other

    @cached_property
    def selected(self) -> Mask:
        if self.chosen is None:
            return np.ones(len(self.columns), bool)
        return self.chosen.mask(self.session, self.columns)

    def _selected_of(self, unfinished: list[Row]) -> list[Row]:
        if self.chosen is None:
            return unfinished
        return self.chosen.keep_blocked(self.session, unfinished, self.now_ns)

    @cached_property
    def selected_blocked(self) -> list[Row]:
        return self._selected_of(self.blocked)

    @cached_property
    def selected_in_flight(self) -> list[Row]:
        return self._selected_of(self.in_flight)

    @cached_property
    def has_operations(self) -> bool:
        """Of io_uring."""
        return any(call.kind is Kind.IO_URING for call in self.calls)

    def calls_that(self, test: Callable[[Call], object], places: Places | None = None) -> Mask:
        codes = self.columns.call if places is None else self.columns.call[places]
        table = np.array([bool(test(call)) for call in self.calls], bool)
        common = bool(np.count_nonzero(table) * 2 > len(table))
        exceptions = np.flatnonzero(table != common).tolist()
        if len(exceptions) > _QUICKER_THAN_A_TABLE:
            return table[codes]
        mask = np.zeros(len(codes), bool)
        for code in exceptions:
            mask |= codes == code
        return ~mask if common else mask

    def named(self, names: Container[str], places: Places | None = None) -> Mask:
        """Which rows, of all or of some, are one of these syscalls or operations."""
        return self.calls_that(lambda call: call.syscall and call.name in names, places)

    def find(self, names: Container[str]) -> Places:
        return np.flatnonzero(self.named(names))

    def of_kind(self, kind: Kind) -> Places:
        return np.flatnonzero(self.calls_that(lambda call: call.kind is kind))

    def files_that(self, test: Callable[[bytes], object], places: Places) -> Mask:
        """Which of these rows have a file that passes."""
        return self.among_files(test, self.columns.file[places])

    def among_files(self, test: Callable[[bytes], object], codes: NDArray[Any]) -> Mask:
        """Each name is tested once."""
        table = np.zeros(len(self.files), bool)
        table[codes] = True
        used = np.flatnonzero(table)
        table[used] = [bool(test(self.files[code])) for code in used.tolist()]
        return table.take(codes)

    def among_channels(self, codes: NDArray[Any]) -> Mask:
        """Which of these files are sockets, pipes or terminals."""
        return np.not_equal(Media().of(self.session, codes), Medium.NONE)

    def ok(self, places: Places) -> Mask:
        return np.equal(self.columns.status[places], Status.OK)

    def errno(self, places: Places) -> NDArray[np.int64]:
        """0 for a row that did not fail."""
        failed = self.columns.status[places] == Status.FAILED
        return np.where(failed, -self.columns.result[places], 0)

    @cached_property
    def failures(self) -> Places:
        return np.flatnonzero(self.columns.status == Status.FAILED)

    @cached_property
    def _errnos(self) -> NDArray[np.int64]:
        return -self.columns.result[self.failures]

    def failed_with(self, *errnos: str) -> Places:
        wanted = np.isin(np.arange(MAX_ERRNO + 1), [NUMBERS[name] for name in errnos])
        return self.failures[wanted.take(self._errnos)]

    def end(self, places: Any) -> NDArray[np.int64]:
        ends: NDArray[np.int64] = self.columns.ts[places] + np.maximum(self.columns.dur[places], 0)
        return ends

    def process(self, places: Any) -> Any:
        """Indexes into `processes`."""
        return self.process_of(self.columns.thread[places])

    def process_of(self, threads: Any) -> Any:
        return self._process_of[threads]

    def task(self, places: Any) -> Any:
        """A number for each thread, which a change of its name does not alter."""
        return self.task_of(self.columns.thread[places])

    def task_of(self, threads: Any) -> Any:
        return self._task_of[threads]

    def task_of_thread(self, thread: Thread) -> int:
        return int(self.task_of(self.thread_codes(np.array([thread.id], np.uint64)))[0])

    def thread_codes(self, ids: NDArray[Any]) -> NDArray[np.uint32]:
        """Indexes into `threads`; 0 for a thread that is not among them."""
        codes = self.session.threads.codes(ids)
        return np.where(codes < len(self.threads), codes, 0)

    @cached_property
    def task_threads(self) -> Places:
        """For each task, an index into `threads`: that of its last name."""
        return Groups(self._task_of).last

    def pid(self, place: Any) -> int:
        return self.threads[int(self.columns.thread[place])].pid

    def tid(self, place: Any) -> int:
        return self.threads[int(self.columns.thread[place])].tid

    def who(self, place: Any) -> str:
        thread = self.threads[int(self.columns.thread[place])]
        return task_name(thread.comm, thread.tid)

    def name(self, place: Any) -> str:
        return self.calls[int(self.columns.call[place])].name

    def file(self, place: Any) -> bytes:
        return self.files[int(self.columns.file[place])]

    def number(self, place: Any) -> int:
        return self.columns.start + int(place)

    def row(self, place: Any) -> Row:
        return self.session.row(self.number(place))

    def stored(self, places: Places) -> Iterator[tuple[slice, Events, Places]]:
        """See Session.stored."""
        return self.session.stored(places + self.columns.start)

    def raw(self, places: Places, *columns: int | str) -> NDArray[np.uint64]:
        """Arguments by position, or other stored columns by name, of rising rows."""
        found = np.zeros((len(columns), len(places)), np.uint64)
        for part, events, within in self.stored(places):
            for index, column in enumerate(columns):
                found[index, part] = events[ARGS[column] if isinstance(column, int) else column][
                    within
                ]
        return found

    def captured(self, places: Places, arg: int) -> tuple[list[bytes], Places]:
        """The distinct bytes copied for an argument of rising rows, and each row's index among
        them. The first is empty, and stands for none."""
        codes = {b"": 0}
        found = np.zeros(len(places), np.intp)
        for part, events, within in self.stored(places):
            fields = scan_fields(events, within)
            fields = fields.where((fields.arg == arg) & (fields.part != Part.FILE))
            encoded = stretches(fields.data, fields.start, fields.stop).dictionary_encode()
            texts: list[Any] = encoded.dictionary.to_pylist()
            known = np.array([codes.setdefault(text, len(codes)) for text in texts], np.intp)
            found[part][np.searchsorted(within, fields.row)] = known[encoded.indices.to_numpy()]
        return list(codes), found

    def asked(self, places: Places) -> tuple[list[bytes], NDArray[np.uint32]]:
        """As `files` and `columns.file` for some rows, except that a successful open has the
        path that it asked for, not the one that symbolic links led to."""
        opens = self.calls_that(
            lambda call: (
                call.syscall and call.syscall.returns_fd and call.syscall.path_arg is not None
            ),
            places,
        )
        codes = self.columns.file[places]
        some = np.flatnonzero(opens & self.ok(places))
        asked = self.session.files.sets.firsts(self.columns.others[places[some]])
        codes[some] = np.where(asked, asked, codes[some])
        return self.files, codes

    def stacks(self, places: Places) -> NDArray[np.uint32]:
        """The ids of the stacks of rising rows."""
        if not has_any_stacks(self.session):
            return np.zeros(len(places), np.uint32)
        return ids_of_tags(self.session, self.raw(places, "tag")[0])

    def weaknesses(self) -> list[str]:
        """Why the session may lack calls that were made."""
        found = []
        if lost := self.session.totals.lost_calls:
            found.append(f"{lost:,} calls were lost")
        if (lost := self.session.totals.lost_other) and self.has_operations:
            found.append(f"up to {lost:,} operations of io_uring were lost")
        if self.dropped:
            found.append(f"the first {self.dropped:,} rows were dropped")
        if restrictions := self.session.header.restrictions:
            found.append(f"recorded with {printable(' '.join(restrictions))}")
        return found
