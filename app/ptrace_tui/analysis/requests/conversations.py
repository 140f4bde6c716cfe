"""Each descriptor's traffic as turns, with every request paired with the reply that follows it."""

import contextlib
import heapq
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.analysis import families
from ptrace_tui.analysis.requests.turns import PIECE, Pieces, Recorded, Turn, find_pieces
from ptrace_tui.analysis.scope import Groups, Places, Scope
from ptrace_tui.analysis.wording import one_of, rows_between
from ptrace_tui.escape import task_name
from ptrace_tui.format.records import Thread
from ptrace_tui.query.filter import conjoin
from ptrace_tui.syscalls.roles import roles

MOST_KEPT = 10_000  # of the exchanges whose rows have been dropped

_UNIX = re.compile(rb"UNIX:\[\d+")
_LOCAL_PORT = re.compile(rb"(TCP)(?:v6)?:\[[^>]*:(\d+)(?:->|\]$)")
_RECENT = 500  # connections
_CALLS_SHOWN, _BYTES_SHOWN = 256, 4096


@dataclass(frozen=True)
class Connection:
    first_row: int
    pid: int
    who: str
    fd: int
    file: bytes
    sent: int
    received: int
    filter: str


@dataclass(frozen=True)
class Exchange:
    """A request and its reply. Either may be missing: a greeting answers nothing."""

    connection: Connection
    request: Turn | None
    reply: Turn | None
    ts_ns: int
    latency_ns: int | None  # from the request's last call to the reply's first
    filter: str
    thread: Thread  # that made the reply's first call, or else the request's last


@dataclass(frozen=True)
class PastConversations:
    """What is kept of dropped rows: the slowest exchanges, and those that may yet go on."""

    slowest: Sequence[Exchange] = ()
    request_count: int = 0
    open: Pieces = field(default_factory=lambda: np.empty(0, PIECE))
    asks: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, bool))  # for each piece
    data: Mapping[int, bytes] = field(default_factory=dict)  # by a piece's row


def _slowest(exchanges: Sequence[Exchange], most: int) -> list[Exchange]:
    return heapq.nlargest(most, exchanges, lambda e: -1 if e.latency_ns is None else e.latency_ns)


def _identity(file: bytes) -> bytes:
    """A UNIX socket's name changes with its peer."""
    return unix[0] if (unix := _UNIX.match(file)) else file


