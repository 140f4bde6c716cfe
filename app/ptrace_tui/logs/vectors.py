"""The fields of logged iovecs and messages, as collector/capture/vectors.py would have copied."""

from ptrace_tui.format.payload import CUT, OUT, Field
from ptrace_tui.logs.layouts import Mention, descriptor, little, socket_address
from ptrace_tui.logs.numbers import number
from ptrace_tui.logs.syntax import inside, members, quoted
from ptrace_tui.syscalls.memory import Scattered
from ptrace_tui.syscalls.plan import Part, Shape
from ptrace_tui.syscalls.types import ArgumentSite

SOMEWHERE = 0xFFFFFFFF  # as a pointer whose content the log shows in its place
_MOST_ITEMS = 256  # that a field's index tells apart
_SOL_SOCKET, _SCM_RIGHTS = 1, 1


class VectorFields:
    """If it is not `exact`, the fields lack something that the text has."""

    def __init__(self, kind: Scattered, text: str, site: ArgumentSite) -> None:
        self.fields: list[Field] = []
        self.mentions: list[Mention] = []
        self.exact = True
        self._site, self._flags = site, OUT if kind.out else 0
        if kind.shape is Shape.IOVEC:
            self._iovecs(text)
        elif kind.shape is Shape.MESSAGE:
            self._message(text, 0, b"")
        else:
            self._messages(text)

    def _add(self, part: Part, data: bytes, item: int = 0, *, cut: bool = False) -> None:
        self.fields.append(Field(self._site.arg, part, self._flags | cut * CUT, item, data))

    def _words(self, *values: int) -> bytes:
        return b"".join(little(value, self._site.abi.word) for value in values)

    def _number(self, text: str) -> int:
        return number(text.rpartition("=> ")[2].rpartition("->")[2], self._site.abi)

    def _iovecs(self, text: str) -> int:
        listed, cut = inside(text, "[]")
        pairs = [tuple(members(item).values()) for item in listed[:_MOST_ITEMS]]
        ranges = b"".join(self._words(SOMEWHERE, self._number(length)) for _, length in pairs)
        self._add(Part.VECTOR, ranges, cut=cut or len(listed) > len(pairs))
        for index, (base, _) in enumerate(pairs):
            if base.startswith('"'):
                data, more = quoted(base)
                self._add(Part.DATA, data, index, cut=more)
            else:
                self.exact = False
        return len(pairs)

    def _control(self, text: str) -> bytes:
        data, word = b"", self._site.abi.word
        listed, cut = inside(text, "[]")
        for own in map(members, listed):
            kind = self._number(own["cmsg_level"]), self._number(own["cmsg_type"])
            if kind != (_SOL_SOCKET, _SCM_RIGHTS) or cut:
                self.exact = False
                continue
            passed, more = inside(own["cmsg_data"], "[]")
            if len(passed) > _MOST_ITEMS or len(listed) > _MOST_ITEMS:
                raise ValueError("more than the kernel passes")
            fds = b"".join(little(descriptor(fd, self._site, self.mentions), 4) for fd in passed)
            data += self._words(word + 8 + len(fds)) + little(1, 4) * 2 + fds
            data += bytes(-len(data) % word)
            self.exact &= not more
        return data

    def _message(self, text: str, index: int, tail: bytes) -> None:
        own = members(text)
        named, controlled = own["msg_name"].startswith("{"), "msg_control" in own
        header = self._words(
            *(
                SOMEWHERE if named else self._number(own["msg_name"]),
                self._number(own["msg_namelen"]),
            ),
            *(SOMEWHERE, self._number(own["msg_iovlen"])),
            *(SOMEWHERE * controlled, self._number(own["msg_controllen"])),
            self._number(own["msg_flags"]),
        )
        self._add(Part.STRUCT, header + tail, index)
        if named:
            address = socket_address(own["msg_name"], self._site.abi)
            self._add(
                Part.ADDRESS,
                address.ljust(min(self._number(own["msg_namelen"]), 128), b"\0"),
                index,
            )
        if controlled:
            self._add(Part.CONTROL, self._control(own["msg_control"]), index)
        self._iovecs(own["msg_iov"])

    def _messages(self, text: str) -> None:
        listed, cut = inside(text, "[]")
        total, self.exact = 0, False
        for index, own in enumerate(map(members, listed[:_MOST_ITEMS])):
            length = self._number(own.get("msg_len", "0"))
            self._message(own["msg_hdr"], index, self._words(length))
            total += length
        if total and not cut and len(listed) <= _MOST_ITEMS:
            self.fields.append(Field(self._site.arg, Part.TOTAL, OUT, 0, little(total, 8)))
