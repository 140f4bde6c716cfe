"""Filters: which rows of a session to show. docs/filters.md describes the language."""

import dataclasses
from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np

from ptrace_tui.format.events import Events
from ptrace_tui.query.nodes import Node, Tested, TestedRequests
from ptrace_tui.query.parser import parse
from ptrace_tui.query.tokens import FilterError, quote, tokenize
from ptrace_tui.store.columns import Columns, Mask
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.row import Row
from ptrace_tui.store.session import Session

__all__ = ["Filter", "FilterError", "conjoin", "parse_filter", "quote"]


class Filter:
    def __init__(self, text: str, root: Node) -> None:
        self.text = text
        self.reads_file = root.reads_file  # if so it is much slower
        self.of_requests = root.of_requests  # if so, a row's fate is known when its request's is
        self._root = root

    def requests(self, scope: TestedRequests) -> Mask:
        return self._root.requests(scope)

    def mask(self, session: Session, columns: Columns) -> Mask:
        """Which of these rows match, for any `session.columns.between(start, stop)`."""
        scope = Tested(session, columns)
        return self._root.mask(scope, scope.everything())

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
        return list(compress(rows, self._root.mask(scope, scope.everything())))

    def matches(self, session: Session, row: Row) -> bool:
        if row.unfinished:
            return bool(self.keep_blocked(session, [row]))
        return bool(self.mask(session, session.columns.between(row.number, row.number + 1)).any())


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
