"""Redis: RESP2 and RESP3."""

import re

from ptrace_tui.wire.framing import GARBLED, MORE, Side
from ptrace_tui.wire.ordered import Ordered
from ptrace_tui.wire.request import NOT_RECORDED, Doubt, Fate, Pending
from ptrace_tui.wire.talk import OurEnd, Talk

_WORDS_SHOWN, _BYTES_SHOWN, _ERROR_SHOWN = 4, 40, 120
_COMMAND = re.compile(rb"\*[1-9]\d{0,8}\r\n\$\d\d?\r\n([A-Za-z][A-Za-z_.]+)\r\n")
_INLINE = re.compile(rb"([A-Za-z]{2,20})(?: [^\x00-\x1f]*)?\r?\n")
_COUNT = re.compile(rb"\*([1-9]\d{0,8})\r\n")
_BULK = re.compile(rb"\$(\d{1,10})\r\n")
_ELEMENT = re.compile(rb"([$*=!%~>|])(-1|\d{1,10})\r\n|([-+:_,#(])([^\r\n]*)\r\n")
_REPLY = re.compile(rb"[$*=!%~>|:](?:-?\d+)\r\n|[-+][A-Za-z]|_\r\n|#[tf]\r\n|[,(][-\din]")
_PUSHED = re.compile(
    rb"[*>][34]\r\n\$\d\d?\r\n(?:[ps]?message|([ps]?(?:un)?subscribe)|(REPLCONF))\r\n"
)
_LONGEST_PUSH_START = 24
_SIZED, _PAIRED, _ERRORS = (b"$", b"=", b"!"), (b"%", b"|"), (b"-", b"!")

_COUNTING = frozenset(
    b"INCR INCRBY DECR DECRBY DEL UNLINK EXISTS EXPIRE PEXPIRE TTL PTTL STRLEN APPEND SETNX LPUSH "
    b"RPUSH LLEN LREM SADD SREM SCARD SISMEMBER HSET HDEL HLEN HINCRBY HEXISTS ZREM ZCARD PUBLISH "
    b"DBSIZE".split()
)
_CONTAINERS = frozenset(
    b"ACL CLIENT CLUSTER CONFIG DEBUG FUNCTION LATENCY MEMORY OBJECT PUBSUB SCRIPT SLOWLOG XGROUP "
    b"XINFO".split()
)
_WELL_KNOWN = (
    _COUNTING
    | _CONTAINERS
    | frozenset(
        b"PING ECHO AUTH HELLO SELECT INFO COMMAND MULTI EXEC WATCH GET SET SETEX PSETEX GETEX "
        b"GETDEL MGET MSET KEYS SCAN TYPE LPOP RPOP LRANGE LTRIM LMOVE BLPOP BRPOP BLMOVE "
        b"BRPOPLPUSH SPOP SMEMBERS HGET HMGET HMSET HGETALL ZADD ZRANGE ZRANGEBYSCORE ZSCORE "
        b"ZPOPMIN BZPOPMIN XADD XREAD XREADGROUP XACK XRANGE EVAL EVALSHA FCALL SUBSCRIBE "
        b"PSUBSCRIBE WAIT".split()
    )
)
# The types of reply that a command can have, besides an error and, in a transaction, QUEUED.
_TYPES = dict.fromkeys(_COUNTING, b":") | {b"GET": b"$_", b"HGET": b"$_", b"SET": b"+$_"}
_WITH_PASSWORDS = frozenset((b"AUTH", b"HELLO", b"MIGRATE", b"ACL SETUSER", b"CONFIG SET"))
_LAST_COMMANDS = frozenset((b"MONITOR", b"SYNC", b"PSYNC"))  # a stream follows
_SILENCING = b"CLIENT REPLY", b"SHUTDOWN", b"REPLCONF ACK"


