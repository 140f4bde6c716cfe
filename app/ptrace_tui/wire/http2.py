"""HTTP/2, and gRPC on it. A frame names its stream, so a pair is never a guess."""

import struct
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from ptrace_tui.wire.endpoints import names_of, set_status
from ptrace_tui.wire.framing import GARBLED, MORE, Framed, Side
from ptrace_tui.wire.header_blocks import (
    CONTINUATION,
    HEADERS,
    PUSH_PROMISE,
    KnownHeaders,
    block_bounds,
)
from ptrace_tui.wire.request import NOT_RECORDED, Doubt, Fate, Pending, Piece
from ptrace_tui.wire.talk import MOST_PENDING, OurEnd

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_HEAD = struct.Struct("!IBI")  # the length with the type, the flags, the stream
_DATA, _PRIORITY, _RESET, _SETTINGS, _PING, _GO_AWAY, _WINDOW = 0, 2, 3, 4, 6, 7, 8
_END_STREAM, _END_HEADERS, _PADDED = 1, 4, 8
_FLAGS = {_DATA: 0x09, HEADERS: 0x2D, _SETTINGS: 1, PUSH_PROMISE: 0x0C, _PING: 1, CONTINUATION: 4}
_SIZES = {_PRIORITY: 5, _RESET: 4, _PING: 8, _WINDOW: 4}
_USUAL_FRAME, _LONGEST_BLOCK = 16_384, 65_536
_STREAMS_AHEAD = 20_000  # of the last one seen, for a frame to be believed after a gap
_MOST_TRAILING = _MOST_UNREAD = 100
_NO_TRAILERS = b", final status not recorded"
_GRPC_CODES = (
    b"OK CANCELLED UNKNOWN INVALID_ARGUMENT DEADLINE_EXCEEDED NOT_FOUND ALREADY_EXISTS "
    b"PERMISSION_DENIED RESOURCE_EXHAUSTED FAILED_PRECONDITION ABORTED OUT_OF_RANGE UNIMPLEMENTED "
    b"INTERNAL UNAVAILABLE DATA_LOSS UNAUTHENTICATED"
).split()


def _head(data: bytes, at: int) -> tuple[int, int, int, int]:
    """A frame's length, type, flags and stream."""
    both, flags, stream = _HEAD.unpack_from(data, at)
    return both >> 8, both & 0xFF, flags, stream


def _is_valid(length: int, kind: int, stream: int) -> bool:
    if kind in (_SETTINGS, _PING, _GO_AWAY):
        return not stream and _SIZES.get(kind, length) == length
    needs_stream = kind <= CONTINUATION and kind != _WINDOW
    return bool(stream or not needs_stream) and _SIZES.get(kind, length) == length


def _frames(data: bytes, size: int, most_stream: int) -> list[tuple[int, int]]:
    """Where each frame starts, and its type; nothing unless all look as usual ones do."""
    found, at = [], 0
    while at + _HEAD.size <= len(data):
        length, kind, flags, stream = _head(data, at)
        usual = kind <= CONTINUATION and not flags & ~_FLAGS.get(kind, 0)
        usual = usual and (length <= _USUAL_FRAME or at + _HEAD.size + length == size)
        of_a_client = stream <= most_stream and (stream % 2 or not stream)
        if not (usual and of_a_client and _is_valid(length, kind, stream)):
            return []
        found.append((at, kind))
        at += _HEAD.size + length
    return found


def recognises(data: bytes, size: int) -> bool:
    """In mid-stream, by a request's headers: they begin with its method, scheme or path."""
    if data.startswith(PREFACE):
        return True
    for at, kind in _frames(data, size, 2**31):
        if kind == HEADERS:
            length, _, flags, _ = _head(data, at)
            payload = data[at + _HEAD.size :][:length]
            block = payload[slice(*block_bounds(kind, flags, length, payload))]
            names = {field.name for field in KnownHeaders().read(block, whole=False)[:4]}
            return {b":method", b":scheme"} <= names
    return False


def _is_grpc(headers: dict[bytes, bytes | None]) -> bool:
    return (headers.get(b"content-type") or b"").startswith(b"application/grpc")


class _Blocks:
    """The headers of one direction."""

    def __init__(self) -> None:
        self.known = KnownHeaders()
        self.partial: bytes | None = None  # a block that further frames will add to
        self.ends_stream = False


@dataclass
class _UnreadStreams:
    """The client may have opened those between two in bytes that were not recorded."""

    after: int
    piece: Piece | None  # if they can be in only one call
    before: int = 0  # until the next is seen


