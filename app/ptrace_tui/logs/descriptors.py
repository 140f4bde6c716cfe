"""What each descriptor of a log refers to, by its -y or by following the calls that made it."""

import itertools
import re
import stat

from ptrace_tui.format.records import Name
from ptrace_tui.logs.syntax import unescaped

_REMEMBERED = 1 << 16
_DELETED = " (deleted)"
_DEVICE = re.compile(r"<(?:char|block) [^<>]*>$")
_SOCKET = re.compile(r"([A-Z][\w/]*?)(?:-[A-Z]+)?:\[(.*)\]").fullmatch
_INODE = re.compile(r"[\w/-]+:\[(\d{1,19})[,\]-]").match
_OF_DETAILS = {
    "{eventfd": "anon_inode:[eventfd]",
    "pid:": "anon_inode:[pidfd]",
    "signalfd:": "anon_inode:[signalfd]",
}


class LoggedFile:
    """An open file, which several descriptors may share. Its name can change."""

    __slots__ = ("id", "local", "peer", "protocol", "tag", "text")

    def __init__(self, identity: int, text: bytes) -> None:
        self.id, self.text = identity, text
        # Of a socket that was seen to be made. The tag stands for its inode.
        self.protocol = self.tag = self.local = self.peer = b""


Table = dict[int, LoggedFile]  # by descriptor


def _text_of(note: str) -> bytes:
    """In our spelling."""
    for start, text in _OF_DETAILS.items():
        if note.startswith(start):
            return text.encode()
    if found := _SOCKET(note):
        ends, comma, path = found[2].partition(",")
        path = path.replace('"', "", 1).removesuffix('"')
        note = f"{found[1]}:[{ends}{comma}{path}]"
    try:
        return unescaped(_DEVICE.sub("", note))
    except ValueError:
        return b""


class LogNames:
    """Gives ids to names."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._tags = itertools.count(1)
        self._new: list[Name] = []
        self._by_path: dict[bytes, LoggedFile] = {}
        self._by_note: dict[str, LoggedFile] = {}
        self.unknown = self.named(b"")

    def take_new(self) -> list[Name]:
        new, self._new = self._new, []
        return new

    def _id(self, text: bytes, *, inode: int = 0, deleted: bool = False) -> int:
        mode = stat.S_IFIFO if text.startswith(b"pipe:[") else 0
        self._new.append(name := Name(next(self._ids), text, inode, mode, deleted))
        return name.id

    def named(self, text: bytes) -> LoggedFile:
        return LoggedFile(self._id(text), text)

    def new_tag(self) -> bytes:
        """For a pipe or a socket whose inode the log does not show."""
        return b"?%d" % next(self._tags)

    def rename(self, opened: LoggedFile, text: bytes, *, deleted: bool = False) -> None:
        inode = int(opened.tag) if opened.tag.isdigit() else 0
        opened.id, opened.text = self._id(text, inode=inode, deleted=deleted), text

    def at(self, path: bytes) -> LoggedFile:
        if (found := self._by_path.get(path)) is None:
            if len(self._by_path) >= _REMEMBERED:
                self._by_path.clear()
            found = self._by_path[path] = self.named(path)
        return found

    def removed(self, path: bytes) -> None:
        if opened := self._by_path.pop(path, None):
            self.rename(opened, path, deleted=True)

    def moved(self, path: bytes, to: bytes) -> None:
        if path != to:
            self.removed(to)
        if opened := self._by_path.pop(path, None):
            self.rename(opened, to)
            self._by_path[to] = opened

    def noted(self, note: str) -> LoggedFile:
        """What -y says, which may be only `socket:[7]`."""
        if (found := self._by_note.get(note)) is None:
            if len(self._by_note) >= _REMEMBERED:
                self._by_note.clear()
            deleted = note.endswith(_DELETED)
            text = _text_of(note.removesuffix(_DELETED))
            inode = _INODE(text.decode("latin-1"))
            deleted &= not text.startswith(b"/memfd:")
            identity = self._id(text, inode=int(inode[1]) if inode else 0, deleted=deleted)
            found = self._by_note[note] = LoggedFile(identity, text)
            found.tag = inode[1].encode() if inode else b""
        return found
