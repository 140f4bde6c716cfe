"""Filters: which rows of a session to show. docs/filters.md describes the language."""

import contextlib
import dataclasses
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import compress

import numpy as np

from ptrace_tui.format.events import Events
from ptrace_tui.query.nodes import Node, Tested, TestedRequests
from ptrace_tui.query.parser import parse
from ptrace_tui.query.sketch import SectionSketch
from ptrace_tui.query.tokens import FilterError, quote, tokenize
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.parts import RowStretch, parts_of, stretches_between
from ptrace_tui.store.row import Row
from ptrace_tui.store.sections import tallies_of
from ptrace_tui.store.session import Session
from ptrace_tui.store.sweeping import Effort, sweep

__all__ = ["Filter", "FilterError", "conjoin", "parse_filter", "quote"]

_ROWS_AT_ONCE = 256


class Filter:
    def __init__(self, text: str, root: Node) -> None:
        self.text = text
        self.reads_file = root.reads_file  # if so it is much slower
        self.of_requests = root.of_requests  # if so, a row's fate is known when its request's is
        nodes = list(root.walk())
        self.of_stacks = any(node.of_stacks for node in nodes)
        self.names_files = self.of_requests or any(node.names_files for node in nodes)
        self.fields = {node.field for node in nodes} - {""}
        self.root = root

    def requests(self, scope: TestedRequests) -> Mask:
        return self.root.requests(scope)

    def mask(self, session: Session, columns: Columns) -> Mask:
        """Which of these rows match, for any `session.columns.between(start, stop)`."""
        scope = Tested(session, columns)
        return self.root.mask(scope, scope.everything())

    def verdict(self, session: Session, stretch: RowStretch) -> bool | None:
        """True if all of it matches and False if none does, where that is known unread."""
        if not self.text.strip():
            return True
        section, in_memory = stretch.section, stretch.start >= session.resident.start
        if not section or (in_memory and not self.reads_file):
            return None
        if not (cells := tallies_of(session, section, "by_thread")):
            return None
        may, must = self.root.judge(SectionSketch(session, section, cells))
        return bool(must.all()) or (None if may.any() else False)

    def mask_of(
        self, session: Session, stretch: RowStretch, check: Callable[[], None] = lambda: None
    ) -> Mask:
        """Which of its rows match. They are read only if its digest does not tell."""
        verdict = self.verdict(session, stretch)
        found = np.full(stretch.stop - stretch.start, bool(verdict))
        if verdict is None:
            if self.of_requests:
                session.keep_all()
            for columns, files, events in parts_of(session, stretch, named=self.names_files):
                check()
                scope = Tested(session, columns, files=files, events=events)
                places = slice(columns.start - stretch.start, columns.stop - stretch.start)
                found[places] = self.root.mask(scope, scope.everything())
        return found

    def allowed(self, effort: Effort) -> Effort:
        """Stacks and requests are behind locks, which no fork may take."""
        alone = self.of_stacks or self.of_requests
        return dataclasses.replace(effort, cores=1) if alone else effort

    def scan(
        self, session: Session, start: int, stop: int, effort: Effort, *, backwards: bool = False
    ) -> Iterator[tuple[int, Mask]]:
        """The rows between two numbers, a stretch at a time: its first row, and which match."""
        stretches = stretches_between(session, start, stop)[:: -1 if backwards else 1]

        def work(stretch: RowStretch) -> bytes:
            mask = self.mask_of(session, stretch, effort.check)
            return np.packbits(mask).tobytes() if mask.any() else b""

        effort = self.allowed(effort) if self.text.strip() else dataclasses.replace(effort, cores=1)
        with contextlib.closing(sweep(session, stretches, work, effort)) as results:
            for (first, last, _), bits in zip(stretches, results, strict=True):
                packed = np.frombuffer(bits.ljust((last - first + 7) // 8, b"\0"), np.uint8)
                yield first, np.unpackbits(packed, count=last - first).view(np.bool_)

    def matching(
        self, session: Session, start: int, stop: int, effort: Effort, *, backwards: bool = False
    ) -> Iterator[Row]:
        """For a search that ends at one of the first."""
        for first, mask in self.scan(session, start, stop, effort, backwards=backwards):
            numbers = (np.flatnonzero(mask) + first)[:: -1 if backwards else 1]
            for at in range(0, len(numbers), _ROWS_AT_ONCE):
                effort.check()
                yield from session.rows(numbers[at : at + _ROWS_AT_ONCE])

    def keep_blocked(
        self, session: Session, rows: Sequence[Row], now_ns: int | None = None
    ) -> list[Row]:
        """The blocked calls that match. Their `dur` is how long they have taken so far."""
        if not rows or not self.text.strip():
            return list(rows)
        events = Events.from_rows([row.raw for row in rows])
        columns = index_events(-len(rows), events, session.calls, session.threads, session.files)
        elapsed = (session.last_ns if now_ns is None else now_ns) - columns.ts
        scope = Tested(session, dataclasses.replace(columns, dur=np.maximum(elapsed, 0)), rows)
        return list(compress(rows, self.root.mask(scope, scope.everything())))

    def matches(self, session: Session, row: Row) -> bool:
        if row.unfinished:
            return bool(self.keep_blocked(session, [row]))
        return bool(self.mask_of(session, RowStretch(row.number, row.number + 1)).any())


def parse_filter(text: str, probes: Collection[str] | None = ()) -> Filter:
    """An empty text matches every row. Raises FilterError.

    `name == WORD` takes the names of syscalls and of `probes`; with None, any word.
    """
    return Filter(text, parse(text, probes))


def conjoin(*texts: str) -> str:
    """The filter for rows that match all of these, each of which is valid or empty."""
    parts = [text.strip() for text in texts if text.strip()]
    if len(parts) == 1:
        return parts[0]
    return " and ".join(f"({part})" if _has_loose_or(part) else part for part in parts)


def _has_loose_or(text: str) -> bool:
    depth = 0
    for token in tokenize(text):
        depth += (token.key == "(") - (token.key == ")")
        if token.key == "or" and not depth:
            return True
    return False
