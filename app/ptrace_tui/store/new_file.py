"""Creating session files. Imports nothing heavy, so that the collector can start at once."""

import contextlib
import os
import stat
import tempfile
from collections.abc import Iterator

from ptrace_tui.errors import UsageError
from ptrace_tui.format.magic import MAGIC
from ptrace_tui.store.places import Place, give_to_invoker, lock, unlock, writing
from ptrace_tui.store.replacing import Replacement

_LEAST_ROOM = 12 << 10  # for the header, and for the last chunks that the collector sets aside


def _no_session(path: str) -> UsageError:
    return UsageError(
        f"{path} exists and is not a session, so it was left alone; choose another name"
    )


def _place_of(path: str) -> Place:
    """A session takes a name, so one such as /dev/stdout stands for the name of its file."""
    place = Place(path)
    if not place.is_descriptor:
        return place
    with place:
        named = Place(os.readlink(place.name, dir_fd=place.directory))
        file = place.stat()
    if not file or not named.holds(file):
        named.close()
        raise _no_session(path)
    return named


@contextlib.contextmanager
def _earlier_session(place: Place) -> Iterator[os.stat_result | None]:
    """What has the name, locked. Raises unless it is nothing, empty or an idle session."""
    while found := place.stat():
        if not stat.S_ISREG(found.st_mode):
            raise _no_session(place.path)
        with open(place.open(os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as file:
            lock(file.fileno(), place.path)
            if os.path.samestat(os.fstat(file.fileno()), found) and place.holds(found):
                if file.read(len(MAGIC)) not in (MAGIC, b""):
                    raise _no_session(place.path)
                yield found
                return
    yield None


def check_replaceable(path: str) -> None:
    """Raises as `NewFile` would. That looks again, since much can happen meanwhile."""
    with writing(path), _place_of(path) as place, _earlier_session(place):
        pass


class NewFile:
    """A session file that takes its name only on `commit`. With no path, it never has one."""

    def __init__(self, path: str | None) -> None:
        self._path = path
        self._scratch = _scratch_directory() if not path else ""
        self._committed = self._abandoned = False
        with self._writing():
            self._place = _place_of(path or os.path.join(self._scratch, "ptrace-tui-session"))
            try:
                with _earlier_session(self._place) if path else contextlib.nullcontext():
                    self._file = Replacement(self._place)
            except BaseException:
                self._place.close()
                raise
        self.descriptor = self._file.descriptor
        if path:
            give_to_invoker(self.descriptor)
        else:
            self.abandon()

    def _writing(self) -> contextlib.AbstractContextManager[None]:
        if self._path:
            return writing(self._path)
        return writing(self._scratch, "set TMPDIR, or use -w FILE")

    def require_room(self) -> None:
        """Raises if not even a session with no rows would fit."""
        with self._writing():
            for offset in range(0, _LEAST_ROOM, 1024):
                os.pwrite(self.descriptor, bytes(1024), offset)
            os.ftruncate(self.descriptor, 0)

    def commit(self, *, keep_earlier: bool = False) -> None:
        """Call it while the descriptor is open. See `restore` for `keep_earlier`."""
        if self._abandoned or self._committed:
            return
        with self._writing():
            while not self._committed:
                with _earlier_session(self._place) as earlier:
                    keep = keep_earlier and bool(earlier and earlier.st_size)
                    try:
                        self._file.take_name(earlier, keep_earlier=keep)
                        self._committed = True
                    except FileExistsError:  # another was quicker: see what it has put there
                        if earlier:
                            raise

    def restore(self) -> str | None:
        """Puts back an earlier session that was kept, and says where the new one has gone."""
        return self._file.undo(keep_partial=True)

    def withdraw(self) -> None:
        """As if it had never been committed, provided that the earlier session was kept."""
        if self._committed:
            self._file.undo(keep_partial=False)
            if self._place.holds(os.fstat(self.descriptor)):
                self._place.remove(self._place.name)

    def abandon(self) -> None:
        """Gives up the lock, and the name unless it was committed. The descriptor stays open."""
        if self._abandoned:
            return
        self._abandoned = True
        self._file.discard()
        with contextlib.suppress(OSError):
            self._file.settle()
        unlock(self.descriptor)
        self._place.close()


def _scratch_directory() -> str:
    """/tmp is often memory, which a long session should not fill."""
    if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK):
        return "/var/tmp"
    try:
        return tempfile.gettempdir()
    except FileNotFoundError:  # nowhere can be written, and trying will say why
        return os.environ.get("TMPDIR") or "/tmp"
