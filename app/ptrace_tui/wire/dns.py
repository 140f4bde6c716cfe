"""DNS, over datagrams or a stream. A reply has its query's peer, id and question."""

import re
import struct
from collections.abc import Iterable
from functools import lru_cache, partial

import dns.rcode
import dns.rdatatype

from ptrace_tui.wire.framing import GARBLED, MORE, Framed, Side
from ptrace_tui.wire.request import NOT_RECORDED, Doubt, Fate, Pending, Piece
from ptrace_tui.wire.talk import MOST_PENDING, OurEnd

_HEAD = struct.Struct("!6H")  # the id, the flags, and the counts of four sections
_REPLY, _TRUNCATED, _CODE = 0x8000, 0x0200, 0x000F
_QUERY_FLAGS = 0x0130  # recursion desired, authentic data, checking disabled
_CLASSES = b"\0\1", b"\0\3", b"\0\xff"
_PLAIN, _LONGEST_LABEL = re.compile(rb"[\w-]+"), 63
_LOOKED_AT = _HEAD.size + 255 + 4

_Key = tuple[bool, bytes, int]  # whether we asked, the peer, the id


def _question(message: bytes) -> bytes:
    """Its name, type and class; empty if that was cut. A first name has no pointers."""
    end = message.find(b"\0", _HEAD.size) + 5
    asks = message[4:6] == b"\0\1" and _HEAD.size < end <= len(message)
    return message[_HEAD.size : end - 4].lower() + message[end - 4 : end] if asks else b""


def _name(wire: bytes) -> bytes:
    """Empty if it is malformed. dnspython takes long, so it gets only those that need escapes."""
    labels, at = [], 0
    while 0 < wire[at] <= _LONGEST_LABEL and at + wire[at] + 1 < len(wire):
        labels.append(wire[at + 1 : at + 1 + wire[at]])
        at += 1 + wire[at]
    if at + 1 == len(wire) and _PLAIN.fullmatch(b"".join(labels)):
        return b".".join(labels)
    import dns.exception
    import dns.name  # slow to import

    try:
        name, size = dns.name.from_wire(wire, 0)
    except dns.exception.DNSException:
        return b""
    return name.to_text(omit_final_dot=True).encode() if size == len(wire) else b""


@lru_cache(256)
def _type(code: bytes) -> bytes:
    return dns.rdatatype.to_text(dns.rdatatype.RdataType(int.from_bytes(code, "big"))).encode()


@lru_cache(4096)
def _text(question: bytes) -> bytes:
    """Empty if it is malformed."""
    name = _name(question[:-4]) if question[-2:] in _CLASSES else b""
    return name and _type(question[-4:-2]) + b" " + name


@lru_cache(1024)
def _verdict(flags: int, answers: int) -> tuple[bytes, bytes]:
    status = outcome = dns.rcode.to_text(dns.rcode.Rcode(flags & _CODE)).encode()
    if flags & _TRUNCATED:
        outcome += b", truncated"
    elif not flags & _CODE:
        outcome += b", %d answer%s" % (answers, b"" if answers == 1 else b"s")
    return status, outcome


def _is_query(message: bytes, size: int) -> bool:
    if len(message) < _HEAD.size:
        return False
    _, flags, questions, answers, authorities, extras = _HEAD.unpack_from(message)
    if flags & ~_QUERY_FLAGS or (questions, answers, authorities) != (1, 0, 0) or extras > 2:
        return False
    question = _question(message)
    return bool(question and _text(question) and (extras or _HEAD.size + len(question) == size))


def recognises(data: bytes, size: int, *, datagram: bool) -> bool:
    if datagram:
        return _is_query(data, size)
    length = int.from_bytes(data[:2], "big")
    return length + 2 <= size and _is_query(data[2:], length)


