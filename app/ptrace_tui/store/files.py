"""The distinct files that rows name: descriptors' names, and paths made absolute."""

import itertools
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.events import binary_array, stretches
from ptrace_tui.format.payload import FieldTable
from ptrace_tui.format.records import Name
from ptrace_tui.store.calls import distinct

Codes = NDArray[np.uint32]

_REMEMBERED = 1 << 14
_NEEDLESS = re.compile(rb"/\.?(?=/|$)")


def absolute(directory: bytes, path: bytes) -> bytes:
    """`..` stays, since only the file system knows where it leads."""
    if not path:
        return directory
    if not path.startswith(b"/"):
        if not directory:
            return path
        path = directory + b"/" + path
    return _NEEDLESS.sub(b"", path) or b"/"


class FileSets(list[bytes]):
    """The distinct lists of files that rows name besides their own, each as packed codes."""

    def __init__(self) -> None:
        super().__init__([bytes(4)])
        self._codes = {self[0]: 0}

    def _code(self, members: bytes) -> int:
        code = self._codes.setdefault(members, len(self))
        if code == len(self):
            self.append(members)
        return code

    def of_rows(self, count: int, rows: NDArray[Any], files: Codes) -> Codes:
        """For each of so many rows, from pairs of a row and a file. Files keep their order."""
        found = np.zeros(count, np.uint32)
        if len(rows):
            order = np.argsort(rows, kind="stable")
            starts = np.flatnonzero(np.diff(rows[order], prepend=-1))
            lists = binary_array(files[order].data, 4 * np.append(starts, len(rows)))
            encoded = lists.dictionary_encode()
            distinct_lists: list[Any] = encoded.dictionary.to_pylist()
            codes = np.fromiter(map(self._code, distinct_lists), np.uint32)
            found[rows[order[starts]]] = codes[encoded.indices.to_numpy()]
        return found

    def firsts(self, sets: Codes) -> Codes:
        """The first file of each of these."""
        found, inverse = distinct(sets)
        return np.frombuffer(b"".join([self[code][:4] for code in found]), np.uint32).take(inverse)


class Files(list[bytes]):
    """Grows as rows are read. The first is empty, and stands for none."""

    def __init__(self, names: Mapping[int, Name]) -> None:
        super().__init__([b""])
        self.sets = FileSets()
        self._codes = {b"": 0}
        self._of_id: dict[int, int] = {}
        # Most chunks use the paths that the last did. A hit runs no Python.
        self._of_path = lru_cache(_REMEMBERED)(
            lambda join, at, path: self.code(join(self[at], path))
        )
        self._names = names

    def code(self, text: bytes) -> int:
        code = self._codes.setdefault(text, len(self))
        if code == len(self):
            self.append(text)
        return code

    def of_ids(self, ids: NDArray[Any]) -> Codes:
        found, inverse = distinct(ids)
        codes = np.fromiter(map(self._of_id.get, found, itertools.repeat(0)), np.uint32, len(found))
        for new in np.flatnonzero(codes == 0).tolist():
            if name := self._names.get(found[new]):
                codes[new] = self._of_id[name.id] = self.code(name.text)
        return codes.take(inverse)

    def of_paths(
        self,
        directories: Codes,
        paths: FieldTable,
        join: Callable[[bytes, bytes], bytes] = absolute,
    ) -> Codes:
        encoded = stretches(paths.data, paths.start, paths.stop).dictionary_encode()
        texts: list[Any] = encoded.dictionary.to_numpy(zero_copy_only=False).tolist()
        pairs, inverse = distinct(directories.astype(np.int64) << 32 | encoded.indices.to_numpy())
        bases, places = (half.tolist() for half in np.divmod(np.array(pairs, np.int64), 1 << 32))
        codes = map(self._of_path, itertools.repeat(join), bases, map(texts.__getitem__, places))
        return np.fromiter(codes, np.uint32, len(pairs)).take(inverse)
