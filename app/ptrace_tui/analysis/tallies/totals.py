"""Running totals over rows, by call, file, errno, thread and time.

Only the kinds that summaries count are counted.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis.tallies.latency import AtLeast, Latency, total_time
from ptrace_tui.analysis.tallies.summing import RowTally
from ptrace_tui.format.cells import BUCKET_BITS, buckets_of, distinct
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.records import Count, Thread
from ptrace_tui.store.calls import Call, label_of
from ptrace_tui.store.columns import Columns, Status
from ptrace_tui.store.file import RowSection
from ptrace_tui.store.files import Files
from ptrace_tui.store.parts import RowPart
from ptrace_tui.store.processes import ProcessKey, process_key
from ptrace_tui.store.sections import Alike, tallies_of
from ptrace_tui.store.session import Session
from ptrace_tui.store.transfers import transfers_of

Mask = NDArray[np.bool_] | None

_SLICE = 1 << 17  # rows; a larger slice outgrows the cache, and costs more a row
_FAILED = int(Status.FAILED)


class _Picked:
    """The counted rows of a slice. A column is copied only when it is asked for."""

    def __init__(self, columns: Columns, places: NDArray[np.intp] | slice) -> None:
        self.columns = columns
        self._places = places

    @property
    def places(self) -> NDArray[np.intp]:
        return np.arange(len(self.columns))[self._places]

    def __getitem__(self, name: str) -> NDArray[Any]:
        column: NDArray[Any] = getattr(self.columns, name)
        return column[self._places]

    def failed(self) -> NDArray[np.bool_]:
        return np.asarray(self["status"] == _FAILED)


def _counted(session: Session, columns: Columns, mask: Mask) -> Iterator[_Picked]:
    is_call = session.calls.counted()
    for at in range(0, len(columns), _SLICE):
        part = columns.between(columns.start + at, columns.start + at + _SLICE)
        chosen = is_call.take(part.call)
        if mask is not None:
            chosen &= mask[at : at + _SLICE]
        if chosen.any():
            yield _Picked(part, slice(None) if chosen.all() else np.flatnonzero(chosen))


def _counted_cells(session: Session, cells: Alike) -> NDArray[np.intp]:
    return np.flatnonzero(session.calls.counted().take(cells.columns.call))


def _early(session: Session, columns: Columns, mask: Mask) -> NDArray[Any]:
    places = session.early_calls.among(columns)
    return places if mask is None else places[mask[places]]


def _reduce(how: np.ufunc, start: int, groups: NDArray[Any], size: int, values: Any) -> list[int]:
    found = np.full(size, start, np.int64)
    how.at(found, groups, values)
    return list(found.tolist())


def _failures(keys: NDArray[Any], rows: _Picked) -> Iterator[tuple[int, int, int]]:
    """Each key and errno that failed, and how often."""
    failed = rows.failed()
    pairs, which = distinct(keys[failed].astype(np.int64) << 12 | -rows["result"][failed])
    for pair, count in zip(pairs, np.bincount(which).tolist(), strict=True):
        yield pair >> 12, pair & 0xFFF, count


@dataclass
class CallStats:
    name: str
    kind: Kind
    thread: Thread | None = None  # under its latest name, if the tally is by thread
    calls: int = 0
    early: int = 0  # calls that began before tracing did, which make the times lower bounds
    errnos: Counter[int] = field(default_factory=Counter)
    latency: Latency = field(default_factory=Latency)

    @property
    def label(self) -> str:
        return label_of(self.kind, self.name)

    def time(self, measure: str) -> int:
        """One of the latency's figures, such as `p50_ns`."""
        ns: int = getattr(self.latency, measure)
        sure = self.early < self.latency.count and measure not in ("total_ns", "max_ns")
        return ns if sure or not self.early else AtLeast(ns)

    @property
    def errors(self) -> int:
        return sum(list(self.errnos.values()))


