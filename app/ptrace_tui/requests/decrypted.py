"""Plain text from a TLS library takes the place of what its socket carries."""

from ptrace_tui.requests.channels import Medium
from ptrace_tui.requests.connection import Carrier, Connection
from ptrace_tui.requests.steps import TrafficStep
from ptrace_tui.requests.switchboard import Switchboard
from ptrace_tui.store.session import Session
from ptrace_tui.wire.encrypted import Encrypted

_SENT_WITHIN_NS = 50_000_000


def _outside(carried: Connection | None) -> Encrypted | None:
    talk = carried.recogniser.talk if carried and carried.recogniser else None
    return talk if isinstance(talk, Encrypted) else None


class Decrypted:
    def __init__(self, board: Switchboard) -> None:
        self._board = board
        # By thread, those with no socket that have written since it last sent anything.
        self.unsent: dict[int, list[Connection]] = {}

    def connection(
        self, session: Session, channel: Carrier, carried: Connection | None, step: TrafficStep
    ) -> Connection:
        connection = self._board.streams.get(step.stream) or self._open(
            session, channel, carried, step
        )
        if channel.medium and step.file not in connection.files:
            self._replace(channel, carried, connection)
        elif step.sent and not connection.channel.medium:
            unsent = self.unsent.setdefault(step.thread, [])
            if connection not in unsent[-2:]:
                unsent[:] = *unsent[-1:], connection
        return connection

    def _open(
        self, session: Session, channel: Carrier, carried: Connection | None, step: TrafficStep
    ) -> Connection:
        board, own = self._board, channel if channel.medium else Carrier(Medium.NONE, serves=True)
        connection = board.streams[step.stream] = Connection(own, step.process, stream=step.stream)
        if carried and (outside := _outside(carried)) and outside.saw_hello:
            connection.last_ns = carried.last_ns
            board.begin(connection, outside.line.asks, step.sent, whole=outside.turns <= 1)
        else:
            asks = board.role(channel, session.files[step.file])
            board.begin(connection, asks, step.sent, whole=False)
        return connection

    def _replace(self, channel: Carrier, carried: Connection | None, plain: Connection) -> None:
        if carried and not carried.stream:
            carried.replaced = True
            self._board.remove(carried)
        self._board.add(channel, plain)

    def see_sending(self, channel: Carrier, carried: Connection, step: TrafficStep) -> Connection:
        """With memory buffers, a write is told its socket only by the send that follows it, and a
        request that hangs has no later row. Gives the connection that the socket now has."""
        if not (step.sent and step.thread in self.unsent and _outside(carried)):
            return carried
        plain, *others = self.unsent.pop(step.thread)
        if others or plain.channel.medium or step.ts - plain.last_ns > _SENT_WITHIN_NS:
            return carried
        plain.files.append(step.file)
        plain.fd = plain.last_fd = step.fd
        self._replace(channel, carried, plain)
        return plain
