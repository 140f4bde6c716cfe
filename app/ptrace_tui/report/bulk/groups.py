"""Sorting a batch's syscalls into groups in which each argument is decoded the same way."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.decode.context import Context
from ptrace_tui.decode.kinds.syscall import context_of
from ptrace_tui.decode.rows import CONTEXTUAL
from ptrace_tui.decode.values import is_partial_name, name_text
from ptrace_tui.format.columns import ARGS, EventFlag
from ptrace_tui.format.events import stretches
from ptrace_tui.format.kernels import encoded, indexes_of, taken
from ptrace_tui.format.kinds import Kind
from ptrace_tui.format.payload import FIELD_HEAD, OUT, gather
from ptrace_tui.format.records import Thread
from ptrace_tui.report.bulk.columns import Varied, alike_in, varied
from ptrace_tui.store.batch import RowBatch
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.types import Switch

FEWEST = 24  # a smaller group is quicker row by row
_MOST_FIELDS = 4
_REGISTERS = *ARGS, "result"


class Copied(NamedTuple):
    """A field that every row of a group has. Only its bytes differ."""

    arg: int
    part: int
    flags: int
    item: int
    start: NDArray[Any]
    stop: NDArray[Any]


class FileLabel(NamedTuple):
    """The name of a descriptor's file."""

    text: str  # as it follows the number
    is_cut: bool


class _FileLabels(dict[int, FileLabel]):
    """By id, for one batch."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._names = session.names

    def __missing__(self, identity: int) -> FileLabel:
        name = self._names.get(identity)
        text, deleted = (name.text, name.deleted) if name else (b"", False)
        return self.setdefault(identity, FileLabel(name_text(text, deleted), is_partial_name(text)))


class _Payloads(NamedTuple):
    """The first fields of each row, with a column for each place."""

    data: NDArray[np.uint8]
    fields: NDArray[Any]  # how many; -1 if there are more, or the last is cut
    heads: NDArray[np.uint32]  # the four bytes before a field's size
    starts: NDArray[Any]
    stops: NDArray[Any]


def _payloads(batch: RowBatch) -> _Payloads:
    data, bounds = batch.events.payload_bytes()
    at, end = bounds[:-1].astype(np.int64), bounds[1:]
    heads = np.zeros((_MOST_FIELDS, len(batch)), np.uint32)
    starts, stops = np.zeros((2, *heads.shape), np.int64)
    count = np.zeros(len(batch), np.int64)
    for place in range(_MOST_FIELDS):
        rows = np.flatnonzero(at + FIELD_HEAD.size <= end)
        head, first = gather(data, at[rows], "<u8"), at[rows] + FIELD_HEAD.size
        heads[place, rows], starts[place, rows] = head & 0xFFFFFFFF, first
        stops[place, rows] = at[rows] = first + (head >> 32).astype(np.int64)
        count[rows] += 1
    return _Payloads(data, np.where(at == end, count, -1), heads, starts, stops)


class CallGroup:
    """Rows of one syscall, with one status, the same cases of its switches and the same fields."""

    def __init__(
        self,
        session: Session,
        batch: RowBatch,
        payloads: _Payloads,
        labels: _FileLabels,
        places: NDArray[Any],
    ) -> None:
        self._labels = labels
        self.session, self.batch, self.places = session, batch, places
        first = places[0]
        self.call, self.status = batch.calls[batch.call[first]], int(batch.status[first])
        self.data = payloads.data
        self.fields = [
            Copied(*head.tobytes(), starts[places], stops[places])  # type: ignore[call-arg]
            for head, starts, stops in zip(
                payloads.heads[: payloads.fields[first], first], *payloads[3:], strict=False
            )
        ]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.batch.events[name].take(self.places)

    def register(self, arg: int) -> NDArray[Any]:
        return self[_REGISTERS[arg]]

    def find(self, arg: int, part: int, out: bool) -> Copied | None:
        """As Context.find."""
        wanted = arg, part, 0, out
        fields = reversed(self.fields)
        return next((f for f in fields if (f.arg, f.part, f.item, f.flags & OUT) == wanted), None)

    def copies(self, start: NDArray[Any], stop: NDArray[Any]) -> Varied[bytes]:
        return Varied(*encoded(stretches(self.data, start, stop)))

    def labels_of(self, ids: NDArray[Any]) -> Varied[FileLabel]:
        return varied(ids).map(self._labels.__getitem__)

    @cached_property
    def files(self) -> Varied[bytes]:
        return varied(self.batch.file.take(self.places)).map(self.batch.files.__getitem__)

    @property
    def threads(self) -> Varied[Thread]:
        return varied(self.batch.thread.take(self.places)).map(self.batch.threads.__getitem__)

    def contexts_by(self, *columns: NDArray[Any]) -> Varied[Context]:
        """For decoders that depend on nothing but these."""
        examples, indexes = alike_in(columns)
        rows = self.batch.rows(self.places[examples])
        return Varied([context_of(self.session, row) for row in rows], indexes)

    @cached_property
    def some_context(self) -> Context:
        """For decoders that are given one, and do not look at it."""
        return context_of(self.session, next(self.batch.rows(self.places[:1])))

    @cached_property
    def contexts(self) -> Varied[Context]:
        """For any decoder."""
        payloads = indexes_of(taken(self.batch.events.payload, self.places))
        numbers = (self[name] for name in (*_REGISTERS, "file"))
        return self.contexts_by(*numbers, self.files.indexes, payloads)


def _split(places: NDArray[Any], columns: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """Those that have the same numbers in the batch's columns, if they are enough."""
    if len(places) < FEWEST or not columns:
        return [places] if len(places) >= FEWEST else []
    _, indexes = alike_in([column.take(places) for column in columns])
    ends = np.cumsum(np.bincount(indexes))
    starts, order = np.append(0, ends[:-1]), places[np.argsort(indexes, kind="stable")]
    large = ends - starts >= FEWEST
    return [order[start:end] for start, end in zip(starts[large], ends[large], strict=True)]


def groups_of(session: Session, batch: RowBatch) -> Iterator[CallGroup]:
    """It leaves out rare rows, and any that has more to it than a call and its result."""
    events, payloads, labels = batch.events, _payloads(batch), _FileLabels(session)
    usual = events["kind"] == Kind.SYSCALL.value
    usual &= (events["flags"] <= EventFlag.NO_RESULT.value) & (events["run_ns"] < 0)
    shapes = [batch.call, batch.status, payloads.fields, *payloads.heads]
    for places in _split(np.flatnonzero(usual & (payloads.fields >= 0)), shapes):
        call = batch.calls[batch.call[places[0]]]
        if call.syscall and call.name not in CONTEXTUAL:
            cases = [
                events[ARGS[site.positions[kind.on]]] & np.uint64(kind.mask)
                for site, kind in call.syscall.sites(call.abi)
                if isinstance(kind, Switch)
            ]
            for some in _split(places, cases):
                yield CallGroup(session, batch, payloads, labels, some)
