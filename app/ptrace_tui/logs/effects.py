"""What a logged call does to its task's descriptors and directory, and so the names in its row."""

from collections.abc import Callable

from ptrace_tui.format.columns import EventFlag
from ptrace_tui.format.paths import absolute
from ptrace_tui.format.payload import FIELD_HEAD, FILE_FIELD, OUT
from ptrace_tui.logs import sockets
from ptrace_tui.logs.calls import LoggedCall
from ptrace_tui.logs.descriptors import LoggedFile, LogNames
from ptrace_tui.logs.layouts import Mention
from ptrace_tui.logs.tasks import LoggedTask
from ptrace_tui.syscalls.errnos import NUMBERS
from ptrace_tui.syscalls.plan import AT_FDCWD, Part

_ANONYMOUS = {
    "epoll_create": b"[eventpoll]",
    "eventfd": b"[eventfd]",
    "timerfd_create": b"[timerfd]",
    "signalfd": b"[signalfd]",
    "inotify_init": b"inotify",
    "fanotify_init": b"[fanotify]",
    "pidfd_open": b"[pidfd]",
    "userfaultfd": b"[userfaultfd]",
    "perf_event_open": b"[perf_event]",
    "io_uring_setup": b"[io_uring]",
}
_OPENS = "open", "openat", "openat2", "creat", "open_tree"
_COPIES = "dup", "dup2", "dup3", "fcntl", "fcntl64"
_MOST_NAMED = 64  # descriptors of one call, as the engines have it
_REPLACES = "dup2", "dup3"
_BAD_DESCRIPTOR, _IN_PROGRESS = -NUMBERS["EBADF"], -NUMBERS["EINPROGRESS"]
_TMPFILE, _RENAME_EXCHANGE, _CLOSE_RANGE_CLOEXEC, _CLONE_FILES = 0o20000000, 2, 4, 0x400
_FILE, _FORGED = int(Part.FILE), int(EventFlag.FORGED)


def _file_field(mention: Mention, opened: LoggedFile, flags: int) -> bytes:
    head = FIELD_HEAD.pack(mention[0], _FILE, flags, 0, FILE_FIELD.size)
    return head + FILE_FIELD.pack(mention[1], opened.id)