class Conversations:
    """Sockets, pipes and terminals, as each process saw them. Everything is held as arrays, and
    only the exchanges asked for are read from the file."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._past = past = scope.past(PastConversations)
        pieces = np.concatenate((past.open, find_pieces(scope)))
        if not scope.filtered_as_past:
            pieces["selected"][: len(past.open)] = False
        groups = Groups(scope.process_of(pieces["thread"]), self._channels(pieces["file"]))
        self._asks = self._asks_by_sending(pieces[groups.first])
        self._asks[groups.of[: len(past.open)]] = past.asks
        self._pieces = pieces = pieces.take(groups.order)
        self._connection_bounds = np.append(0, np.cumsum(groups.count))
        owner, sent = groups.of[groups.order], pieces["sent"]

        starts = np.flatnonzero(np.diff(owner * 2 + sent, prepend=-1))
        self._bounds = np.append(starts, len(pieces))
        turn_owner = owner[starts]
        is_request = sent[starts] == self._asks[turn_owner]
        continues = np.diff(turn_owner, prepend=-1) == 0
        self._turns = turns = np.flatnonzero(is_request | ~continues)  # each exchange's first
        self._owners, self._asked = turn_owner[turns], is_request[turns]
        self._paired = self._asked & np.append(continues, False)[turns + 1]
        reply_starts = self._bounds[turns + 1]
        took = np.append(pieces["ts"], 0)[reply_starts] - pieces["last_ts"][reply_starts - 1]
        self._latencies = np.where(self._paired, np.maximum(took, 0), -1)
        so_far = np.append(0, np.cumsum(pieces["selected"]))
        self._shown = so_far[self._bounds[turns + 1 + self._paired]] > so_far[self._bounds[turns]]

    def _channels(self, files: NDArray[Any]) -> Places:
        """For each of these files, the first name of its channel."""
        channels = np.arange(len(self._scope.files))
        first: dict[bytes, int] = {}
        for code in np.flatnonzero(np.bincount(files)).tolist():
            channels[code] = first.setdefault(_identity(self._scope.files[code]), code)
        found: Places = channels[files]
        return found

    def _asks_by_sending(self, firsts: Pieces) -> NDArray[np.bool_]:
        """A client does, and a server does not. Failing that, whoever speaks first is asking."""
        scope = self._scope

        def files_of(names: frozenset[str]) -> set[bytes]:
            codes = np.unique(scope.columns.file[scope.find(names)])
            return {scope.files[code] for code in codes.tolist()}

        clients = set(map(_identity, files_of(frozenset({"connect"}))))
        listeners = map(_LOCAL_PORT.match, files_of(families.ACCEPTS | {"listen"}))
        ports = {port[2] for port in listeners if port}
        asks: NDArray[np.bool_] = firsts["sent"].copy()
        for index, code in enumerate(firsts["file"].tolist()):
            file = scope.files[code]
            port = _LOCAL_PORT.match(file)
            if _identity(file) in clients:
                asks[index] = True
            elif (port and port[2] in ports) or (_UNIX.match(file) and b"," in file):
                asks[index] = False
        return asks

    def _descriptors(self, pieces: Pieces) -> NDArray[np.int32]:
        """A row's own descriptor is in memory, but not that of a copy's far side."""
        scope, fds = self._scope, pieces["fd"].copy()
        far = np.flatnonzero(pieces["far"])
        far = far[np.argsort(pieces["row"][far], kind="stable")]
        for at, row in zip(far.tolist(), scope.session.rows(pieces["row"][far]), strict=True):
            assert row.call.syscall
            ends = roles(row.call.syscall, row.call.abi)
            fd = row.raw.args[max(ends.source or 0, ends.destination or 0)] % 2**32
            fds[at] = fd if fd < 2**31 else -1
        return fds

    def _connection(self, index: int, fd: int) -> Connection:
        scope = self._scope
        pieces = self._pieces[slice(*self._connection_bounds[index : index + 2])]
        files = [scope.files[code] for code in sorted(set(pieces["file"].tolist()))]
        sent, total = int(pieces["size"][pieces["sent"]].sum()), int(pieces["size"].sum())
        thread = scope.threads[pieces["thread"][0]]
        who = task_name(thread.comm, thread.tid)
        text = conjoin(f"pid == {thread.pid}", one_of("file", files))
        first_row, file = int(pieces["row"][0]), max(files, key=len)
        return Connection(first_row, thread.pid, who, fd, file, sent, total - sent, text)

    def _recorded(self, exchanges: Places) -> contextlib.closing[Recorded]:
        """The bytes of those calls with which the turns of these exchanges begin."""
        wanted = np.zeros(len(self._bounds) - 1, bool)
        wanted[self._turns[exchanges]] = True
        wanted[self._turns[exchanges] + self._paired[exchanges]] = True
        pieces, lengths = self._pieces, np.diff(self._bounds)
        starts = np.repeat(self._bounds[:-1], lengths)
        before = np.cumsum(pieces["size"]) - pieces["size"]
        early = (np.arange(len(pieces)) - starts < _CALLS_SHOWN) & np.repeat(wanted, lengths)
        rows = pieces["row"][early & (before - before[starts] < _BYTES_SHOWN)]
        return contextlib.closing(Recorded(self._scope, rows, self._past.data))

    def _turn(self, turn: int, recorded: Recorded) -> Turn:
        pieces = self._pieces[self._bounds[turn] : self._bounds[turn + 1]]
        data = b""
        for row, size, more in pieces[:_CALLS_SHOWN][["row", "size", "more"]].tolist():
            part = recorded.of(row)
            data += part if more else part[:size]
            if more or len(part) < size or len(data) >= _BYTES_SHOWN:
                break
        total = None if pieces["more"].any() else int(pieces["size"].sum())
        cut = total is None or len(data) < total
        sent, ts_ns = bool(pieces["sent"][0]), int(pieces["ts"][0])
        return Turn(sent, ts_ns, total, int(pieces["calls"].sum()), data, cut)

    def _exchange(self, index: int, connection: Connection, recorded: Recorded) -> Exchange:
        turn, paired = int(self._turns[index]), bool(self._paired[index])
        ends = self._pieces[[self._bounds[turn], self._bounds[turn + 1 + paired] - 1]]
        rows = rows_between(min(ends["row"].tolist()), max(ends["last_row"].tolist()))
        text = " and ".join((connection.filter, rows))
        opening = self._turn(turn, recorded)
        thread = self._scope.threads[self._pieces["thread"][self._bounds[turn + 1] - 1 + paired]]
        if not self._asked[index]:
            return Exchange(connection, None, opening, opening.ts_ns, None, text, thread)
        reply = self._turn(turn + 1, recorded) if paired else None
        latency_ns = int(self._latencies[index]) if paired else None
        return Exchange(connection, opening, reply, opening.ts_ns, latency_ns, text, thread)

    def _exchanges(self, indexes: Places) -> Iterator[Exchange]:
        """For rising indexes."""
        owners, starts = np.unique(self._owners[indexes], return_index=True)
        fds = self._descriptors(self._pieces[self._connection_bounds[owners]])
        with self._recorded(indexes) as recorded:
            for owner, fd, some in zip(owners, fds, np.split(indexes, starts)[1:], strict=True):
                connection = self._connection(owner, int(fd))
                for index in some.tolist():
                    yield self._exchange(index, connection, recorded)

    @cached_property
    def request_count(self) -> int:
        earlier = self._past.request_count if self._scope.filtered_as_past else 0
        return earlier + int(np.count_nonzero(self._shown & self._paired))

    def in_order(self) -> Iterator[Exchange]:
        """One connection after another."""
        return self._exchanges(np.flatnonzero(self._shown))

    def _slowest_of(self, chosen: NDArray[np.bool_], most: int) -> list[Exchange]:
        earlier = self._past.slowest if self._scope.filtered_as_past else ()
        if len(earlier) >= most:
            chosen = chosen & (self._latencies > (earlier[most - 1].latency_ns or 0))
        indexes = np.flatnonzero(chosen)
        top = indexes[np.argsort(-self._latencies[indexes], kind="stable")[:most]]
        return _slowest([*earlier, *self._exchanges(np.sort(top))], most)

    def slowest(self, most: int, *, unpaired: bool = False) -> list[Exchange]:
        return self._slowest_of(self._shown & (self._paired | unpaired), most)

    def as_past(self, later_files: NDArray[Any]) -> PastConversations:
        """What to keep when these rows go. A connection's last exchange stays open if it is recent,
        awaits its reply, or has a file that the rows which stay use."""
        lasts = np.flatnonzero(np.diff(self._owners, append=-1))
        last_pieces = self._pieces[self._connection_bounds[self._owners[lasts] + 1] - 1]
        in_use = np.isin(last_pieces["file"], later_files)
        by_age = np.argsort(last_pieces["last_row"])
        awaiting = (~in_use & self._asked[lasts] & ~self._paired[lasts])[by_age]
        in_use[by_age[awaiting][-MOST_KEPT:]] = in_use[by_age[-_RECENT:]] = True
        going_on = lasts[in_use]
        ended = self._shown & self._paired
        ended[going_on] = False

        turns = np.union1d(self._turns[going_on], self._turns[going_on] + self._paired[going_on])
        firsts, finals = self._bounds[turns], self._bounds[turns + 1] - 1
        pieces = self._pieces[firsts]
        pieces["fd"], pieces["far"] = self._descriptors(pieces), False
        for name in ("last_row", "last_ts"):
            pieces[name] = self._pieces[name][finals]
        for name in ("size", "calls", "more", "selected"):
            so_far = np.append(0, np.cumsum(self._pieces[name]))
            pieces[name] = so_far[finals + 1] - so_far[firsts]
        with self._recorded(going_on) as recorded:
            data = [self._turn(turn, recorded).data for turn in turns.tolist()]
        return PastConversations(
            self._slowest_of(ended, MOST_KEPT),
            self._past.request_count + int(np.count_nonzero(ended)),
            pieces,
            self._asks[np.searchsorted(self._connection_bounds, firsts, "right") - 1],
            dict(zip(pieces["row"].tolist(), data, strict=True)),
        )


def past_conversations(scope: Scope, stop: int) -> PastConversations:
    later = scope.columns.between(stop, scope.columns.stop)
    return Conversations(scope.before(stop)).as_past(np.flatnonzero(np.bincount(later.file)))
