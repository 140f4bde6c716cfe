"""TLS from outside: its records tell a handshake from data, and little more.

Data is taken in turns. A connection's first is suspect, since what a server sends unasked, such as
tickets and settings, looks like its reply: it has no first byte, and is listed only if it is slow.
"""

import copy
import re
import struct
from collections.abc import Iterable

from ptrace_tui.wire.framing import GARBLED, MORE, Framed, Side
from ptrace_tui.wire.request import Doubt, Fate, Pending
from ptrace_tui.wire.talk import OurEnd

TEXT, HANDSHAKE_TEXT = b"(encrypted)", b"(TLS handshake)"
_HEAD = struct.Struct("!BHH")
_CHANGE_CIPHER, _HANDSHAKE, _DATA = 20, 22, 23
_RECORD = re.compile(rb"[\x14-\x17]\x03[\x00-\x04][\x00-\x48].", re.DOTALL)
_HELLO = re.compile(rb"\x16\x03[\x00-\x04][\x00-\x48].\x01\x00..\x03", re.DOTALL)
# Sizes of TLS 1.3's records, which all pass for data.
_FINISHED = 53, 69
_MOST_BEFORE_DATA = 3  # a certificate, its proof, and Finished
_OVERHEAD, _OLD_OVERHEADS = 17, (16, 24)
_ALERT, _OF_HTTP2 = 2, (9, 13)  # the sizes of its acknowledgement and its window update
_OFFERS_HTTP2 = b"\x02h2"
_PROMPT_NS = 50_000_000


def begins(data: bytes) -> bool:
    return bool(_HELLO.match(data))


def recognises(data: bytes, size: int) -> bool:
    """In mid-stream: the header of a record of data, read by itself or with the record."""
    if not (_RECORD.match(data) and data.startswith(b"\x17\x03\x03")):
        return False
    end = _HEAD.size + _HEAD.unpack_from(data)[2]
    if end + _HEAD.size <= len(data):
        return bool(_RECORD.match(data, end))
    return end > _HEAD.size + _OVERHEAD and (size == _HEAD.size or size >= end)


class Encrypted(Framed):
    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self.saw_hello = False
        self.turns = 0
        self._request: Pending | None = None
        self._before_data = 0  # the client's records that may yet be of the handshake
        self._cipher_changed = self._old = False
        self._may_be_http2: bool | None = None

    def read_request(self, data: bytes, at: int, last: bool) -> int:
        if len(data) - at < _HEAD.size:
            return MORE
        if not _RECORD.match(data, at):
            return GARBLED
        kind, _, length = _HEAD.unpack_from(data, at)
        if kind == _HANDSHAKE and len(data) - at < _HEAD.size + length and not last:
            return MORE
        self.requests.owner = None
        if _HELLO.match(data, at):
            self._request = Pending(HANDSHAKE_TEXT, HANDSHAKE_TEXT)
            self.requests.owner = self._request.asked
            hello = data[at : at + _HEAD.size + length]
            if _OFFERS_HTTP2 in hello or len(hello) > length:
                self._may_be_http2 = _OFFERS_HTTP2 in hello
            self.saw_hello, self._before_data = True, _MOST_BEFORE_DATA
        elif kind == _CHANGE_CIPHER:
            self._cipher_changed = True
        elif kind == _HANDSHAKE and self._cipher_changed:
            self._old, self._before_data = True, 0
        elif kind == _DATA and self._before_data:
            self._before_data = 0 if length in _FINISHED else self._before_data - 1
        elif kind == _DATA and self._is_message(length, asking=True):
            self._ask()
        return _HEAD.size + int(length)

    def _is_message(self, length: int, *, asking: bool) -> bool:
        """Where it cannot be told, the choice is the one that raises no false alarm."""
        sizes = {length - overhead for overhead in (_OLD_OVERHEADS if self._old else [_OVERHEAD])}
        of_http2 = asking if self._may_be_http2 is None else self._may_be_http2
        return _ALERT not in sizes and not (of_http2 and sizes.intersection(_OF_HTTP2))

    def _ask(self) -> None:
        request = self._request
        if request and request.reply:
            if self.turns > 1 or not self.saw_hello or self._is_slow(request):
                self.finish(request)
            request = None
        if not request or request.text != TEXT:
            self.turns += 1
            request = self._request = Pending(TEXT, TEXT)
            request.at_least = 1
            request.first_known = self.turns > 1 or not self.saw_hello
        self.requests.owner = request.asked

    @staticmethod
    def _is_slow(request: Pending) -> bool:
        return bool(request.reply and request.reply.end_ns - request.since_ns >= _PROMPT_NS)

    def read_reply(self, data: bytes, at: int, last: bool) -> int:
        if len(data) - at < _HEAD.size:
            return MORE
        if not _RECORD.match(data, at):
            return GARBLED
        kind, _, length = _HEAD.unpack_from(data, at)
        self._answer(is_message=kind == _DATA and self._is_message(length, asking=False))
        return _HEAD.size + int(length)

    def _answer(self, *, is_message: bool) -> None:
        if self._request and self._request.text != TEXT:
            self._request = None
        request = self._request
        self.replies.owner = request.begin_reply() if request and is_message else None

    def resumes(self, side: Side, data: bytes, size: int) -> bool:
        return bool(_RECORD.match(data))

    def framing_lost(self, side: Side, doubt: Doubt) -> None:
        if side.asking:
            self._before_data = 0
        elif not side.owner:
            self._answer(is_message=True)

    def strayed(self, side: Side) -> None:
        if side.asking:
            self._ask()
        else:
            self._answer(is_message=True)

    def lose(self, doubt: Doubt) -> None:
        super().lose(doubt)
        for request in self.pending(0):
            if not request.reply:
                request.give_up(doubt)
            self.finish(request)
        self._request = None

    def pending(self, until_ns: int) -> Iterable[Pending]:
        request = self._request
        if not request:
            return ()
        if request.first_known or not (reply := request.reply):
            return [request]
        in_one_burst = reply.end_ns - reply.ts_ns < _PROMPT_NS
        if in_one_burst and until_ns - reply.end_ns >= _PROMPT_NS:
            unsure = copy.copy(request)
            unsure.reply, unsure.ending, unsure.doubt = None, Fate.UNKNOWN, Doubt.ENCRYPTED
            return [unsure]
        return [request] if self._is_slow(request) else ()