class Effects:
    def __init__(self, names: LogNames) -> None:
        self.lacks_closes = False  # so strace was told to leave calls out, and no table holds
        self._names = names
        self._seen_a_close = False
        # Which family of tasks last made or closed each descriptor. Threads that were there before
        # the log may share a table without its saying so.
        self._touched: dict[int, int] = {}
        self._after: dict[str, Callable[[LoggedTask, LoggedCall, LoggedFile], None]] = {
            "close_range": self._close_range,
            "chdir": self._chdir,
            "fchdir": self._fchdir,
            "getcwd": self._getcwd,
            "unshare": self._unshare,
            "bind": self._bind,
            "getsockname": self._bind,
            "connect": self._connect,
            **dict.fromkeys(("unlink", "unlinkat"), self._unlink),
            **dict.fromkeys(("rename", "renameat", "renameat2"), self._rename),
        }

    def find(self, task: LoggedTask, mention: Mention) -> LoggedFile:
        _, fd, note = mention
        if fd == AT_FDCWD:
            if note:
                task.directory.opened = self._names.noted(note)
            return task.directory.opened
        known = task.table.get(fd)
        if note:
            said = self._names.noted(note)
            # An inode alone says less than the calls have.
            same = known and known.protocol and known.tag == said.tag
            return known if known and same and said.text.endswith(b":[%s]" % said.tag) else said
        if known and not self.lacks_closes and self._touched.get(fd) == task.family:
            return known
        return self._names.unknown

    def close(self, task: LoggedTask, fd: int) -> None:
        self._seen_a_close = True
        task.table.pop(fd, None)
        self._touched[fd] = task.family

    def apply(
        self, task: LoggedTask, call: LoggedCall, own: LoggedFile | None
    ) -> tuple[int, bytes]:
        """The id of the row's file, and its payload. `own` is given if the call began earlier."""
        entry, result, _, _, first, used, made, _, payload, _ = call
        name = entry.name
        if own is None:
            own = self.find(task, first) if first else self._names.unknown
            if name == "close" and first and not result.flags & _FORGED:
                self.close(task, first[1])
        for mention in used[:_MOST_NAMED]:
            payload += _file_field(mention, self.find(task, mention), 0)
        if not made and result.succeeded and name not in self._after:  # as with most
            return own.id, payload
        if result.value == _BAD_DESCRIPTOR and call.own and call.own[1] in task.old:
            return self._names.noted(call.own[2]).id, payload
        if result.flags & _FORGED:
            return own.id, payload
        if call.made:
            for mention, opened in zip(call.made, self._made(task, call, own), strict=True):
                self._bind_descriptor(task, mention[1], opened, name)
                payload += _file_field(
                    mention, self.find(task, mention) if mention[2] else opened, OUT
                )
        elif (after := self._after.get(name)) and (
            result.succeeded or result.value == _IN_PROGRESS
        ):
            tracked = task.table.get(call.own[1], own) if call.own else own
            after(task, call, tracked if tracked.protocol else own)
            if name in ("bind", "connect") and tracked.protocol:
                own = tracked
        return own.id, payload

    def _bind_descriptor(self, task: LoggedTask, fd: int, opened: LoggedFile, name: str) -> None:
        if not self._seen_a_close and fd in task.table and fd not in task.old:
            self.lacks_closes |= name not in _REPLACES
        task.table[fd] = opened
        task.old.discard(fd)
        self._touched[fd] = task.family

    def _made(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> list[LoggedFile]:
        name, names = call.entry.name, self._names
        notes = [note for _, _, note in call.made]
        if name == "socket":
            return [sockets.made(names, call.args, note) for note in notes]
        if name == "socketpair":
            return sockets.paired(names, call.args, notes)
        if name in ("accept", "accept4"):
            listener = task.table.get(call.args[0]) if notes[0] else None
            return [sockets.accepted(names, listener or own, call.values[1], n) for n in notes]
        if name in _COPIES:
            return [own] * len(notes)
        if notes[0]:
            return list(map(names.noted, notes))
        return [self._unnoted(call, own)] * len(notes)

    def _unnoted(self, call: LoggedCall, own: LoggedFile) -> LoggedFile:
        name, names = call.entry.name, self._names
        if name in _OPENS:
            at = call.entry.path_arg
            path = call.values[at]
            nameless = name != "creat" and name != "openat2" and call.args[at + 1] & _TMPFILE
            if not path or nameless:
                return names.unknown
            return names.at(self._joined(own, call.own, path))
        if name in ("pipe", "pipe2"):
            return names.named(b"pipe:[%s]" % names.new_tag())
        if name == "memfd_create" and call.values[0]:
            return names.named(b"/memfd:" + call.values[0])
        kind = _ANONYMOUS.get(name.rstrip("124"))
        return names.at(b"anon_inode:" + kind) if kind else names.unknown

    def _joined(self, directory: LoggedFile, mention: Mention | None, path: bytes) -> bytes:
        """A path from the working directory says something even where that is unknown."""
        lost = not directory.text and not path.startswith(b"/")
        return (
            b""
            if lost and (not mention or mention[1] != AT_FDCWD)
            else absolute(directory.text, path)
        )

    def _close_range(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        first, last, flags = (arg & 0xFFFFFFFF for arg in call.args[:3])
        if not flags & _CLOSE_RANGE_CLOEXEC:
            for fd in [fd for fd in task.table if first <= fd <= last]:
                self.close(task, fd)

    def _move_to(self, task: LoggedTask, path: bytes) -> None:
        """Only a whole path: a relative one would mean something else than before."""
        task.directory.opened = self._names.at(path if path.startswith(b"/") else b"")

    def _chdir(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        self._move_to(task, absolute(own.text, call.values[0]) if call.values[0] else b"")

    def _fchdir(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        self._move_to(task, own.text)

    def _getcwd(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        if call.values[0]:
            self._move_to(task, call.values[0])

    def _unshare(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        if call.args[0] & _CLONE_FILES:
            task.table = dict(task.table)

    def _bind(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        sockets.bound(self._names, own, call.values[1])

    def _connect(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        sockets.connected(self._names, own, call.values[1])

    def _unlink(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        if path := call.values[call.entry.path_arg]:
            self._names.removed(self._joined(own, call.own, path))

    def _rename(self, task: LoggedTask, call: LoggedCall, own: LoggedFile) -> None:
        old, new = (call.values[0], call.values[1]) if not call.used else call.values[1:4:2]
        second = call.used[0] if call.used else call.own
        if old and new and second and not call.args[4] & _RENAME_EXCHANGE:
            paths = (
                self._joined(own, call.own, old),
                self._joined(self.find(task, second), second, new),
            )
            if all(paths):
                self._names.moved(*paths)
