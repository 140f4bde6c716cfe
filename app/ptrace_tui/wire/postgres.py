"""PostgreSQL. A request is a simple query, an execution with the steps before it, or a login."""

import re
import struct

from ptrace_tui.wire.framing import GARBLED, MORE, Side
from ptrace_tui.wire.ordered import Ordered
from ptrace_tui.wire.queries import names_of
from ptrace_tui.wire.request import NOT_RECORDED, Doubt, Fate, Pending
from ptrace_tui.wire.talk import OurEnd
from ptrace_tui.wire.turns import Turns

_HEAD, _OPENING = struct.Struct("!cI"), struct.Struct("!IHH")
_VERSION, _SPECIAL = 3, 1234  # the high half of the code with which a connection opens
_CANCEL, _ENCRYPTIONS = 5678, (5679, 5680)
_LONGEST_OPENING, _LONGEST, _LOOKED_AT = 10_000, 1 << 30, 1024
_MOST_STATEMENTS, _ERROR_SHOWN = 1000, 120
_OF_CLIENTS, _OF_SERVERS = b"BCDEFHPQSXcdfp", b"123ACDEGHIKNRSTVWZcdnstv"
_STEPS = b"PBDEC"  # each gets one of _ACKNOWLEDGEMENTS
_ACKNOWLEDGEMENTS = b"123TnCIs"
_SIZES = {b"1": 4, b"2": 4, b"3": 4, b"n": 4, b"s": 4, b"I": 4, b"Z": 5}
_LONGEST_AFTER_A_GAP = 1 << 16
_READY, _SERVERS_BUFFER = b"Z\0\0\0\5", 8192
_UNPROMPTED = b"ANS"
_READ = b"QPBEC"  # the messages whose content matters, in either direction
_TEXT = re.compile(rb"Q.{4}[^\x00-\x08]{4}|P.{4}[ -~]{0,63}\x00[^\x00-\x08]{4}", re.DOTALL)

Names = tuple[bytes, bytes]  # a text and a shape


def _is_opening(data: bytes, at: int = 0) -> bool:
    if len(data) - at < _OPENING.size:
        return False
    length, major, minor = _OPENING.unpack_from(data, at)
    known = major == _SPECIAL and minor in (_CANCEL, *_ENCRYPTIONS)
    return 8 <= length <= _LONGEST_OPENING and (known or (major == _VERSION and minor < 100))


def _messages(data: bytes, kinds: bytes, longest: int = 1 << 24) -> tuple[int, int]:
    """How many begin in these bytes, and where the last ends. None, unless all look right."""
    count = at = 0
    while at + _HEAD.size <= len(data):
        kind, length = _HEAD.unpack_from(data, at)
        if kind not in kinds or not 4 <= length < longest or _SIZES.get(kind, length) != length:
            return 0, 0
        count, at = count + 1, at + 1 + length
    return count, at


def _rows_end(data: bytes, at: int) -> int:
    """A result may have very many, and none matters."""
    while at + _HEAD.size <= len(data):
        kind, length = _HEAD.unpack_from(data, at)
        if kind != b"D" or not 4 <= length < _LONGEST:
            break
        at += 1 + length
    return at


def recognises(data: bytes, size: int) -> bool:
    if _is_opening(data):
        return data[4:6] != b"\0\3" or b"user\0" in data or len(data) < size
    count, end = _messages(data, _OF_CLIENTS)
    fits = end == size or (len(data) < size and len(data) - _HEAD.size < end <= size)
    return fits and bool(_TEXT.match(data) or (data[:1] == b"B" and count > 2))


