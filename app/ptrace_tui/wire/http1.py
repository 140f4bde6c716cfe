"""HTTP/1.0 and 1.1."""

import re

from ptrace_tui.wire.endpoints import names_of, set_status
from ptrace_tui.wire.framing import GARBLED, MORE, Side
from ptrace_tui.wire.http2 import Http2
from ptrace_tui.wire.ordered import Ordered
from ptrace_tui.wire.request import Doubt, Pending
from ptrace_tui.wire.talk import OurEnd, Talk
from ptrace_tui.wire.turns import Turns

_REQUEST = re.compile(rb"([A-Z][A-Z-]{1,19}) ([^\x00-\x20]+) HTTP/1\.[01]\r?\n")
_METHODS = b"GET", b"HEAD", b"POST", b"PUT", b"DELETE", b"PATCH", b"OPTIONS", b"CONNECT"
_CUT_REQUEST = re.compile(rb"(%s) (/[^\x00-\x20]*)( [HTP/1.0\r]{0,9})?\Z" % b"|".join(_METHODS))
_STATUS = re.compile(rb"HTTP/1\.[01] ([1-9]\d\d)")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_FRAMING = re.compile(
    rb"\n(?:content-length:[ \t]*(\d{1,18})[ \t]*\r?(?=\n)"
    rb"|transfer-encoding:[^\n]*?(chunked)|upgrade:[ \t]*(h2c))"
)
_CHUNK = re.compile(rb"([0-9a-fA-F]{1,15})[ \t]*(?:;[^\n]*)?\r?\n")
_ENDLESS = 1 << 62
_UNPROMPTED = b"400", b"408"  # a server may say so on closing an idle connection


def recognises(data: bytes, size: int) -> bool:
    """Not by the end of a method whose start was in an earlier call."""
    if start := _REQUEST.match(data):
        return start[1] in _METHODS or not any(known.endswith(start[1]) for known in _METHODS)
    return len(data) < size and bool(_CUT_REQUEST.match(data))


class _Message:
    """Reads what follows a first line."""

    def __init__(self, talk: "Http1", side: Side) -> None:
        self._talk, self._side = talk, side
        self.begin()

    def begin(self) -> None:
        self.length: int | None = None
        self.in_head = self.chunked = self._in_trailers = self.to_http2 = False
        self.has_body = True

    def read_head(self, data: bytes, at: int, last: bool) -> int:
        """Takes whole lines, as many as there are."""
        if data.startswith((b"\r\n", b"\n"), at):
            return data.index(b"\n", at) + 1 - at + self._body()
        end = _END_OF_HEAD.search(data, at)
        stop = end.end() if end else data.rfind(b"\n", at) + 1
        self.in_head, self._side.read = not self._in_trailers, self.read_head
        if not stop:
            return MORE
        if self.in_head:
            for length, chunked, upgrade in _FRAMING.findall(b"\n" + data[at:stop].lower()):
                self.length = int(length) if length else self.length
                self.chunked |= bool(chunked)
                self.to_http2 |= bool(upgrade)
        return stop - at + (self._body() if end else 0)

    def _body(self) -> int:
        side, self.in_head = self._side, False
        side.read = side.start
        expected = self.has_body and not self._in_trailers
        if expected and self.chunked:
            side.read = self._read_chunk
            return 0
        if expected and self.length is None and not side.asking:
            return _ENDLESS if self._talk.reply_ends_with_connection() else 0
        side.then = self._talk.end_request if side.asking else self._talk.end_reply
        return self.length or 0 if expected else 0

    def _read_chunk(self, data: bytes, at: int, last: bool) -> int:
        chunk = _CHUNK.match(data, at)
        if not chunk:
            return MORE if data.find(b"\n", at) < 0 else GARBLED
        if size := int(chunk[1], 16):
            return chunk.end() - at + size + 2
        self._in_trailers, self._side.read = True, self.read_head
        return chunk.end() - at


class Http1(Ordered):
    NAME = "http"

    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self._request, self._reply = _Message(self, self.requests), _Message(self, self.replies)
        self._interim = False

    def read_request(self, data: bytes, at: int, last: bool) -> int:
        start = _REQUEST.match(data, at)
        if not start and data[at] in b"\r\n":
            return 1
        if not start and data.find(b"\n", at) >= 0:
            return GARBLED
        if not start and not (last and (start := _CUT_REQUEST.match(data, at))):
            return MORE
        target_is_cut = start.end(2) == len(data)
        self.ask(Pending(*names_of(start[1], start[2], target_is_cut)))
        self._request.begin()
        return self._request.read_head(data, at, last) or len(data) - at

    def end_request(self) -> None:
        self.requests.owner = None

    def read_reply(self, data: bytes, at: int, last: bool) -> int:
        has_line = data.find(b"\n", at) >= 0
        if not has_line and not last:
            return MORE
        if not (start := _STATUS.match(data, at)):
            return GARBLED if has_line else MORE
        status, reply = start[1], self._reply
        self.close_unframed_reply()
        self._interim = status < b"200" and status != b"101"
        unprompted = status in _UNPROMPTED and not self.waiting
        self.replies.owner = None
        request = None if self._interim or unprompted else self.answered()
        reply.begin()
        reply.has_body = status >= b"200" and status not in (b"204", b"304")
        if request:
            set_status(request, status)
            if request.text.startswith(b"HEAD ") or self._tunnels(request):
                reply.has_body = False
        return reply.read_head(data, at, last) or len(data) - at

    @staticmethod
    def _tunnels(request: Pending) -> bool:
        return request.text.startswith(b"CONNECT ") and request.status.startswith(b"2")

    def reply_ends_with_connection(self) -> bool:
        """False if its request was not seen, which may have been a HEAD."""
        if self.replies.owner:
            self.waiting[0].until_close = True
        return bool(self.replies.owner)

    def end_reply(self) -> None:
        if not self.replies.owner:
            return
        request = self.waiting[0]
        if request.status == b"101" and self._reply.to_http2:
            self.line.whole, self.waiting[0].reply = True, None
            self.successor = Http2(self.line, upgraded=self.waiting.popleft())
        else:
            self.complete()
            if request.status == b"101":
                self.successor = Talk(self.line)
            elif self._tunnels(request):
                self.line.whole = True
                self.successor = Turns(self.line)
        if self.successor:
            self.lose(Doubt.GARBLED)

    def resumes(self, side: Side, data: bytes, size: int) -> bool:
        return recognises(data, size) if side.asking else bool(_STATUS.match(data))

    def framing_lost(self, side: Side, doubt: Doubt) -> None:
        reply = self._reply
        if not side.asking and reply.in_head:
            reply.in_head = False
            if self._interim:
                return
            if side.owner and reply.has_body:
                self.waiting[0].at_least = side.owner.size + (reply.length or 0)
        super().framing_lost(side, doubt)

    def reply_seems_ended(self, request: Pending, ending: bytes) -> bool | None:
        reply = self._reply
        if reply.chunked:
            return ending.endswith(b"\r\n\r\n") if len(ending) >= 4 else None
        return True if reply.length is not None or not reply.has_body else None
