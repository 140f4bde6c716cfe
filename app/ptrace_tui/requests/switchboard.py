"""Which connection a step belongs to, and which end of it we are."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ptrace_tui.format.cells import distinct
from ptrace_tui.format.events import Events
from ptrace_tui.requests.channels import (
    Media,
    Medium,
    identity,
    is_accepted_unix,
    is_bound_unix,
    is_terminal,
    local_port,
)
from ptrace_tui.requests.connection import Carrier, Connection
from ptrace_tui.requests.steps import StepKind, Steps, TrafficStep, awaits, rows_that
from ptrace_tui.store.columns import Columns, Flow, Mask
from ptrace_tui.store.indexing import index_events
from ptrace_tui.store.processes import ProcessKey, process_key
from ptrace_tui.store.session import Session
from ptrace_tui.syscalls.syscall import Awaited
from ptrace_tui.wire.recognition import Recogniser
from ptrace_tui.wire.request import Pending
from ptrace_tui.wire.talk import OurEnd, Talk, Tally


class Switchboard:
    def __init__(
        self, tally: Tally, finish: Callable[[Connection, Talk, Pending], None], *, parsing: bool
    ) -> None:
        """If it is not `parsing`, each process's use of a channel is one conversation."""
        self.media = Media()
        self.has_seen_all = True
        self.followed: dict[Connection, None] = {}
        self.streams: dict[int, Connection] = {}
        self.by_file: dict[int, Carrier] = {}
        self._channels: dict[Hashable, Carrier] = {}
        self._listening: set[bytes | None] = set()  # ports
        self._processes: dict[ProcessKey, int] = {}
        self._process_of: list[int] = []  # for each thread
        self._tally, self._finish, self._parsing = tally, finish, parsing

    def channel(self, session: Session, file: int, medium: int, inode: int = 0) -> Carrier:
        """A socket for datagrams gets its name by its first use, so its inode stands for it."""
        if not inode and file in self.by_file:
            return self.by_file[file]
        name = session.files[file]
        key = inode or identity(name)
        if key not in self._channels:
            one_way = self._parsing and medium == Medium.PIPE and not is_terminal(name)
            self._channels[key] = Carrier(Medium(medium), name.startswith(b"TCP"), one_way)
        channel = self.by_file[file] = self._channels[key]
        channel.serves |= is_accepted_unix(name)
        return channel

    def by_inode(self, session: Session, named: Carrier, step: TrafficStep) -> Carrier:
        name = session.names.get(step.name_id)
        if step.far or not name:
            return named
        channel = self.channel(session, step.file, Medium.DATAGRAMS, name.inode)
        if channel is not named and not named.latest:
            channel.connected |= named.connected
            channel.read |= named.read
            channel.polled |= named.polled
            channel.watched |= named.watched
        return channel

    def channel_numbers(self, session: Session, files: NDArray[Any]) -> NDArray[np.int64]:
        """Alike for the names of one channel."""
        codes, inverse = distinct(files)
        media = self.media.of(session, np.array(codes, np.uint32)).tolist()
        channels = (self.channel(session, *one) for one in zip(codes, media, strict=True))
        numbers: dict[Carrier, int] = {}
        found = [numbers.setdefault(channel, len(numbers)) for channel in channels]
        return np.array(found, np.int64).take(inverse)

    def processes(self, session: Session, threads: NDArray[Any]) -> NDArray[np.int64]:
        for thread in session.threads[len(self._process_of) :]:
            key = process_key(thread)
            self._process_of.append(self._processes.setdefault(key, len(self._processes)))
        codes, inverse = distinct(threads)
        return np.array([self._process_of[code] for code in codes], np.int64).take(inverse)

    def needs_no_bytes(self, steps: Steps) -> Mask:
        """The steps of streams that are taken in turns, and will go on being."""
        found: Mask = steps["medium"] == Medium.PIPE
        streams = steps["medium"] == Medium.STREAM
        if not self._parsing:
            found |= streams & (steps["action"] == StepKind.TRANSFER)
            return found
        files, inverse = distinct(steps["file"])
        latest = (self.by_file[file].latest for file in files)
        deaf = np.array([bool(c and c.recogniser and not c.recogniser.reads_bytes) for c in latest])
        renewing = StepKind.CONNECTED, StepKind.ACCEPTED, StepKind.PLAIN_TEXT, StepKind.CLOSE
        deaf[inverse[np.isin(steps["action"], renewing)]] = False
        found |= streams & deaf.take(inverse)
        return found

    def _sockets(self, session: Session, codes: Iterable[int]) -> list[Carrier]:
        files = np.fromiter(codes, np.uint32)
        pairs = zip(files.tolist(), self.media.of(session, files).tolist(), strict=True)
        return [self.channel(session, *pair) for pair in pairs if pair[1] >= Medium.STREAM]

    def learn_roles(self, session: Session, columns: Columns) -> None:
        """From these rows, some of which may be ahead of the steps."""
        connects = rows_that(session, columns, lambda c: c.syscall and c.name == "connect")
        for channel in self._sockets(session, distinct(columns.file[connects])[0]):
            channel.connected = True
        listens = rows_that(
            session, columns, lambda c: c.name == "listen" or awaits(c, Awaited.CLIENT)
        )
        ports = (local_port(session.files[code]) for code in distinct(columns.file[listens])[0])
        self._listening.update(filter(None, ports))

    def learn_waits(self, session: Session, columns: Columns) -> None:
        for channel in self._sockets(
            session, distinct(columns.file[columns.flow & int(Flow.IN) != 0])[0]
        ):
            channel.read = True
        polls = rows_that(session, columns, lambda call: awaits(call, Awaited.EVENTS))
        for channel in self._named_in(session, columns, polls):
            channel.polled = True
        controls = rows_that(session, columns, lambda call: call.name == "epoll_ctl")
        for channel in self._named_in(session, columns, controls):
            channel.watched = True

    def _named_in(self, session: Session, columns: Columns, rows: Mask) -> list[Carrier]:
        sets = b"".join(session.files.sets[code] for code in distinct(columns.others[rows])[0])
        others = np.frombuffer(sets, np.uint32).tolist()
        return self._sockets(session, {*others, *distinct(columns.file[rows])[0]})

    def learn_blocked(self, session: Session) -> None:
        if rows := session.unfinished():
            events = Events.from_rows([row.raw for row in rows])
            tables = session.calls, session.threads, session.files
            self.learn_waits(session, index_events(0, events, *tables))

    def role(self, channel: Carrier, name: bytes) -> bool | None:
        """True for a client."""
        if channel.connected:
            return True
        return False if local_port(name) in self._listening or is_bound_unix(name) else None

    def begin(
        self, connection: Connection, asks: bool | None, sent: bool, whole: bool
    ) -> Recogniser:
        """If nothing else tells, whoever speaks first is asking."""
        medium, finish = connection.channel.medium, partial(self._finish, connection)
        datagrams = medium is Medium.DATAGRAMS
        line = OurEnd(self._tally, finish, sent if asks is None else asks, whole, datagrams)
        recognising = self._parsing and medium is not Medium.PIPE
        recogniser = Recogniser(line, recognising=recognising, role_is_known=asks is not None)
        connection.recogniser, self.followed[connection] = recogniser, None
        return recogniser

    def follow(self, session: Session, connection: Connection, step: TrafficStep) -> Recogniser:
        """From its first transfer on."""
        if connection.we_opened is not None:
            return self.begin(connection, connection.we_opened, step.sent, self.has_seen_all)
        asks = self.role(connection.channel, session.files[step.file])
        whole = self.has_seen_all and bool(session.header.command)
        return self.begin(connection, asks, step.sent, whole)

    def find(self, channel: Carrier, process: int) -> Connection | None:
        """A socket may pass from one process to another."""
        own = channel.owned.get(process)
        if own or not self._parsing or channel.medium is Medium.PIPE:
            return own
        return channel.latest

    def add(self, channel: Carrier, connection: Connection) -> Connection:
        connection.channel = channel
        channel.owned[connection.process] = channel.latest = connection
        return connection

    def remove(self, connection: Connection) -> None:
        channel, connection.recogniser = connection.channel, None
        self.followed.pop(connection, None)
        self.streams.pop(connection.stream, None)
        if channel.owned.get(connection.process) is connection:
            del channel.owned[connection.process]
        if channel.latest is connection:
            channel.latest = None
