"""Taking steps: each goes to its connection, whose finished requests go to a table."""

from collections import deque

from ptrace_tui.requests.channels import Medium
from ptrace_tui.requests.children import Children
from ptrace_tui.requests.connection import Carrier, Connection, HangUp
from ptrace_tui.requests.decrypted import Decrypted
from ptrace_tui.requests.payloads import datagrams_of, recorded_size, stretches_of
from ptrace_tui.requests.steps import (
    StepKind,
    Steps,
    TrafficStep,
    by_channel,
    far_descriptor,
    join_runs,
    read_steps,
)
from ptrace_tui.requests.switchboard import Switchboard
from ptrace_tui.requests.table import TableBuilder
from ptrace_tui.store.processes import process_key
from ptrace_tui.store.session import Session
from ptrace_tui.wire.encrypted import Encrypted
from ptrace_tui.wire.recognition import Recogniser
from ptrace_tui.wire.request import Doubt, Fate, Pending, Piece
from ptrace_tui.wire.talk import Talk, Tally

_MOST_HUNG_UP = 10_000  # connections with pending requests, which may yet go on
# As plain numbers, since they are compared for every step.
_TRANSFER, _PLAIN_TEXT = int(StepKind.TRANSFER), int(StepKind.PLAIN_TEXT)
_STREAM, _DATAGRAMS = int(Medium.STREAM), int(Medium.DATAGRAMS)


