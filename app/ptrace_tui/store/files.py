"""The distinct files that rows name: descriptors' names, and paths made absolute."""

import itertools
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.events import binary_array, stretches
from ptrace_tui.format.kernels import concatenated, encoded
from ptrace_tui.format.paths import absolute
from ptrace_tui.format.payload import FieldTable
from ptrace_tui.format.records import Name

Codes = NDArray[np.uint32]

Join = Callable[[bytes, bytes], bytes]  # a directory and a path

_REMEMBERED = 1 << 14
_MOST_IN_PASSING = 1 << 16


def _known_codes(known: Mapping[Any, int], keys: list[Any]) -> Codes:
    """0 for a key that is not known. No Python runs for each."""
    return np.fromiter(map(known.get, keys, itertools.repeat(0)), np.uint32, len(keys))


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
            distinct_lists, indexes = encoded(lists)
            codes = np.fromiter(map(self._code, distinct_lists), np.uint32)
            found[rows[order[starts]]] = codes[indexes]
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
        self._of_path: dict[Join, dict[bytes, int]] = {}  # most chunks use the paths of the last
        self._names = names

    def code(self, text: bytes) -> int:
        code = self._codes.setdefault(text, len(self))
        if code == len(self):
            self.append(text)
        return code

    def entries(self) -> int:
        return len(self) + len(self.sets) + len(self._of_id)

    def known(self, text: bytes) -> int:
        """0 if no row has named it."""
        return self._codes.get(text, 0)

    def of_ids(self, ids: NDArray[Any]) -> Codes:
        found, inverse = distinct(ids)
        codes = _known_codes(self._of_id, found)
        for new in np.flatnonzero(codes == 0).tolist():
            if name := self._names.get(found[new]):
                codes[new] = self._of_id[name.id] = self.code(name.text)
        return codes.take(inverse)

    def of_paths(self, directories: Codes, paths: FieldTable, join: Join = absolute) -> Codes:
        known = self._of_path.setdefault(join, {})
        if len(known) > _REMEMBERED:
            known.clear()
        bases = binary_array(directories.data, 4 * np.arange(len(directories) + 1))
        keys, indexes = encoded(concatenated(bases, stretches(paths.data, paths.start, paths.stop)))
        codes = _known_codes(known, keys)
        new = np.flatnonzero(codes == 0)
        among = np.empty(len(keys), np.uint32)
        among[indexes] = directories
        new_keys = [keys[at] for at in new.tolist()]
        texts = map(join, map(self.__getitem__, among[new].tolist()), [k[4:] for k in new_keys])
        codes[new] = found = list(map(self.code, texts))
        known.update(zip(new_keys, found, strict=True))
        return codes.take(indexes)


class FilesInPassing(threading.local):
    """For rows that do not stay in memory. Each thread has a table, until that grows large."""

    def __init__(self, names: Mapping[int, Name]) -> None:
        self._names, self._files = names, Files(names)

    def table(self) -> Files:
        if self._files.entries() > _MOST_IN_PASSING:
            self._files = Files(self._names)
        return self._files
