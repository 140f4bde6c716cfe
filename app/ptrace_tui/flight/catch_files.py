"""The names of catches, and the bound on the room that they take."""

import contextlib
import os
import re
from collections.abc import Iterator

from ptrace_tui.errors import UserError
from ptrace_tui.flight.plan import Catching
from ptrace_tui.format.magic import MAGIC
from ptrace_tui.store.new_file import NewFile, check_replaceable


class CatchFiles:
    """Several are numbered, `run.1.ptui` and so on, after any that an earlier run has left."""

    def __init__(self, catching: Catching) -> None:
        self._catching = catching
        self._stem, self._suffix = os.path.splitext(catching.path)
        self._last = 0
        self._own: list[str] = []

    def _numbered(self) -> list[tuple[int, str]]:
        """The lowest first."""
        directory, stem = os.path.split(self._stem)
        pattern = re.compile(rf"{re.escape(stem)}\.([1-9][0-9]{{0,17}}){re.escape(self._suffix)}")
        try:
            names = filter(None, map(pattern.fullmatch, os.listdir(directory or ".")))
        except OSError:  # writing will say why
            return []
        return sorted((int(name[1]), os.path.join(directory, name[0])) for name in names)

    def _next(self) -> tuple[int, str]:
        if self._catching.catches == 1:
            return 0, self._catching.path
        number = max([self._last, *(number for number, _ in self._numbered())]) + 1
        return number, f"{self._stem}.{number}{self._suffix}"

    def check(self) -> None:
        """Raises now, and not at three in the morning, if no catch could be written."""
        file = NewFile(self._next()[1])
        try:
            file.require_room()
        finally:
            file.abandon()
            os.close(file.descriptor)

    def new_path(self) -> str:
        self._last, path = self._next()
        if self._catching.catches:
            self._own.append(path)
        return path

    def are_full(self) -> bool:
        """For a number of catches that has an end: those of this run."""
        return sum(map(_size_of_session, self._own)) >= self._catching.max_size

    def remove_oldest(self, newest: str) -> Iterator[str]:
        """For catches with no end: gives each that it removes to stay within the size."""
        paths = [] if self._catching.catches else [path for _, path in self._numbered()]
        sizes = {path: size for path in paths if (size := _size_of_session(path))}
        total = sum(sizes.values())
        for path, size in sizes.items():
            if total > self._catching.max_size and path != newest:
                with contextlib.suppress(OSError, UserError):  # it is in use, or not ours
                    check_replaceable(path)
                    os.unlink(path)
                    total -= size
                    yield path


def _size_of_session(path: str) -> int:
    """0 for anything else, which is never removed."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", 0) as file:
            return os.fstat(file.fileno()).st_size if file.read(len(MAGIC)) == MAGIC else 0
    except OSError:
        return 0