class Dns(Framed):
    NAME = "dns"

    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self._asked: dict[_Key, dict[bytes, Pending]] = {}  # and by the question
        self._count = 0
        self._gaps, self._doubt = 0, Doubt.NONE  # in which a reply may have come

    def take(self, piece: Piece) -> None:
        if not self.line.datagrams:
            super().take(piece)
            return
        self.piece, message = piece, piece.stretches[0][0]
        if len(message) < _HEAD.size:
            if piece.size >= _HEAD.size or piece.more:
                self.framing_lost(self.replies, Doubt.CUT)
            self.line.tally.unread_bytes += piece.size
        elif not message[2] << 8 & _REPLY:
            self._ask(message).asked.add(piece, piece.offset, piece.size)
        elif request := self._answer(message):
            request.begin_reply().add(piece, piece.offset, piece.size)
            self._complete(request)

    def _take_out(self, key: _Key, question: bytes) -> Pending:
        request = self._asked[key].pop(question)
        if not self._asked[key]:
            del self._asked[key]
        self._count -= 1
        return request

    def _end(self, request: Pending, ending: Fate) -> None:
        request.ending, request.ended_ns = ending, self.piece.ts_ns
        if request.gaps < self._gaps:
            request.give_up(self._doubt)
        self.finish(request)

    def _ask(self, message: bytes) -> Pending:
        key = self.piece.sent, self.piece.peer, _HEAD.unpack_from(message)[0]
        question = _question(message)
        if question in self._asked.get(key, ()):
            self._end(self._take_out(key, question), Fate.REPEATED)
        elif self._count >= MOST_PENDING:
            oldest, questions = next(iter(self._asked.items()))
            self._end(self._take_out(oldest, next(iter(questions))), Fate.WAITING)
        text = (question and _text(question)) or NOT_RECORDED
        request = self._asked.setdefault(key, {})[question] = Pending(text, text)
        request.gaps, request.peer = self._gaps, self.piece.peer
        self._count += 1
        return request

    def _answer(self, message: bytes) -> Pending | None:
        identity, flags, _, answers, _, _ = _HEAD.unpack_from(message)
        key, question = (not self.piece.sent, self.piece.peer, identity), _question(message)
        questions = self._asked.get(key, {})
        if len(questions) == 1 and (not question or b"" in questions):  # a refusal may have none
            (question,) = questions
        if question not in questions:
            self.line.tally.unasked += 1
            return None
        request = self._take_out(key, question)
        request.status, request.outcome = _verdict(flags & (_CODE | _TRUNCATED), answers)
        request.failed = bool(flags & _CODE)
        return request

    def _complete(self, request: Pending) -> None:
        request.ending, request.doubt = Fate.COMPLETE, Doubt.NONE
        self.finish(request)

    def _read_message(self, side: Side, data: bytes, at: int, last: bool) -> int:
        length = int.from_bytes(data[at : at + 2], "big")
        message = data[at + 2 : at + 2 + min(length, _LOOKED_AT)]
        if len(data) - at >= 2 and length < _HEAD.size:
            return GARBLED
        if len(message) < (_HEAD.size if last else max(min(length, _LOOKED_AT), _HEAD.size)):
            return MORE
        if bool(message[2] << 8 & _REPLY) == side.asking:
            return GARBLED
        side.owner = None
        if side.asking:
            side.owner = self._ask(message).asked
        elif request := self._answer(message):
            side.owner, side.then = request.begin_reply(), partial(self._complete, request)
            self._arriving = request
        return 2 + length

    def read_request(self, data: bytes, at: int, last: bool) -> int:
        return self._read_message(self.requests, data, at, last)

    def read_reply(self, data: bytes, at: int, last: bool) -> int:
        return self._read_message(self.replies, data, at, last)

    def resumes(self, side: Side, data: bytes, size: int) -> bool:
        if side.asking:
            return recognises(data, size, datagram=False)
        return size == 2 or bool((question := _question(data[2:])) and _text(question))

    def framing_lost(self, side: Side, doubt: Doubt) -> None:
        side.owner = None
        if not side.asking:
            self._gaps, self._doubt = self._gaps + 1, doubt

    def strayed(self, side: Side) -> None:
        self.framing_lost(side, Doubt.CUT)

    def lose(self, doubt: Doubt) -> None:
        if self.replies.then:
            self._arriving.give_up(doubt)
            self.finish(self._arriving)
        super().lose(doubt)
        self.framing_lost(self.replies, doubt)

    def pending(self, until_ns: int) -> Iterable[Pending]:
        if self.replies.then:
            yield self._arriving
        for questions in self._asked.values():
            for request in questions.values():
                if request.gaps < self._gaps:
                    request.give_up(self._doubt)
                yield request