def recognises(data: bytes, *, opening: bool) -> bool:
    """A reply may look like a command, so an unknown one counts only as a connection's first."""
    command = _COMMAND.match(data)
    return bool(command and (opening or command[1].upper() in _WELL_KNOWN))


def recognises_inline(asked: bytes, replied: bytes) -> bool:
    command = _INLINE.match(asked)
    return bool(command and command[1].upper() in _WELL_KNOWN and _REPLY.match(replied))


def _shown(data: bytes, start: int, size: int, most: int = _BYTES_SHOWN) -> bytes:
    text = data[start : start + min(size, most)]
    return text if len(text) == size else text + b"..."


def _name(request: Pending, words: list[bytes], count: int) -> None:
    command = words[0].upper()
    request.group = command
    if command in _CONTAINERS and len(words) > 1:
        request.group += b" " + words[1].upper()
    shown = [command, *words[1:]]
    if request.group in _WITH_PASSWORDS:
        shown = request.group.split()
    request.text = b" ".join(shown) + (b" ..." if count > len(shown) else b"")


class Redis(Ordered):
    NAME = "redis"

    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self._command = Pending()
        self._words: list[bytes] = []
        self._count = self._arguments_left = self._elements_left = 0
        self._subscribed = False
        self._confirmations = 0  # that a subscription to several channels is yet to get

    def read_request(self, data: bytes, at: int, last: bool) -> int:
        if count := _COUNT.match(data, at):
            self._begin(int(count[1]))
            self.requests.read = self._read_arguments
            return count.end() - at + max(self._read_arguments(data, count.end(), last), 0)
        stop = data.find(b"\n", at) + 1
        if not stop:
            return MORE
        words = data[at:stop].split()
        if words and not _INLINE.match(data, at):
            return GARBLED
        if words:
            self._begin(len(words))
            self._words = [_shown(word, 0, len(word)) for word in words[:_WORDS_SHOWN]]
            _name(self._command, self._words, self._count)
            self.requests.then = self._end_command
        return stop - at

    def _begin(self, count: int) -> None:
        self._command, self._words = Pending(NOT_RECORDED, NOT_RECORDED), []
        self._count = self._arguments_left = count
        self.ask(self._command)

    def _read_arguments(self, data: bytes, start: int, last: bool) -> int:
        at, words, known = start, self._words, len(self._words)
        while self._arguments_left and (bulk := _BULK.match(data, at)):
            size, begin = int(bulk[1]), bulk.end()
            if len(words) < _WORDS_SHOWN:
                if begin + min(size, _BYTES_SHOWN) > len(data) and not last:
                    break
                words.append(_shown(data, begin, size))
            at = begin + size + 2
            self._arguments_left -= 1
        if len(words) > known:
            _name(self._command, words, self._count)
        if not self._arguments_left:
            self.requests.read, self.requests.then = self.requests.start, self._end_command
        if at == start and data.find(b"\n", at) >= 0 and not _BULK.match(data, at):
            return GARBLED
        return at - start

    def _end_command(self) -> None:
        command, self.requests.owner = self._command, None
        if command.group.endswith(b"SUBSCRIBE"):
            self._subscribed = True
            command.owed = self._count - 2
        elif command.text.upper().startswith(_SILENCING):
            command.ending = Fate.NO_REQUEST
            if command.group != b"SHUTDOWN":
                self._stop()

    def _stop(self) -> None:
        """From here on, not every command gets one reply."""
        if self.waiting and self.waiting[-1].ending is Fate.NO_REQUEST:
            self.waiting.pop()
        self.lose(Doubt.OUT_OF_STEP)
        self.successor = Talk(self.line)

    def read_reply(self, data: bytes, at: int, last: bool) -> int:
        first = _ELEMENT.match(data, at)
        if not first:
            if last and data[at] in b"-+" and (request := self.answered()):
                self._judge(request, data[at : at + 1], data[at + 1 :][:_ERROR_SHOWN] + b"...")
            return MORE if data.find(b"\n", at) < 0 else GARBLED
        kind = first[1] or first[3]
        size = int(first[2]) if first[2] else 0
        wanted = first.end() + min(size, _ERROR_SHOWN) if kind in _SIZED else 0
        may_be_pushed = kind == b">" or (kind == b"*" and (self._subscribed or not self.waiting))
        if may_be_pushed and size in (3, 4) and data.count(b"\n", at, at + _LONGEST_PUSH_START) < 3:
            wanted = at + _LONGEST_PUSH_START
        if wanted > len(data) and not last:
            return MORE
        self.replies.owner = None
        pushed = _PUSHED.match(data, at) if kind in (b"*", b">") else None
        if pushed and pushed[2]:  # a replica, which acknowledges a stream of commands
            self.waiting.clear()
            self._stop()
        elif pushed and may_be_pushed:
            self._take_push(pushed[1])
        elif kind != b">" and (request := self.answered()):
            self._describe(request, kind, first, data)
        self._elements_left = 1
        self.replies.read = self._read_elements
        return self._read_elements(data, at, last)

    def _take_push(self, confirmed: bytes | None) -> None:
        self._subscribed = True
        if confirmed and self._confirmations > 0:
            self._confirmations -= 1
        elif confirmed and self.waiting and self.waiting[0].group == confirmed.upper():
            self._confirmations = self.waiting[0].owed
            self._judge(self.waiting[0], b"+", b"OK")
            self.answered()

    def _describe(self, request: Pending, kind: bytes, first: re.Match[bytes], data: bytes) -> None:
        if kind == b"_" or first[2] == b"-1":
            text = b"nil"
        elif kind in _SIZED:
            most = _ERROR_SHOWN if kind == b"!" else _BYTES_SHOWN
            text = _shown(data, first.end(), int(first[2]), most) or b'""'
        elif first[2]:
            text = b"%s item%s" % (first[2], b"" if first[2] == b"1" else b"s")
        else:
            text = _shown(first[4], 0, len(first[4]), _ERROR_SHOWN)
        fits = kind in _TYPES.get(request.group, kind) or kind in _ERRORS or text == b"QUEUED"
        if request.guess and not fits:
            self.refute()
        else:
            self._judge(request, kind, text)

    @staticmethod
    def _judge(request: Pending, kind: bytes, text: bytes) -> None:
        request.outcome, request.failed = text, kind in _ERRORS
        request.status = text.partition(b" ")[0] if request.failed else b"OK"

    def _read_elements(self, data: bytes, start: int, last: bool) -> int:
        """Nested ones need no stack: an aggregate only adds to those that are to come."""
        at, left = start, self._elements_left
        while left and (element := _ELEMENT.match(data, at)):
            at, left, kind = element.end(), left - 1, element[1]
            if kind and (size := int(element[2])) >= 0:
                if kind in _SIZED:
                    at += size + 2
                else:
                    left += 2 * size + (kind == b"|") if kind in _PAIRED else size
        self._elements_left = left
        if not left:
            self.replies.read, self.replies.then = self.replies.start, self._end_reply
        if at == start and data.find(b"\n", at) >= 0:
            return GARBLED
        return at - start

    def _end_reply(self) -> None:
        request = self.waiting[0] if self.replies.owner and self.waiting else None
        self.complete()
        if request and request.group in _LAST_COMMANDS and not request.failed:
            self._stop()

    def resumes(self, side: Side, data: bytes, size: int) -> bool:
        if side.asking:
            inline = _INLINE.match(data)
            return bool(_COMMAND.match(data) or (inline and inline[1].upper() in _WELL_KNOWN))
        return not side.owner and bool(_REPLY.match(data))

    def reply_seems_ended(self, request: Pending, ending: bytes) -> bool | None:
        """The server writes none before it has it all."""
        return len(ending) < 2 or ending.endswith(b"\r\n")