class Following:
    def __init__(self, *, parsing: bool) -> None:
        self.tally = Tally()
        self.switchboard = Switchboard(self.tally, self._finish, parsing=parsing)
        self._decrypted = Decrypted(self.switchboard)
        self._children = Children()
        self.finished = TableBuilder()
        self.loss = Doubt.LOST  # why rows are missing, where they are
        self.once_encrypted = 0  # connections that are no longer followed
        self._parsing = parsing
        self._now_ns = self._first_row = 0
        self._hung_up: deque[Connection] = deque()

    def _finish(self, connection: Connection, talk: Talk, request: Pending) -> None:
        ending, ended_ns = request.ending, request.ended_ns or self._now_ns
        if ending is not Fate.COMPLETE:
            end = HangUp(Fate.WAITING, ended_ns, -1, by_peer=False)
            ending = connection.standing(talk, request, end)
        if not (request.quiet and (request.reply or request.doubt)):
            self.finished.add(connection, talk.NAME, request, ending, request.doubt, ended_ns, -1)

    def add_pending(
        self, table: TableBuilder, connection: Connection, end: HangUp, *, lost: bool = False
    ) -> None:
        """As they stand. With `lost`, rows may be missing since the connection's last step."""
        for talk, request in connection.pending(end.ts_ns):
            ending, doubt = connection.standing(talk, request, end), request.doubt
            if lost and ending not in (Fate.COMPLETE, Fate.NO_REQUEST):
                ending, doubt = Fate.UNKNOWN, self.loss
            elif ending is Fate.UNKNOWN and not doubt:
                doubt = Doubt.CUT
            row = end.row if ending in (Fate.CLOSED, Fate.RESET) else -1
            if not (request.quiet and (request.reply or doubt)):
                table.add(connection, talk.NAME, request, ending, doubt, end.ts_ns, row)

    def retire(self, connection: Connection, end: HangUp, *, lost: bool = False) -> None:
        self.add_pending(self.finished, connection, end, lost=lost)
        if connection.recogniser and isinstance(connection.recogniser.talk, Encrypted):
            self.once_encrypted += 1
        self.switchboard.remove(connection)

    def lose_track(self, files: list[int]) -> None:
        """Rows that name these have been passed over."""
        board = self.switchboard
        board.has_seen_all, named = False, set(files)
        for connection in board.followed:
            if connection.recogniser and not named.isdisjoint(connection.files):
                connection.recogniser.lose(Doubt.UNREAD)

    def take(self, session: Session, steps: Steps) -> None:
        board, self._first_row = self.switchboard, int(steps["row"].min())
        steps["process"] = board.processes(session, steps["thread"])
        owners = board.channel_numbers(session, steps["file"]) << 32 | steps["process"]
        steps = join_runs(steps, owners, board.needs_no_bytes(steps))
        steps = by_channel(steps, board.channel_numbers(session, steps["file"]))
        for step in read_steps(session, steps, ~board.needs_no_bytes(steps) | steps["more"]):
            self._now_ns = step.ts
            channel = board.by_file[step.file]
            if step.medium == _DATAGRAMS and self._parsing:
                channel = board.by_inode(session, channel, step)
            connection = board.find(channel, step.process)
            if step.action == _PLAIN_TEXT:
                plain = self._decrypted.connection(session, channel, connection, step)
                self._transfer(session, plain, step)
            elif step.action in (StepKind.CONNECTED, StepKind.ACCEPTED):
                self._open(channel, connection, step)
            elif step.action != _TRANSFER:
                self._hang_up(session, connection, step)
            elif not connection:
                self._transfer(session, board.add(channel, Connection(channel, step.process)), step)
            else:
                if self._decrypted.unsent:
                    connection = self._decrypted.see_sending(channel, connection, step)
                if not connection.stream:
                    self._transfer(session, connection, step)

    def _transfer(self, session: Session, connection: Connection, step: TrafficStep) -> None:
        recogniser = connection.recogniser or self.switchboard.follow(session, connection, step)
        if connection.last_thread != step.thread or step.file not in connection.files:
            fd = far_descriptor(session, step.row) if step.far else step.fd
            connection.meet(step, session.threads[step.thread], fd)
        if step.lost_until >= connection.last_ns:
            recogniser.lose(self.loss)
        elif step.ts < connection.last_ns and self._comes_too_late(connection, step):
            recogniser.lose(Doubt.OUT_OF_STEP)
        connection.advance(step)
        size = max(step.size, recorded_size(step.payload)) if step.more else step.size
        if step.medium == _DATAGRAMS:
            self._pass_datagrams(session, connection, recogniser, step, size)
        else:
            stretches = stretches_of(step.payload, step.abi, size)
            recogniser.take(Piece(*step[:8], size, step.more, stretches))

    def _comes_too_late(self, connection: Connection, step: TrafficStep) -> bool:
        """A write may end after the read of its reply, and so be among later rows."""
        crosses = step.sent != connection.last_sent and connection.last_row < self._first_row
        return self._parsing and crosses and step.medium == _STREAM

    def _pass_datagrams(
        self,
        session: Session,
        connection: Connection,
        recogniser: Recogniser,
        step: TrafficStep,
        size: int,
    ) -> None:
        offset, has_peers = 0, self._parsing and b"->" not in session.files[step.file]
        for peer, own, stretches in datagrams_of(step.payload, step.abi, size):
            peer_if_any = connection.peer_of(peer) if has_peers else b""
            recogniser.take(Piece(*step[:8], own, step.more, stretches, peer_if_any, offset))
            offset += own

    def _open(self, channel: Carrier, earlier: Connection | None, step: TrafficStep) -> None:
        if earlier and (earlier.process == step.process or earlier.hang_up):
            self.retire(earlier, earlier.hang_up or HangUp(Fate.CLOSED, step.ts, -1, by_peer=False))
        fresh = self.switchboard.add(channel, Connection(channel, step.process))
        fresh.last_ns, fresh.we_opened = step.ts, step.action == StepKind.CONNECTED

    def _hang_up(self, session: Session, connection: Connection | None, step: TrafficStep) -> None:
        if not connection or not connection.recogniser:
            return
        serves = not connection.recogniser.line.asks
        is_ours = step.action in (StepKind.CLOSE, StepKind.SHUTDOWN)
        if is_ours and not connection.was_last_used_by(step):
            return
        if step.action == StepKind.SHUTDOWN and not serves:
            return  # a client says so that it has no more to ask
        earlier = connection.hang_up
        if not (earlier and earlier.final):
            if step.lost_until >= connection.last_ns:
                connection.recogniser.lose(self.loss)
            ending = Fate.RESET if step.action == StepKind.RESET else Fate.CLOSED
            final = not (serves and step.action == StepKind.END_OF_FILE)
            by_peer = not is_ours or bool(earlier)
            connection.hang_up = HangUp(ending, step.ts, step.row, by_peer, final)
        if step.action == StepKind.CLOSE and connection.hang_up:
            if serves and not earlier and self._is_inherited(session, connection, step):
                connection.hang_up = None
            else:
                self._close(connection, connection.hang_up)

    def _is_inherited(self, session: Session, connection: Connection, step: TrafficStep) -> bool:
        """As by the child that a server forks to answer what it has read."""
        if not connection.last_sent:
            parent = process_key(session.threads[step.thread])
            connection.heir = self._children.born(session, parent, connection.last_ns, step.ts)
        return bool(connection.heir)

    def _close(self, connection: Connection, end: HangUp) -> None:
        """A child may yet answer, through its own copy of the socket."""
        if connection.standings(end) <= {Fate.COMPLETE}:
            self.retire(connection, end)
            return
        self._hung_up.append(connection)
        if len(self._hung_up) > _MOST_HUNG_UP and (oldest := self._hung_up.popleft()).hang_up:
            self.retire(oldest, oldest.hang_up)
