"""Putting a new file in an earlier one's place, so that no failure costs the earlier one."""

import contextlib
import errno
import itertools
import os

from ptrace_tui.store.places import Place, lock

_NO_HARD_LINKS = (errno.EPERM, errno.EOPNOTSUPP)
_STEM_BYTES = 200  # of a name, leaving room for what we add to it


class Replacement:
    """A new file, mode 0600 and locked, that has no name until `take_name`.

    So no death leaves it behind. On a file system without O_TMPFILE it has a hidden name.
    Every method but `discard` and `undo` may raise OSError.
    """

    def __init__(self, place: Place) -> None:
        self._place = place
        self._stem = os.fsdecode(os.fsencode(place.name)[:_STEM_BYTES])
        self._aside = f".{self._stem}.ptrace-tui-earlier"
        self._earlier: os.stat_result | None = None  # while it is kept aside
        self._hidden = ""
        self.descriptor = self._create()
        lock(self.descriptor, place.path)

    def _create(self) -> int:
        directory = self._place.directory
        if os.path.exists("/proc/self/fd"):  # the way to give it a name
            with contextlib.suppress(OSError):
                return os.open(".", os.O_TMPFILE | os.O_RDWR, 0o600, dir_fd=directory)
        self._hidden = _hidden_name()
        return os.open(self._hidden, os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600, dir_fd=directory)

    def _rename(self, old: str, new: str) -> None:
        directory = self._place.directory
        os.replace(old, new, src_dir_fd=directory, dst_dir_fd=directory)

    def _add_name(self, old: str, new: str) -> None:
        """Never replaces anything. Where there are no hard links, the old name goes."""
        directory = self._place.directory
        try:
            os.link(old, new, src_dir_fd=directory, dst_dir_fd=directory, follow_symlinks=False)
        except OSError as error:
            if error.errno not in _NO_HARD_LINKS:
                raise
            os.close(os.open(new, os.O_CREAT | os.O_EXCL, 0o600, dir_fd=directory))
            try:
                self._rename(old, new)
            except OSError:
                self._place.remove(new)
                raise

    def _give_name(self, name: str) -> None:
        if self._hidden:
            self._add_name(self._hidden, name)
            self.discard()
        else:
            own = f"/proc/self/fd/{self.descriptor}"
            os.link(own, name, dst_dir_fd=self._place.directory, follow_symlinks=True)

    def take_name(self, earlier: os.stat_result | None, *, keep_earlier: bool = False) -> None:
        """With no `earlier` file, raises FileExistsError if the name is no longer free.

        An earlier file that is kept waits under a hidden name for `settle` or `undo`.
        """
        name = self._place.name
        if not earlier:
            self._give_name(name)
            return
        if not self._hidden:  # a link cannot replace a file
            self._give_name(hidden := _hidden_name())
            self._hidden = hidden
        self._place.remove(self._aside)  # left by a run that was killed
        if keep_earlier:
            self._add_name(name, self._aside)
            self._earlier = earlier
        try:
            self._rename(self._hidden, name)
        except OSError:
            self.undo(keep_partial=False)
            raise
        self._hidden = ""

    def discard(self) -> None:
        """Leaves no trace of a file that did not take its name. The descriptor stays open."""
        if self._hidden:
            self._place.remove(self._hidden)
            self._hidden = ""

    def settle(self) -> None:
        """Lets the earlier file go."""
        if self._earlier and self._place.holds(self._earlier, self._aside):
            self._place.remove(self._aside)
        self._earlier = None

    def undo(self, *, keep_partial: bool) -> str | None:
        """Gives the earlier file its name back. Returns what the user must be told, if anything."""
        place, earlier = self._place, self._earlier
        if not earlier:
            return None
        told = None
        try:
            ours = place.holds(os.fstat(self.descriptor))
            if ours and keep_partial and os.fstat(self.descriptor).st_size:
                partial = self._keep_partial()
                told = f"{place.path} is as it was; what this run wrote is beside it, in {partial}"
            if ours:
                self._rename(self._aside, place.name)
            elif not place.holds(earlier):
                self._add_name(self._aside, place.name)
            self.settle()
        except OSError:
            self._earlier = None
            return f"the earlier {place.path} is kept beside it, as {self._aside}"
        return told

    def _keep_partial(self) -> str:
        number = itertools.count(2)
        name = f"{self._stem}.partial"
        while self._place.stat(name):
            name = f"{self._stem}.partial-{next(number)}"
        self._add_name(self._place.name, name)
        return name


def _hidden_name() -> str:
    return f".ptrace-tui-{os.urandom(6).hex()}.part"
