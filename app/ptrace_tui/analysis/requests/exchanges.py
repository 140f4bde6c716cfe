"""A request with its reply, read from the session to be shown."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

from ptrace_tui.analysis.addresses import parse_address
from ptrace_tui.analysis.requests.recorded import Place, Recorded, places_of
from ptrace_tui.analysis.scope import Scope
from ptrace_tui.analysis.wording import one_of, rows_between
from ptrace_tui.escape import task_name
from ptrace_tui.format.records import Thread
from ptrace_tui.requests.channels import Medium
from ptrace_tui.requests.connection import Connection
from ptrace_tui.requests.table import PROTOCOLS, RequestTable
from ptrace_tui.wire.request import Doubt, Fate

_AT_ONCE = 4096
_DERIVED = (
    *("first_row", "last_row", "ts_ns", "latency_ns", "complete_ns", "waited_ns", "took_ns"),
    *("sending_ns", "slow_sending_ns", "unanswered", "is_error"),
)


class ConnectionFacts(NamedTuple):
    first_row: int
    pid: int
    who: str
    fd: int
    file: bytes
    sent: int
    received: int
    filter: str  # for its rows in any process
    has_roles: bool  # a pipe has no client
    decrypted: bool


class Turn(NamedTuple):
    sent: bool
    ts_ns: int
    size: int | None  # None if a call moved several messages whose sizes were not recorded
    calls: int
    data: bytes  # its beginning, with nothing left out in the middle
    cut: bool


class Exchange(NamedTuple):
    """Either turn may be missing: a greeting answers nothing."""

    descriptor: ConnectionFacts
    request: Turn | None
    reply: Turn | None
    filter: str
    thread: Thread  # that made the reply's last call, or else the request's
    peer: str  # if its socket has no one peer
    protocol: str
    summary: bytes
    group: bytes
    status: bytes
    ending: Fate
    doubt: Doubt
    inferred: bool
    assumed: bool
    since_ns: int  # from which `took_ns` runs
    first_row: int
    offset: int  # among that row's bytes
    ts_ns: int
    latency_ns: int | None
    complete_ns: int | None
    waited_ns: int | None
    took_ns: int | None
    sending_ns: int | None
    unanswered: bool
    is_error: bool

    @property
    def role(self) -> str:
        if not (self.request and self.descriptor.has_roles):
            return ""
        return "client" if self.request.sent else "server"


def descriptor_of(scope: Scope, connection: Connection) -> ConnectionFacts:
    files = [scope.session.files[code] for code in sorted(connection.files)]
    thread = connection.thread
    assert thread
    named = one_of("file", filter(None, files)) if any(files) else "type == tls"
    return ConnectionFacts(
        connection.first_row,
        thread.pid,
        task_name(thread.comm, thread.tid),
        connection.fd,
        max(files, key=len),
        connection.sent,
        connection.received,
        named,
        has_roles=connection.channel.medium is not Medium.PIPE,
        decrypted=bool(connection.stream),
    )


def _known(ns: int) -> int | None:
    return ns if ns >= 0 else None


def _turn(one: dict[str, Any], side: str, data: bytes) -> Turn | None:
    if not one[f"{side}_calls"]:
        return None
    size = one[f"{side}_size"]
    if one[f"{side}_more"] or not size:
        size = None
    cut = size is None or len(data) < size
    return Turn(one[f"{side}_sent"], one[f"{side}_ts"], size, one[f"{side}_calls"], data, cut)


def _members(table: RequestTable) -> Iterator[dict[str, Any]]:
    for start in range(0, len(table), _AT_ONCE):
        part = table.between(start, start + _AT_ONCE)
        columns = {name: part[name].tolist() for name in part.numbers.dtype.names or ()}
        columns |= {name: getattr(part, name).tolist() for name in _DERIVED}
        columns |= {name: getattr(part, name) for name in ("connection", "group", "status", "peer")}
        columns["summary"] = part.summaries()
        for values in zip(*columns.values(), strict=True):
            yield dict(zip(columns, values, strict=True))


def exchanges_of(
    scope: Scope, table: RequestTable, dropped: Mapping[Place, bytes]
) -> Iterator[Exchange]:
    """In the table's order."""
    wanted = [place for sides in places_of(table) for side in sides for place in side]
    describe, threads = lru_cache(_AT_ONCE)(partial(descriptor_of, scope)), scope.session.threads
    with contextlib.closing(Recorded(scope.session, wanted, dropped)) as recorded:
        for one, (asked, replied) in zip(_members(table), places_of(table), strict=True):
            descriptor = describe(one["connection"])
            sides = [side for side in ("asked", "reply") if one[f"{side}_calls"]]
            users = [threads[one[f"{s}_{t}"]] for s in sides for t in ("first_thread", "thread")]
            if users[0].pid != descriptor.pid:  # the socket has passed to another process
                who = task_name(users[0].comm, users[0].tid)
                descriptor = descriptor._replace(pid=users[0].pid, who=who)
            pids = one_of("pid", (user.pid for user in users))
            rows = rows_between(one["first_row"], one["last_row"])
            yield Exchange(
                descriptor,
                _turn(one, "asked", recorded.joined(asked)),
                _turn(one, "reply", recorded.joined(replied)),
                " and ".join(filter(None, (pids, descriptor.filter, rows))),
                users[-1],
                parse_address(one["peer"]).text,
                PROTOCOLS[one["protocol"]],
                one["summary"],
                one["group"],
                one["status"],
                Fate(one["ending"]),
                Doubt(one["doubt"]),
                one["inferred"],
                bool(one["protocol"] and one["guess"] and replied),
                one["since"] - one["slow_sending_ns"] if replied else one["ts_ns"],
                one["first_row"],
                one["asked_offset"],
                one["ts_ns"],
                _known(one["latency_ns"]),
                _known(one["complete_ns"]),
                _known(one["waited_ns"]),
                _known(one["took_ns"]),
                _known(one["sending_ns"]),
                one["unanswered"],
                one["is_error"],
            )
