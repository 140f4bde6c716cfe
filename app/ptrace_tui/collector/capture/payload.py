"""Building a row's payload from a thread's memory. Mirrors bpf/fields.h."""

import socket
import stat

from ptrace_tui.collector.capture.names import Names
from ptrace_tui.format.payload import CUT, FIELD_HEAD, FILE_FIELD, OUT, Field, pack_fields
from ptrace_tui.syscalls.plan import AT_FDCWD, Part
from ptrace_tui.system.descriptors import inode_at
from ptrace_tui.system.memory import read_bytes, read_number, read_string
from ptrace_tui.system.socket_tables import protocol_of

PAYLOAD_MAX = 10752
PAGE = 4096  # no page is smaller, so memory can stop being readable only at a multiple
WANTED_MAX = 64  # descriptors named for one call
_MSG_TRUNC, _MSG_ERRQUEUE = int(socket.MSG_TRUNC), int(socket.MSG_ERRQUEUE)


def signed_int(value: int) -> int:
    """The C int in the low half of a register."""
    return ((value & 0xFFFFFFFF) ^ 0x80000000) - 0x80000000


class Payload:
    """What cannot be read adds no field. `flags` go on every field that is added."""

    __slots__ = ("_fields", "_room", "_wanted", "flags", "has_cut_buffer", "names", "tid", "word")

    def __init__(self, tid: int, word: int, names: Names) -> None:
        self.tid = tid
        self.word = word
        self.flags = 0
        self.has_cut_buffer = False
        self.names = names
        self._fields: list[Field] = []
        self._room = PAYLOAD_MAX - FIELD_HEAD.size
        self._wanted = 0

    def packed(self) -> bytes:
        return pack_fields(self._fields) if self._fields else b""

    def read_word(self, address: int) -> int | None:
        return read_number(self.tid, address, self.word)

    def read_int(self, address: int) -> int | None:
        return read_number(self.tid, address, 4, signed=True)

    def add(self, arg: int, part: int, data: bytes, item: int = 0, *, cut: bool = False) -> None:
        self._fields.append(Field(arg, part, self.flags | cut * CUT, item, data))
        self._room -= FIELD_HEAD.size + len(data)

    def copy(
        self, arg: int, part: int, item: int, address: int, length: int, limit: int
    ) -> bytes | None:
        """Adds `length` bytes, or `limit` of them, and returns them too."""
        if self._room < 0:
            return None
        size, on_its_page = min(length, limit, self._room), PAGE - address % PAGE
        data = read_bytes(self.tid, address, size)
        if data is None and part == Part.DATA and on_its_page < size:
            data = read_bytes(self.tid, address, on_its_page)
        if data is not None:
            self.add(arg, part, data, item, cut=len(data) < length)
            self.has_cut_buffer |= part == Part.DATA and len(data) < length
        return data

    def copy_string(self, arg: int, part: int, item: int, address: int, limit: int) -> bool:
        limit = min(limit, self._room - 2)
        if limit < 0 or (text := read_string(self.tid, address, limit + 1)) is None:
            return False
        self.add(arg, part, text[:limit], item, cut=len(text) > limit)
        return True

    def add_access(self, arg: int, descriptor: int) -> None:
        if link := inode_at(b"/proc/%d/fd/%d" % (self.tid, descriptor), follow=False):
            self.add(arg, Part.ACCESS, b"\1" if link.mode & stat.S_IWUSR else b"\0")

    def discards(self, descriptor: int, flags: int) -> bool:
        """Under MSG_TRUNC, TCP counts the bytes and leaves the buffer as it was."""
        if flags & (_MSG_TRUNC | _MSG_ERRQUEUE) != _MSG_TRUNC:
            return False
        try:
            return protocol_of(self.tid, signed_int(descriptor)).startswith(("TCP", "MPTCP"))
        except OSError:  # closed meanwhile, so we cannot tell
            return True

    def name_socket_directory(self, arg: int, address: int) -> None:
        start = read_bytes(self.tid, address, 3)
        if (
            start
            and int.from_bytes(start[:2], "little") == socket.AF_UNIX
            and start[2] not in b"/\0"
        ):
            self.name(arg, AT_FDCWD, directory=True)

    def name(self, arg: int, descriptor: int, *, directory: bool = False) -> None:
        is_file = descriptor >= 0 or (directory and descriptor == AT_FDCWD)
        if not is_file or self._wanted >= WANTED_MAX:
            return
        self._wanted += 1
        if identity := self.names.of_descriptor(self.tid, descriptor, fresh=self.flags == OUT):
            self.add(arg, Part.FILE, FILE_FIELD.pack(descriptor, identity))