class Http2(Framed):
    NAME = "http2"

    def __init__(self, line: OurEnd, upgraded: Pending | None = None) -> None:
        super().__init__(line)
        self._asked, self._replied = _Blocks(), _Blocks()
        self._streams: dict[int, Pending] = {1: upgraded} if upgraded else {}
        self._trailing: dict[int, Pending] = {}  # whose replies may have ended in a cut
        self._last_stream = 1 if upgraded else 0
        self._unread: deque[_UnreadStreams] = deque(maxlen=_MOST_UNREAD)
        self._gaps, self._doubt = 0, Doubt.NONE  # in which a reply may have come

    def read_request(self, data: bytes, at: int, last: bool) -> int:
        if data.startswith(PREFACE[:3], at):
            self.requests.owner = None
            return len(PREFACE)
        return self._read_frame(self.requests, data, at, last)

    def read_reply(self, data: bytes, at: int, last: bool) -> int:
        return self._read_frame(self.replies, data, at, last)

    def _read_frame(self, side: Side, data: bytes, at: int, last: bool) -> int:
        if len(data) - at < _HEAD.size:
            return MORE
        length, kind, flags, stream = _head(data, at)
        if not _is_valid(length, kind, stream):
            return GARBLED
        side.owner, start = None, at + _HEAD.size
        if kind == _DATA:
            request = self._carry(side, stream, ends=bool(flags & _END_STREAM))
            if request and not side.asking and not flags & _PADDED:
                self._count_body(request, length)
        elif kind in (HEADERS, CONTINUATION, PUSH_PROMISE):
            if len(data) - start < length and not last:
                return MORE
            self._read_block(side, kind, flags, stream, length, data[start : start + length])
        elif kind == _RESET:
            self._end(stream, Fate.RESET)
        elif kind == _GO_AWAY and not side.asking:
            if len(data) - start < min(length, 4) and not last:
                return MORE
            self._refuse_after(data[start : start + min(length, 4)])
        return _HEAD.size + length

    @staticmethod
    def _count_body(request: Pending, length: int) -> None:
        """A client that has all of a known length may leave before the stream has ended."""
        if request.reply and request.owed > 0:
            request.owed -= length
            if not request.owed:
                request.at_least = request.reply.size + _HEAD.size + length

    def _refuse_after(self, last_served: bytes) -> None:
        number = int.from_bytes(last_served, "big")
        while len(last_served) == 4 and (newest := next(reversed(self._streams), 0)) > number:
            self._end(newest, Fate.CLOSED)

    def _read_block(
        self, side: Side, kind: int, flags: int, stream: int, length: int, payload: bytes
    ) -> None:
        blocks = self._asked if side.asking else self._replied
        start, stop = block_bounds(kind, flags, length, payload)
        earlier, blocks.partial = blocks.partial, None
        if kind != CONTINUATION:
            earlier, blocks.ends_stream = b"", kind == HEADERS and bool(flags & _END_STREAM)
        if kind == HEADERS and side.asking and stream > self._last_stream:
            self._open(stream)
        headers: dict[bytes, bytes | None] = {}
        if earlier is None:
            blocks.known.forget()
        else:
            block = earlier + payload[start:stop]
            whole = len(payload) >= stop and len(block) <= _LONGEST_BLOCK
            if whole and not flags & _END_HEADERS:
                blocks.partial = block
            else:
                headers = {f.name: f.value for f in blocks.known.read(block, whole=whole)}
        interim = (headers.get(b":status") or b"").startswith(b"1")
        if kind == PUSH_PROMISE or interim:
            return
        if b":status" in headers and not side.asking and stream not in self._streams:
            self._open_unread(stream)
        ends = blocks.ends_stream and bool(flags & _END_HEADERS)
        request = self._carry(side, stream, ends=ends, opens=b":status" in headers)
        if request and side.asking:
            self._name(request, headers)
        elif request:
            self._judge(request, headers)
            lacks_status = not request.status or (b":status" not in headers and b"" in headers)
            if ends and lacks_status and b"grpc-status" not in request.outcome and request.outcome:
                request.status, request.outcome = b"", request.outcome + _NO_TRAILERS
        elif b":status" in headers and stream % 2:
            self.line.tally.unasked += 1

    def _open(self, stream: int) -> None:
        if self._unread and not self._unread[-1].before:
            self._unread[-1].before = stream
            if stream == self._last_stream + 2:
                self._unread.pop()
            else:
                self._asked.known.forget()
        self._last_stream = stream
        self._add(stream, Pending(NOT_RECORDED, NOT_RECORDED))

    def _miss_requests(self, piece: Piece | None) -> None:
        if self._unread and not self._unread[-1].before:
            self._unread[-1].piece = None
        else:
            self._unread.append(_UnreadStreams(self._last_stream, piece))

    def _open_unread(self, stream: int) -> None:
        """Its reply begins."""
        for unread in self._unread:
            if unread.piece and unread.after < stream < (unread.before or 2**31) and stream % 2:
                self._add(stream, Pending.hidden_in(unread.piece))

    def _add(self, stream: int, request: Pending) -> None:
        if len(self._streams) >= MOST_PENDING:
            oldest = self._streams.pop(next(iter(self._streams)))
            oldest.give_up(self._doubt if oldest.gaps < self._gaps else Doubt.CROWDED)
            self.finish(oldest)
        self._streams[stream], request.gaps = request, self._gaps
        if len(self._trailing) > _MOST_TRAILING:
            self.finish(self._trailing.pop(next(iter(self._trailing))))

    @staticmethod
    def _name(request: Pending, headers: dict[bytes, bytes | None]) -> None:
        if method := headers.get(b":method"):
            target = headers.get(b":authority" if method == b"CONNECT" else b":path")
            request.text, request.group = names_of(method, target or NOT_RECORDED, False)
        if _is_grpc(headers):
            request.status = b"?"  # that of HTTP says little

    @staticmethod
    def _judge(request: Pending, headers: dict[bytes, bytes | None]) -> None:
        status, code = headers.get(b":status"), headers.get(b"grpc-status")
        if status and status.isdigit() and len(status) == 3:
            is_grpc = request.status == b"?" or _is_grpc(headers)
            set_status(request, status)
            if is_grpc and not request.failed:
                request.status = b""
            length = headers.get(b"content-length") or b""
            request.owed = int(length) if length.isdigit() and not is_grpc else 0
        if code and code.isdigit() and len(code) < 4:
            request.status = _GRPC_CODES[int(code)] if int(code) < len(_GRPC_CODES) else code
            request.outcome += b"%sgrpc-status %s (%s)" % (
                b" " if request.outcome else b"",
                code,
                request.status,
            )
            request.failed = request.status != b"OK"

    def _carry(self, side: Side, stream: int, *, ends: bool, opens: bool = False) -> Pending | None:
        """Gives the frame to its request."""
        if not side.asking and stream in self._trailing:
            revived = self._streams[stream] = self._trailing.pop(stream)
            revived.at_least, revived.owed, revived.inferred = 0, 0, False
            revived.outcome = revived.outcome.removesuffix(_NO_TRAILERS)
        if not (request := self._streams.get(stream)):
            return None
        if side.asking:
            side.owner = request.asked
            return request
        if not request.reply:
            request.first_known = opens or request.gaps == self._gaps
        side.owner, request.gaps = request.begin_reply(), self._gaps
        request.ending, request.doubt = Fate.WAITING, Doubt.NONE
        if ends:
            side.then = partial(self._end, stream, Fate.COMPLETE)
        return request

    def _end(self, stream: int, ending: Fate) -> None:
        if request := self._streams.pop(stream, None):
            ending = Fate.COMPLETE if request.has_enough else ending
            request.ending, request.doubt, request.ended_ns = ending, Doubt.NONE, self.piece.ts_ns
            if ending is not Fate.COMPLETE and request.gaps < self._gaps:
                request.give_up(self._doubt)
            self.finish(request)
            for side in (self.requests, self.replies):
                if side.owner is request.asked or side.owner is request.reply:
                    side.owner = None

    def resumes(self, side: Side, data: bytes, size: int) -> bool:
        if side.asking and data.startswith(PREFACE):
            return True
        most = self._last_stream + _STREAMS_AHEAD if self._last_stream else 2**31
        return bool(_frames(data, size, most))

    def _miss_replies(self, doubt: Doubt) -> None:
        self._gaps, self._doubt = self._gaps + 1, doubt
        self._replied.known.forget()
        self._replied.partial = None

    def framing_lost(self, side: Side, doubt: Doubt) -> None:
        side.owner = None
        if side.asking:
            if self._asked.partial is not None:
                self._asked.known.forget()
            self._asked.partial = None
            self._miss_requests(self.piece if doubt is Doubt.CUT else None)
            return
        self._miss_replies(doubt)
        if len(self._streams) == 1 and doubt is Doubt.CUT:
            ((stream, request),) = self._streams.items()
            if request.reply:
                self._trailing[stream] = self._streams.pop(stream)
                request.reply_ends_unseen()
                if request.outcome and not request.status:  # that of gRPC comes last
                    request.outcome += _NO_TRAILERS
                if request.owed > 0:  # what was cut holds that much of its body, if it has ended
                    request.at_least, request.seems_ended = request.reply.size + request.owed, True
                side.owner = request.reply

    def strayed(self, side: Side) -> None:
        if side.asking:
            self._miss_requests(None)
        else:
            self._miss_replies(Doubt.CUT)
            if self._streams:
                side.owner = None

    def lose(self, doubt: Doubt) -> None:
        super().lose(doubt)
        self.framing_lost(self.requests, doubt)
        self._miss_replies(doubt)

    def pending(self, until_ns: int) -> Iterable[Pending]:
        for request in self._streams.values():
            if request.gaps < self._gaps and not request.has_enough:
                request.give_up(self._doubt)
        return [*self._trailing.values(), *self._streams.values()]
