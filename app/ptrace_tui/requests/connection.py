"""One end of a connection, and how the requests that are pending on it stand."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from ptrace_tui.format.records import Thread
from ptrace_tui.requests.channels import Medium
from ptrace_tui.requests.steps import TrafficStep
from ptrace_tui.store.processes import ProcessKey
from ptrace_tui.wire import encrypted
from ptrace_tui.wire.request import Doubt, Fate, Pending
from ptrace_tui.wire.talk import Talk
from ptrace_tui.wire.turns import Turns

if TYPE_CHECKING:
    from ptrace_tui.wire.recognition import Recogniser

_FAREWELL_NS = 50_000_000  # a last word is followed by the end within this
_STREAMING_CALLS = 8


class HangUp(NamedTuple):
    """It stands only if no more bytes follow: one copy of a socket may be closed, or one half."""

    ending: Fate
    ts_ns: int
    row: int  # -1 if it has none, or there was no hang-up
    by_peer: bool
    final: bool = True  # if not, a client has only stopped sending, and may be waiting


@dataclass(eq=False, slots=True)
class Carrier:
    """A socket, a pipe or a terminal, whichever connection it carries."""

    medium: Medium
    serves: bool  # its name suggests requests: TCP, or a server's end of a UNIX socket
    one_way: bool = False  # a pipe: what a process reads of its own writing answers nothing
    connected: bool = False  # by a call that was seen
    read: bool = False  # something has tried to
    polled: bool = False
    watched: bool = False  # by an epoll, which some runtimes have for every descriptor
    latest: "Connection | None" = None
    owned: "dict[int, Connection]" = field(default_factory=dict)  # by process


@dataclass(eq=False, slots=True)
class Connection:
    channel: Carrier
    process: int
    recogniser: "Recogniser | None" = None  # while it is followed
    first_row: int = -1
    thread: Thread | None = None  # of its first transfer
    fd: int = -1
    files: list[int] = field(default_factory=list)  # its names
    shared: bool = False  # among processes
    sent: int = 0
    received: int = 0
    stream: int = 0  # if its bytes are a TLS library's plain text
    replaced: bool = False  # by such a one
    we_opened: bool | None = None  # None if it was not seen to open
    hang_up: HangUp | None = None
    heir: ProcessKey | None = None  # the child that has it, since its parent closed its own copy
    only_peer: bytes | None = None  # of its datagrams; empty if there have been several
    # Of its latest transfer:
    last_thread: int = -1
    last_process: int = -1
    last_fd: int = -1
    last_ns: int = 0
    last_sent: bool = False
    last_row: int = -1

    def meet(self, step: TrafficStep, thread: Thread, fd: int) -> None:
        """The thread or the name may be new to it."""
        if self.thread is None:
            self.first_row, self.thread = step.row, thread
        self.shared |= self.thread.pid != thread.pid
        if self.fd < 0:
            self.fd = fd
        if step.file not in self.files:
            self.files.append(step.file)
        self.last_thread, self.last_process, self.heir = step.thread, step.process, None

    def advance(self, step: TrafficStep) -> None:
        self.last_ns, self.last_sent = max(step.ts, self.last_ns), step.sent
        self.last_row, self.last_fd, self.hang_up = step.last_row, -1 if step.far else step.fd, None
        if step.sent:
            self.sent += step.size
        else:
            self.received += step.size

    def peer_of(self, address: bytes) -> bytes:
        """A program need not ask who sent what it receives."""
        if address:
            self.only_peer = address if self.only_peer in (None, address) else b""
        return address or self.only_peer or b""

    def was_last_used_by(self, step: TrafficStep) -> bool:
        """Other copies of a socket are closed while it is in use."""
        return step.process == self.last_process and self.last_fd in (step.fd, -1)

    def _expects_reply(self, talk: Talk, request: Pending, end: HangUp) -> bool:
        """With no protocol to go by: a log, a wake-up or a last word expects none."""
        channel, asks = self.channel, talk.line.asks
        if channel.medium is Medium.PIPE:
            return False
        had_replies = talk.has_replies if isinstance(talk, Turns) else True
        few = request.asked.calls < _STREAMING_CALLS
        polled = channel.polled or (channel.watched and (channel.connected or channel.serves))
        awaited = asks and (channel.read or (polled and few))
        if not (had_replies or awaited or (channel.serves and few)):
            return False
        if end.ending is Fate.RESET or end.ts_ns - request.asked.last_ns >= _FAREWELL_NS:
            return True
        dropped_by_server = end.ending is Fate.CLOSED and end.by_peer == asks
        return dropped_by_server and (asks or not had_replies)

    def standing(self, talk: Talk, request: Pending, end: HangUp) -> Fate:
        """If nothing more comes."""
        reply = request.reply
        if not request.asked.calls or self.channel.one_way:
            return Fate.NO_REQUEST
        if not talk.NAME and not reply and request.text != encrypted.HANDSHAKE_TEXT:
            unsure = request.doubt is not Doubt.NONE and self.channel.serves
            if not unsure and not self._expects_reply(talk, request, end):
                return Fate.NO_REQUEST
        if request.ending is not Fate.WAITING:
            return request.ending
        if reply and request.has_enough and request.seems_ended is not False:
            left_at_once = end.ts_ns - reply.end_ns < _FAREWELL_NS
            sure = not request.inferred or request.seems_ended or left_at_once
            return Fate.COMPLETE if sure else Fate.UNKNOWN
        sender_closed = end.by_peer == talk.line.asks or self.stream
        if request.until_close and end.ending is Fate.CLOSED and sender_closed:
            return Fate.COMPLETE
        return end.ending

    def pending(self, until_ns: int) -> Iterator[tuple[Talk, Pending]]:
        if self.recogniser:
            for request in self.recogniser.talk.pending(until_ns):
                yield self.recogniser.talk, request

    def standings(self, end: HangUp) -> set[Fate]:
        return {self.standing(talk, request, end) for talk, request in self.pending(end.ts_ns)}
