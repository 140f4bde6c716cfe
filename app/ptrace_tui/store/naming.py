"""Finding every file that each call of a chunk names."""

import socket
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.events import Events
from ptrace_tui.format.paths import absolute
from ptrace_tui.format.payload import CUT, FieldTable, gather
from ptrace_tui.store.facts import NONE, CallFacts
from ptrace_tui.store.files import Codes, Files
from ptrace_tui.syscalls.errnos import NUMBERS
from ptrace_tui.syscalls.plan import AT_FDCWD, RESULT_ARG, Part

_RESOLVE_AT, _RESOLVE_IN_ROOT = 16, 0x10  # in struct open_how


def _in_root(root: bytes, path: bytes) -> bytes:
    """The path of a look-up for which a directory stands for `/`, above which nothing leads."""
    kept, depth = [], 0
    for part in path.split(b"/"):
        if part not in (b"", b".") and (part != b".." or depth):
            kept.append(part)
            depth += -1 if part == b".." else 1
    return absolute(root, b"/".join(kept)) if root else b""


def _socket_path(directory: bytes, path: bytes) -> bytes:
    if path.startswith(b"\0"):
        return b"@" + path[1:].rstrip(b"\0")
    return absolute(directory, path.partition(b"\0")[0])


class NamedFiles:
    """A row's own `file` is the one that it opened, or else its first path, or else its first
    descriptor. The `others` begin with the path that an open asked for (0 if that is the file), or
    with the far side of a copy."""

    def __init__(
        self,
        events: Events,
        facts: CallFacts,
        fields: FieldTable,
        opened: NDArray[Any],
        files: Files,
    ) -> None:
        self._events, self._facts, self._fields, self._files = events, facts, fields, files
        self._given = files.of_ids(events["file"])  # the descriptor, or the first path's directory
        self._rows: list[NDArray[Any]] = [np.empty(0, np.int64)]
        self._others: list[Codes] = [np.empty(0, np.uint32)]
        self.file = self._given.copy()
        self.fd = facts.argument("fd", slice(None), NONE).astype(np.int32)

        named, self._numbers, ids = fields.descriptors()
        self._named, self._codes = named, files.of_ids(ids)
        is_result = (named.arg == RESULT_ARG) & opened[named.row]
        is_own = (named.arg == facts.of("array", named.row)) & (self._numbers >= 0)

        self._name_first_paths(named.row[is_result], self._codes[is_result])
        self.file[named.row[is_own]] = self._codes[is_own]
        self.fd[named.row[is_own]] = self._numbers[is_own]
        np.copyto(self.fd, events["result"], where=opened, casting="unsafe")
        further = ~is_result & ~is_own & (self._numbers != AT_FDCWD)
        self._add(named.row[further], self._codes[further])
        self._add_second_paths()
        self._add_socket_paths()
        pairs = np.concatenate(self._rows), np.concatenate(self._others)
        self.others = files.sets.of_rows(len(events), *pairs)

    def _add(self, rows: NDArray[Any], codes: Codes) -> None:
        self._rows.append(rows)
        self._others.append(codes)

    def _by_row(self, chosen: NDArray[np.bool_]) -> Codes:
        """For each row, the file of one of the descriptors in its payload, or 0."""
        found = np.zeros(len(self._events), np.uint32)
        found[self._named.row[chosen]] = self._codes[chosen]
        return found

    def _paths(self, name: str) -> FieldTable:
        """One that was not read whole says nothing of the file. Nor does an empty one that the
        kernel did not take for the descriptor."""
        paths = self._fields.where(self._fields.part == Part.STRING)
        missing = self._events["result"][paths.row] == -NUMBERS["ENOENT"]
        usable = (paths.flags & CUT == 0) & ~(missing & (paths.start == paths.stop))
        return paths.where(usable & (paths.arg == self._facts.of(name, paths.row)))

    def _name_first_paths(self, opens: NDArray[Any], opened: Codes) -> None:
        facts, given = self._facts, self._given
        rows = facts.having("path")
        has_directory = np.zeros(len(given), bool)
        has_directory[rows] = facts.argument("directory", rows, AT_FDCWD).astype(np.int32) >= 0
        # A null path means the descriptor.
        self.file[rows[~has_directory[rows] | (facts.argument("path", rows) != 0)]] = 0
        paths = self._paths("path")
        self.file[paths.row] = self._files.of_paths(given[paths.row], paths)
        rooted = self._name_in_roots(paths)

        asked = self.file[opens]
        self.file[opens] = opened
        asked[asked == opened] = 0
        relative = (paths.start < paths.stop) & (
            paths.data.take(paths.start, mode="clip") != ord("/")
        )
        starts = np.zeros(len(given), bool)
        starts[paths.row[(relative | rooted) & has_directory[paths.row]]] = True
        listed = (asked != 0) | starts[opens]
        self._add(opens[listed], asked[listed])
        self._add(np.flatnonzero(starts), given[starts])

    def _name_in_roots(self, paths: FieldTable) -> NDArray[np.bool_]:
        """Says which of these paths had their directory for a root."""
        fields, rooted = self._fields, np.zeros(len(self._events), bool)
        if len(self._facts.having("open_how")):
            hows = fields.where(fields.arg == self._facts.of("open_how", fields.row))
            hows = hows.where(hows.stop - hows.start > _RESOLVE_AT)
            rooted[hows.row] = hows.data[hows.start + _RESOLVE_AT] & _RESOLVE_IN_ROOT != 0
            some = paths.where(rooted[paths.row])
            for row, start, stop in zip(some.row, some.start, some.stop, strict=True):
                path = _in_root(self._files[self._given[row]], some.data[start:stop].tobytes())
                self.file[row] = self._files.code(path)
        return rooted[paths.row]

    def _add_second_paths(self) -> None:
        facts, named = self._facts, self._named
        if not len(facts.having("second_path")):
            return
        paths = self._paths("second_path")
        first, second = (
            facts.argument(name, paths.row, AT_FDCWD).astype(np.int32)
            for name in ("directory", "second_directory")
        )
        own = self._by_row(named.arg == facts.of("second_directory", named.row))[paths.row]
        directories = np.where(first == second, self._given[paths.row], own)
        self._add(paths.row, self._files.of_paths(directories, paths))

    def _add_socket_paths(self) -> None:
        fields, files = self._fields, self._files
        fields = fields.where((fields.part == Part.ADDRESS) & (fields.stop - fields.start > 2))
        fields = fields.where(gather(fields.data, fields.start, "<u2") == socket.AF_UNIX)
        if len(fields.row):
            directories = self._by_row(self._numbers == AT_FDCWD)[fields.row]
            paths = fields._replace(start=fields.start + 2)
            self._add(fields.row, files.of_paths(directories, paths, _socket_path))