class CallTally(RowTally):
    """By the call's kind and name, so that its ABIs share a row; on request, by thread too."""

    def __init__(self, *, by_thread: bool = False) -> None:
        self._by_thread = by_thread
        self._stats: dict[tuple[object, Kind, str], CallStats] = {}
        self._latest: dict[object, Thread | None] = {}

    def _of(self, call: Call, thread: Thread) -> CallStats:
        whose = (process_key(thread), thread.tid) if self._by_thread else None
        self._latest[whose] = thread if self._by_thread else None
        key = whose, call.kind, call.name
        return self._stats.get(key) or self._stats.setdefault(key, CallStats(call.name, call.kind))

    def add(self, session: Session, columns: Columns, mask: Mask = None) -> None:
        for rows in _counted(session, columns, mask):
            keys, dur = rows["call"].astype(np.int64), rows["dur"]
            if self._by_thread:
                keys |= rows["thread"].astype(np.int64) << 16
            cells, which = distinct(keys << BUCKET_BITS | buckets_of(dur))
            measures = zip(
                cells,
                np.bincount(which).tolist(),
                _reduce(np.add, 0, which, len(cells), dur),
                _reduce(np.minimum, 2**63 - 1, which, len(cells), dur),
                _reduce(np.maximum, -1, which, len(cells), dur),
                strict=True,
            )
            found = {
                key: self._of(session.calls[key & 0xFFFF], session.threads[key >> 16])
                for key in sorted({cell >> BUCKET_BITS for cell in cells})
            }
            for cell, count, total, least, most in measures:
                key, bucket = divmod(cell, 1 << BUCKET_BITS)
                stats = found[key]
                stats.calls += count
                if least >= 0:
                    stats.latency.add(bucket, count, total, least, most)
            for key, errno, count in _failures(keys, rows):
                found[key].errnos[errno] += count
        for place in _early(session, columns, mask).tolist():
            self._of(
                session.calls[columns.call[place]], session.threads[columns.thread[place]]
            ).early += 1

    def add_section(self, session: Session, section: RowSection) -> bool:
        if self._by_thread or not (cells := tallies_of(session, section, "by_duration")):
            return False
        columns, places = cells.columns, _counted_cells(session, cells)
        errnos = np.where(columns.status == _FAILED, -columns.result, 0)
        found = {
            code: self._of(session.calls[code], session.threads[0])
            for code in np.unique(columns.call[places]).tolist()
        }
        times = cells.total_ns, cells.least_ns, cells.most_ns
        figures = columns.call, errnos, cells.key, cells.rows, *times
        for code, errno, bucket, count, total, least, most in zip(
            *(column[places].tolist() for column in figures), strict=True
        ):
            stats = found[code]
            stats.calls += count
            if errno:
                stats.errnos[errno] += count
            if least >= 0:
                stats.latency.add(bucket % (1 << BUCKET_BITS), count, total, least, most)
        return True

    def fresh(self) -> Self:
        return type(self)(by_thread=self._by_thread)

    def merge(self, session: Session, other: Self) -> None:
        self._latest |= other._latest
        for key, more in other._stats.items():
            stats = self._stats.setdefault(key, CallStats(more.name, more.kind))
            stats.calls += more.calls
            stats.early += more.early
            stats.errnos += more.errnos
            stats.latency.merge(more.latency)

    def add_counted(self, call: Call, thread: Thread, count: Count) -> None:
        """Calls that are no rows, since the kernel counted them."""
        stats = self._of(call, thread)
        stats.calls += count.calls
        if count.errno:
            stats.errnos[count.errno] += count.calls
        bucket = int(buckets_of(np.array([count.min_ns]))[0])
        stats.latency.add(bucket, count.calls, count.total_ns, count.min_ns, count.max_ns)

    def rows(self) -> list[CallStats]:
        """The longest total first."""
        found = self._stats.copy()
        for (whose, _, _), stats in found.items():
            stats.thread = self._latest[whose]
        return sorted(found.values(), key=lambda s: (-s.latency.total_ns, -s.calls, s.name))


@dataclass
class ErrorStats:
    errno: int
    count: int = 0
    names: Counter[str] = field(default_factory=Counter)  # of the calls that failed so


