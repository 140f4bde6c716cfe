"""Requests as columns."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.requests.channels import Medium
from ptrace_tui.requests.connection import Connection
from ptrace_tui.store.columns import Mask
from ptrace_tui.wire.request import Doubt, Fate, Pending, Transmission
from ptrace_tui.wire.talk import Tally

PROTOCOLS = "", "http", "http2", "redis", "postgres", "dns"
ENDING_NAMES: dict[int, str] = {e: e.name.lower() for e in Fate if e is not Fate.NO_REQUEST}
ARROW = " → ".encode()
UNKNOWN = -1  # as a time
_NOTABLE_NS = 50_000_000

_TRANSMISSION = (
    "row:q last_row:q ts:q end:q size:q offset:q first_size:q calls:I first_thread:I thread:I "
    "sent:? more:?"
)
_OWN = (
    "since:q ended:q ended_row:q guess:q protocol:B ending:B doubt:B failed:? inferred:? "
    "first_known:? chosen:? has_roles:?"
)
_MEMBERS = [
    *(
        f"{side}_{member}".split(":")
        for side in ("asked", "reply")
        for member in _TRANSMISSION.split()
    ),
    *(member.split(":") for member in _OWN.split()),
]
_RECORD = struct.Struct("<" + "".join(code for _, code in _MEMBERS))
_DTYPE = np.dtype([(name, "<" + code) for name, code in _MEMBERS])
_PROTOCOL_CODES = {name: code for code, name in enumerate(PROTOCOLS)}
_NOTHING = -1, -1, 0, 0, 0, 0, 0, 0, 0, 0, False, False
UNFINISHED_WORDS = {  # for those whose reply is known not to have ended
    Fate.WAITING: b"still waiting",
    Fate.CLOSED: b"closed",
    Fate.RESET: b"reset",
    Fate.REPEATED: b"asked again",
}

Objects = NDArray[np.object_]


@dataclass(frozen=True)
class RequestTable:
    """Greetings and streams that go one way are here too, as NO_REQUEST."""

    numbers: NDArray[np.void]
    connection: Objects
    text: Objects
    group: Objects
    outcome: Objects
    status: Objects
    peer: Objects
    further: Objects  # None, or the places of the request and of the reply after each one's first

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.numbers[name]

    def _columns(self) -> list[NDArray[Any]]:
        return [getattr(self, field.name) for field in fields(self)]

    def take(self, chosen: NDArray[Any]) -> "RequestTable":
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return RequestTable(*(column.take(places) for column in self._columns()))

    def between(self, start: int, stop: int) -> "RequestTable":
        return RequestTable(*(column[start:stop] for column in self._columns()))

    @staticmethod
    def joined(parts: Sequence["RequestTable"]) -> "RequestTable":
        parts = [part for part in parts if len(part)] or [TableBuilder().table()]
        numbers, *others = zip(*(part._columns() for part in parts), strict=True)
        records = np.concatenate([part.view(np.uint8) for part in numbers]).view(_DTYPE)
        return RequestTable(records, *map(np.concatenate, others))

    def corrected(self, tally: Tally) -> "RequestTable":
        """Changes this one, by the guesses that have proved wrong."""
        wrong = np.isin(self["guess"], list(tally.wrong)) & self.replied
        if wrong.any():
            self["ended"][wrong], self["ended_row"][wrong] = self["reply_ts"][wrong], -1
            self["reply_row"][wrong] = self["reply_last_row"][wrong] = -1
            self["reply_calls"][wrong], self["failed"][wrong] = 0, False
            self["ending"][wrong], self["doubt"][wrong] = Fate.UNKNOWN, Doubt.OUT_OF_STEP
            self.outcome[wrong] = self.status[wrong] = b""
        retracted = np.isin(self["guess"], list(tally.retracted))
        return self.take(~retracted) if retracted.any() else self

    @property
    def replied(self) -> Mask:
        found: Mask = self["reply_calls"] > 0
        return found

    @cached_property
    def is_request(self) -> Mask:
        found: Mask = np.not_equal(self["ending"], Fate.NO_REQUEST)
        return found

    @cached_property
    def unfinished(self) -> Mask:
        """Its reply is known not to have ended, or not to have begun."""
        return np.isin(self["ending"], list(UNFINISHED_WORDS))

    @cached_property
    def unanswered(self) -> Mask:
        return self.unfinished & ~self.replied

    @cached_property
    def is_error(self) -> Mask:
        """The server said so, or the reply broke off."""
        broken = self.unfinished & self.replied & (self["ending"] != Fate.WAITING)
        found: Mask = self["failed"] | broken
        return found

    @cached_property
    def first_row(self) -> NDArray[np.int64]:
        asked, reply = self["asked_row"], self["reply_row"]
        return np.where((asked < 0) | ((reply >= 0) & (reply < asked)), reply, asked)

    @cached_property
    def last_row(self) -> NDArray[np.int64]:
        rows = self["asked_last_row"], self["reply_last_row"], self["ended_row"]
        found: NDArray[np.int64] = np.maximum.reduce(rows)
        return found

    @cached_property
    def ts_ns(self) -> NDArray[np.int64]:
        return np.where(self["asked_calls"] > 0, self["asked_ts"], self["reply_ts"])

    def _since_asked(self, name: str, known: Mask) -> NDArray[np.int64]:
        return np.where(known, np.maximum(self[name] - self["since"], 0), UNKNOWN)

    @cached_property
    def latency_ns(self) -> NDArray[np.int64]:
        return self._since_asked("reply_ts", self.is_request & self.replied & self["first_known"])

    @cached_property
    def complete_ns(self) -> NDArray[np.int64]:
        return self._since_asked("reply_end", self["ending"] == Fate.COMPLETE)

    @cached_property
    def waited_ns(self) -> NDArray[np.int64]:
        """Of one that is not complete: until it ended, or until what became of it is unknown."""
        start = np.where(self.replied, self["since"], self["asked_ts"])
        incomplete = self.is_request & (self["ending"] != Fate.COMPLETE)
        return np.where(incomplete, np.maximum(self["ended"] - start, 0), UNKNOWN)

    @cached_property
    def took_ns(self) -> NDArray[np.int64]:
        """To its last byte, or for as long as it is known to have taken."""
        seen = self._since_asked("reply_end", (self["ending"] == Fate.UNKNOWN) & self.replied)
        took = np.where(self.unfinished, self.waited_ns, self.complete_ns)
        took = np.where(seen >= _NOTABLE_NS, seen, took)
        return np.where(took >= 0, took + self.slow_sending_ns, UNKNOWN)

    @cached_property
    def sending_ns(self) -> NDArray[np.int64]:
        """From a request's first byte to its last call before the reply. Turns have no such."""
        framed = (self["protocol"] > 0) & self.replied & self.is_request
        return np.where(framed, np.maximum(self["since"] - self["asked_ts"], 0), UNKNOWN)

    @cached_property
    def slow_sending_ns(self) -> NDArray[np.int64]:
        return np.where(self.sending_ns >= _NOTABLE_NS, self.sending_ns, 0)

    def summaries(self) -> list[bytes]:
        """Empty where there is no protocol to tell."""
        columns = self.text, self.outcome, self["ending"], self.replied
        return list(map(_summary, *(column.tolist() for column in columns)))