class Postgres(Ordered):
    NAME = "postgres"

    def __init__(self, line: OurEnd) -> None:
        super().__init__(line)
        self._latest: Pending | None = None
        self._building = False  # further steps belong to that one
        self._statements: dict[bytes, Names] = {}
        self._portals: dict[bytes, Names] = {}
        self._negotiating = False
        self._aborted = False  # after an error, the server skips all steps up to a Sync

    def _begin(self, text: bytes, group: bytes, *, until_ready: bool) -> Pending:
        request = self._latest = Pending(text, group)
        request.until_ready, self._building = until_ready, not until_ready
        self.ask(request)
        return request

    def _read_opening(self, data: bytes, at: int, last: bool) -> int:
        if len(data) - at < _OPENING.size:
            return MORE
        if not _is_opening(data, at):
            return GARBLED
        length, major, minor = _OPENING.unpack_from(data, at)
        if len(data) - at < min(length, _LOOKED_AT) and not last:
            return MORE
        self.requests.owner, self.replies.lost = None, False
        if major == _VERSION:
            words = data[at + _OPENING.size : at + min(length, _LOOKED_AT)].split(b"\0")[:-1]
            given = dict(zip(words[::2], words[1::2], strict=False))
            said = [b"%s=%s" % (key, given[key]) for key in (b"user", b"database") if key in given]
            self._begin(b" ".join([b"(login)", *said]), b"(login)", until_ready=True)
        elif minor in _ENCRYPTIONS:
            self._begin(b"(login)", b"(login)", until_ready=True).quiet = self._negotiating = True
        return int(length)

    def _message(self, data: bytes, at: int, last: bool, kinds: bytes) -> tuple[int, bytes, bytes]:
        """Its length, its type and, if that matters, the start of its content."""
        if len(data) - at < _HEAD.size:
            return MORE, b"", b""
        kind, length = _HEAD.unpack_from(data, at)
        if kind not in kinds or not 4 <= length < _LONGEST or _SIZES.get(kind, length) != length:
            return GARBLED, b"", b""
        if kind not in _READ:
            return 1 + length, kind, b""
        stop = at + 1 + min(length, _LOOKED_AT)
        if stop > len(data) and not last:
            return MORE, b"", b""
        return 1 + length, kind, data[at + _HEAD.size : stop]

    def read_request(self, data: bytes, at: int, last: bool) -> int:
        if not data[at]:
            return self._read_opening(data, at, last)
        length, kind, content = self._message(data, at, last, _OF_CLIENTS)
        if not kind:
            return length
        latest = self._latest if self._latest and self._latest.ending is Fate.WAITING else None
        self.requests.owner = latest.asked if latest and kind != b"X" else None
        if kind == b"Q":
            query, end, _ = content.partition(b"\0")
            self._begin(*names_of(query, not end), until_ready=True)
        elif kind == b"F":
            self._begin(b"(function call)", b"(function call)", until_ready=True)
        elif kind in _STEPS:
            if not (latest and self._building):
                latest = self._begin(b"", b"", until_ready=False)
            self._take_step(latest, kind, content)
        elif kind == b"S" and latest and not latest.until_ready:
            latest.until_ready, self._building = True, False
        elif kind == b"S" and not (latest and latest.status == b"COPY"):
            self._begin(b"(sync)", b"(sync)", until_ready=True).quiet = True
        elif kind == b"H":
            self._building = False
        return length

    @staticmethod
    def _remember(known: dict[bytes, Names], name: bytes, names: Names) -> None:
        if len(known) >= _MOST_STATEMENTS:
            del known[next(iter(known))]
        known[name] = names

    def _take_step(self, request: Pending, kind: bytes, content: bytes) -> None:
        request.owed += 1
        name, named, rest = content.partition(b"\0")
        second, whole, _ = rest.partition(b"\0")
        unknown = NOT_RECORDED, NOT_RECORDED
        if kind == b"P":
            names = names_of(second, not whole) if named else unknown
            self._remember(self._statements, name, names)
            request.text, request.group = b"PREPARE " + names[0], b"PREPARE " + names[1]
        elif kind == b"B":
            if second and whole:
                unknown = (b"EXECUTE " + second,) * 2
            names = self._statements.get(second, unknown) if whole else unknown
            self._remember(self._portals, name, names)
            request.text, request.group = names
        elif kind == b"E":
            if named or not request.text:
                request.text, request.group = self._portals.get(name, unknown)
            self._building = False
        elif not request.text:
            request.text = request.group = b"(close)" if kind == b"C" else b"(describe)"

    def _read_consent(self, answer: bytes) -> int:
        self._negotiating = False
        self.answered()
        self.replies.then = self.complete if answer == b"N" else self._encrypt
        return 1

    def _encrypt(self) -> None:
        self.complete()
        self.lose(Doubt.GARBLED)
        self.line.whole = True
        self.successor = Turns(self.line)

    def read_reply(self, data: bytes, at: int, last: bool) -> int:
        if self._negotiating and data[at] in b"SNG":
            return self._read_consent(data[at : at + 1])
        length, kind, content = self._message(data, at, last, _OF_SERVERS)
        if not kind:
            return length
        begun = self.waiting[0].reply if self.waiting else None
        if begun and kind == b"D":
            self.replies.owner = begun
            return _rows_end(data, at + length) - at
        expected = self.waiting or self.hidden_in
        if (not begun and kind in _UNPROMPTED) or (not expected and kind != b"Z"):
            self.replies.owner = None
            return length
        if kind == b"Z":
            self._skip_aborted()
        if not (request := self.answered()):
            return length
        if not begun and request.guess and not self._may_begin(request, kind):
            self.refute()
            return length
        self._judge(request, kind, content)
        request.owed -= kind in _ACKNOWLEDGEMENTS
        is_last_step = not request.until_ready and (kind == b"E" or request.owed <= 0)
        still_sent = self._building and request is self._latest and kind != b"E"
        if kind == b"Z" or (is_last_step and not still_sent) or self._is_fatal(kind, content):
            self._aborted = kind == b"E"
            self.replies.then = self.complete
        return length

    @staticmethod
    def _may_begin(request: Pending, kind: bytes) -> bool:
        """Steps are acknowledged before any row comes; a simple query describes its rows."""
        if request.text == NOT_RECORDED or request.quiet or request.owed == 1:
            return True
        return kind not in (b"CD" if request.owed else b"123D")

    @staticmethod
    def _is_fatal(kind: bytes, content: bytes) -> bool:
        return kind == b"E" and (content.startswith(b"SFATAL\0") or b"\0VFATAL\0" in content)

    def _skip_aborted(self) -> None:
        """Those steps get no reply of their own. The server's being ready tells of their end."""
        while self._aborted and self.waiting:
            request = self.waiting[0]
            if not request.quiet:
                request.status = request.outcome = b"skipped"
                request.failed = True
            if request.until_ready:
                return
            self.replies.owner = request.begin_reply()
            self.replies.owner.add(self.piece, self.piece.offset + self.piece.size, 0)
            self.complete()

    @staticmethod
    def _judge(request: Pending, kind: bytes, content: bytes) -> None:
        if kind == b"E" and not request.failed:
            fields = {field[:1]: field[1:] for field in content.split(b"\0")}
            request.failed, request.quiet = True, False
            request.status = fields[b"C"] if len(fields.get(b"C", b"")) == 5 else b"ERROR"
            words = fields.get(b"V") or fields.get(b"S"), fields.get(b"C"), fields.get(b"M")
            request.outcome = b" ".join(filter(None, words))[:_ERROR_SHOWN] or b"ERROR"
        elif kind == b"C" and not request.failed:
            tag, whole, _ = content.partition(b"\0")
            request.outcome = tag if whole else tag + b"..."
            request.status = b"" if request.until_ready else b"OK"
        elif kind == b"G":
            request.status = b"COPY"  # until it ends; a Sync means nothing meanwhile
        elif not request.failed and (kind == b"Z" or not request.until_ready):
            request.status, request.outcome = b"OK", request.outcome or b"OK"

    def _forget(self) -> None:
        """The unnamed statement and portal are replaced all the time."""
        self._statements.pop(b"", None)
        self._portals.clear()
        self._building = False

    def framing_lost(self, side: Side, doubt: Doubt) -> None:
        if side.asking:
            if (latest := self._latest) and side.owner is latest.asked:
                if self._building and latest.text.startswith(b"PREPARE "):  # it may go on to run
                    latest.text, latest.group = latest.text[8:], latest.group[8:]
                latest.until_ready = True
            self._forget()
        super().framing_lost(side, doubt)

    def lose(self, doubt: Doubt) -> None:
        super().lose(doubt)
        self._forget()
        self._negotiating = self._aborted = False

    def resumes(self, side: Side, data: bytes, size: int) -> bool:
        if side.asking:
            return recognises(data, size) or _messages(data, b"BDEHPSX")[1] == size
        return not side.owner and bool(_messages(data, _OF_SERVERS, _LONGEST_AFTER_A_GAP)[0])

    def reply_seems_ended(self, request: Pending, ending: bytes) -> bool | None:
        """Before its end, the server sends rows only as they fill its buffer."""
        if request.until_ready and len(ending) >= len(_READY) + 1:
            return ending[:-1].endswith(_READY)
        return bool(request.reply and request.reply.size % _SERVERS_BUFFER)