class ErrorTally(RowTally):
    def __init__(self) -> None:
        self._stats: dict[int, ErrorStats] = {}

    def add(self, session: Session, columns: Columns, mask: Mask = None) -> None:
        for rows in _counted(session, columns, mask):
            for call, errno, count in _failures(rows["call"], rows):
                self._count(errno, session.calls[call].name, count)

    def _count(self, errno: int, name: str, count: int) -> None:
        stats = self._stats.setdefault(errno, ErrorStats(errno))
        stats.count += count
        stats.names[name] += count

    def add_section(self, session: Session, section: RowSection) -> bool:
        if not (cells := tallies_of(session, section, "by_thread")):
            return False
        columns, places = cells.columns, _counted_cells(session, cells)
        for place in places[columns.status[places] == _FAILED].tolist():
            name = session.calls[columns.call[place]].name
            self._count(-int(columns.result[place]), name, int(cells.rows[place]))
        return True

    def merge(self, session: Session, other: Self) -> None:
        for errno, stats in other._stats.items():
            for name, count in stats.names.items():
                self._count(errno, name, count)

    def rows(self) -> list[ErrorStats]:
        """The most frequent first."""
        return sorted(self._stats.copy().values(), key=lambda stats: (-stats.count, stats.errno))


class _Sums:
    """Calls, errors, time and any further measures, for each of a growing range of codes."""

    def __init__(self, measures: int) -> None:
        self.table = np.zeros((measures, 0), np.int64)
        self._bounds: dict[int, frozenset[int]] = {}  # by code

    def bound(self, measure: int, codes: NDArray[Any]) -> None:
        """Marks a measure of these as a lower bound."""
        for code in np.unique(codes).tolist():
            self._bounds[code] = self._bounds.get(code, frozenset()) | {measure}

    def add(self, codes: NDArray[Any], *measures: Any) -> None:
        codes = codes.astype(np.intp)
        if (size := int(codes.max(initial=0)) + 1) > self.table.shape[1]:
            self.table = np.pad(self.table, ((0, 0), (0, 2 * size - self.table.shape[1])))
        for sums, values in zip(self.table, measures, strict=True):
            np.add.at(sums, codes, np.asarray(values, np.int64))

    def merge(self, other: "_Sums", codes: NDArray[Any]) -> None:
        """`codes` has ours for each of its own that is in use."""
        self.add(codes, *other.table[:, : len(codes)])
        for code, measures in other._bounds.items():
            for measure in measures:
                self.bound(measure, codes[code : code + 1])

    def of(self, codes: NDArray[Any]) -> Iterator[list[int]]:
        for code, sums in zip(codes.tolist(), self.table[:, codes].T.tolist(), strict=True):
            for measure in self._bounds.get(code, ()):
                sums[measure] = AtLeast(sums[measure])
            yield sums


class FileStats(NamedTuple):
    file: bytes
    calls: int
    errors: int
    total_ns: int
    read: int  # bytes
    written: int


