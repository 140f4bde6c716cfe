"""Tests on the files that rows name."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.query.nodes import Node, Tested, among
from ptrace_tui.query.sketch import Sketch, Verdict
from ptrace_tui.store.columns import Mask
from ptrace_tui.store.files import Files
from ptrace_tui.store.session import Session

_MOST_NEEDLES = 16
_LAST_PIECES = 2  # of a path, which tell the most


class _Passing(NamedTuple):
    files: Mask = np.empty(0, bool)
    sets: Mask = np.empty(0, bool)


class _Having(NamedTuple):
    rows: int  # that the session had then
    names: NDArray[np.uint32]


def _pieces(needle: bytes) -> list[bytes]:
    """A file's name is put together at its slashes, from names and from texts that rows give. The
    `@` of an abstract socket is in neither."""
    return list(filter(None, (piece.lstrip(b"@") for piece in needle.split(b"/"))))[-_LAST_PIECES:]


class OnFiles(Node):
    """True of a row if any file that it names passes. Each that does has one of the needles."""

    names_files = True

    def __init__(self, test: Callable[[list[bytes]], Any], needles: Sequence[bytes] = ()) -> None:
        self._test = test
        self._needles = list(map(_pieces, needles)) if len(needles) <= _MOST_NEEDLES else []
        self._known: weakref.WeakKeyDictionary[Session, _Passing] = weakref.WeakKeyDictionary()
        self._latest: tuple[Files | None, _Passing] = None, _Passing()  # for a table in passing
        self._having: weakref.WeakKeyDictionary[Session, dict[bytes, _Having]]
        self._having = weakref.WeakKeyDictionary()

    def _names_with(self, piece: bytes, sketch: Sketch) -> NDArray[np.uint32]:
        session, known = sketch.session, self._having.setdefault(sketch.session, {})
        if piece not in known or known[piece].rows <= sketch.rows[1]:
            known[piece] = _Having(session.stop, session.names.containing(piece))
        return known[piece].names

    def _judge(self, sketch: Sketch) -> Verdict:
        def may_have(piece: bytes) -> bool:
            return sketch.has_text(piece) or sketch.uses_any(self._names_with(piece, sketch))

        found = (all(map(may_have, pieces[::-1])) for pieces in self._needles)
        return sketch.verdict(may=not self._needles or any(found))

    def _extended(self, known: _Passing, table: Files) -> _Passing:
        """Each file and each set of them is tested once."""
        files, sets = known
        fresh_sets = table.sets[len(sets) :]  # first, so that all their files get tested
        if fresh := table[len(files) :]:
            files = np.append(files, np.logical_and(self._test(fresh), list(map(bool, fresh))))
        if fresh_sets:
            members = files[np.frombuffer(b"".join(fresh_sets), np.uint32)]
            starts = np.cumsum([0, *map(len, fresh_sets[:-1])]) // 4
            sets = np.append(sets, np.logical_or.reduceat(members, starts))
        return _Passing(files, sets)

    def mask(self, scope: Tested, wanted: Mask) -> Mask:
        session, columns = scope.session, scope.columns
        if scope.files is None or scope.files is session.files:
            known = self._known.get(session, _Passing())
            passing = self._known[session] = self._extended(known, session.files)
        else:
            table, known = self._latest
            passing = self._extended(known if table is scope.files else _Passing(), scope.files)
            self._latest = scope.files, passing
        return among(passing.files, columns.file) | among(passing.sets, columns.others)
