"""What descriptors refer to, by id. The names of a long session stay in its file until used."""

import bisect
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ptrace_tui.format.frames import Damaged, Frame
from ptrace_tui.format.records import Name
from ptrace_tui.store.file import StoredFile

_SHELF_CHUNKS, _SHELF_NAMES = 64, 1 << 14
_REMEMBERED = 1 << 16


class _Catalogue(NamedTuple):
    ids: NDArray[np.uint32]  # the low bits, sorted
    chunks: NDArray[np.uint8]  # which has each
    covered: int  # so many of the shelf's chunks


class _Shelf:
    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self.size = 0
        self.catalogue: _Catalogue | None = None


class NameTable(dict[int, Name]):
    """As a dict it has those in memory, and only `get` finds the others. Any thread may read."""

    def __init__(self, file: StoredFile) -> None:
        super().__init__()
        self.near = 2**63  # the offset of the rows whose names are likely to be asked for next
        self._file = file
        self._shelves: list[_Shelf] = []
        self._found: dict[int, Name | None] = {}

    def read(self, frame: Frame) -> None:
        self.update((name.id, name) for name in self._file.read.records(frame, Name))

    def shelve(self, frame: Frame) -> None:
        last = self._shelves[-1] if self._shelves else None
        if not last or len(last.frames) >= _SHELF_CHUNKS or last.size >= _SHELF_NAMES:
            last = _Shelf()
        last.frames.append(frame)
        last.size += frame.rows
        if len(last.frames) == 1:
            self._shelves.append(last)
        self._found = {}

    def read_all(self) -> None:
        for frame in self._shelved():
            try:
                self.read(frame)
            except Damaged:
                self._file.note_damage(frame)
        self._shelves, self._found = [], {}

    def _shelved(self) -> list[Frame]:
        return [frame for shelf in self._shelves for frame in shelf.frames]

    def get(self, identity: int, _: None = None) -> Name | None:  # type: ignore[override]
        name = dict.get(self, identity) or self._found.get(identity)
        if name or not identity or not self._shelves:
            return name
        found = self._found
        if identity not in found:
            if len(found) > _REMEMBERED:
                found = self._found = {}
            for frame in self._frames_with(identity):
                found.update((one.id, one) for one in self._file.read.records(frame, Name))
                if identity in found:
                    break
        return found.setdefault(identity, None)

    def _likeliest_first(self) -> Iterator[_Shelf]:
        """A name is most often of a file that was just opened, or that has been open all along."""
        shelves = self._shelves[:]
        after = bisect.bisect(shelves, self.near, key=lambda shelf: shelf.frames[0].offset)
        recent, old = shelves[after // 2 : after][::-1], shelves[: after // 2]
        return filter(None, chain(*zip_longest(recent, old), shelves[after:]))

    def _frames_with(self, identity: int) -> Iterator[Frame]:
        low = np.uint32(identity & 0xFFFFFFFF)
        for shelf in self._likeliest_first():
            known, frames = shelf.catalogue, shelf.frames[:]
            if not known or known.covered < len(frames):
                known = shelf.catalogue = self._catalogue(frames)
            at = int(known.ids.searchsorted(low))
            while at < len(known.ids) and known.ids[at] == low:
                yield frames[known.chunks[at]]
                at += 1

    def _columns(self, frame: Frame, piece: bytes = b"") -> pa.RecordBatch | None:
        """None if it is damaged, or lacks the piece."""
        read = self._file.read
        try:
            return read.columns(frame, Name) if not piece or read.may_hold(frame, piece) else None
        except Damaged:
            self._file.note_damage(frame)
            return None

    def _catalogue(self, frames: list[Frame]) -> _Catalogue:
        batches = map(self._columns, frames)
        parts = [batch["id"].to_numpy() if batch else np.empty(0, np.uint64) for batch in batches]
        ids = np.concatenate(parts).astype(np.uint32)
        chunks = np.repeat(np.arange(len(parts), dtype=np.uint8), list(map(len, parts)))
        order = np.argsort(ids)
        return _Catalogue(ids[order], chunks[order], len(frames))

    def containing(self, piece: bytes) -> NDArray[np.uint32]:
        """The low bits of the ids of all the names that have this in them, sorted."""
        import pyarrow.compute as pc  # slow to import

        found = [np.array([n.id for n in list(self.values()) if piece in n.text], np.uint64)]
        for batch in filter(None, (self._columns(frame, piece) for frame in self._shelved())):
            has = pc.match_substring(batch["text"], piece)  # type: ignore[call-overload]
            found.append(batch["id"].filter(has).to_numpy())
        return np.unique(np.concatenate(found).astype(np.uint32))
