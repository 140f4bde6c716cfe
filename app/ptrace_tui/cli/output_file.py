"""The file that -o names. An earlier one gives way only to output that was written whole."""

import contextlib
import errno
import os
import stat

from ptrace_tui.errors import UsageError
from ptrace_tui.format.magic import MAGIC
from ptrace_tui.store.places import Place, give_to_invoker, is_stranger, lock, writing
from ptrace_tui.store.replacing import Replacement

_REMEDY = "give -o another name"
# The directory is closed to us, or the file is a mount point.
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY, errno.EXDEV)


def _is_standard_stream(file: os.stat_result) -> bool:
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            if os.path.samestat(file, os.fstat(descriptor)):
                return True
    return False


class OutputFile:
    """A new file is for its owner alone, as a session is. Nothing changes until `start`."""

    def __init__(self, path: str) -> None:
        self._replacement: Replacement | None = None
        with writing(path, _REMEDY), contextlib.ExitStack() as opened:
            self._place = opened.enter_context(Place(path))
            self._created, self.descriptor = self._open()
            opened.callback(os.close, self.descriptor)
            self._found = os.fstat(self.descriptor)
            if stat.S_ISREG(self._found.st_mode):
                self._claim()
            self._opened = opened.pop_all()

    def _open(self) -> tuple[bool, int]:
        """O_CREAT also has the kernel apply fs.protected_regular and fs.protected_fifos."""
        try:
            descriptor = self._place.open(os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        except FileExistsError:
            return False, self._place.open(os.O_WRONLY | os.O_CREAT)
        give_to_invoker(descriptor)
        return True, descriptor

    def _claim(self) -> None:
        place = self._place
        if not place.is_descriptor:  # whoever handed us that may share it among several runs
            lock(self.descriptor, place.path)
        if not place.holds(self._found):
            raise UsageError(f"cannot write {place.path}: it has just been replaced; {_REMEDY}")
        own = f"/proc/self/fd/{self.descriptor}"
        with contextlib.suppress(OSError), open(own, "rb") as file:
            if file.read(len(MAGIC)) == MAGIC:
                why = "it is a session, and would be lost"
                raise UsageError(f"cannot write {place.path}: {why}; {_REMEDY}")

    def _is_planted(self) -> bool:
        """Such a file's owner could read what we write there."""
        return not self._created and self._place.is_public() and is_stranger(self._found.st_uid)

    def _is_better_replaced(self) -> bool:
        found = self._found
        if self._place.is_descriptor or _is_standard_stream(found):
            return False  # others write to this very file
        if self._is_planted():
            return True
        can_keep_owner = os.geteuid() in (0, found.st_uid)
        return can_keep_owner and (found.st_size > 0 or found.st_nlink > 1)

    def start(self) -> None:
        """Empties it. `descriptor` may change."""
        if not stat.S_ISREG(self._found.st_mode):
            return
        with writing(self._place.path, _REMEDY):
            if self._is_better_replaced():
                try:
                    self._replace()
                    return
                except OSError as error:
                    if error.errno not in _CANNOT_REPLACE:
                        raise
            os.ftruncate(self.descriptor, 0)

    def _replace(self) -> None:
        new = Replacement(self._place)
        self._opened.callback(os.close, new.descriptor)
        self._opened.callback(new.discard)
        if self._is_planted():
            give_to_invoker(new.descriptor)
        else:
            with contextlib.suppress(OSError):  # it stays private if its group cannot be kept
                os.fchown(new.descriptor, self._found.st_uid, self._found.st_gid)
                os.fchmod(new.descriptor, self._found.st_mode & 0o777)
        new.take_name(self._found, keep_earlier=True)
        self._replacement, self.descriptor = new, new.descriptor

    @property
    def keeps_earlier(self) -> bool:
        return self._replacement is not None

    def is_empty(self) -> bool:
        return not os.fstat(self.descriptor).st_size

    def keep(self) -> None:
        with self._opened:
            if self._replacement:
                self._replacement.settle()

    def give_up(self, *, keep_partial: bool) -> str | None:
        """Puts back an earlier file. Returns what the user must be told, if anything."""
        with self._opened:
            if self._replacement:
                return self._replacement.undo(keep_partial=keep_partial)
            if self._created and self.is_empty() and self._place.holds(self._found):
                self._place.remove(self._place.name)
        return None