class FileTally(RowTally):
    NAMES_FILES = True

    def __init__(self) -> None:
        self._sums = _Sums(len(FileStats._fields) - 1)
        self._names = Files({})  # of its own, since those of a part do not last

        self._users = np.zeros(0, np.uint32)  # the last thread of each
        self._taken = np.zeros(0, bool)

    def _note_users(self, codes: NDArray[np.intp], threads: NDArray[Any]) -> None:
        self._users = np.pad(self._users, (0, self._sums.table.shape[1] - len(self._users)))
        self._users[codes] = threads

    def user_of(self, session: Session, file: bytes) -> Thread:
        return session.threads[int(self._users[self._names.code(file)])]

    def _codes(self) -> NDArray[np.intp]:
        """Of the files that it lists."""
        new = np.fromiter(map(self.takes, self._names[len(self._taken) :]), bool)
        self._taken = np.append(self._taken, new)
        codes = np.flatnonzero(self._sums.table[0, 1:]) + 1
        return codes[self._taken[codes]]

    def takes(self, file: bytes) -> bool:
        """Whether it lists a file."""
        return True

    def __len__(self) -> int:
        return len(self._codes())

    def _own_codes(self, files: Files, codes: NDArray[Any]) -> NDArray[np.intp]:
        found, inverse = distinct(codes)
        return np.array([self._names.code(files[code]) for code in found], np.intp).take(inverse)

    def add(self, session: Session, columns: Columns, mask: Mask = None) -> None:
        self.add_part(session, RowPart(columns, session.files), mask)

    def add_part(self, session: Session, part: RowPart, mask: Mask) -> None:
        columns, files, _ = part
        # A TLS library's call holds the syscalls on its socket, whose time is counted already.
        own_time = np.array([call.kind is not Kind.TLS for call in session.calls[:]], bool)
        for rows in _counted(session, columns, mask):
            sides = transfers_of(files, rows.columns, rows.places)
            read, written = np.where(sides.sent, 0, sides.size), np.where(sides.sent, sides.size, 0)
            each, codes = _Picked(rows.columns, sides.places), self._own_codes(files, sides.file)
            times = np.maximum(each["dur"], 0) * own_time.take(each["call"])
            self._sums.add(codes, 1, each.failed(), times, read, written)
            self._note_users(codes, each["thread"])
            for measure, unsure in ((3, sides.more & ~sides.sent), (4, sides.more & sides.sent)):
                self._sums.bound(measure, codes[unsure])
        self._sums.bound(2, self._own_codes(files, columns.file[_early(session, columns, mask)]))

    def merge(self, session: Session, other: Self) -> None:
        names = other._names[: other._sums.table.shape[1]]
        codes = np.array(list(map(self._names.code, names)), np.intp)
        self._sums.merge(other._sums, codes)
        used = np.flatnonzero(other._users)
        self._note_users(codes[used], other._users[used])

    def rows(self, by: str = "calls", limit: int | None = None) -> list[FileStats]:
        """The files with most of a measure first: `by` is a field of FileStats."""
        table = self._sums.table
        codes = self._codes()
        if by == "file":
            codes = np.array(sorted(codes.tolist(), key=self._names.__getitem__), np.intp)
        else:
            values = table[FileStats._fields.index(by) - 1]
            most = codes[np.argsort(-values[codes], kind="stable")][:limit].tolist()
            codes = np.array(sorted(most, key=self._names.__getitem__), np.intp)
            codes = codes[np.argsort(-values[codes], kind="stable")]  # ties go by name
        names = [self._names[code] for code in codes[:limit].tolist()]
        return [
            FileStats(name, *sums)
            for name, sums in zip(names, self._sums.of(codes[:limit]), strict=True)
        ]


class Activity(NamedTuple):
    calls: int
    errors: int
    total_ns: int

    @classmethod
    def joined(cls, parts: Collection["Activity"]) -> "Activity":
        calls, errors = sum(part.calls for part in parts), sum(part.errors for part in parts)
        return cls(calls, errors, total_time([part.total_ns for part in parts]))


class ThreadTally(RowTally):
    def __init__(self) -> None:
        self._sums = _Sums(len(Activity._fields))

    def add(self, session: Session, columns: Columns, mask: Mask = None) -> None:
        overlaps = np.array([call.about.overlaps for call in session.calls[:]], bool)
        for rows in _counted(session, columns, mask):
            times = np.maximum(rows["dur"], 0)
            if overlaps.any():
                times[overlaps.take(rows["call"])] = 0
            self._sums.add(rows["thread"], 1, rows.failed(), times)
        self._sums.bound(2, columns.thread[_early(session, columns, mask)])

    def add_section(self, session: Session, section: RowSection) -> bool:
        if not (cells := tallies_of(session, section, "by_thread")):
            return False
        columns, places = cells.columns, _counted_cells(session, cells)
        overlaps = np.array([call.about.overlaps for call in session.calls[:]], bool)
        errors = cells.rows * (columns.status == _FAILED)
        times = cells.total_ns * ~overlaps.take(columns.call)
        self._sums.add(columns.thread[places], cells.rows[places], errors[places], times[places])
        return True

    def merge(self, session: Session, other: Self) -> None:
        self._sums.merge(other._sums, np.arange(other._sums.table.shape[1]))

    def rows(self, session: Session) -> dict[Thread, Activity]:
        """Each thread once, under its latest name."""
        table = self._sums.table
        codes = np.flatnonzero(table[0])
        found: dict[tuple[ProcessKey, int], tuple[Thread, Activity]] = {}
        for code, sums in zip(codes.tolist(), self._sums.of(codes), strict=True):
            thread = session.threads[code]
            key = process_key(thread), thread.tid
            earlier = [found[key][1]] if key in found else []
            found[key] = thread, Activity.joined([*earlier, Activity(*sums)])
        return dict(found.values())