def _summary(text: bytes, outcome: bytes, ending: Fate, replied: bool) -> bytes:
    if not text:
        return b""
    if ending == Fate.UNKNOWN and outcome:
        return text + ARROW + outcome + b", end unknown"
    if ending not in UNFINISHED_WORDS:
        return text + ARROW + (outcome or b"?")
    how = UNFINISHED_WORDS[ending]
    if not replied:
        return text + ARROW + b"no reply, " + how
    return text + ARROW + (outcome + b", " if outcome else b"") + b"unfinished, " + how


def _members(one: Transmission | None) -> tuple[int, ...]:
    if not one or not one.calls:
        return _NOTHING
    _, offset, first_size = one.places[0]
    return (
        *(one.row, one.last_row, one.ts_ns, one.end_ns, one.size, offset, first_size, one.calls),
        *(one.first_thread, one.thread, one.sent, one.more),
    )


class TableBuilder:
    def __init__(self) -> None:
        self._records = bytearray()
        self._objects: list[object] = []

    def add(
        self,
        connection: Connection,
        protocol: str,
        request: Pending,
        ending: Fate,
        doubt: Doubt,
        ended_ns: int,
        ended_row: int,
    ) -> None:
        asked, reply = request.asked, request.reply
        self._records += _RECORD.pack(
            *_members(asked),
            *_members(reply),
            *(request.since_ns, ended_ns, ended_row, request.guess, _PROTOCOL_CODES[protocol]),
            *(ending, doubt, request.failed, request.inferred, request.first_known, request.chosen),
            connection.channel.medium is not Medium.PIPE,
        )
        further = None
        if len(asked.places) > 1 or (reply and len(reply.places) > 1):
            further = asked.places[1:], reply.places[1:] if reply else []
        status = request.status if request.outcome else b""
        self._objects += connection, request.text, request.group, request.outcome, status
        self._objects += request.peer, further

    def table(self) -> RequestTable:
        objects = np.fromiter(self._objects, object, len(self._objects))
        objects = objects.reshape(-1, len(fields(RequestTable)) - 1)
        return RequestTable(np.frombuffer(self._records, _DTYPE), *objects.T)
